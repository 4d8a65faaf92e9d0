#include "core/profile/idle/culprits.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

// Shares of the steady state.
constexpr double kShareForWarning = 0.10;
constexpr double kShareForAdvice = 0.04;
constexpr std::size_t kMostCulprits = 3;

} // namespace

bool Culprit::has(const SourcePlace* line) const {
    return line == origin->source || std::ranges::find(others, line) != others.end();
}

std::int64_t Culprit::avoidableNs() const {
    return std::max<std::int64_t>(0, ns - kGapInQueue * static_cast<std::int64_t>(gaps)) + overlappableNs;
}

std::vector<Culprit> IdleEvidence::linesOf(IdleCause cause) const {
    std::vector<Culprit> lines;
    std::map<std::pair<const SourcePlace*, IdleDetail>, std::size_t> positions;
    for (const IdleTotal& total : time.idle) {
        if (total.blame.cause != cause) {
            continue;
        }
        const analysis::LaunchOrigin& origin = originOf(recording, total.blame, total.example);
        const bool hasOwnRemedy =
            total.blame.detail == IdleDetail::GarbageCollection || total.blame.detail == IdleDetail::Planning;
        const auto [entry, isNew] =
            positions.try_emplace({origin.source, hasOwnRemedy ? total.blame.detail : IdleDetail::None}, lines.size());
        if (isNew) {
            lines.push_back({total, &origin});
        }
        Culprit& line = lines[entry->second];
        line.ns += total.ns;
        line.overlappableNs += total.overlappableNs;
        line.gaps += total.gaps;
    }
    std::ranges::stable_sort(lines, std::greater(), [](const Culprit& line) { return line.ns + line.overlappableNs; });
    return lines;
}

std::vector<Culprit> IdleEvidence::culpritsOf(IdleCause cause) const {
    std::vector<Culprit> lines = linesOf(cause);
    const auto isMinor = [&](const Culprit& line) {
        return static_cast<double>(line.ns + line.overlappableNs) <
               kShareForAdvice * static_cast<double>(run.steadyNs());
    };
    if (!lines.empty() && isMinor(lines.front())) {
        return {joined(lines)};
    }
    std::erase_if(lines, [&, most = lines.empty() ? 0 : lines.front().ns](const Culprit& line) {
        return isMinor(line) || 5 * (line.ns + line.overlappableNs) < most;
    });
    lines.resize(std::min(lines.size(), kMostCulprits));
    return lines;
}

std::optional<Severity> IdleEvidence::severityOf(std::int64_t gainNs, std::uint64_t gaps) const {
    constexpr std::int64_t kNoticeableNs = 25'000'000;
    constexpr std::size_t kStepsOfRealLoop = 16;
    constexpr std::size_t kLaunchesOfRealStep = 50;
    const double share = static_cast<double>(gainNs) / static_cast<double>(std::max<std::int64_t>(run.steadyNs(), 1));
    // A few milliseconds in a few small steps are no problem of the user's. A trace of a few steps is all steady state.
    const bool isNoticeable = gainNs >= kNoticeableNs ||
                              (run.steadySteps() >= kStepsOfRealLoop && gainNs >= kNoticeableNs / 16) ||
                              (!run.loops.empty() && (run.loops.back().launchesPerStep >= kLaunchesOfRealStep ||
                                                      !recording.session.properties.contains("command")));
    // Without steps, what happens once may be start-up.
    const bool recurs = gaps >= (run.loops.empty() ? 8 : std::min<std::size_t>(3, run.steadySteps()));
    if (share < kShareForAdvice || !isNoticeable || (!recurs && (run.loops.empty() || gainNs < 4 * kNoticeableNs))) {
        return std::nullopt;
    }
    return share >= kShareForWarning && recurs ? Severity::Warning : Severity::Advice;
}

void IdleEvidence::report(Finding finding, const Culprit& culprit, std::int64_t gainNs,
                          std::vector<Finding>& findings) const {
    const std::optional<Severity> severity = severityOf(gainNs, culprit.gaps);
    if (!severity) {
        return;
    }
    finding.severity = std::max(finding.severity, *severity);
    finding.gainNs = gainNs;
    finding.evidence["idle_ns"] = std::to_string(culprit.ns);
    finding.evidence["gaps"] = std::to_string(culprit.gaps);
    if (culprit.origin->source) {
        finding.source = *culprit.origin->source;
    }
    if (culprit.origin->innermost != culprit.origin->source && finding.related.empty()) {
        finding.related.push_back(*culprit.origin->innermost);
    }
    for (const SourcePlace* other : culprit.others) {
        if (other && finding.related.size() < 2) {
            finding.related.push_back(*other);
        }
    }
    if (!recording.session.host) {
        finding.message += " This is inferred from the GPU's times alone; kdbg profile -- COMMAND finds the line.";
    }
    findings.push_back(std::move(finding));
}

std::vector<const session::HostCall*> IdleEvidence::callsOf(const Culprit& culprit, session::HostCallKind kind) const {
    std::vector<const session::HostCall*> calls;
    if (const session::HostWork* host = recording.session.host.get()) {
        for (const session::HostCall& call : host->calls) {
            if ((*host)[call.function].kind == kind && (*host)[call.thread].process == run.process &&
                run.isSteady(call.start) && culprit.has(recording.origins[call.site].source)) {
                calls.push_back(&call);
            }
        }
    }
    return calls;
}

std::string IdleEvidence::describeCost(std::int64_t ns) const {
    const auto cost = static_cast<double>(ns);
    const bool hasSteps = run.loops.size() == 1;
    return fmt::format(
        "{}{} ({:.0f}% of the time)", formatDuration(hasSteps ? cost / static_cast<double>(run.steadySteps()) : cost),
        hasSteps ? " a step" : "", 100 * cost / static_cast<double>(std::max<std::int64_t>(run.steadyNs(), 1)));
}

std::string IdleEvidence::describeFrequency(std::uint64_t count) const {
    const std::size_t steps = run.loops.size() == 1 ? run.steadySteps() : 0;
    const bool isInEachStep = steps > 1 && count + 1 >= steps;
    const std::uint64_t times = isInEachStep ? std::max<std::uint64_t>(1, (count + steps / 2) / steps) : count;
    return (times == 1 ? "once" : formatCount(times) + " times") + (isInEachStep ? " a step" : "");
}

std::string subjectOf(const Culprit& culprit) {
    if (!culprit.origin->source) {
        return "The program";
    }
    return culprit.others.empty() ? "This line"
                                  : fmt::format("This line, with {},", formatCount(culprit.others.size(), "other"));
}

Culprit joined(const std::vector<Culprit>& lines) {
    Culprit all = lines.front();
    for (const Culprit& line : std::span(lines).subspan(1)) {
        all.ns += line.ns;
        all.overlappableNs += line.overlappableNs;
        all.gaps += line.gaps;
        all.others.push_back(line.origin->source);
    }
    return all;
}

} // namespace kdbg::profile
