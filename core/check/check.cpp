#include "core/check/check.h"

#include "core/analysis/finding_list.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/parallel.h"
#include "core/base/units.h"
#include "core/check/grouping.h"
#include "core/check/values/value_pass.h"

#include <fmt/ranges.h>

#include <atomic>

namespace kdbg::check {
namespace {

using analysis::RecordedCall;

/// A launch with larger tensors gets all processors. Smaller ones run side by side.
constexpr std::uint64_t kLargeLaunchBytes = 8 << 20;
constexpr std::size_t kProcessorsOfLargeLaunch = 4;
constexpr std::size_t kMostLargeLaunches = 4;

struct CallVerdict {
    std::vector<Finding> findings;
    std::string addressGap;
    std::string valueGap;
    bool ranValues = false;
};

bool hasMark(const session::Session& session, const RecordedCall& call, timeline::LaunchMark mark) {
    return call.launch && session.launches[*call.launch].has(mark);
}

CallVerdict judgeCall(const session::Session& session, const RecordedCall& call, History& history,
                      const Options& options, const Progress& progress) {
    CallVerdict verdict;
    try {
        const auto code = history.codeOf(call.kernel);
        if (!code) {
            return {.addressGap = "the session has no Triton IR for them that can be read"};
        }
        Subject subject(session, call, *code, options.seconds, progress);
        if (subject.programCount() == 0) {
            return verdict;
        }
        const AddressVerdict addresses = checkAddresses(subject, history);
        verdict = {addresses.findings, addresses.gap};
        if (call.hasValues() || hasMark(session, call, timeline::WroteNan)) {
            ValueVerdict values = checkValues(subject, addresses, options.programs);
            std::ranges::move(values.findings, std::back_inserter(verdict.findings));
            verdict.valueGap = std::move(values.gap);
            verdict.ranValues = true;
        } else if (hasMark(session, call, timeline::OverBudget)) {
            verdict.valueGap = "their tensors did not fit in --budget";
        }
    } catch (const Error& error) {
        (verdict.findings.empty() ? verdict.addressGap : verdict.valueGap) = error.what();
    }
    for (Finding& finding : verdict.findings) {
        finding.count = call.count;
    }
    return verdict;
}

bool isLarge(const RecordedCall& call) {
    return std::ranges::any_of(
        call.arguments, [](const session::Argument& it) { return analysis::spanOf(it).bytes > kLargeLaunchBytes; });
}

bool isAboutCorrectness(FindingKind kind) {
    using enum FindingKind;
    constexpr std::array kKinds{GpuFault, FailedCheck,    FailedComparison, Hazard,     FirstNan,
                                Nan,      NothingChecked, UnknownSchedule,  LostRecords};
    return isSessionDoubt(kind) || std::ranges::count(kKinds, kind) > 0;
}

std::vector<bool> tritonKernelsOf(const session::Session& session) {
    std::vector<bool> isTriton(session.kernels.size());
    for (const session::Document& document : session.documents) {
        if (document.kernel && (document.stage == ir::Stage::Ttir || document.stage == ir::Stage::Ttgir)) {
            isTriton[indexOf(*document.kernel)] = true;
        }
    }
    return isTriton;
}

class SessionChecker {
public:
    SessionChecker(const session::Session& session, const Options& options, const Progress& progress)
        : m_session(session), m_options(options), m_progress(progress), m_scope(session, options.selector),
          m_inner([this](std::string_view, double) { return goesOn(); }), m_history(session, options.seconds, m_inner) {
    }

