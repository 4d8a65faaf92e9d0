#pragma once

#include "core/base/progress.h"
#include "core/replay/job.h"
#include "core/tensor/compare.h"

#include <filesystem>
#include <map>

namespace kdbg::replay {

struct Options {
    /// The Python whose Triton compiles the variants. Empty means $KDBG_PYTHON, or else `python3`.
    std::string python;
    /// Also run variants that have an objection.
    bool force = false;
    /// Compile, and report resources. This needs no GPU and no arguments.
    bool compileOnly = false;
    /// Timed runs of each variant; 0 only runs each for its outputs.
    int runs = 50;
    /// How long one step may take: compiling a variant, or running it.
    double timeLimitSeconds = 120;
    /// With neither, outputs match only if their bits are the same.
    std::optional<double> relativeTolerance;
    std::optional<double> absoluteTolerance;
    /// Fills in VariantResult::stages.
    bool keepsStages = false;
};

struct Timing {
    double median = 0;
    double lowerQuartile = 0;
    double upperQuartile = 0;
    double shortest = 0;
    double longest = 0;
    int runs = 0;
};

/// An argument whose bits differ from the reference's after the launch.
struct Difference {
    std::string argument;
    /// Without tolerances, every cell of another value is a mismatch.
    tensor::Comparison comparison;
    /// The mismatches are as small as another order of the same arithmetic makes them.
    bool isRounding = false;
};

struct VariantResult {
    std::string name;
    std::optional<schedule::Verdict> verdict;
    /// Why it did not compile or run. What it would have measured is then absent.
    std::string error;
    /// In nanoseconds.
    std::optional<Timing> timing;
    std::optional<std::uint32_t> registers;
    /// 4-byte words of local memory for each thread, as Triton counts spills.
    std::optional<std::uint32_t> spills;
    std::optional<std::uint64_t> sharedBytes;

    /// The first variant is compared with the recording, and the others with the first. Absent if there was nothing
    /// to compare with, or if neither side changed any memory.
    std::optional<bool> matches;
    std::optional<bool> identical;
    /// It was seen to change memory.
    bool wrote = false;
    /// Its own runs, from the same inputs, gave different bits.
    bool varies = false;
    std::vector<Difference> differences;
    /// The arguments that it changed, as it left them.
    std::vector<tensor::Tensor> outputs;
    Bytes records;
    /// The TTIR, TTGIR, PTX and log of passes that compiling it gave.
    std::map<ir::Stage, Bytes> stages;
};

struct Result {
    std::string kernel;
    /// Empty where none was used.
    std::string device;
    std::string triton;
    /// In the order of Job::variants.
    std::vector<VariantResult> variants;
    std::vector<std::string> warnings;

    /// The first variant's median time over this one's.
    std::optional<double> speedup(const VariantResult& variant) const;
};

/// Runs the job in a child process. A variant that fails or hangs gets an error, and the others still run. Throws
/// Error if the job is incomplete, a variant needs `force`, or there is no Python or GPU.
Result run(const Job& job, const Options& options = {}, const Progress& progress = {});

/// Writes a folder whose `reproduce.py` runs the job without kdbg. Refuses what run() would.
void writeReproducer(const Job& job, const Options& options, const std::filesystem::path& folder);

} // namespace kdbg::replay
