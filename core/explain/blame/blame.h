#pragma once

#include "core/base/progress.h"
#include "core/session/session.h"

#include <filesystem>
#include <span>

// Whether a wrong result is the kernel's fault or the compiler's.
namespace kdbg::explain {

/// A launch whose outputs are in doubt.
struct Suspect {
    LaunchId launch{};
    /// Only what these stored is judged. Empty means the whole grid.
    std::vector<Dim3> programs;
};

struct BlameRequest {
    /// Run the session's code on a GPU. Only the user may ask for that.
    bool usesGpu = false;
    /// As replay::Options::python. It compiles the kernel's IR again, where a log of the passes is needed.
    std::string python;
    /// For each run, on the CPU or the GPU.
    double timeLimitSeconds = 120;
    /// Where to write a reproducer, if the GPU's outputs are not what the source computes.
    std::optional<std::filesystem::path> reproducer;
};

enum class Culprit : std::uint8_t {
    /// The GPU computed what the kernel's source says.
    Source,
    /// It did not, and a fault of the kernel's own can explain that.
    Finding,
    /// It did not, and nothing in the kernel explains that.
    Compiler,
    /// The outputs could not be judged.
    Unknown,
};

/// A cell in which the GPU left something else than the source computes.
struct WrongCell {
    /// The snapshot from after the launch.
    TensorId tensor{};
    std::string argument;
    tensor::Shape index;
    std::string computed;
    std::string found;
    /// The program that stores it.
    std::optional<Dim3> program;
};

/// The first op whose value is not what the source computes.
struct WrongOp {
    enum class Evidence : std::uint8_t {
        /// The values come from the IR of the stage that is wrong.
        Interpreted,
        /// `found` was recorded on a GPU.
        Watched,
        /// They are no values, but the instruction in the recorded PTX and in what Triton makes now.
        Text,
        /// `found` describes a hazard in the TTGIR's schedule.
        Hazard,
    };

    std::string name;
    std::string variable;
    std::optional<SourcePlace> source;
    /// Absent if the op is only in a log of passes.
    std::optional<OpRef> op;
    std::optional<std::int64_t> iteration;
    /// The first cell of its tile that differs. A store has no values.
    tensor::Shape index;
    std::string computed;
    std::string found;
    Evidence evidence = Evidence::Interpreted;
};

/// One way of compiling the kernel, and what came of it.
struct Trial {
    enum class Outcome : std::uint8_t { Right, Wrong, Unjudged, Failed };

    /// As the user would write it, such as `num_stages=1` or `DISABLE_PTXAS_OPT=1`.
    std::string setting;
    Outcome outcome = Outcome::Unjudged;
    /// Otherwise the IR that the setting gives was interpreted.
    bool isOnGpu = false;
    std::string error;
};

struct Blame {
    Culprit culprit = Culprit::Unknown;
    /// The launch that the rest is about.
    std::optional<LaunchId> launch;
    /// The answer, in a sentence.
    std::string summary;
    /// What was not checked, and what to do next, a sentence each.
    std::vector<std::string> notes;
    std::uint64_t judgedCells = 0;
    std::uint64_t unjudgedCells = 0;

    std::optional<WrongCell> cell;
    /// For Culprit::Finding.
    std::optional<Finding> finding;

    /// The first stage that is wrong: "ttir", "ttgir", "llir", "ptx" or "cubin". "backend" stands for the last three.
    /// Empty if that is not known.
    std::string stage;
    /// The pass that changed the result; empty if that is not known.
    std::string pass;
    std::optional<WrongOp> op;
    std::vector<Trial> trials;
    /// The setting of a trial that came out right; empty if none did.
    std::string avoidedBy;
    /// The script that was written.
    std::optional<std::filesystem::path> reproducer;
};

/// Judges the suspects in the order in which they were launched, and narrows down the first whose outputs are not what
/// its source computes. What cannot be judged is Culprit::Unknown, with the reason. Throws Error only if the request
/// cannot be met, such as for want of a GPU.
Blame assignBlame(const session::Session& session, std::span<const Suspect> suspects, const BlameRequest& request = {},
                  const Progress& progress = {});

/// Stable names, as in JSON.
std::string_view nameOf(Culprit culprit);
std::string_view nameOf(Trial::Outcome outcome);
std::string_view nameOf(WrongOp::Evidence evidence);

} // namespace kdbg::explain