    /// `gathered` are the findings that need no run.
    Report check(std::vector<Finding> gathered) && {
        for (const RecordedCall& call : m_history.calls()) {
            const bool isChosen = !m_scope.launch() || call.launch == m_scope.launch() ||
                                  (call.id && m_session.launches.setupOf(*m_scope.launch()).call == call.id);
            if (covers(call.kernel) && isChosen && !hasMark(m_session, call, timeline::AutotuneTrial)) {
                m_calls.push_back(&call);
            }
        }
        judgeCalls();
        countLaunches();
        std::vector<Finding> findings;
        for (CallVerdict& verdict : m_verdicts) {
            std::ranges::move(verdict.findings, std::back_inserter(findings));
        }
        findings = groupedByLine(m_session, std::move(findings));
        for (Finding& finding : gathered) {
            // The run has either found where these NaNs begin, or has shown that they were passed on or asked for.
            if (finding.kind == FindingKind::Nan && finding.launch && !finding.op &&
                m_withValues.contains(*finding.launch)) {
                const auto isTraced = [&](const Finding& it) {
                    return it.kind == FindingKind::Nan && it.op &&
                           m_session[*it.kernel].name == m_session[*finding.kernel].name;
                };
                if (std::ranges::any_of(findings, isTraced)) {
                    continue;
                }
                finding.severity = Severity::Advice;
                finding.remedy =
                    "No op of this launch makes them from ordinary operands: it loads them, or has them as constants.";
            }
            findings.push_back(std::move(finding));
        }
        m_report.findings = analysis::arrangeFindings(m_session, std::move(findings));
        m_report.silenced =
            std::erase_if(m_report.findings, [&](const Finding& finding) { return isSilenced(m_session, finding); });
        return std::move(m_report);
    }

private:
    bool goesOn() const {
        m_progress.report("Checking launches",
                          static_cast<double>(m_done) / static_cast<double>(std::max<std::size_t>(m_calls.size(), 1)));
        return true;
    }

    bool covers(std::optional<KernelId> kernel) const {
        const std::optional<std::string>& function = m_options.selector.function;
        return kernel && m_scope.covers(kernel) && (!function || matchesGlob(*function, m_session[*kernel].name));
    }

    void judgeCalls() {
        m_verdicts.resize(m_calls.size());
        const auto judge = [&](std::size_t at) {
            goesOn();
            m_verdicts[at] = judgeCall(m_session, *m_calls[at], m_history, m_options, m_inner);
            ++m_done;
        };
        std::vector<std::size_t> large;
        std::vector<std::size_t> small;
        for (std::size_t at = 0; at < m_calls.size(); ++at) {
            (isLarge(*m_calls[at]) || m_calls.size() < workerCount() ? large : small).push_back(at);
        }
        // Part of each check is serial, so a large machine takes a few large launches at once.
        std::atomic<std::size_t> next = 0;
        parallelFor(std::clamp<std::size_t>(workerCount() / kProcessorsOfLargeLaunch, 1, kMostLargeLaunches),
                    [&](std::size_t) {
                        for (std::size_t at = next++; at < large.size(); at = next++) {
                            judge(large[at]);
                        }
                    });
        parallelFor(small.size(), [&](std::size_t at) {
            const OneProcessor one;
            judge(small[at]);
        });
    }

    void addUnchecked(KernelId kernel, bool isValues, const std::string& reason, std::uint64_t launches) {
        m_unchecked[{isValues, m_session[kernel].name, reason}] += launches;
    }

    void countLaunches() {
        std::map<LaunchId, std::size_t> byLaunch;
        std::map<CallId, std::size_t> byId;
        for (std::size_t at = 0; at < m_calls.size(); ++at) {
            const RecordedCall& call = *m_calls[at];
            if (call.id) {
                byId[*call.id] = at;
            }
            if (call.launch) {
                byLaunch[*call.launch] = at;
            }
        }
        std::vector<std::uint64_t> launches(m_calls.size());
        const std::vector<bool> isTriton = tritonKernelsOf(m_session);
        std::map<std::pair<KernelId, bool>, std::uint64_t> unrecorded;
        for (std::uint32_t number = 0; const timeline::Launch& launch : m_session.launches.all()) {
            const LaunchId id{number++};
            const timeline::Setup& setup = m_session.launches.setupOf(launch);
            if (!covers(setup.kernel) || m_scope.launch().value_or(id) != id) {
                continue;
            }
            const auto own = byLaunch.find(id);
            const auto shared = setup.call ? byId.find(*setup.call) : byId.end();
            if (own != byLaunch.end() || shared != byId.end()) {
                ++launches[own != byLaunch.end() ? own->second : shared->second];
            } else if (launch.has(timeline::AutotuneTrial)) {
                ++m_report.autotuneTrials;
            } else if (isTriton[indexOf(*setup.kernel)] || m_session[*setup.kernel].properties.contains("num_warps")) {
                ++unrecorded[{*setup.kernel, launch.graphNode != 0}];
            } else {
                ++m_report.otherLaunches;
            }
        }
        for (const auto& [key, count] : unrecorded) {
            addUnchecked(key.first, false,
                         key.second ? "a CUDA graph launched them, and their arguments were not recorded"
                                    : "their arguments were not recorded",
                         count);
        }
        for (std::size_t at = 0; at < m_calls.size(); ++at) {
            countCall(*m_calls[at], m_verdicts[at], std::max<std::uint64_t>(launches[at], 1));
        }
        for (const auto& [key, count] : m_unchecked) {
            m_report.unchecked.push_back({std::get<1>(key), std::get<0>(key), std::get<2>(key), count});
        }
    }

