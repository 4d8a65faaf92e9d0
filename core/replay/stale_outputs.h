#pragma once

#include "core/replay/outputs.h"

namespace kdbg::replay {

/// The outputs that held their result before the recorded launch, as after autotuning or in a benchmark's loop. A
/// variant that stores nothing would match on those, so the replay starts with all their bits inverted.
class StaleOutputs {
public:
    /// An argument counts only if the IR of every variant never reads it, and no other argument overlaps it.
    explicit StaleOutputs(const Job& job);

    /// The job to run.
    const Job& scrambled() const { return m_scrambled; }

    /// Gives the cells that neither the first variant nor the run itself wrote their recorded values back.
    void restore(const Placements& placements, std::vector<std::vector<Buffers>>& runs) const;

private:
    Job m_scrambled;
    std::vector<std::size_t> m_positions;
};

} // namespace kdbg::replay
