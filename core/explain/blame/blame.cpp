#include "core/explain/blame/blame.h"

#include "core/analysis/launches/launch_names.h"
#include "core/analysis/stores/cell_stores.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/explain/blame/narrowing.h"
#include "core/explain/blame/own_faults.h"
#include "core/replay/plan.h"

#include <algorithm>
#include <ranges>

namespace kdbg::explain {
namespace {

/// Where the typical bound is a larger share of the values than this, agreement says less than users would expect.
constexpr double kWideBound = 0.03;
constexpr std::size_t kLongestKernelName = 80;

/// Each launch once, in the order in which they ran.
std::vector<Suspect> mergedSuspects(const session::Session& session, std::span<const Suspect> suspects) {
    std::vector<Suspect> merged;
    for (const Suspect& suspect : suspects) {
        const auto same = std::ranges::find(merged, suspect.launch, &Suspect::launch);
        if (same == merged.end()) {
            merged.push_back(suspect);
        } else if (suspect.programs.empty() || same->programs.empty()) {
            same->programs.clear();
        } else {
            std::ranges::copy(suspect.programs, std::back_inserter(same->programs));
        }
    }
    std::ranges::stable_sort(merged, {}, [&](const Suspect& it) { return session.launches[it.launch].start; });
    return merged;
}

std::string_view placeOfFault(std::string_view stage) {
    constexpr auto kPlaces = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"ttir", "The compiler is at fault: the TTIR of {} does not compute what its source says."},
        {"ttgir", "The compiler is at fault: the TTGIR of {} does not compute what its source says."},
        {"llir", "The compiler is at fault: the TTGIR of {} is right, but goes wrong on the way to LLVM."},
        {"ptx", "The compiler is at fault: the TTGIR of {} is right, but its PTX is not. That is the work of Triton's "
                "lowering or of LLVM."},
        {"cubin", "The compiler is at fault: the PTX of {} can give the right result, but the machine code that ptxas "
                  "made of it does not."},
        {"backend", "The compiler is probably at fault: the TTGIR of {} computes what its source says, but the GPU did "
                    "not. That leaves Triton's lowering, LLVM and ptxas."},
    });
    const auto* const known = std::ranges::find(kPlaces, stage, &std::pair<std::string_view, std::string_view>::first);
    return known != kPlaces.end() ? known->second
                                  : "The compiler may be at fault: the GPU did not compute what the source of {} says.";
}

bool isWrongOutput(const replay::CpuRun::Output& output) {
    return output.agreement.comparison.first.has_value();
}

std::size_t positionOfOutput(const replay::Job& job, const replay::CpuRun::Output& output) {
    const auto argument = std::ranges::find_if(
        job.arguments, [&](const replay::Argument& it) { return it.parameter.name == output.argument && it.after; });
    return static_cast<std::size_t>(argument - job.arguments.begin());
}

bool wasInFlightAtFault(const session::Session& session, LaunchId launch) {
    return session.launches[launch].has(timeline::Untimed) &&
           std::ranges::count(session.findings, FindingKind::GpuFault, &Finding::kind) > 0;
}

class LaunchInquiry {
public:
    LaunchInquiry(const session::Session& session, std::span<const analysis::RecordedCall> calls,
                  const Suspect& suspect, const BlameRequest& request, const Progress& progress)
        : m_session(session), m_calls(calls), m_suspect(suspect), m_request(request), m_progress(progress),
          m_name(shortened(analysis::nameOf(session, session.launches.setupOf(suspect.launch)), kLongestKernelName)),
          m_blame{.launch = suspect.launch} {}

    Blame judgeLaunch() && {
        const std::optional<Judge> judge = makeJudge();
        if (!judge) {
            return std::move(m_blame);
        }
        if (m_hasFaulted) {
            inquireIntoFault(judge->forPrograms({}));
            return std::move(m_blame);
        }
        const Judgement judgement = judge->ofRecording();
        countCells(judgement);
        if (std::ranges::any_of(judgement.run.outputs, isWrongOutput)) {
            inquire(*judge, judgement);
        } else if (judgement.outcome == Trial::Outcome::Right) {
            m_blame.culprit = Culprit::Source;
            m_blame.summary = fmt::format("{} computes what its {} says, so the compiler is not at fault.", m_name,
                                          judge->sourceStage() == ir::Stage::Frontend ? "source" : "IR");
        } else {
            leaveOpen(judgement);
        }
        return std::move(m_blame);
    }

private:
    void giveUp(std::string_view reason) {
        m_blame.summary = fmt::format("It is not known whether {} computes what its source says: {}.", m_name, reason);
    }

