#include "core/explain/blame/narrowing.h"

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/explain/blame/gpu_watches.h"
#include "core/explain/blame/own_faults.h"
#include "core/explain/blame/passes.h"
#include "core/explain/blame/recompilation.h"
#include "core/explain/blame/reproducer.h"
#include "core/explain/blame/wrong_op.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::explain {
namespace {

constexpr std::string_view kBackend = "backend";

class Narrowing {
public:
    Narrowing(const session::Session& session, const analysis::RecordedCall& call, Judge judge,
              const std::optional<replay::Expectation>& expectation, const BlameRequest& request, Blame& blame)
        : m_session(session), m_call(call), m_judge(std::move(judge)), m_expectation(expectation), m_request(request),
          m_blame(blame), m_program(blame.cell ? blame.cell->program : std::nullopt) {}

    void run() {
        const WrongSteps stages = firstWrongSteps(m_judge, recordedStages(m_judge));
        m_doesStageExplain =
            !stages.steps.empty() &&
            m_judge.ofRecording(stages.steps.back().stage, stages.steps.back().code).outcome != Trial::Outcome::Wrong;
        if (!m_doesStageExplain && findOwnFault()) {
            m_blame.culprit = Culprit::Finding;
            return;
        }
        m_blame.culprit = Culprit::Compiler;
        m_blame.finding.reset();
        takeStage(stages);
        const Recompilation again = compileAgain(stages);
        if (!m_wrongStage && again.outcomeOf(kRecordedBinary) == Trial::Outcome::Right) {
            m_blame.culprit = Culprit::Unknown;
            m_blame.stage.clear();
            note("Run again from the same inputs, the recorded binary came out right. So the fault depends on timing, "
                 "or lies in other work that was on the GPU then.");
            return;
        }
        findPass(again);
        if (m_wrongStage) {
            findOpOnCpu();
        } else {
            narrowBackend(again);
        }
        chooseSetting(again);
        if (m_request.reproducer) {
            reproduce(again);
        }
    }

private:
    void note(std::string sentence) { m_blame.notes.push_back(std::move(sentence)); }

    Bytes recorded(ir::Stage stage) const {
        const std::optional<DocumentId> document = m_session.documentOf(m_call.kernel, stage);
        return document ? m_session[*document].content->readAll() : Bytes();
    }

    replay::Variant recordedCode(ir::Stage stage, std::string_view name) const {
        return {.name = std::string(name),
                .stage = stage,
                .code = recorded(stage),
                .metadata = m_judge.job().variants[0].metadata};
    }

    PlacedTrace traceOf(ir::Stage stage, const Bytes& code) const {
        return {{m_session, m_call, m_program.value_or(Dim3{}), m_judge.progress()}, stage, code};
    }

    PlacedTrace traceOfSource() const { return traceOf(m_judge.sourceStage(), m_judge.textOf(m_judge.sourceStage())); }

    /// Besides the checker's findings, these are a false hint, and a hazard in Gluon, whose author writes the pipeline.
    bool findOwnFault() {
        if (!m_blame.finding) {
            m_blame.finding = brokenPromise(traceOfSource().trace());
        }
        const bool isGluon = m_judge.textOf(ir::Stage::Ttir).empty();
        if (const auto hazard =
                !m_blame.finding && isGluon ? m_judge.hazardIn(recorded(ir::Stage::Ttgir)) : std::nullopt) {
            m_blame.finding = makeFinding(FindingKind::Hazard, hazard->found);
            m_blame.finding->kernel = m_call.kernel;
            m_blame.finding->op = hazard->op;
        }
        return m_blame.finding.has_value();
    }

    void takeStage(const WrongSteps& wrong) {
        if (!wrong.steps.empty()) {
            m_wrongStage = wrong.steps.back();
            if (wrong.steps.size() > 1) {
                note("The TTIR could not be judged, so the fault may lie there already.");
            }
            if (!m_doesStageExplain) {
                note("The GPU's outputs are not what that stage computes either, so there may be a second fault.");
            }
        } else if (std::optional<WrongOp> hazard = m_judge.hazardIn(recorded(ir::Stage::Ttgir))) {
            m_blame.op = std::move(hazard);
            m_wrongStage = {.stage = ir::Stage::Ttgir, .code = recorded(ir::Stage::Ttgir)};
            m_judge = m_judge.countingHazards();
        } else if (wrong.isSure && !recorded(ir::Stage::Ttgir).empty()) {
            m_blame.stage = kBackend;
        } else {
            note("The TTGIR is missing or could not be judged, so the fault may lie there.");
        }
        m_blame.stage = m_wrongStage ? nameOf(m_wrongStage->stage) : m_blame.stage;
    }

