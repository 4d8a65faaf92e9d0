#include "core/analysis/finding_list.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/idle/builds.h"
#include "core/profile/idle/culprits.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

using session::Compilation;
using session::Compiler;

/// Compilers build a second and a third time before they settle: Dynamo makes a shape dynamic, and Triton has
/// variants for 1 and for multiples of 16.
constexpr std::size_t kMostUsualBuilds = 3;

/// The builds of one kernel or function, or the rounds in which one kernel was tuned.
struct Rebuilds {
    std::vector<const Compilation*> builds;
    bool isTuning = false;
};

/// An argument that differs from build to build.
struct Varying {
    std::string name;
    std::vector<std::string> values;
    bool isConstant = false;
};

/// The one with the most values first.
std::vector<Varying> varyingIn(const Rebuilds& rebuilds) {
    std::vector<Varying> all;
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const Compilation* build : rebuilds.builds) {
        for (const session::Specialisation& each : build->specialisations) {
            auto known = std::ranges::find(all, each.name, &Varying::name);
            known = known == all.end() ? all.insert(known, {each.name, {}, each.isConstant}) : known;
            if (seen.emplace(each.name, each.value).second) {
                known->values.push_back(each.value);
            }
        }
    }
    std::erase_if(all, [](const Varying& each) { return each.values.size() < 2; });
    std::ranges::stable_sort(all, std::greater(), [](const Varying& each) { return each.values.size(); });
    return all;
}

/// Each type needs its own kernel. Triton's values are like "*fp16, divisible by 16".
bool differsInType(const Varying& argument, Compiler compiler) {
    const auto typeOf = [](std::string_view value) { return value.substr(0, value.find(',')); };
    return compiler == Compiler::Triton && !argument.isConstant && argument.values.front().starts_with('*') &&
           std::ranges::any_of(argument.values, [&](const std::string& value) {
               return typeOf(value) != typeOf(argument.values.front());
           });
}

std::string describeWhy(const Rebuilds& rebuilds, const std::vector<Varying>& varying) {
    constexpr std::size_t kShownValues = 3;
    if (varying.empty()) {
        const auto explained = std::ranges::find_if(rebuilds.builds.rbegin(), rebuilds.builds.rend(),
                                                    [](const Compilation* build) { return !build->reason.empty(); });
        std::string_view reason = explained == rebuilds.builds.rend() ? std::string_view() : (*explained)->reason;
        return reason.empty() ? "" : fmt::format(" The last reason was: {}.", shortened(trim(takeLine(reason)), 200));
    }
    const std::vector<std::string>& values = varying.front().values;
    return fmt::format(
        " `{}` varies: {}{}.", varying.front().name,
        shortened(fmt::to_string(fmt::join(std::span(values).first(std::min(values.size(), kShownValues)), "; ")), 160),
        values.size() > kShownValues ? fmt::format(" and {} more", values.size() - kShownValues) : "");
}

std::string remedyForBuilds(const Rebuilds& rebuilds, const std::vector<Varying>& varying) {
    const std::string name = varying.empty() ? "the argument that changes" : "`" + varying.front().name + "`";
    const bool isConstant = !varying.empty() && varying.front().isConstant;
    if (rebuilds.isTuning) {
        return fmt::format("Take {} out of the autotuner's key, or put a rounded copy of it there, such as "
                           "triton.next_power_of_2 gives.",
                           name);
    }
    switch (rebuilds.builds.front()->compiler) {
    case Compiler::Triton:
        if (varying.empty()) {
            return "Define the kernel once, and pass what changes as a plain argument.";
        }
        return isConstant
                   ? fmt::format("Make {} a plain argument, not a tl.constexpr, and list it in do_not_specialize. "
                                 "If it is a block size, round it up to a power of two.",
                                 name)
                   : fmt::format("List {} in @triton.jit(do_not_specialize=[...]).", name);
    case Compiler::Xla:
        if (varying.empty()) {
            return "Call jax.jit once, outside the loop, and keep the shapes of its arguments fixed.";
        }
        return isConstant ? fmt::format("Pass {} as an array, not as a static argument.", name)
                          : fmt::format("Pad {} to a few fixed shapes.", name);
    default:
        return "Pass a number that changes as a tensor. For a size that changes, use torch.compile(dynamic=True), or "
               "pad "
               "to a few fixed sizes.";
    }
}

