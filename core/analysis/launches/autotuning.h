#pragma once

#include "core/analysis/launches/launch_summary.h"

#include <set>

namespace kdbg::analysis {

/// One variant's trials in one round of tuning.
struct Configuration {
    KernelId kernel{};
    /// What sets it apart from the others of its round, such as "BLOCK=128, num_stages=3".
    std::string label;
    std::uint64_t trials = 0;
    std::optional<Times> times;
    /// The trial whose time is the median.
    LaunchId typical{};
    /// Its median over the round's least: 1 for the fastest.
    std::optional<double> ratio;
    /// The launch that followed the round used it.
    bool chosen = false;
};

/// The trials of one kernel in one process, up to its next real launch. A tuner runs a round for each new shape.
struct TuningRound {
    std::string name;
    ProcessId process{};
    /// Counts this kernel's rounds in this process, from 1.
    std::size_t number = 1;
    /// The fastest first.
    std::vector<Configuration> configurations;
};

struct Autotuning {
    /// All kernel launches made while tuning. Those that are in no round cleared the cache, or had no rival.
    std::uint64_t launches = 0;
    std::int64_t total = 0;
    /// The tuner's own, where they can be told from the program's.
    std::uint64_t copies = 0;
    std::uint64_t memsets = 0;
    std::int64_t transferTotal = 0;
    /// Those that its launches ran.
    std::set<KernelId> variants;
    /// In order of time.
    std::vector<TuningRound> rounds;
};

/// With a range, only launches that overlap it.
Autotuning compareTrials(const session::Session& session, const session::Scope& scope,
                         std::optional<timeline::TimeRange> range = {});

/// Such as "matmul, round 2, rank 3".
std::string titleOf(const session::Session& session, const TuningRound& round);

} // namespace kdbg::analysis