    /// From the TTIR if that is right, since more versions of Triton can read it.
    Recompilation compileAgain(const WrongSteps& stages) {
        const bool isTtirRight = !m_judge.textOf(ir::Stage::Ttir).empty() &&
                                 std::ranges::count(stages.steps, ir::Stage::Ttir, &CompilerStep::stage) == 0;
        Recompilation again(m_judge, {.from = isTtirRight ? ir::Stage::Ttir : m_judge.sourceStage(),
                                      .isInBackend = !m_wrongStage,
                                      .usesGpu = m_request.usesGpu,
                                      .logsPasses = recorded(ir::Stage::PassLog).empty(),
                                      .recordedBinary = recordedCode(ir::Stage::Cubin, kRecordedBinary)});
        m_blame.trials = again.trials();
        if (!again.failure().empty() && (m_wrongStage || m_request.usesGpu)) {
            note(fmt::format("No other setting was tried, because the kernel could not be compiled again: {}.",
                             again.failure()));
        }
        if (again.doesBinaryVary()) {
            note("The recorded binary's outputs vary from run to run.");
        }
        return again;
    }

    void findPass(const Recompilation& again) {
        Bytes log = recorded(ir::Stage::PassLog);
        log = log.empty() ? again.textOf(ir::Stage::PassLog) : log;
        if (log.empty()) {
            if (m_wrongStage) {
                note("The pass is not known, since there is no log of passes. kdbg capture --passes records one.");
            }
            return;
        }
        const WrongSteps wrong = firstWrongSteps(judgeOfPasses(), passesIn(log, m_judge.progress()));
        if (wrong.steps.empty()) {
            return;
        }
        const CompilerStep& step = wrong.steps.back();
        // The passes that prepare the lowering come after the recorded TTGIR.
        if (!m_wrongStage) {
            if (m_judge.ofRecording(step.stage, step.code).outcome != Trial::Outcome::Right) {
                return;
            }
            m_wrongStage = step;
            m_blame.stage = nameOf(ir::Stage::Llvm);
        }
        m_blame.pass = step.name;
        if (wrong.steps.size() > 1) {
            note(fmt::format("The IR of the {} before that one could not be judged, so the fault may begin as early as "
                             "{}.",
                             formatCount(wrong.steps.size() - 1, "pass", "passes"), wrong.steps.front().name));
        }
    }

    /// One program is enough if it shows the fault.
    Judge judgeOfPasses() const {
        if (!m_program) {
            return m_judge;
        }
        const Judge narrow = m_judge.forPrograms({*m_program});
        const bool shows =
            !m_wrongStage || narrow.ofIr(m_wrongStage->stage, m_wrongStage->code).outcome == Trial::Outcome::Wrong;
        return shows ? narrow : m_judge;
    }

    void findOpOnCpu() {
        if (!m_blame.op && m_program) {
            m_blame.op = firstWrongOp(traceOfSource(), traceOf(m_wrongStage->stage, m_wrongStage->code),
                                      m_expectation->argument);
        }
        if (m_blame.op && m_blame.op->op && !m_session.documentWith(m_blame.op->op->document)) {
            m_blame.op->op.reset();
        }
    }

    void narrowBackend(const Recompilation& again) {
        const std::optional<Trial::Outcome> same = again.outcomeOf(kSameSettings);
        std::optional<bool> isPtxWrong;
        if (same == Trial::Outcome::Wrong) {
            if (std::ranges::find(again.trials(), kSameSettings, &Trial::setting)->error.empty()) {
                watchOps();
            } else {
                note("No op can be named, because a launch that faults loses what its watches recorded.");
            }
            // This trial assembles the same PTX.
            const std::optional<Trial::Outcome> unoptimised = again.outcomeOf(kWithoutPtxasOptimisation);
            if (unoptimised == Trial::Outcome::Right || unoptimised == Trial::Outcome::Wrong) {
                isPtxWrong = unoptimised == Trial::Outcome::Wrong;
            }
        } else if (again.otherTriton().empty() && !again.textOf(ir::Stage::Ptx).empty() &&
                   !recorded(ir::Stage::Ptx).empty()) {
            m_blame.op = firstOtherInstruction(recorded(ir::Stage::Ptx), again.textOf(ir::Stage::Ptx));
            isPtxWrong = same == Trial::Outcome::Right ? std::optional(m_blame.op.has_value()) : std::nullopt;
        }
        if (isPtxWrong && m_blame.stage == kBackend) {
            m_blame.stage = nameOf(*isPtxWrong ? ir::Stage::Ptx : ir::Stage::Cubin);
        }
        if (!m_request.usesGpu) {
            note("To go on, add --gpu on a machine with a GPU. That runs the session's code, with watches and with "
                 "other settings.");
        }
    }

