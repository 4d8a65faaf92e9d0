#include "core/profile/steps.h"

#include "core/profile/periods.h"
#include "core/session/host_work.h"
#include "core/timeline/sorting.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

namespace kdbg::profile {
namespace {

/// Of a run's weight, which is 1 in all: half for the number of launches, and half for their time.
constexpr double kLightestLoop = 0.1;
/// Programs load and initialise their weights with these, layer by layer, which is no step. So all of them
/// together have only this weight, however long they take.
constexpr double kWeightOfSetUp = 0.05;
constexpr auto kSetUpKernels = std::to_array<std::string_view>({"distribution_", "FillFunctor"});

template <typename Key>
std::uint32_t tokenIn(std::map<Key, std::uint32_t>& tokens, const Key& key) {
    return tokens.try_emplace(key, static_cast<std::uint32_t>(tokens.size())).first->second;
}

/// What the launches of one setup have in common with others.
struct SetupTokens {
    /// The line and the op, or else the kernel's name and its grid. Shapes may change from step to step.
    std::uint32_t place = 0;
    std::uint32_t name = 0;
    bool isSetUp = false;
};

std::vector<SetupTokens> tokensOfSetups(const Recording& recording) {
    const session::Session& session = recording.session;
    std::map<std::string_view, std::uint32_t> names;
    std::vector<SetupTokens> kernels;
    for (const session::Kernel& kernel : session.kernels) {
        const auto isInName = [&](std::string_view part) { return kernel.name.find(part) != std::string::npos; };
        kernels.push_back(
            {0, tokenIn<std::string_view>(names, kernel.name), std::ranges::any_of(kSetUpKernels, isInName)});
    }
    using Place =
        std::tuple<std::optional<session::StackId>, std::uintptr_t, std::uintptr_t, bool, bool, std::uint32_t, Dim3>;
    std::map<Place, std::uint32_t> places;
    std::vector<SetupTokens> tokens;
    for (std::uint32_t id = 0; const timeline::Setup& setup : session.launches.setups()) {
        SetupTokens own = setup.kernel ? kernels[indexOf(*setup.kernel)]
                                       : SetupTokens{0, tokenIn<std::string_view>(names, setup.direction), true};
        const analysis::LaunchOrigin& origin = recording.origins[timeline::SetupId{id++}];
        const auto stack = setup.site && session.host ? (*session.host)[*setup.site].stack : std::nullopt;
        const bool isPlaced = stack && !origin.op.empty();
        own.place = tokenIn(places, Place(stack, std::bit_cast<std::uintptr_t>(origin.op.data()),
                                          std::bit_cast<std::uintptr_t>(origin.module.data()), origin.isBackward,
                                          origin.beginsCall, isPlaced ? 0 : own.name,
                                          isPlaced ? Dim3{} : setup.grid.value_or(Dim3{})));
        tokens.push_back(own);
    }
    return tokens;
}

class LoopFinder {
public:
    LoopFinder(const Recording& recording, const GpuRun& run)
        : m_recording(recording), m_table(recording.session.launches), m_run(run), m_order(run.launches) {
        // The host's order, since streams may overtake each other differently in each step.
        timeline::sortNearlySorted(std::span(m_order), [&](LaunchId a, LaunchId b) {
            return m_table[a].correlation < m_table[b].correlation;
        });
    }

