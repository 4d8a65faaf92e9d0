#pragma once

#include "core/explain/stepping/contents.h"
#include "core/explain/stepping/footprint.h"
#include "core/explain/stepping/outline.h"

#include <mutex>

namespace kdbg::explain::stepping {

/// What a name holds at a stop.
struct Variable {
    enum class Kind : std::uint8_t {
        /// The result of the stop's op, or what it stores, where no variable holds that.
        Temporary,
        Local,
        Parameter,
    };

    std::string name;
    Kind kind = Kind::Local;
    /// A position in Outline::calls.
    std::uint32_t call = 0;
    /// Where it was assigned, and the event of its value.
    StopId assigned = 0;
    EventId event = EventId::None;
    /// The stop's line has assigned it.
    bool isNew = false;
    ContentsPtr contents;
    /// Absent without a good session, and where that has no such value.
    std::optional<Contrast> contrast;
};

/// All that the debugger shows of one stop.
struct State {
    StopId stop = 0;
    /// Those of the innermost call first, and then its callers'.
    std::vector<Variable> variables;
    /// The accesses of the stop's line so far, or else those of the last line that had any.
    std::vector<std::shared_ptr<const Footprint>> footprints;
};

/// One program of a launch, run on the CPU. Any thread may use it.
class DebuggedProgram {
public:
    /// `earlier` may be null; its kernel is used again if it is the same. Throws Error if there is no IR to run.
    DebuggedProgram(session::SessionPtr session, const analysis::RecordedCall& call, const Dim3& program,
                    const DebuggedProgram* earlier = nullptr, const Progress& progress = {});
    DebuggedProgram(const DebuggedProgram&) = delete;
    DebuggedProgram& operator=(const DebuggedProgram&) = delete;
    ~DebuggedProgram();

    // These answer at once.
    const session::Session& session() const { return *m_session; }
    const analysis::RecordedCall& call() const { return m_trace->call(); }
    const Dim3& program() const { return m_trace->program(); }
    const analysis::KernelCode& code() const { return m_kernel->code(); }
    /// Its tiles are not for any thread to read: ask for contentsOf() or footprintOf().
    const ProgramTrace& events() const { return *m_trace; }
    const Outline& outline() const { return m_outline; }
    /// What the user should know before trusting what is shown, a sentence each.
    const std::vector<std::string>& notes() const { return m_notes; }
    /// Such as "kernels.py:64, iteration 3, after tt.dot".
    std::string describe(StopId stop, bool namesOp) const;
    /// The site's op in the TTGIR, which the schedule draws; or else the op itself.
    OpRef shownOpOf(std::uint32_t site) const;

    // These may take as long as running the program again.
    /// `isByOp` adds the op's temporary values, and leaves out the accesses of earlier ops on its line.
    State stateAt(StopId stop, bool isByOp) const;
    /// The op may be of any stage of the kernel. Absent if the program never gets to its line.
    std::optional<StopId> stopAt(const OpRef& op, std::optional<std::int64_t> iteration) const;

    struct NanSearch {
        std::optional<StopId> stop;
        /// Some floats were unknown, and so could be NaNs.
        bool metUnknown = false;
    };
    /// The first op from there on that loads a NaN, or makes one from operands that have none.
    NanSearch findNan(StopId from, const Progress& progress = {}) const;

    ContentsPtr contentsOf(EventId value) const;
    std::shared_ptr<const Footprint> footprintOf(EventId access) const;

private:
    void addTemporaries(State& state) const;
    void addFootprints(State& state, bool isByOp) const;

    session::SessionPtr m_session;
    std::shared_ptr<const TracedKernel> m_kernel;
    std::shared_ptr<const analysis::KernelCode> m_ttgir;
    std::unique_ptr<ProgramTrace> m_trace;
    Outline m_outline;
    std::vector<ir::OpId> m_ttgirOps;
    std::vector<std::string> m_notes;

    mutable std::recursive_mutex m_mutex;
    /// Most variables stay the same from one stop to the next.
    mutable std::map<EventId, std::weak_ptr<const Contents>> m_contents;
    mutable std::map<EventId, std::weak_ptr<const Footprint>> m_footprints;
    /// By the argument's name.
    mutable std::map<std::string, std::optional<tensor::Cells>> m_memory;
};

/// The event of the value that an access writes. None for a load.
EventId storedBy(const ProgramTrace& trace, EventId access);

/// The call that a launch made. For a launch that only repeats a recorded call, it has no data. Absent if the session
/// does not know the launch's arguments.
std::optional<analysis::RecordedCall> callOfLaunch(const session::Session& session,
                                                   std::span<const analysis::RecordedCall> calls, LaunchId launch);

} // namespace kdbg::explain::stepping
