#include "core/explain/blame/narrowing.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/explain/blame/gpu_watches.h"
#include "core/explain/blame/own_faults.h"
#include "core/explain/blame/passes.h"
#include "core/explain/blame/reproducer.h"
#include "core/explain/blame/settings.h"
#include "core/explain/blame/wrong_op.h"
#include "core/instrument/safety.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::explain {
namespace {

constexpr std::string_view kRecordedBinary = "the recorded binary";
constexpr std::string_view kBackend = "backend";

class Narrowing {
public:
    Narrowing(const session::Session& session, const analysis::RecordedCall& call, const Judge& judge,
              const replay::Expectation& expectation, const BlameRequest& request, Blame& blame)
        : m_session(session), m_call(call), m_judge(judge), m_expectation(expectation), m_request(request),
          m_blame(blame), m_from(judge.sourceStage()) {}

    void run() {
        const std::size_t earlierNotes = m_blame.notes.size();
        findStage();
        if (!m_wrongStage && (m_blame.finding || breaksPromise())) {
            m_blame.culprit = Culprit::Finding;
            m_blame.stage.clear();
            m_blame.notes.resize(earlierNotes);
            return;
        }
        m_blame.culprit = Culprit::Compiler;
        m_blame.finding.reset();
        compileAgain();
        if (outcomeOf(kRecordedBinary) == Trial::Outcome::Right) {
            m_blame.culprit = Culprit::Unknown;
            m_blame.stage.clear();
            note("Run again from the same inputs, the recorded binary came out right. So the fault depends on timing, "
                 "or something else wrote to these tensors during the launch, such as a kernel on another stream.");
            return;
        }
        findPass();
        if (m_wrongStage) {
            findOpOnCpu();
        } else {
            narrowBackend();
        }
        chooseSetting();
        if (m_request.reproducer) {
            reproduce();
        }
    }

private:
    void note(std::string sentence) {
        if (!sentence.empty()) {
            m_blame.notes.push_back(std::move(sentence));
        }
    }

    Bytes recorded(ir::Stage stage) const {
        const std::optional<DocumentId> document = m_session.documentOf(m_call.kernel, stage);
        return document ? m_session[*document].content->readAll() : Bytes();
    }

    PlacedTrace traceOf(ir::Stage stage, const Bytes& code) const {
        return {{m_session, m_call, m_blame.cell->program.value(), m_judge.progress()}, stage, code};
    }

    std::optional<Trial::Outcome> outcomeOf(std::string_view setting) const {
        const auto trial = std::ranges::find(m_blame.trials, setting, &Trial::setting);
        return trial == m_blame.trials.end() ? std::nullopt : std::optional(trial->outcome);
    }

    void findStage() {
        const std::vector<CompilerStep> stages = recordedStages(m_judge);
        const WrongSteps wrong = firstWrongSteps(m_judge, stages);
        const bool isTtirSuspect = std::ranges::count(wrong.steps, ir::Stage::Ttir, &CompilerStep::stage) > 0;
        if (m_from == ir::Stage::Frontend && !isTtirSuspect && !m_judge.textOf(ir::Stage::Ttir).empty()) {
            m_from = ir::Stage::Ttir;
        }
        if (wrong.steps.empty()) {
            m_blame.stage = wrong.isSure && !m_judge.textOf(ir::Stage::Ttgir).empty() ? kBackend : "";
            note(m_blame.stage.empty() ? "The TTGIR is missing or could not be judged, so the fault may lie there."
                                       : "");
            return;
        }
        m_wrongStage = wrong.steps.back();
        m_blame.stage = nameOf(m_wrongStage->stage);
        note(wrong.steps.size() > 1 ? "The TTIR could not be judged, so the fault may lie there already." : "");
        if (m_judge.ofRecording(m_wrongStage->stage, m_wrongStage->code).outcome == Trial::Outcome::Wrong) {
            note("The GPU's outputs are not what that stage computes either, so there may be a second fault.");
        }
    }

