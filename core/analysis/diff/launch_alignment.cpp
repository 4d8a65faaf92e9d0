#include "core/analysis/diff/launch_alignment.h"

#include "core/tensor/shape.h"

#include <algorithm>
#include <map>
#include <set>

namespace kdbg::analysis {
namespace {

using Pairs = std::vector<std::pair<LaunchId, LaunchId>>;

/// The table of the longest common sequence has this many entries at most.
constexpr std::size_t kLargestTable = 1 << 26;

struct Step {
    LaunchId launch{};
    std::string_view kernel;
    /// The names and shapes of its tensors.
    std::set<std::string> signature;
};

using Steps = std::span<const Step>;
using SameStep = bool (*)(const Step&, const Step&);

bool sameInAll(const Step& a, const Step& b) {
    return a.kernel == b.kernel && a.signature == b.signature;
}

bool sameKernel(const Step& a, const Step& b) {
    return a.kernel == b.kernel;
}

bool sameSignature(const Step& a, const Step& b) {
    return a.signature == b.signature;
}

/// One list for each process, in the order in which they were started.
std::vector<std::vector<Step>> stepsOf(const session::Session& session, std::span<const TensorId> tensors) {
    std::map<LaunchId, Step> byLaunch;
    for (const TensorId id : tensors) {
        const tensor::Origin& origin = session[id].origin;
        // The two sides of a failed comparison only say which launch came before them.
        if (origin.launch && origin.source != tensor::Source::Saved &&
            !session.launches[*origin.launch].has(timeline::AutotuneTrial)) {
            Step& step = byLaunch[*origin.launch];
            step.launch = *origin.launch;
            step.kernel = origin.kernel ? session[*origin.kernel].name : std::string_view();
            if (!session[id].shape.empty() || origin.source == tensor::Source::Print) {
                step.signature.insert(session[id].name + " " + tensor::shapeText(session[id].shape));
            }
        }
    }
    std::map<std::pair<std::string_view, std::int64_t>, std::vector<Step>> byProcess;
    for (auto& [launch, step] : byLaunch) {
        const session::Process& process = session[session.launches.trackOf(session.launches[launch]).process];
        byProcess[{process.host, process.pid}].push_back(std::move(step));
    }
    std::vector<std::vector<Step>> lists;
    lists.reserve(byProcess.size());
    for (auto& [process, steps] : byProcess) {
        lists.push_back(std::move(steps));
    }
    return lists;
}

void sortByTime(const session::Session& session, std::vector<Step>& steps) {
    std::ranges::stable_sort(steps, {}, [&](const Step& step) { return session.launches[step.launch].start; });
}

/// Positions in `a` and `b`, rising.
std::vector<std::pair<std::size_t, std::size_t>> commonSequence(Steps a, Steps b, SameStep same) {
    std::vector<std::pair<std::size_t, std::size_t>> common;
    std::size_t start = 0;
    for (; start < std::min(a.size(), b.size()) && same(a[start], b[start]); ++start) {
        common.emplace_back(start, start);
    }
    const std::size_t rows = a.size() - start + 1;
    const std::size_t columns = b.size() - start + 1;
    // Past the limit, steps are taken greedily, from the longer list first.
    std::vector<std::uint16_t> table(rows * columns <= kLargestTable ? rows * columns : 0);
    const auto length = [&](std::size_t i, std::size_t j) -> std::uint16_t& {
        return table[(i - start) * columns + j - start];
    };
    for (std::size_t i = a.size(); !table.empty() && i-- > start;) {
        for (std::size_t j = b.size(); j-- > start;) {
            length(i, j) = same(a[i], b[j]) ? length(i + 1, j + 1) + 1 : std::max(length(i + 1, j), length(i, j + 1));
        }
    }
    for (std::size_t i = start, j = start; i < a.size() && j < b.size();) {
        if (same(a[i], b[j])) {
            common.emplace_back(i++, j++);
        } else {
            const bool skipInA = table.empty() ? a.size() - i > b.size() - j : length(i + 1, j) >= length(i, j + 1);
            ++(skipInA ? i : j);
        }
    }
    return common;
}

/// Pairs by the first test, and what that leaves between the pairs by the next.
void align(Steps a, Steps b, std::span<const SameStep> tests, Pairs& pairs) {
    if (tests.empty() || a.empty() || b.empty()) {
        return;
    }
    std::size_t doneA = 0;
    std::size_t doneB = 0;
    for (const auto& [i, j] : commonSequence(a, b, tests[0])) {
        align(a.subspan(doneA, i - doneA), b.subspan(doneB, j - doneB), tests.subspan(1), pairs);
        pairs.emplace_back(a[i].launch, b[j].launch);
        doneA = i + 1;
        doneB = j + 1;
    }
    align(a.subspan(doneA), b.subspan(doneB), tests.subspan(1), pairs);
}

void joinLists(std::vector<std::vector<Step>>& lists) {
    for (; lists.size() > 1; lists.pop_back()) {
        std::ranges::move(lists.back(), std::back_inserter(lists.front()));
    }
    lists.resize(1);
}

} // namespace

Pairs alignLaunches(const session::Session& a, std::span<const TensorId> aTensors, const session::Session& b,
                    std::span<const TensorId> bTensors) {
    auto aLists = stepsOf(a, aTensors);
    auto bLists = stepsOf(b, bTensors);
    if (aLists.size() != bLists.size()) {
        joinLists(aLists);
        joinLists(bLists);
    }
    constexpr std::array<SameStep, 3> kTests{sameInAll, sameKernel, sameSignature};
    Pairs pairs;
    for (std::size_t process = 0; process < aLists.size(); ++process) {
        sortByTime(a, aLists[process]);
        sortByTime(b, bLists[process]);
        align(aLists[process], bLists[process], kTests, pairs);
    }
    std::ranges::stable_sort(pairs, {}, [&](const auto& pair) { return a.launches[pair.first].start; });
    return pairs;
}

} // namespace kdbg::analysis
