#pragma once

#include "core/base/progress.h"
#include "core/interpreter/kernel.h"
#include "core/interpreter/launch.h"
#include "core/interpreter/observer.h"

#include <set>

namespace kdbg::interpreter {

struct RunOptions {
    /// Empty means the whole grid.
    std::vector<Dim3> programs;
    Observer* observer = nullptr;
    double seconds = 120;
    /// Of all programs together.
    std::uint64_t mostOps = UINT64_MAX;
    /// A longer loop is followed this far, and the rest of it is summarised: what it could change becomes unknown.
    std::uint64_t mostTrips = UINT64_MAX;
    /// How far a loop of unknown length is followed before that.
    std::uint64_t assumedTrips = 0;
};

/// Something about a run that bears on how far its results can be trusted.
struct Remark {
    enum class Kind : std::uint8_t {
        /// An address, a mask or a condition came from floats that were within their error of another outcome.
        Borderline,
        /// The op leaves the order of its cells to the compiler.
        AnyOrder,
        /// It wrote outside the recorded memory, and those cells were dropped.
        StrayStore,
        FailedAssertion,
        UnknownCondition,
        UnknownTrips,
        /// It has `count` iterations, more than RunOptions::mostTrips.
        TooManyTrips,
    };

    Kind kind = Kind::Borderline;
    ir::OpId op = ir::OpId::None;
    std::uint64_t count = 0;

    auto operator<=>(const Remark&) const = default;
};

struct Outcome {
    /// Those that ran to their end.
    std::uint64_t programs = 0;
    /// Why the run ended early, such as an endless loop; empty if it did not.
    std::string stopped;
    /// Whether that was a limit in the options.
    bool isOutOfBudget = false;
    std::set<Remark> remarks;
};

/// Runs a launch's programs on all processors, or in the order of their numbers if they communicate. Throws Cancelled,
/// and Error if there is no grid.
Outcome run(const Kernel& kernel, const Launch& launch, Memory& memory, const RunOptions& options = {},
            const Progress& progress = {});

} // namespace kdbg::interpreter