    /// The interpreter ignores hints, and only the lowering to LLVM acts on them.
    bool breaksPromise() {
        if (m_blame.cell->program) {
            m_blame.finding =
                brokenPromise(traceOf(m_judge.sourceStage(), m_judge.textOf(m_judge.sourceStage())).trace());
        }
        return m_blame.finding.has_value();
    }

    /// Without a GPU, a setting can only be seen to avoid a fault that shows in the IR.
    void compileAgain() {
        replay::Job job = m_judge.job();
        job.variants = m_variants = variantsToTry(m_judge, m_from, !m_wrongStage);
        job.variants[0].logsPasses = recorded(ir::Stage::PassLog).empty();
        if (m_request.usesGpu && !recorded(ir::Stage::Cubin).empty()) {
            job.variants.push_back(recordedCode(ir::Stage::Cubin, kRecordedBinary));
        } else if (!m_request.usesGpu && !m_wrongStage) {
            job.variants.resize(1);
        }
        replay::Options options = m_judge.options();
        options.compileOnly = !m_request.usesGpu;
        options.keepsStages = true;
        try {
            takeTrials(replay::run(job, options, m_judge.progress()));
        } catch (const Error& error) {
            if (m_request.usesGpu) {
                throw;
            }
            noteFailedCompilation(error.what());
        }
    }

    /// Where it could only have ruled out a rare cause, the user need not hear of it.
    void noteFailedCompilation(std::string_view reason) {
        if (m_wrongStage || m_request.usesGpu) {
            note(
                fmt::format("No other setting was tried, because the kernel could not be compiled again: {}.", reason));
        }
    }

    replay::Variant recordedCode(ir::Stage stage, std::string_view name) const {
        return {.name = std::string(name),
                .stage = stage,
                .code = recorded(stage),
                .metadata = m_judge.job().variants[0].metadata};
    }

    void takeTrials(const replay::Result& result) {
        m_again = result.variants[0].stages;
        m_triton = result.triton;
        if (m_again.empty()) {
            noteFailedCompilation(result.variants[0].error);
        }
        for (const replay::VariantResult& variant : result.variants) {
            const bool isTrial = m_request.usesGpu || m_wrongStage;
            if (variant.name == kRecordedBinary || (isTrial && !m_again.empty())) {
                m_blame.trials.push_back(trialOf(variant));
            }
        }
        // Unless the same settings go wrong again, no other setting can be said to avoid anything.
        if (outcomeOf(kSameSettings) == Trial::Outcome::Right) {
            std::erase_if(m_blame.trials, [](const Trial& trial) {
                return trial.setting != kSameSettings && trial.setting != kRecordedBinary;
            });
        }
    }

    Trial trialOf(const replay::VariantResult& variant) const {
        Judgement judgement{.outcome = Trial::Outcome::Failed, .error = variant.error};
        if (m_request.usesGpu) {
            judgement = m_judge.forPrograms({}).ofGpuRun(variant);
        } else if (const auto ttgir = variant.stages.find(ir::Stage::Ttgir); ttgir != variant.stages.end()) {
            judgement = m_judge.ofIr(ir::Stage::Ttgir, ttgir->second);
        }
        if (variant.varies && variant.name == kRecordedBinary) {
            m_blame.notes.emplace_back("The outputs vary from run to run, so the compiled code has a race.");
        }
        return {variant.name, judgement.outcome, m_request.usesGpu, judgement.error};
    }

