#include "core/analysis/diff/run_changes.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/schedules.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/units.h"
#include "core/ir/diff.h"
#include "core/schedule/compare.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

using session::Session;
using Facts = std::map<std::string, std::set<std::string>>;

Facts factsOf(const Session& session) {
    Facts facts;
    const auto addVersions = [&](const auto& owner) {
        for (const auto& [name, value] : owner.properties) {
            if (name.ends_with("_version")) {
                facts[name].insert(value);
            }
        }
    };
    addVersions(session);
    std::ranges::for_each(session.processes, addVersions);
    std::ranges::for_each(session.devices, addVersions);
    std::ranges::for_each(session.kernels, addVersions);
    for (const session::Device& device : session.devices) {
        if (!device.name.empty()) {
            facts["gpu"].insert(device.name);
        }
    }
    return facts;
}

Facts factsOf(const Session& session, const TimedKernel& kernel) {
    Facts facts{{"name", {kernel.name}}};
    for (const auto& [variant, total] : kernel.variants) {
        if (std::string configuration = configurationOf(session, variant); !configuration.empty()) {
            facts["configuration"].insert(std::move(configuration));
        }
    }
    for (const auto& [shape, durations] : kernel.durations) {
        for (const auto& [name, size] : {std::pair("grid", shape.first), {"block", shape.second}}) {
            if (size) {
                facts[name].insert(fmt::format("{}", fmt::join(*size, "×")));
            }
        }
    }
    const KernelResources resources = resourcesOf(session, kernel.mainVariant());
    if (resources.registersPerThread) {
        facts["registers"] = {std::to_string(*resources.registersPerThread)};
    }
    for (const auto& [name, bytes] :
         {std::pair("spills", resources.spillBytesPerThread), {"shared_memory", resources.sharedBytes}}) {
        if (bytes) {
            facts[name] = {formatBytes(*bytes)};
        }
    }
    return facts;
}

std::set<std::optional<Hash>> binariesOf(const Session& session, const TimedKernel& kernel) {
    std::set<std::optional<Hash>> binaries;
    for (const auto& [variant, total] : kernel.variants) {
        binaries.insert(session[variant].binary);
    }
    return binaries;
}

std::string listOf(const std::set<std::string>& values) {
    constexpr std::ptrdiff_t kMostShown = 4;
    const auto end = std::ranges::next(values.begin(), kMostShown, values.end());
    return fmt::format("{}{}", fmt::join(values.begin(), end, "; "),
                       end == values.end() ? "" : fmt::format("; {} more", values.size() - kMostShown));
}

std::vector<Change> changesBetween(const Facts& a, const Facts& b) {
    std::vector<Change> changes;
    for (const auto& [name, values] : a) {
        if (const auto other = b.find(name); other != b.end() && other->second != values) {
            changes.push_back({name, listOf(values), listOf(other->second)});
        }
    }
    return changes;
}

void addScheduleChanges(const DocumentSchedules& a, const DocumentSchedules& b, std::vector<Change>& changes) {
    constexpr std::size_t kMostSentences = 3;
    const std::array loops{schedule::mainLoop(a.loops), schedule::mainLoop(b.loops)};
    if (!loops[0] || !loops[1]) {
        return;
    }
    const schedule::Comparison comparison = schedule::compare(loops);
    for (std::size_t index = 0; index < std::min(kMostSentences, comparison.differences.size()); ++index) {
        changes.push_back({.what = "schedule", .detail = comparison.differences[index].sentence});
    }
}

/// Names the first stage that differs: the later ones only repeat it.
void addCodeChanges(const Session& a, KernelId inA, const Session& b, KernelId inB, std::vector<Change>& changes) {
    if (a[inA].binary && a[inA].binary == b[inB].binary) {
        return;
    }
    bool wasCompared = false;
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir, ir::Stage::Ptx, ir::Stage::Sass}) {
        const std::optional<DocumentId> left = a.documentOf(inA, stage);
        const std::optional<DocumentId> right = b.documentOf(inB, stage);
        if (!left || !right) {
            continue;
        }
        wasCompared = true;
        // A new name is listed by itself, and is no change of code.
        std::string text(b[*right].content->readAll().view());
        const std::string& from = b[inB].name;
        const std::string& to = a[inA].name;
        for (std::size_t at = 0; from != to && !from.empty() && (at = text.find(from, at)) != std::string::npos;) {
            const bool isSymbol =
                at > 0 && (text[at - 1] == '@' || stage == ir::Stage::Ptx || stage == ir::Stage::Sass);
            text.replace(at, from.size(), isSymbol ? to : from);
            at += isSymbol ? to.size() : from.size();
        }
        const ir::Diff diff =
            ir::diff(*ir::listingOf(a[*left].content, stage), ir::Listing(Bytes(std::move(text)), stage));
        if (!diff.equal()) {
            changes.push_back({.what = "ir", .detail = fmt::format("{}: {}", ir::nameOf(stage), ir::summarise(diff))});
            break;
        }
    }
    const std::optional<DocumentId> left = a.documentOf(inA, ir::Stage::Ttgir);
    const std::optional<DocumentId> right = b.documentOf(inB, ir::Stage::Ttgir);
    if (left && right) {
        addScheduleChanges(analyseSchedules(a, *left), analyseSchedules(b, *right), changes);
    }
    if (!wasCompared && a[inA].binary && b[inB].binary) {
        changes.push_back({"binary", a[inA].binary->hex().substr(0, 8), b[inB].binary->hex().substr(0, 8)});
    }
}

} // namespace

std::string describe(const Change& change) {
    std::string what = change.what == "gpu" ? "GPU" : change.what;
    std::ranges::replace(what, '_', ' ');
    return fmt::format("{}: {}", what == "ir" ? "IR" : what,
                       change.detail.empty() ? fmt::format("{} → {}", change.a, change.b) : change.detail);
}

std::vector<Change> changesOfRun(const Session& a, const Session& b) {
    return changesBetween(factsOf(a), factsOf(b));
}

std::vector<Change> changesOfKernel(const Session& a, const TimedKernel& inA, const Session& b,
                                    const TimedKernel& inB) {
    std::vector<Change> changes = changesBetween(factsOf(a, inA), factsOf(b, inB));
    // One run may know more than the other about the same binary.
    if (const auto binaries = binariesOf(a, inA); binaries == binariesOf(b, inB) && !binaries.contains(std::nullopt)) {
        std::erase_if(changes, [](const Change& change) { return change.what == "configuration"; });
    }
    if (inA.source && inB.source && inA.source != inB.source) {
        changes.push_back({.what = "source", .detail = "the function's text differs"});
    }
    addCodeChanges(a, inA.mainVariant(), b, inB.mainVariant(), changes);
    return changes;
}

} // namespace kdbg::analysis