    std::vector<Loop> find() {
        if (const Repetition marked = markedSteps(); !marked.starts.empty()) {
            return {timed(marked)};
        }
        tokenise();
        search(0, m_order.size());
        if (!areSteps()) {
            return {};
        }
        std::vector<Repetition> kept;
        for (auto found = m_found.begin(); found != m_found.end(); ++found) {
            if (std::any_of(found + 1, m_found.end(),
                            [&](const Repetition& later) { return warmsUp(*found, later); })) {
                continue;
            }
            if (!kept.empty() && goesOn(kept.back(), *found)) {
                kept.back().starts.insert(kept.back().starts.end(), found->starts.begin() + 1, found->starts.end());
            } else {
                kept.push_back(*found);
            }
        }
        std::vector<Loop> loops;
        for (const Repetition& steps : kept) {
            loops.push_back(timed(steps));
            loops.back().warmUp = warmUpOf(loops.back());
        }
        return loops;
    }

private:
    /// torch.profiler's schedule records only a few steps, after the warm-up, and gives each a range.
    Repetition markedSteps() const {
        const session::Session& session = m_recording.session;
        std::vector<std::int64_t> begins;
        for (const timeline::Range& range : session.host ? session.ranges.all() : std::span<const timeline::Range>()) {
            const timeline::RangeLabel& label = session.ranges.labelOf(range);
            if (label.name.starts_with("ProfilerStep#") && label.category != "gpu_user_annotation" &&
                session.ranges.trackOf(range).process == m_run.process) {
                begins.push_back(range.start);
            }
        }
        std::ranges::sort(begins);
        Repetition steps;
        auto next = begins.begin();
        for (std::uint32_t position = 0; position < m_order.size() && next != begins.end(); ++position) {
            const std::optional<std::size_t> call = m_recording.issuerOf(m_order[position]);
            if (call && session.host->calls[*call].start >= *next) {
                steps.starts.push_back(position);
                next = std::upper_bound(next, begins.end(), session.host->calls[*call].start);
            }
        }
        if (!steps.starts.empty()) {
            steps.period = static_cast<std::uint32_t>((m_order.size() - steps.starts.front()) / steps.starts.size());
            steps.starts.push_back(static_cast<std::uint32_t>(m_order.size()));
        }
        return steps;
    }

    void tokenise() {
        const std::vector<SetupTokens> setups = tokensOfSetups(m_recording);
        // Of the program's work, and of setting up.
        std::array<double, 2> counts{};
        std::array<double, 2> times{1, 1};
        const auto sortOf = [&](const timeline::Launch& launch) {
            return setups[indexOf(launch.setup)].isSetUp ? 1U : 0U;
        };
        for (const LaunchId id : m_order) {
            counts[sortOf(m_table[id])] += 1;
            times[sortOf(m_table[id])] += static_cast<double>(m_table[id].duration);
        }
        const double ofSetUp = counts[0] == 0 ? 1 : kWeightOfSetUp * std::min(counts[1], 1.0);
        const std::array shares{1 - ofSetUp, ofSetUp};
        std::unordered_map<std::uint64_t, std::uint32_t> nodes;
        m_weightBefore.push_back(0);
        for (const LaunchId id : m_order) {
            const timeline::Launch& launch = m_table[id];
            const auto newNode = static_cast<std::uint32_t>(setups.size() + nodes.size());
            m_places.push_back(launch.graphNode == 0 ? setups[indexOf(launch.setup)].place
                                                     : nodes.try_emplace(launch.graphNode, newNode).first->second);
            m_names.push_back(setups[indexOf(launch.setup)].name);
            const std::size_t sort = sortOf(launch);
            m_weightBefore.push_back(m_weightBefore.back() +
                                     shares[sort] *
                                         (1 / counts[sort] + static_cast<double>(launch.duration) / times[sort]) / 2);
        }
    }

    /// Finds the heaviest loop between the positions, and then those before and after it.
    void search(std::size_t begin, std::size_t end) {
        const double weight = m_weightBefore[end] - m_weightBefore[begin];
        if (weight < kLightestLoop) {
            return;
        }
        const auto repetitionIn = [&](const std::vector<std::uint32_t>& tokens) {
            return findRepetition(std::span(tokens).subspan(begin, end - begin),
                                  std::span(m_weightBefore).subspan(begin, end - begin + 1));
        };
        Repetition found = repetitionIn(m_places);
        // Where each step is compiled anew or has another grid, only the names repeat.
        if (found.weight < kLightestLoop) {
            found = repetitionIn(m_names);
            // Names alone would take the layers of a single pass for steps, where lines show that they are not.
            found.weight = found.weight < 0.8 * weight ? 0 : found.weight;
        }
        if (found.weight < kLightestLoop) {
            return;
        }
        for (std::uint32_t& start : found.starts) {
            start += static_cast<std::uint32_t>(begin);
        }
        alignWithEnd(found, begin);
        search(begin, found.starts.front());
        m_found.push_back(found);
        search(found.starts.back(), end);
    }

    /// Loops that leave most of the run out are the layers of a single pass, unless a long start-up is all that they
    /// leave out.
    bool areSteps() const {
        double weight = 0;
        for (const Repetition& found : m_found) {
            weight += found.weight;
        }
        return weight >= 0.6 || (weight >= 0.2 && m_found.back().starts.size() > 5 &&
                                 m_weightBefore.back() - m_weightBefore[m_found.back().starts.back()] < 0.1 * weight);
    }