    void findPass() {
        const auto fresh = m_again.find(ir::Stage::PassLog);
        const Bytes log = fresh == m_again.end() ? recorded(ir::Stage::PassLog) : fresh->second;
        if (log.empty()) {
            note(m_wrongStage ? "To find the pass, give a Python that has Triton with --python, or record the launch "
                                "with kdbg capture --passes."
                              : "");
            return;
        }
        const WrongSteps wrong = firstWrongSteps(judgeOfPasses(), passesIn(log, m_judge.progress()));
        // The passes that prepare the lowering come after the recorded TTGIR.
        if (wrong.steps.empty() ||
            (!m_wrongStage &&
             m_judge.ofRecording(wrong.steps.back().stage, wrong.steps.back().code).outcome != Trial::Outcome::Right)) {
            return;
        }
        m_blame.pass = wrong.steps.back().name;
        if (!m_wrongStage) {
            m_wrongStage = wrong.steps.back();
            m_blame.stage = nameOf(ir::Stage::Llvm);
        }
        if (wrong.steps.size() > 1) {
            note(fmt::format("The IR of the {} before that one could not be judged, so the fault may begin as early as "
                             "{}.",
                             formatCount(wrong.steps.size() - 1, "pass", "passes"), wrong.steps.front().name));
        }
    }

    /// One program is enough if it shows the fault.
    Judge judgeOfPasses() const {
        if (!m_blame.cell->program) {
            return m_judge;
        }
        Judge narrow = m_judge.forPrograms({*m_blame.cell->program});
        const bool shows =
            !m_wrongStage || narrow.ofIr(m_wrongStage->stage, m_wrongStage->code).outcome == Trial::Outcome::Wrong;
        return shows ? narrow : m_judge;
    }

    void findOpOnCpu() {
        if (m_blame.cell->program) {
            m_blame.op = firstWrongOp(traceOf(m_judge.sourceStage(), m_judge.textOf(m_judge.sourceStage())),
                                      traceOf(m_wrongStage->stage, m_wrongStage->code), m_expectation.argument);
        }
        if (m_blame.op && m_blame.op->op && !m_session.documentWith(m_blame.op->op->document)) {
            m_blame.op->op.reset();
        }
    }

    void narrowBackend() {
        if (const instrument::Safety safety = instrument::safetyOf(ir::Module(m_judge.textOf(ir::Stage::Ttgir)));
            safety.verdict == schedule::Verdict::Hazard) {
            m_blame.stage.clear();
            note(fmt::format("The TTGIR's schedule has a hazard, which the interpreter cannot show: {}. See kdbg "
                             "schedule --check.",
                             safety.reason));
        }
        if (outcomeOf(kSameSettings) == Trial::Outcome::Wrong) {
            tellPtxFromPtxas();
            watchOps();
        } else {
            comparePtx();
        }
        if (!m_request.usesGpu) {
            note("To go on, add --gpu on a machine with a GPU. That runs the session's code, with watches and with "
                 "other settings.");
        }
    }

    /// Both trials assemble the same PTX.
    void tellPtxFromPtxas() {
        const std::optional<Trial::Outcome> unoptimised = outcomeOf(kWithoutPtxasOptimisation);
        if (m_blame.stage == kBackend && unoptimised == Trial::Outcome::Right) {
            m_blame.stage = nameOf(ir::Stage::Cubin);
        } else if (m_blame.stage == kBackend && unoptimised == Trial::Outcome::Wrong) {
            m_blame.stage = nameOf(ir::Stage::Ptx);
        }
    }

    void watchOps() {
        if (!m_blame.cell->program || m_judge.textOf(ir::Stage::Ttgir).empty()) {
            return;
        }
        const WatchedOps watched = watchForWrongOp(m_judge.forPrograms({*m_blame.cell->program}),
                                                   traceOf(ir::Stage::Ttgir, m_judge.textOf(ir::Stage::Ttgir)));
        m_blame.op = watched.firstWrong;
        if (watched.unseen > 0) {
            note(fmt::format("{}{} could not be seen, because a watch there fails or hides the fault. It may begin in "
                             "one of those.",
                             formatCount(watched.unseen, "value"), m_blame.op ? " before that op" : ""));
        } else if (!m_blame.op) {
            note("Every value that was watched is right, so the fault lies in a store or its addresses.");
        }
    }

    bool isOtherTriton() const {
        return !m_judge.job().recordedTriton.empty() && m_judge.job().recordedTriton != m_triton;
    }

