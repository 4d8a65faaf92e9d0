#include "core/analysis/diff/dispatch_diff.h"

#include "core/base/units.h"
#include "core/tensor/cell_error.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"
#include "core/tensor/rounding.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

struct DispatchStep {
    LaunchId launch{};
    /// What it does, from its name: `matmul_8x8x8_f32`.
    std::string_view work;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    /// For each input that an earlier step made, that step.
    std::map<TensorId, std::size_t> producerOf;
    bool isRead = false;
    /// All that comes of it is also found in the other run.
    bool isSettled = false;
};

/// One run's dispatches. A trace does not say which buffer a tensor is, so equal bytes stand for that.
struct Flow {
    const session::Session& session;
    std::vector<DispatchStep> steps;
    /// Outputs that the other run has too, with their counterparts.
    std::map<TensorId, TensorId> agreed;

    explicit Flow(const DiffSide& side) : session(side.session) {
        std::map<LaunchId, std::size_t> numbers;
        std::map<Hash, std::size_t> makers;
        for (const TensorId id : side.tensors) {
            const Tensor& tensor = session[id];
            if (!hasFlag(tensor, tensor::kTraced) || !tensor.origin.launch || !tensor.origin.kernel) {
                continue;
            }
            const std::size_t number = numbers.try_emplace(*tensor.origin.launch, steps.size()).first->second;
            steps.resize(numbers.size(), {*tensor.origin.launch, workOf(session[*tensor.origin.kernel].name)});
            DispatchStep& step = steps[number];
            (tensor.origin.source == Source::Before ? step.inputs : step.outputs).push_back(id);
            const auto maker = makers.find(tensor.data->hash());
            if (tensor.origin.source == Source::After) {
                makers[tensor.data->hash()] = number;
            } else if (maker != makers.end() && maker->second < number) {
                step.producerOf[id] = maker->second;
                steps[maker->second].isRead = true;
            }
        }
    }

    static std::string_view workOf(std::string_view name) {
        const std::size_t mark = name.find("_dispatch_");
        const std::size_t end = mark == std::string_view::npos ? mark : name.find('_', mark + 10);
        return end == std::string_view::npos ? name : name.substr(end + 1);
    }

    /// An output that only one build stores is of no account if all that reads it is settled.
    void settle() {
        std::vector<bool> feedsUnsettled(steps.size());
        for (std::size_t at = steps.size(); at-- > 0;) {
            DispatchStep& step = steps[at];
            step.isSettled = std::ranges::all_of(step.outputs, [&](TensorId id) { return agreed.contains(id); }) ||
                             (step.isRead && !feedsUnsettled[at]);
            for (const auto& [input, producer] : step.producerOf) {
                feedsUnsettled[producer] = feedsUnsettled[producer] || !step.isSettled;
            }
        }
    }

    /// The step, and the unsettled ones that lead to it.
    std::set<std::size_t> groupOf(std::size_t last) const {
        std::set group{last};
        for (std::size_t at = last + 1; at-- > 0;) {
            for (const auto& [input, producer] : steps[at].producerOf) {
                if (group.contains(at) && !steps[producer].isSettled) {
                    group.insert(producer);
                }
            }
        }
        return group;
    }

    std::vector<TensorId> inputsOf(const std::set<std::size_t>& group) const {
        std::vector<TensorId> inputs;
        for (const std::size_t at : group) {
            std::ranges::copy_if(steps[at].inputs, std::back_inserter(inputs), [&](TensorId id) {
                return !steps[at].producerOf.contains(id) || !group.contains(steps[at].producerOf.at(id));
            });
        }
        return inputs;
    }
};

/// Builds may collapse axes differently, and one may keep more bits than the other.
bool areAlike(const Tensor& a, const Tensor& b) {
    return tensor::cellCount(a.shape) == tensor::cellCount(b.shape) &&
           (a.type == b.type || (isFloat(a.type) && isFloat(b.type)));
}

Tensor shapedLike(Tensor b, const Tensor& a) {
    b.shape = b.strides.empty() ? a.shape : b.shape;
    return b;
}

class Aligner {
public:
    Aligner(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options, TensorDiff& diff,
            const Progress& progress)
        : m_a(a), m_b(b), m_options(options), m_diff(diff), m_progress(progress) {}

