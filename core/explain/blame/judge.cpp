#include "core/explain/blame/judge.h"

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/ir/user_source.h"
#include "core/replay/cpu/kernel_stages.h"
#include "core/replay/signature.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

/// Enough for the runner to read the outputs three times, which may show a race.
constexpr int kRunsOfTrial = 5;

} // namespace

Judge::Judge(replay::Job job, std::vector<Dim3> programs, const BlameRequest& request, Progress progress)
    : m_job(std::move(job)), m_programs(std::move(programs)),
      m_options{.python = request.python, .runs = kRunsOfTrial, .timeLimitSeconds = request.timeLimitSeconds},
      m_progress(std::move(progress)),
      m_sourceStage(replay::KernelStages(m_job, 0).firstOf({ir::Stage::Frontend, ir::Stage::Ttir, ir::Stage::Ttgir})) {}

Bytes Judge::textOf(ir::Stage stage) const {
    if (stage == m_job.variants[0].stage) {
        return m_job.variants[0].code;
    }
    if (stage == ir::Stage::Frontend) {
        return m_job.frontend;
    }
    return stage == ir::Stage::Ttir ? m_job.ttir : Bytes();
}

Judge Judge::forPrograms(std::vector<Dim3> programs) const {
    Judge other = *this;
    other.m_programs = std::move(programs);
    return other;
}

Judge Judge::countingHazards() const {
    Judge other = *this;
    other.m_countsHazards = true;
    return other;
}

std::optional<WrongOp> Judge::hazardIn(const Bytes& code) const {
    schedule::Options options{.advice = false, .grid = m_job.grid};
    for (std::size_t position = 0; position < m_job.arguments.size(); ++position) {
        const replay::Argument& argument = m_job.arguments[position];
        if (argument.bits && argument.parameter.type && !tensor::isFloat(*argument.parameter.type)) {
            options.arguments.push_back({std::to_string(position), static_cast<std::int64_t>(*argument.bits)});
        }
    }
    const ir::Module module(code);
    for (const schedule::Loop& loop : schedule::analyse(module, options)) {
        if (!loop.hazards.empty() && loop.hazards.front().op != ir::OpId::None) {
            const schedule::Hazard& hazard = loop.hazards.front();
            return WrongOp{.name = std::string(module.name(hazard.op)),
                           .source = ir::userSourceOf(module.frames(hazard.op)),
                           .op = module.refOf(hazard.op),
                           .iteration = hazard.iteration,
                           .found = hazard.message,
                           .evidence = WrongOp::Evidence::Hazard};
        }
    }
    return std::nullopt;
}

Judgement Judge::ofRecording(ir::Stage stage, const Bytes& code) const {
    return ofLastVariant(jobOf(stage, code));
}

Judgement Judge::ofIr(ir::Stage stage, const Bytes& code) const {
    if (m_countsHazards && stage == ir::Stage::Ttgir && hazardIn(code)) {
        return {.outcome = Trial::Outcome::Wrong};
    }
    replay::Job job = jobOf(m_sourceStage, textOf(m_sourceStage));
    job.variants.push_back({.name = std::string(nameOf(stage)), .stage = stage, .code = code});
    for (replay::Argument& argument : job.arguments) {
        argument.after.reset();
    }
    Judgement judgement = ofLastVariant(job);
    if (judgement.outcome != Trial::Outcome::Wrong || m_programs.size() == 1) {
        return judgement;
    }
    // Programs that race leave something else in each run, unless they run in one order.
    const OneProcessor inOrder;
    return ofLastVariant(job);
}

Judgement Judge::ofGpuRun(const replay::VariantResult& variant) const {
    if (!variant.error.empty()) {
        // Code that was loaded has its registers, and then it is its run that faulted or never ended.
        return {.outcome = variant.registers ? Trial::Outcome::Wrong : Trial::Outcome::Failed, .error = variant.error};
    }
    replay::Job job = jobOf(m_sourceStage, textOf(m_sourceStage));
    for (replay::Argument& argument : job.arguments) {
        const auto output = std::ranges::find(variant.outputs, argument.parameter.name, &tensor::Tensor::name);
        argument.after = output == variant.outputs.end() ? argument.before : *output;
    }
    Judgement judgement = ofLastVariant(job);
    if (variant.varies && judgement.outcome == Trial::Outcome::Right) {
        judgement.outcome = Trial::Outcome::Unjudged;
        judgement.error = "its outputs vary from run to run";
    }
    return judgement;
}

replay::Job Judge::jobOf(ir::Stage stage, const Bytes& code) const {
    replay::Job job = m_job;
    job.frontend = job.ttir = {};
    job.variants = {{.name = std::string(nameOf(stage)), .stage = stage, .code = code}};
    return job;
}

Judgement Judge::ofLastVariant(const replay::Job& job) const {
    try {
        const replay::Variant& last = job.variants.back();
        if (replay::readSignature(last.stage, last.code).parameters->size() != job.arguments.size()) {
            return {.error = "it takes other parameters than the launch"};
        }
        replay::CpuReplay done = replay::runOnCpu(job, {.programs = m_programs}, m_options, nullptr, m_progress);
        Judgement judgement{.run = std::move(done.runs.back())};
        for (const replay::VariantResult& variant : done.result.variants) {
            judgement.error = variant.error.empty() ? judgement.error : variant.error;
        }
        if (const std::optional<bool> matches = done.result.variants.back().matches) {
            judgement.outcome = *matches ? Trial::Outcome::Right : Trial::Outcome::Wrong;
        }
        return judgement;
    } catch (const Error& error) {
        return {.error = error.what()};
    }
}

} // namespace kdbg::explain