    std::optional<Judge> makeJudge() {
        try {
            replay::Job job = replay::planLaunch(m_session, m_suspect.launch);
            const auto call = std::ranges::find(m_calls, m_suspect.launch, &analysis::RecordedCall::launch);
            if (!replay::isTritonIr(job.variants[0].stage) || call == m_calls.end()) {
                fail("it has no Triton IR, or the types of its arguments were not recorded");
            }
            m_call = *call;
            if (std::ranges::none_of(job.arguments, [](const replay::Argument& it) { return it.after.has_value(); })) {
                m_hasFaulted = wasInFlightAtFault(m_session, m_suspect.launch);
                if (!m_hasFaulted) {
                    fail("its outputs were not recorded");
                }
            }
            for (const replay::Argument& argument : job.arguments) {
                if (!argument.hasValue() && !argument.parameter.unused) {
                    fail("the contents of {} were not recorded", argument.parameter.name);
                }
            }
            return Judge(std::move(job), m_suspect.programs, m_request, m_progress);
        } catch (const Error& error) {
            giveUp(error.what());
            return std::nullopt;
        }
    }

    void countCells(const Judgement& judgement) {
        for (const auto& [argument, agreement, storedBy] : judgement.run.outputs) {
            const std::uint64_t open = agreement.comparison.unknown + agreement.undefined + agreement.unjudged;
            m_blame.unjudgedCells += open;
            m_blame.judgedCells += agreement.comparison.cells - open;
            if (judgement.outcome == Trial::Outcome::Right && agreement.typicalError > kWideBound) {
                m_blame.notes.push_back(fmt::format("Rounding leaves {} of {} much room, so a fault that moves it by "
                                                    "less than 1/32 of its size would not show.",
                                                    argument, m_name));
            }
        }
    }

    void leaveOpen(const Judgement& judgement) {
        m_blame.notes = judgement.run.causes;
        if (!judgement.error.empty()) {
            giveUp(judgement.error);
        } else if (m_blame.unjudgedCells > 0 && m_blame.judgedCells > 0) {
            m_blame.summary = fmt::format("{} computes what its source says in {}, but {} could not be judged.", m_name,
                                          formatCount(m_blame.judgedCells, "cell"), formatCount(m_blame.unjudgedCells));
        } else {
            giveUp("its outputs could not be judged");
        }
    }

    /// Any launch that was in flight may have been the one that faulted, so only a replay can convict the compiler.
    void inquireIntoFault(const Judge& judge) {
        const std::string lead = fmt::format("The GPU faulted while {} was in flight", m_name);
        if (const std::vector<Finding> findings = findingsThatFreeTheGpu(m_session, m_call, m_progress);
            !findings.empty()) {
            m_blame.culprit = Culprit::Finding;
            m_blame.finding = findings.front();
            m_blame.summary = lead + ", and the kernel has a fault of its own. Fix that first.";
            return;
        }
        const Judgement judgement = judge.ofRecording();
        m_blame.notes = judgement.run.causes;
        if (!judgement.error.empty() || !judgement.run.causes.empty() || !judge.job().warnings.empty()) {
            m_blame.summary = lead + ", and it is not known whether the kernel's addresses are sound.";
            return;
        }
        m_blame.summary = lead + ", although its source runs to the end on the CPU.";
        if (!m_request.usesGpu) {
            m_blame.notes.emplace_back("To learn whether the compiler is at fault, add --gpu on a machine with a GPU. "
                                       "That runs the session's code.");
            return;
        }
        narrowDown(m_session, m_call, judge, std::nullopt, m_request, m_blame);
        if (m_blame.culprit != Culprit::Unknown) {
            summarise();
        }
    }

    void inquire(const Judge& judge, const Judgement& judgement) {
        const replay::CpuRun::Output& output = chooseOutput(judge.job(), judgement);
        const replay::Expectation expectation = takeCell(judge.job(), output, judgement.run.programs);
        // After a race any result is possible, so no stage can be shown to have caused this one.
        if (judgement.outcome == Trial::Outcome::Wrong &&
            (!m_blame.finding || m_blame.finding->kind != FindingKind::Race)) {
            narrowDown(m_session, m_call, judge, expectation, m_request, m_blame);
        } else if (m_blame.finding) {
            m_blame.culprit = Culprit::Finding;
        } else {
            m_blame.cell.reset();
            m_blame.notes = judgement.run.causes;
            giveUp("its outputs differ from the interpreter's, but it has more than one right result");
            return;
        }
        summarise();
    }

    /// A wrong output that no finding can explain, or else the first, together with its finding.
    const replay::CpuRun::Output& chooseOutput(const replay::Job& job, const Judgement& judgement) {
        const std::vector<Finding> findings = findingsThatFreeTheGpu(m_session, m_call, m_progress);
        for (const replay::CpuRun::Output& output : judgement.run.outputs | std::views::filter(isWrongOutput)) {
            const auto cause = std::ranges::find_if(findings, [&](const Finding& it) {
                return canAffect(m_session, m_call, it, positionOfOutput(job, output));
            });
            if (cause == findings.end()) {
                m_blame.finding.reset();
                if (!findings.empty()) {
                    m_blame.notes.push_back(fmt::format(
                        "kdbg check finds a fault in this launch too, but it cannot reach {}.", output.argument));
                }
                return output;
            }
            m_blame.finding = m_blame.finding.value_or(*cause);
        }
        return *std::ranges::find_if(judgement.run.outputs, isWrongOutput);
    }