    void run() {
        findAgreement();
        m_a.settle();
        m_b.settle();
        std::set<TensorId> taken;
        for (std::size_t at = 0; at < m_a.steps.size(); ++at) {
            const std::size_t before = m_diff.pairs.size();
            for (const TensorId id : m_a.steps[at].outputs) {
                if (m_a.agreed.contains(id)) {
                    addPair(id, m_a.agreed[id]);
                } else if (const auto match = counterpartOf(at, id, taken)) {
                    taken.insert(match->output);
                    addPair(id, match->output);
                    if (!m_diff.divergence) {
                        blame(at, *match);
                    }
                } else if (!m_a.steps[at].isSettled && !m_a.steps[at].isRead) {
                    m_diff.onlyInA.push_back(id);
                }
            }
            m_diff.alignedLaunches += m_diff.pairs.size() > before ? 1 : 0;
        }
        for (const DispatchStep& step : m_b.steps) {
            std::ranges::copy_if(step.outputs, std::back_inserter(m_diff.onlyInB), [&](TensorId id) {
                return !step.isSettled && !step.isRead && !m_b.agreed.contains(id) && !taken.contains(id);
            });
        }
    }

private:
    struct Match {
        std::size_t step = 0;
        TensorId output{};
        /// The same work on the same inputs.
        bool isTwin = false;
    };

    /// Of a few cells, the share that agree.
    double likeness(const Tensor& a, const Tensor& b) const {
        constexpr std::uint64_t kSamples = 64;
        const tensor::Cells x(a);
        const tensor::Cells y(b);
        const tensor::Tolerance usual = defaultTolerance(a, b);
        const tensor::Tolerance tolerance{m_options.relative.value_or(usual.relative),
                                          m_options.absolute.value_or(usual.absolute)};
        std::uint64_t agreeing = 0;
        for (std::uint64_t cell = 0; cell < std::min(kSamples, x.count()); ++cell) {
            agreeing += tensor::ErrorMeasure::agree(x.value(cell), y.value(cell), tolerance) || !x.isKnown(cell) ||
                                !y.isKnown(cell)
                            ? 1
                            : 0;
        }
        return x.count() == 0 ? 1 : static_cast<double>(agreeing) / static_cast<double>(std::min(kSamples, x.count()));
    }

    bool agree(TensorId aId, TensorId bId) {
        const Tensor& a = m_a.session[aId];
        const Tensor& b = m_b.session[bId];
        if (!areAlike(a, b)) {
            return false;
        }
        const auto [known, isNew] =
            m_agreements.try_emplace({aId, bId}, a.type == b.type && a.data->hash() == b.data->hash());
        if (isNew && !known->second) {
            known->second = likeness(a, b) == 1 && compare(a, shapedLike(b, a), m_options, m_progress).mismatches == 0;
        }
        return known->second;
    }

    /// Each output pairs once, and the search starts just past the last pair, where the next one nearly always is.
    void findAgreement() {
        std::vector<TensorId> others;
        for (const DispatchStep& step : m_b.steps) {
            others.insert(others.end(), step.outputs.begin(), step.outputs.end());
        }
        std::size_t next = 0;
        for (const DispatchStep& step : m_a.steps) {
            m_progress.report("Aligning dispatches",
                              static_cast<double>(&step - m_a.steps.data()) / static_cast<double>(m_a.steps.size()));
            for (const TensorId id : step.outputs) {
                for (std::size_t tried = 0; tried < std::min(others.size(), kFarthest); ++tried) {
                    const std::size_t at = (next + tried) % others.size();
                    if (!m_b.agreed.contains(others[at]) && agree(id, others[at])) {
                        m_a.agreed[id] = others[at];
                        m_b.agreed[others[at]] = id;
                        next = at + 1;
                        break;
                    }
                }
            }
        }
    }

    /// A's inputs that B lacks, and whether B has any that A lacks.
    std::pair<std::vector<TensorId>, bool> unsharedInputs(std::size_t aStep, std::size_t bStep) {
        const std::vector<TensorId> ours = m_a.inputsOf(m_a.groupOf(aStep));
        const std::vector<TensorId> theirs = m_b.inputsOf(m_b.groupOf(bStep));
        std::vector<TensorId> unshared;
        std::ranges::copy_if(ours, std::back_inserter(unshared), [&](TensorId a) {
            return std::ranges::none_of(theirs, [&](TensorId b) { return agree(a, b); });
        });
        return {unshared, std::ranges::any_of(theirs, [&](TensorId b) {
                    return std::ranges::none_of(ours, [&](TensorId a) { return agree(a, b); });
                })};
    }

    bool haveSameForm(const DispatchStep& a, const DispatchStep& b) const {
        const auto alike = [&](TensorId x, TensorId y) { return areAlike(m_a.session[x], m_b.session[y]); };
        return a.work == b.work && std::ranges::equal(a.inputs, b.inputs, alike) &&
               std::ranges::equal(a.outputs, b.outputs, alike);
    }