    /// What marks the steps may come in their middle, or after an inner loop. The last step then falls short, by as
    /// many launches as come before the first.
    void alignWithEnd(Repetition& steps, std::size_t begin) const {
        const auto at = [&](std::size_t start) {
            return (m_recording.session.host ? m_places : m_names).begin() + steps.starts[start];
        };
        const std::size_t last = steps.starts.size() - 2;
        const auto missing = at(last) - std::mismatch(at(last - 1), at(last), at(last), at(last + 1)).first;
        if (missing > 0 && std::cmp_less(missing, steps.period) && missing <= at(1) - at(0) &&
            std::cmp_less_equal(missing, steps.starts.front() - begin) &&
            std::equal(at(0) - missing, at(0), at(1) - missing)) {
            steps.starts.back() = 2 * steps.starts[last] - steps.starts[last - 1];
            for (std::uint32_t& start : steps.starts) {
                start -= static_cast<std::uint32_t>(missing);
            }
        }
    }

    /// A few steps that run the kernels of a much longer loop, as before a CUDA graph is captured.
    bool warmsUp(const Repetition& early, const Repetition& later) const {
        return later.starts.back() - later.starts.front() >= 2 * (early.starts.back() - early.starts.front()) &&
               runsKernelsOf(early, later);
    }

    /// The same steps, called from another line.
    bool goesOn(const Repetition& early, const Repetition& later) const {
        const auto firstOf = [&](const Repetition& loop) -> auto& { return m_table[m_order[loop.starts.front()]]; };
        const auto lineOf = [&](const Repetition& loop) { return m_recording.origins[firstOf(loop).setup].source; };
        return early.starts.back() == later.starts.front() && early.period == later.period &&
               lineOf(early) == lineOf(later) && (firstOf(early).graphNode == 0) == (firstOf(later).graphNode == 0) &&
               runsKernelsOf(early, later);
    }

    bool runsKernelsOf(const Repetition& early, const Repetition& later) const {
        const auto lastStep = [&](const Repetition& loop) {
            const std::uint32_t begin = loop.starts[loop.starts.size() - 2];
            return std::span(m_names).subspan(begin, loop.starts.back() - begin);
        };
        const std::set<std::uint32_t> names(lastStep(later).begin(), lastStep(later).end());
        const auto shared =
            std::ranges::count_if(lastStep(early), [&](std::uint32_t name) { return names.contains(name); });
        return static_cast<double>(shared) >= 0.7 * static_cast<double>(lastStep(early).size());
    }

    Loop timed(const Repetition& steps) const {
        Loop loop{.launchesPerStep = steps.period, .first = m_order[steps.starts[steps.starts.size() - 2]]};
        std::int64_t until = m_table[m_order[steps.starts.front()]].start;
        std::uint32_t position = 0;
        for (const std::uint32_t start : steps.starts) {
            for (; position < start; ++position) {
                until = std::max(until, m_table[m_order[position]].end());
            }
            loop.boundaries.push_back(until);
        }
        return loop;
    }

    /// The first step, and early ones that take much longer than the rest. Steps that are slow at intervals are the
    /// program's steady state.
    static std::size_t warmUpOf(Loop loop) {
        constexpr std::size_t kEarlySteps = 5;
        loop.warmUp = 1;
        const double slow = 1.5 * loop.medianStep() + 100'000;
        const auto lengthOf = [&](std::size_t step) {
            return static_cast<double>(loop.boundaries[step + 1] - loop.boundaries[step]);
        };
        const std::size_t early = std::min(kEarlySteps, (loop.steps() + 1) / 2);
        double longestLater = 0;
        for (std::size_t step = early; step < loop.steps(); ++step) {
            longestLater = std::max(longestLater, lengthOf(step));
        }
        for (std::size_t step = 1; step < early; ++step) {
            loop.warmUp = lengthOf(step) > std::max(slow, 1.5 * longestLater) ? step + 1 : loop.warmUp;
        }
        return loop.warmUp;
    }

    const Recording& m_recording;
    const timeline::LaunchTable& m_table;
    const GpuRun& m_run;
    std::vector<LaunchId> m_order;
    // By position in m_order.
    std::vector<std::uint32_t> m_places;
    std::vector<std::uint32_t> m_names;
    std::vector<double> m_weightBefore;
    std::vector<Repetition> m_found;
};

} // namespace

std::vector<Loop> findLoops(const Recording& recording, const GpuRun& run) {
    return LoopFinder(recording, run).find();
}

} // namespace kdbg::profile