    replay::Expectation takeCell(const replay::Job& job, const replay::CpuRun::Output& output,
                                 std::uint64_t programsRun) {
        const std::size_t position = positionOfOutput(job, output);
        const tensor::CellPair& pair = *output.agreement.comparison.first;
        const auto snapshot = std::ranges::find_if(m_session.tensors, [&](const tensor::Tensor& it) {
            return it.origin.launch == m_suspect.launch && it.origin.source == tensor::Source::After &&
                   it.name == job.arguments[position].after->name;
        });
        WrongCell& cell = m_blame.cell.emplace(static_cast<TensorId>(snapshot - m_session.tensors.begin()),
                                               output.argument, pair.index, pair.aText, pair.bText);
        if (programsRun == 1) {
            cell.program = m_suspect.programs.empty() ? Dim3{} : m_suspect.programs.front();
        } else if (const analysis::StoreSearch search =
                       analysis::findStores(m_session, *snapshot, pair.index, m_progress);
                   !search.stores.empty()) {
            cell.program = search.stores.front().program;
        }
        return {position, pair.index, pair.a, output.agreement.allowed};
    }

    void summarise() {
        if (m_blame.op && m_blame.op->evidence == WrongOp::Evidence::Hazard) {
            m_blame.summary = fmt::format("The compiler is probably at fault: the GPU did not compute what the source "
                                          "of {} says, and the schedule in its TTGIR has a race.",
                                          m_name);
        } else if (m_blame.culprit == Culprit::Compiler) {
            m_blame.summary = fmt::format(fmt::runtime(placeOfFault(m_blame.stage)), m_name);
        } else if (m_blame.culprit == Culprit::Finding) {
            m_blame.summary =
                fmt::format("The GPU did not compute what the source of {} says, but a fault in the kernel "
                            "allows that. Fix it before you suspect the compiler.",
                            m_name);
        } else {
            m_blame.summary =
                fmt::format("The GPU did not compute what the source of {} says, and the cause is not known.", m_name);
        }
    }

    const session::Session& m_session;
    std::span<const analysis::RecordedCall> m_calls;
    const Suspect& m_suspect;
    const BlameRequest& m_request;
    const Progress& m_progress;
    std::string m_name;
    Blame m_blame;
    /// These two are set together with the judge.
    analysis::RecordedCall m_call;
    bool m_hasFaulted = false;
};

bool isConviction(const Blame& blame) {
    return blame.culprit == Culprit::Finding || blame.culprit == Culprit::Compiler;
}

/// Of launches for none of which a culprit was found. The one in most doubt speaks for all.
Blame jointVerdict(const session::Session& session, std::span<const Blame> verdicts) {
    if (verdicts.empty()) {
        return {.summary = "It is not known whether the compiler is at fault: no launch has its arguments recorded."};
    }
    const Blame& speaker = *std::ranges::max_element(verdicts, {}, [&](const Blame& it) {
        return std::tuple(it.culprit == Culprit::Unknown, wasInFlightAtFault(session, *it.launch), it.cell.has_value(),
                          !it.notes.empty());
    });
    Blame joint = speaker;
    for (const Blame& other : verdicts) {
        if (&other != &speaker) {
            joint.judgedCells += other.judgedCells;
            joint.unjudgedCells += other.unjudgedCells;
        }
    }
    const auto cleared = static_cast<std::size_t>(std::ranges::count(verdicts, Culprit::Source, &Blame::culprit));
    if (verdicts.size() > 1 && cleared == verdicts.size()) {
        joint.summary = fmt::format("All {} launches compute what their source says, so the compiler is not at fault.",
                                    formatCount(cleared));
        joint.notes.clear();
        std::ranges::for_each(verdicts,
                              [&](const Blame& it) { std::ranges::copy(it.notes, std::back_inserter(joint.notes)); });
    } else if (verdicts.size() > 1) {
        joint.notes.push_back(fmt::format("Of the {} launches, {} known to compute what the source says.",
                                          formatCount(verdicts.size()), formatCount(cleared, "is", "are")));
    }
    return joint;
}

} // namespace

Blame assignBlame(const session::Session& session, std::span<const Suspect> suspects, const BlameRequest& request,
                  const Progress& progress) {
    const std::vector<analysis::RecordedCall> calls = analysis::recordedCalls(session);
    std::vector<Blame> verdicts;
    for (const Suspect& suspect : mergedSuspects(session, suspects)) {
        verdicts.push_back(LaunchInquiry(session, calls, suspect, request, progress).judgeLaunch());
        if (isConviction(verdicts.back())) {
            break;
        }
    }
    const bool isFound = !verdicts.empty() && isConviction(verdicts.back());
    Blame blame = isFound ? std::move(verdicts.back()) : jointVerdict(session, verdicts);
    if (blame.culprit == Culprit::Source &&
        std::ranges::any_of(suspects, [](const Suspect& it) { return !it.programs.empty(); })) {
        blame.summary.insert(blame.summary.size() - 1, " for this value");
    }
    if (request.reproducer && !blame.reproducer) {
        blame.notes.emplace_back("No reproducer was written, since nothing points to the compiler.");
    }
    return blame;
}

} // namespace kdbg::explain