    void countCall(const RecordedCall& call, const CallVerdict& verdict, std::uint64_t launches) {
        if (verdict.addressGap.empty()) {
            m_report.checked += launches;
            ++m_report.distinct;
        } else {
            addUnchecked(call.kernel, false, verdict.addressGap, launches);
        }
        if (!verdict.valueGap.empty()) {
            addUnchecked(call.kernel, true, verdict.valueGap, verdict.ranValues ? 1 : launches);
        } else if (verdict.ranValues) {
            ++m_report.checkedValues;
        }
        if (verdict.ranValues && verdict.valueGap.empty() && call.launch && call.hasValues()) {
            m_withValues.insert(*call.launch);
        }
    }

    const session::Session& m_session;
    const Options& m_options;
    const Progress& m_progress;
    session::Scope m_scope;
    /// For the runs, whose own fractions would make the bar jump about.
    Progress m_inner;
    History m_history;
    std::vector<const RecordedCall*> m_calls;
    std::vector<CallVerdict> m_verdicts;
    std::atomic<std::size_t> m_done = 0;
    std::map<std::tuple<bool, std::string, std::string>, std::uint64_t> m_unchecked;
    std::set<LaunchId> m_withValues;
    Report m_report;
};

} // namespace

std::string Unchecked::sentence() const {
    return fmt::format("{}: the {} of {} were not wholly checked: {}.", kernel, isValues ? "values" : "addresses",
                       formatCount(launches, "launch", "launches"), reason);
}

bool Report::hasError() const {
    return std::ranges::count(findings, Severity::Error, &Finding::severity) > 0;
}

std::string Report::summary() const {
    return fmt::format("Checked the addresses of {}{}, and the values of {}.",
                       formatCount(checked, "Triton launch", "Triton launches"),
                       distinct < checked ? fmt::format(" ({} distinct)", formatCount(distinct)) : "",
                       formatCount(checkedValues));
}

Report checkSession(const session::Session& session, const Options& options, const Progress& progress) {
    std::vector<Finding> gathered = analysis::gatherFindings(session, options.selector, progress).findings;
    std::erase_if(gathered, [](const Finding& finding) { return !isAboutCorrectness(finding.kind); });
    for (Finding& finding : gathered) {
        // It is a limit of kdbg's, and says nothing against the kernel.
        finding.severity = finding.kind == FindingKind::UnknownSchedule ? Severity::Advice : finding.severity;
    }
    return SessionChecker(session, options, progress).check(std::move(gathered));
}

std::vector<Finding> checkCall(const session::Session& session, const RecordedCall& call, const Options& options,
                               const Progress& progress) {
    History history(session, options.seconds, progress);
    std::vector<Finding> findings = judgeCall(session, call, history, options, progress).findings;
    std::erase_if(findings, [&](const Finding& finding) { return isSilenced(session, finding); });
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    return findings;
}

analysis::FindingsReport withFaultsOfLaunches(const session::Session& session, analysis::FindingsReport gathered,
                                              const Options& options, const Progress& progress) {
    Report report = SessionChecker(session, options, progress).check(std::move(gathered.findings));
    std::uint64_t unchecked = 0;
    for (const Unchecked& part : report.unchecked) {
        unchecked += part.isValues ? 0 : part.launches;
    }
    const std::string rest =
        unchecked == 0 ? "" : fmt::format(" kdbg check says why {} more were not.", formatCount(unchecked));
    gathered.coverage.push_back({"launch_faults", report.checked, unchecked,
                                 report.checked == 0
                                     ? "Faults of Triton launches: not checked. Run the program under kdbg check."
                                     : fmt::format("Faults of Triton launches. {}{}", report.summary(), rest)});
    gathered.findings = std::move(report.findings);
    return gathered;
}

} // namespace kdbg::check
