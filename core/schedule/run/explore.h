#pragma once

#include "core/schedule/run/trace.h"

#include <map>

namespace kdbg::schedule {

/// What came of running a program on many inputs.
struct Exploration {
    struct Run {
        Scenario scenario;
        /// For each loop, the most trips that a run of it made; -1 if it was not reached.
        std::vector<int> trips;
        std::uint64_t steps = 0;
        /// How many of the program's ops it ran.
        int reached = 0;
    };

    struct LoopFacts {
        /// The period with which its slots and phases repeat; 0 if they were not seen to.
        int period = 0;
        int mostTrips = -1;
        int fewestTrips = INT32_MAX;
    };

    /// A hazard is known by its kind and by the instruction that comes too early.
    using HazardKey = std::pair<std::uint32_t, HazardKind>;

    struct Sighting {
        /// The instruction that it conflicts with, and the buffer, the first time that it was seen.
        std::optional<std::uint32_t> other;
        int buffer = -1;
        /// The runs that show it.
        std::vector<std::size_t> runs;
        /// As Hazard::condition.
        std::string condition;
    };

    /// A hazard of a launch that has no work to do.
    struct EmptyLaunchHazard {
        /// "%len is 0".
        std::string condition;
        HazardKey hazard;
    };

    std::vector<Run> runs;
    std::vector<LoopFacts> loops;
    std::map<HazardKey, Sighting> hazards;
    /// For each wait that lets a hazard through, the largest count that mends them all.
    std::map<std::uint32_t, std::int64_t> waitCounts;
    /// A barrier wait with whose other parity no run has a hazard.
    std::optional<std::uint32_t> wrongParity;
    /// For each accumulator that is read unwritten when its loop makes no trips, an instruction that reads it.
    std::map<int, std::uint32_t> emptySums;
    /// By the leader of the loop that is empty. Those runs are not among `runs`.
    std::map<int, EmptyLaunchHazard> emptyLaunches;
    /// Why nothing in the program may be called safe; empty if it may.
    std::string doubt;
};

Exploration explore(const ir::Module& module, const Program& program);

/// Whether every run is still free of hazards when a wait has another count.
bool staysSafe(const ir::Module& module, const Program& program, const Exploration& exploration, std::uint32_t wait,
               std::int64_t count);

} // namespace kdbg::schedule