class RebuildJudge {
public:
    explicit RebuildJudge(const IdleEvidence& evidence)
        : m_evidence(evidence), m_host(evidence.recording.session.host.get()) {}

    void judge(const Rebuilds& rebuilds, std::vector<Finding>& findings) const {
        if (!keepsBuilding(rebuilds)) {
            return;
        }
        const Compilation& first = *rebuilds.builds.front();
        std::int64_t total = 0;
        for (const Compilation* build : rebuilds.builds) {
            total += durationOf(*build);
        }
        const std::int64_t gain = total - durationOf(first);
        const std::vector<Varying> varying = varyingIn(rebuilds);
        if (!varying.empty() && differsInType(varying.front(), first.compiler)) {
            return;
        }
        const bool isCached = std::ranges::all_of(rebuilds.builds, &Compilation::isCached);
        const std::string_view built = isCached ? "loaded from the cache" : "compiled";
        Finding finding = makeFinding(FindingKind::Compilation,
                                      fmt::format("{} was {} {} times, which took {}{}.{}",
                                                  first.name.empty() ? "Code for this line" : shortened(first.name, 80),
                                                  rebuilds.isTuning ? "autotuned" : built, rebuilds.builds.size(),
                                                  m_host ? "" : "at most ", formatDuration(static_cast<double>(total)),
                                                  describeWhy(rebuilds, varying)),
                                      remedyForBuilds(rebuilds, varying));
        finding.gainNs = gain;
        finding.severity = 20 * gain >= m_evidence.run.steadyNs() ? Severity::Warning : Severity::Advice;
        finding.evidence = {{"name", first.name},
                            {"compiler", std::string(nameOf(first.compiler))},
                            {"builds", std::to_string(rebuilds.builds.size())},
                            {"total_ns", std::to_string(total)}};
        if (!varying.empty()) {
            finding.evidence["varies"] = varying.front().name;
        }
        place(finding, rebuilds);
        findings.push_back(std::move(finding));
    }

private:
    /// A model may need many variants of a kernel, but builds them all in its first step.
    bool keepsBuilding(const Rebuilds& rebuilds) const {
        const GpuRun& run = m_evidence.run;
        const std::vector<const Compilation*>& builds = rebuilds.builds;
        // Triton builds a launcher in C for each kernel, under one name.
        if (builds.size() <= kMostUsualBuilds || builds.front()->name.ends_with("(C)")) {
            return false;
        }
        const auto isLate = [&](const Compilation* build) { return run.stepAt(build->start).value_or(0) > 0; };
        if (std::ranges::count_if(builds, isLate) >= 2) {
            return true;
        }
        // Dynamo gives up after eight builds, and the steps that were found are those after it.
        const auto stackOf = [&](const Compilation* build) {
            return m_host ? (*m_host)[build->site].stack : std::nullopt;
        };
        const auto fromLastPlace =
            static_cast<std::size_t>(std::ranges::count(builds, stackOf(builds.back()), stackOf));
        const bool isUsers =
            !builds.front()->definition || builds.front()->definition->file.find("-packages/") == std::string::npos;
        return fromLastPlace > kMostUsualBuilds && isUsers &&
               (run.loops.empty() || builds.front()->compiler == Compiler::Dynamo);
    }

