#include "core/explain/blame/reproducer.h"

#include "core/interpreter/kernel.h"
#include "core/replay/one_program.h"

namespace kdbg::explain {
namespace {

bool usesAtomics(const Judge& judge) {
    const ir::Module module(judge.textOf(judge.sourceStage()));
    const interpreter::Kernel kernel(module, triton::kernelFunction(module), {.effects = true});
    return kernel.hasAtomics() || kernel.communicates();
}

bool isStillWrong(const Judge& judge, replay::Job cut, const Dim3& program) {
    cut.variants.resize(1);
    const replay::Result result = replay::run(cut, judge.options(), judge.progress());
    return judge.forPrograms({program}).ofGpuRun(result.variants[0]).outcome == Trial::Outcome::Wrong;
}

/// Returns why the job was left whole.
std::string_view cutDown(replay::Job& job, const Judge& judge, const std::optional<Dim3>& program, bool usesGpu) {
    if (job.grid == Dim3{1, 1, 1}) {
        return {};
    }
    if (!program) {
        return "it is not known which program goes wrong";
    }
    if (usesAtomics(judge)) {
        return "the programs work together through atomics";
    }
    std::optional<replay::Job> cut = replay::cutToOneProgram(job, *program);
    if (!cut) {
        return "its compiled code cannot be edited";
    }
    if (usesGpu && !isStillWrong(judge, *cut, *program)) {
        return "one program alone came out right";
    }
    job = std::move(*cut);
    return {};
}

} // namespace

std::string_view writeCutReproducer(const Judge& judge, std::vector<replay::Variant> variants,
                                    const std::optional<replay::Expectation>& expectation,
                                    const std::optional<Dim3>& program, const BlameRequest& request) {
    replay::Job job = judge.job();
    job.variants = std::move(variants);
    job.expectation = expectation;
    const std::string_view obstacle = cutDown(job, judge, program, request.usesGpu);
    replay::Options options = judge.options();
    options.runs = 0;
    replay::writeReproducer(job, options, request.reproducer.value());
    return obstacle;
}

} // namespace kdbg::explain