    void watchOps() {
        if (!m_program || recorded(ir::Stage::Ttgir).empty()) {
            return;
        }
        const WatchedOps watched =
            watchForWrongOp(m_judge.forPrograms({*m_program}), traceOf(ir::Stage::Ttgir, recorded(ir::Stage::Ttgir)));
        m_blame.op = watched.firstWrong;
        if (watched.unseen > 0) {
            note(fmt::format("{}{} could not be seen, because a watch there fails or hides the fault. It may begin in "
                             "one of those.",
                             formatCount(watched.unseen, "value"), m_blame.op ? " before that op" : ""));
        } else if (!m_blame.op) {
            note("Every value that was watched is right, so the fault lies in a store or its addresses.");
        }
    }

    void chooseSetting(const Recompilation& again) {
        m_blame.avoidedBy = again.avoidingSetting();
        if (m_blame.avoidedBy == kSameSettings && !again.otherTriton().empty()) {
            m_blame.avoidedBy = "Triton " + again.otherTriton();
        } else if (m_blame.avoidedBy == kSameSettings) {
            m_blame.avoidedBy = "compiling it again";
            note("The recorded code is not what this Triton makes of the kernel. Look for ir_override or "
                 "TRITON_KERNEL_OVERRIDE, a patched Triton, another ptxas, or a stale cache.");
        }
    }

    /// What the compiler gets wrong if it does so again, and otherwise its recorded result.
    replay::Variant wrongVariant(const Recompilation& again) const {
        const std::optional<Trial::Outcome> same = again.outcomeOf(kSameSettings);
        if (same == Trial::Outcome::Wrong || m_blame.stage == nameOf(ir::Stage::Llvm)) {
            return again.variants().front();
        }
        if (m_wrongStage) {
            replay::Variant variant = again.variants().front();
            variant.name = fmt::format("the recorded {}", m_blame.stage);
            variant.stage = m_wrongStage->stage;
            variant.code = m_wrongStage->code;
            return variant;
        }
        if (m_blame.op && m_blame.op->evidence == WrongOp::Evidence::Text) {
            return recordedCode(ir::Stage::Ptx, "the recorded ptx");
        }
        const bool isOnlyInBinary = same == Trial::Outcome::Right && !recorded(ir::Stage::Cubin).empty();
        return isOnlyInBinary ? recordedCode(ir::Stage::Cubin, kRecordedBinary) : again.variants().front();
    }

    /// With the setting that avoids the fault, or with all that remain to be tried.
    void reproduce(const Recompilation& again) {
        std::vector<replay::Variant> variants{wrongVariant(again)};
        for (const replay::Variant& variant : again.variants()) {
            if (variant.name != variants[0].name &&
                (again.trials().empty() || variant.name == again.avoidingSetting())) {
                variants.push_back(variant);
            }
        }
        const std::string_view obstacle =
            writeCutReproducer(m_judge, std::move(variants), m_expectation, m_program, m_request);
        if (!obstacle.empty()) {
            note(fmt::format("The reproducer runs the whole grid, because {}.", obstacle));
        }
        m_blame.reproducer = *m_request.reproducer / "reproduce.py";
    }

    const session::Session& m_session;
    const analysis::RecordedCall& m_call;
    Judge m_judge;
    const std::optional<replay::Expectation>& m_expectation;
    const BlameRequest& m_request;
    Blame& m_blame;
    /// The one that stores the wrong cell.
    std::optional<Dim3> m_program;
    /// The first IR that computes something else than the source, or that has a hazard.
    std::optional<CompilerStep> m_wrongStage;
    /// The GPU's outputs are what that IR computes.
    bool m_doesStageExplain = false;
};

} // namespace

void narrowDown(const session::Session& session, const analysis::RecordedCall& call, const Judge& judge,
                const std::optional<replay::Expectation>& expectation, const BlameRequest& request, Blame& blame) {
    Narrowing(session, call, judge, expectation, request, blame).run();
}

} // namespace kdbg::explain