    /// The output of B that should have been equal to this one. Equal shapes alone do not show that, since one build
    /// may store a value that the other keeps in registers.
    std::optional<Match> counterpartOf(std::size_t at, TensorId id, const std::set<TensorId>& taken) {
        const DispatchStep& own = m_a.steps[at];
        std::optional<Match> best;
        int bestRank = 0;
        for (std::size_t number = 0, tried = 0; number < m_b.steps.size() && tried < kFarthest; ++number) {
            const DispatchStep& other = m_b.steps[number];
            for (const TensorId output : other.outputs) {
                if (m_b.agreed.contains(output) || taken.contains(output) ||
                    !areAlike(m_a.session[id], m_b.session[output])) {
                    continue;
                }
                ++tried;
                const bool sameForm = haveSameForm(own, other) && m_a.session[id].name == m_b.session[output].name;
                const bool isTwin = sameForm && std::ranges::equal(own.inputs, other.inputs,
                                                                   [&](auto x, auto y) { return agree(x, y); });
                int rank = isTwin ? 4 : 0;
                if (!isTwin && !own.isSettled && !other.isSettled) {
                    const bool areLast = !own.isRead && !other.isRead;
                    const bool areClose = likeness(m_a.session[id], m_b.session[output]) >= 0.5;
                    rank = sameForm ? 3 : static_cast<int>(areLast) + static_cast<int>(areClose);
                }
                if (rank > bestRank) {
                    bestRank = rank;
                    best = {number, output, isTwin};
                }
            }
        }
        return best;
    }

    void addPair(TensorId a, TensorId b) {
        m_diff.pairs.push_back({m_a.session[a], shapedLike(m_b.session[b], m_a.session[a]), a, b});
    }

    void blame(std::size_t at, const Match& match) {
        Divergence divergence{m_a.steps[at].launch, m_b.steps[match.step].launch};
        for (const std::size_t step : match.isTwin ? std::set{at} : m_a.groupOf(at)) {
            divergence.aGroup.push_back(m_a.steps[step].launch);
        }
        for (const std::size_t step : match.isTwin ? std::set{match.step} : m_b.groupOf(match.step)) {
            divergence.bGroup.push_back(m_b.steps[step].launch);
        }
        const auto [unshared, lacksSome] =
            match.isTwin ? std::pair(std::vector<TensorId>(), false) : unsharedInputs(at, match.step);
        // An input on one side alone may be a constant that the other build has folded in.
        if (!unshared.empty() && lacksSome) {
            for (const TensorId id : unshared) {
                divergence.differingInputs.push_back(m_a.session[id].name);
            }
        } else if (!unshared.empty() || lacksSome) {
            divergence.notes.emplace_back(
                "One side takes an input that the other does not, which could not be compared.");
        }
        if (divergence.aGroup.size() > 1 || divergence.bGroup.size() > 1) {
            divergence.notes.push_back(fmt::format(
                "The builds split this work differently: A does it in {} and B in {}. The cause lies in one of them.",
                namesOf(m_a.session, divergence.aGroup), namesOf(m_b.session, divergence.bGroup)));
        }
        m_diff.divergence = std::move(divergence);
        m_diff.first = m_diff.pairs.size() - 1;
    }

    static std::string namesOf(const session::Session& session, const std::vector<LaunchId>& group) {
        const auto nameOf = [&](LaunchId id) { return session[*session.launches.setupOf(id).kernel].name; };
        return fmt::format("{} ({}{})", formatCount(group.size(), "dispatch", "dispatches"), nameOf(group.front()),
                           group.size() > 1 ? " to " + nameOf(group.back()) : "");
    }

    /// Outputs that one search looks at.
    static constexpr std::size_t kFarthest = 512;

    Flow m_a;
    Flow m_b;
    const tensor::CompareOptions& m_options;
    TensorDiff& m_diff;
    const Progress& m_progress;
    std::map<std::pair<TensorId, TensorId>, bool> m_agreements;
};

} // namespace

bool isTracedRun(const DiffSide& side) {
    const auto has = [&](Source source) {
        return std::ranges::any_of(side.tensors, [&](TensorId id) {
            return hasFlag(side.session[id], tensor::kTraced) && side.session[id].origin.source == source;
        });
    };
    return has(Source::Before) && has(Source::After);
}

void alignDispatches(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options, TensorDiff& diff,
                     const Progress& progress) {
    Aligner(a, b, options, diff, progress).run();
}

} // namespace kdbg::analysis