    /// Without what kdbg did meanwhile.
    std::int64_t durationOf(const Compilation& build) const {
        std::int64_t duration = build.duration;
        if (m_host) {
            auto call = std::ranges::lower_bound(m_host->calls, build.start, {}, &session::HostCall::start);
            for (; call != m_host->calls.end() && call->start < build.end(); ++call) {
                const bool isOwn =
                    (*m_host)[call->function].kind == session::HostCallKind::Own && call->thread == build.thread;
                duration -= isOwn ? std::min(call->end(), build.end()) - call->start : 0;
            }
        }
        return std::max<std::int64_t>(duration, 0);
    }

    /// A kernel is mended where it is defined. A library's function is mended where the user calls it.
    void place(Finding& finding, const Rebuilds& rebuilds) const {
        const Compilation& last = *rebuilds.builds.back();
        if (!m_host) {
            const auto& kernels = m_evidence.recording.session.kernels;
            finding.kernel =
                static_cast<KernelId>(std::ranges::find(kernels, last.name, &session::Kernel::name) - kernels.begin());
            return;
        }
        const SourcePlace* caller = m_evidence.recording.origins[last.site].source;
        const bool isLibrarys = last.definition && last.definition->file.find("-packages/") != std::string::npos;
        finding.source = last.definition ? std::optional(pastDecorators(*last.definition)) : std::nullopt;
        if (caller && (isLibrarys || !last.definition)) {
            finding.source = *caller;
        } else if (caller && *caller != last.definition) {
            finding.related.push_back(*caller);
        }
    }

    /// Python places a function at its first decorator, but its arguments stand after `def`.
    SourcePlace pastDecorators(const SourcePlace& place) const {
        constexpr std::uint32_t kMostDecoratorLines = 40;
        for (SourcePlace at = place; at.line < place.line + kMostDecoratorLines; ++at.line) {
            const std::string text = analysis::sourceTextAt(m_evidence.recording.session, at);
            if (text.starts_with("def ") || (at == place && !text.starts_with('@'))) {
                return at;
            }
        }
        return place;
    }

    const IdleEvidence& m_evidence;
    const session::HostWork* m_host;
};

/// Each round of Triton's autotuner, as if it were one build.
std::vector<Compilation> tuningRoundsOf(const IdleEvidence& evidence) {
    std::vector<Compilation> rounds;
    const session::HostWork* host = evidence.recording.session.host.get();
    for (const session::Tuning& tuning : host ? std::span(host->tunings) : std::span<const session::Tuning>()) {
        if ((*host)[tuning.thread].process == evidence.run.process && tuning.tuner == Compiler::Triton) {
            rounds.push_back(
                {tuning.tuner, tuning.name, tuning.start, tuning.duration, tuning.thread, tuning.site, {}, tuning.key});
        }
    }
    return rounds;
}

} // namespace

void findRecompilation(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    const std::vector<Compilation> rounds = tuningRoundsOf(evidence);
    const std::vector<Compilation> builds = buildsOf(evidence.recording, evidence.run);
    std::vector<std::pair<const Compilation*, bool>> all;
    for (const auto* list : {&rounds, &builds}) {
        for (const Compilation& each : *list) {
            all.emplace_back(&each, list == &rounds);
        }
    }
    std::ranges::stable_sort(all, {},
                             [](const auto& each) { return std::pair(each.first->start, -each.first->duration); });
    std::map<std::tuple<Compiler, std::string_view, std::optional<SourcePlace>, bool>, Rebuilds> groups;
    std::map<session::HostThreadId, std::int64_t> busyUntil;
    for (const auto& [build, isTuning] : all) {
        // What another build or a tuner compiles is part of that.
        if (std::int64_t& until = busyUntil.try_emplace(build->thread, build->start).first->second;
            build->start >= until) {
            until = build->end();
            Rebuilds& group = groups[{build->compiler, build->name, build->definition, isTuning}];
            group.builds.push_back(build);
            group.isTuning = isTuning;
        }
    }
    for (const auto& [what, group] : groups) {
        RebuildJudge(evidence).judge(group, findings);
    }
}

} // namespace kdbg::profile
