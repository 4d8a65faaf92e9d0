#pragma once

#include "core/explain/stepping/debugged_program.h"

namespace kdbg::explain {
class EventPairing;
}

namespace kdbg::explain::stepping {

/// The same program of the same launch in a good session, paired with a debugged one. Any thread may use it.
class GoodProgram {
public:
    /// Throws Error if the good session has no such launch or program, or not its arguments.
    GoodProgram(std::shared_ptr<const DebuggedProgram> own, const session::SessionPtr& good,
                const Progress& progress = {});
    ~GoodProgram();

    /// Gives each variable that has a counterpart its contrast.
    void addContrasts(State& state) const;
    /// The first stop from there on that assigns, loads or stores other values than the good session does, or touches
    /// other elements.
    std::optional<StopId> findDifference(StopId from, const Progress& progress = {}) const;

private:
    /// Of a variable's event, or of what the stop's op loads or stores. None if there is none.
    EventId counterpartOf(EventId event, StopId stop) const;
    bool differsAt(StopId stop) const;

    std::shared_ptr<const DebuggedProgram> m_own;
    DebuggedProgram m_good;
    std::unique_ptr<const EventPairing> m_pairing;
};

} // namespace kdbg::explain::stepping