    /// Another Triton's PTX differs everywhere.
    void comparePtx() {
        const auto again = m_again.find(ir::Stage::Ptx);
        if (again == m_again.end() || recorded(ir::Stage::Ptx).empty() || isOtherTriton()) {
            return;
        }
        m_blame.op = firstOtherInstruction(recorded(ir::Stage::Ptx), again->second);
        if (m_blame.stage == kBackend && outcomeOf(kSameSettings) == Trial::Outcome::Right) {
            m_blame.stage = nameOf(m_blame.op ? ir::Stage::Ptx : ir::Stage::Cubin);
        }
    }

    void chooseSetting() {
        const std::optional<Trial::Outcome> same = outcomeOf(kSameSettings);
        if (same == Trial::Outcome::Right) {
            m_blame.avoidedBy = isOtherTriton() ? "Triton " + m_triton : "compiling it again";
            note(isOtherTriton()
                     ? ""
                     : "The recorded code is not what this Triton makes of the kernel. Look for ir_override "
                       "or TRITON_KERNEL_OVERRIDE, a patched Triton, another ptxas, or a stale cache.");
        } else if (same == Trial::Outcome::Wrong) {
            const auto right = std::ranges::find(m_blame.trials, Trial::Outcome::Right, &Trial::outcome);
            m_blame.avoidedBy = right == m_blame.trials.end() ? "" : right->setting;
        }
    }

    /// What the compiler gets wrong if it does so again, and otherwise its recorded result.
    replay::Variant wrongVariant() const {
        if (outcomeOf(kSameSettings) == Trial::Outcome::Wrong) {
            return m_variants.front();
        }
        if (m_wrongStage && m_blame.stage != nameOf(ir::Stage::Llvm)) {
            replay::Variant variant = m_variants.front();
            variant.name = fmt::format("the recorded {}", m_blame.stage);
            variant.stage = m_wrongStage->stage;
            variant.code = m_wrongStage->code;
            return variant;
        }
        if (m_blame.op && m_blame.op->evidence == WrongOp::Evidence::Text) {
            return recordedCode(ir::Stage::Ptx, "the recorded ptx");
        }
        const bool isOnlyInBinary = !m_blame.avoidedBy.empty() && !recorded(ir::Stage::Cubin).empty();
        return isOnlyInBinary ? recordedCode(ir::Stage::Cubin, kRecordedBinary) : m_variants.front();
    }

    /// With the setting that avoids the fault, or with all that remain to be tried.
    void reproduce() {
        std::vector<replay::Variant> variants{wrongVariant()};
        for (const replay::Variant& variant : m_variants) {
            const bool avoids = variant.name == m_blame.avoidedBy ||
                                (variant.name == kSameSettings && outcomeOf(kSameSettings) == Trial::Outcome::Right);
            if (variant.name != variants[0].name && (avoids || m_blame.trials.empty())) {
                variants.push_back(variant);
            }
        }
        note(writeCutReproducer(m_judge, std::move(variants), m_expectation, m_blame.cell->program, m_request));
        m_blame.reproducer = *m_request.reproducer / "reproduce.py";
    }

    const session::Session& m_session;
    const analysis::RecordedCall& m_call;
    const Judge& m_judge;
    const replay::Expectation& m_expectation;
    const BlameRequest& m_request;
    Blame& m_blame;

    /// The latest stage that is right and from which every setting can act.
    ir::Stage m_from;
    /// The first IR that computes something else than the source.
    std::optional<CompilerStep> m_wrongStage;
    std::vector<replay::Variant> m_variants;
    /// What the same settings compile to now, and the Triton that did it.
    std::map<ir::Stage, Bytes> m_again;
    std::string m_triton;
};

} // namespace

void narrowDown(const session::Session& session, const analysis::RecordedCall& call, const Judge& judge,
                const replay::Expectation& expectation, const BlameRequest& request, Blame& blame) {
    Narrowing(session, call, judge, expectation, request, blame).run();
}

} // namespace kdbg::explain
