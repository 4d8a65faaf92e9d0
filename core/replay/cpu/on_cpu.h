#pragma once

#include "core/interpreter/agreement.h"
#include "core/replay/replay.h"
#include "core/session/session.h"

namespace kdbg::replay {

struct CpuRequest {
    /// As instrument::Request::watches, or `*` for every variable.
    std::vector<std::string> watches;
    /// Only these run, unless the kernel has atomics. Empty means all, or with watches the first.
    std::vector<Dim3> programs;
    /// Absent means the one that suits the request best.
    std::optional<ir::Stage> stage;
    /// Adds the arguments that the run wrote to CpuReplay::tensors.
    bool keepsOutputs = false;
};

/// What a variant's run on the CPU has besides a VariantResult.
struct CpuRun {
    struct Output {
        std::string argument;
        interpreter::Agreement agreement;
        /// What stored the first cell that differs, if that was looked up.
        std::string storedBy;
    };

    ir::Stage stage = ir::Stage::Ttir;
    std::uint64_t programs = 0;
    double seconds = 0;
    bool hasReference = false;
    /// The arguments that it or the reference changed.
    std::vector<Output> outputs;
    /// Why it does not match, or why that cannot be said, a sentence each.
    std::vector<std::string> causes;

    std::uint64_t unknownCells() const;
};

struct CpuReplay {
    /// Each variant is compared with the recording, or if there is none with the first.
    Result result;
    /// One for each variant.
    std::vector<CpuRun> runs;
    std::uint64_t programsInGrid = 0;
    /// What was watched or kept, ready to add to the session.
    std::vector<tensor::Tensor> tensors;
};

/// Whether a replay can hope for a GPU here. It starts no driver.
bool hasNvidiaDevice();

/// Interprets the job's variants. `session`, which may be null, is the one that it was planned from. Throws Error if
/// the job is incomplete, a variant is not Triton IR, or no watch names a value.
CpuReplay runOnCpu(const Job& job, const CpuRequest& request, const Options& options, const session::Session* session,
                   const Progress& progress = {});

} // namespace kdbg::replay
