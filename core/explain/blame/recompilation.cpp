#include "core/explain/blame/recompilation.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/replay/plan.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

constexpr int kMostWarpsToTry = 16;

int countIn(const replay::Variant& variant, std::string_view key) {
    const auto found = variant.metadata.find(key);
    return found == variant.metadata.end() ? 0 : parseNumber<int>(found->second).value_or(0);
}

std::vector<replay::Variant> variantsToTry(const Judge& judge, ir::Stage from, bool reachesBackend) {
    replay::Variant same =
        from == ir::Stage::Ttgir ? judge.job().variants[0] : replay::recompiledVariant(judge.job(), from);
    same.name = kSameSettings;
    same.recordedBinary = {};
    std::vector<replay::Variant> variants{same};
    const auto add = [&](const std::string& key, int value) {
        if (countIn(same, key) != value) {
            variants.push_back(same);
            variants.back().name = fmt::format("{}={}", key, value);
            variants.back().metadata[key] = std::to_string(value);
        }
    };
    // Gluon has no TTIR: its source fixes the layouts and the pipeline.
    if (from != ir::Stage::Ttgir && !judge.textOf(ir::Stage::Ttir).empty()) {
        const int warps = countIn(same, "num_warps");
        for (const int other : {warps * 2, warps == 1 ? 4 : warps / 2}) {
            if (other > 0 && other <= kMostWarpsToTry) {
                add("num_warps", other);
            }
        }
        add("num_stages", 1);
        if (triton::holdsAny(ir::Module(judge.textOf(ir::Stage::Ttgir)), triton::Op::WarpGroupDot)) {
            add("DISABLE_MMA_V3", 1);
        }
    }
    if (reachesBackend) {
        add("DISABLE_LLVM_OPT", 1);
        add("DISABLE_PTXAS_OPT", 1);
    }
    return variants;
}

Trial trialOf(const replay::VariantResult& variant, const Judge& judge, bool isOnGpu) {
    Judgement judgement{.outcome = Trial::Outcome::Failed, .error = variant.error};
    if (isOnGpu) {
        judgement = judge.forPrograms({}).ofGpuRun(variant);
    } else if (const auto ttgir = variant.stages.find(ir::Stage::Ttgir); ttgir != variant.stages.end()) {
        judgement = judge.ofIr(ir::Stage::Ttgir, ttgir->second);
    }
    return {variant.name, judgement.outcome, isOnGpu, judgement.error};
}

} // namespace

Recompilation::Recompilation(const Judge& judge, const Plan& plan)
    : m_variants(variantsToTry(judge, plan.from, plan.isInBackend)) {
    replay::Job job = judge.job();
    job.variants = m_variants;
    job.variants[0].logsPasses = plan.logsPasses;
    if (plan.usesGpu && !plan.recordedBinary.code.empty()) {
        job.variants.push_back(plan.recordedBinary);
    } else if (!plan.usesGpu && plan.isInBackend) {
        job.variants.resize(1);
    }
    replay::Options options = judge.options();
    options.compileOnly = !plan.usesGpu;
    options.keepsStages = true;
    try {
        take(replay::run(job, options, judge.progress()), judge, plan);
    } catch (const Error& error) {
        if (plan.usesGpu) {
            throw;
        }
        m_failure = error.what();
    }
}

void Recompilation::take(const replay::Result& result, const Judge& judge, const Plan& plan) {
    m_stages = result.variants[0].stages;
    m_failure = m_stages.empty() ? result.variants[0].error : "";
    const std::string& recorded = judge.job().recordedTriton;
    m_otherTriton = recorded.empty() || recorded == result.triton ? "" : result.triton;
    const bool canTry = !m_stages.empty() && (plan.usesGpu || !plan.isInBackend);
    for (const replay::VariantResult& variant : result.variants) {
        if (variant.name == kRecordedBinary) {
            m_doesBinaryVary = variant.varies;
            m_trials.insert(m_trials.begin(), trialOf(variant, judge, plan.usesGpu));
        } else if (canTry && outcomeOf(kSameSettings) != Trial::Outcome::Right) {
            m_trials.push_back(trialOf(variant, judge, plan.usesGpu));
        }
    }
}

std::optional<Trial::Outcome> Recompilation::outcomeOf(std::string_view setting) const {
    const auto trial = std::ranges::find(m_trials, setting, &Trial::setting);
    return trial == m_trials.end() ? std::nullopt : std::optional(trial->outcome);
}

std::string Recompilation::avoidingSetting() const {
    // A recording that is right when it runs again shows that a right result proves nothing.
    if (outcomeOf(kRecordedBinary) == Trial::Outcome::Right ||
        (outcomeOf(kSameSettings) != Trial::Outcome::Wrong && outcomeOf(kSameSettings) != Trial::Outcome::Right)) {
        return {};
    }
    const auto right = std::ranges::find(m_trials, Trial::Outcome::Right, &Trial::outcome);
    return right == m_trials.end() ? "" : right->setting;
}

Bytes Recompilation::textOf(ir::Stage stage) const {
    const auto found = m_stages.find(stage);
    return found == m_stages.end() ? Bytes() : found->second;
}

} // namespace kdbg::explain
