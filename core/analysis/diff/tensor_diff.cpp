#include "core/analysis/diff/tensor_diff.h"

#include "core/analysis/diff/argument_use.h"
#include "core/analysis/diff/dispatch_diff.h"
#include "core/analysis/diff/divergence.h"
#include "core/analysis/diff/launch_alignment.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/error.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/rounding.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

bool isSnapshot(const Tensor& tensor) {
    return tensor.origin.source == Source::Before || tensor.origin.source == Source::After;
}

class Pairing {
public:
    Pairing(const DiffSide& a, const DiffSide& b, TensorDiff& diff) : m_a(a), m_b(b), m_diff(diff) {}

    void run() {
        if (m_a.tensors.size() == 1 || m_b.tensors.size() == 1) {
            pairSingle();
            return;
        }
        const auto launches = alignLaunches(m_a.session, m_a.tensors, m_b.session, m_b.tensors);
        m_diff.alignedLaunches = launches.size();
        auto aGroups = groupByLaunch(m_a, !launches.empty());
        auto bGroups = groupByLaunch(m_b, !launches.empty());
        for (const auto& [aLaunch, bLaunch] : launches) {
            pairByName(aGroups[aLaunch], bGroups[bLaunch]);
            aGroups.erase(aLaunch);
            bGroups.erase(bLaunch);
        }
        pairByName(std::exchange(aGroups[std::nullopt], {}), std::exchange(bGroups[std::nullopt], {}));
        for (auto [groups, rest] : {std::pair(&aGroups, &m_diff.onlyInA), std::pair(&bGroups, &m_diff.onlyInB)}) {
            for (const auto& [launch, ids] : *groups) {
                rest->insert(rest->end(), ids.begin(), ids.end());
            }
        }
        if (m_diff.pairs.empty()) {
            fail("no tensor of A has a counterpart in B; name one on each side, as FILE:NAME");
        }
    }

    /// The results of two runs whose dispatches have been aligned, if both have kept them.
    void pairUntraced() {
        const auto untraced = [](const DiffSide& side) {
            std::vector<TensorId> ids;
            std::ranges::copy_if(side.tensors, std::back_inserter(ids), [&](TensorId id) {
                return !side.session[id].origin.launch && side.session[id].name.starts_with("result");
            });
            return ids;
        };
        if (!untraced(m_a).empty() && !untraced(m_b).empty()) {
            pairByName(untraced(m_a), untraced(m_b));
        }
        if (m_diff.pairs.empty()) {
            fail("no traced output of A has a counterpart in B; name one on each side, as FILE:KERNEL:NAME");
        }
    }

private:
    static std::map<std::optional<LaunchId>, std::vector<TensorId>> groupByLaunch(const DiffSide& side, bool byLaunch) {
        std::map<std::optional<LaunchId>, std::vector<TensorId>> groups;
        for (const TensorId id : side.tensors) {
            const auto launch = side.session[id].origin.launch;
            if (!launch || !side.session.launches[*launch].has(timeline::AutotuneTrial)) {
                groups[byLaunch ? launch : std::nullopt].push_back(id);
            }
        }
        return groups;
    }

    void add(TensorId a, TensorId b) { m_diff.pairs.push_back({m_a.session[a], m_b.session[b], a, b}); }

    /// Those that have the name of the other side's only tensor, if any have.
    static std::vector<TensorId> narrowed(const DiffSide& side, const DiffSide& other) {
        std::vector<TensorId> named;
        std::ranges::copy_if(side.tensors, std::back_inserter(named), [&](TensorId id) {
            return other.tensors.size() == 1 && side.session[id].name == other.session[other.tensors[0]].name;
        });
        return named.empty() ? side.tensors : findTensors(side.session, named, "*");
    }

    void pairSingle() {
        const auto aIds = narrowed(m_a, m_b);
        const auto bIds = narrowed(m_b, m_a);
        const auto isPrint = [](const DiffSide& side) {
            return side.session[side.tensors[0]].origin.source == Source::Print;
        };
        if (aIds.size() != bIds.size() && isPrint(m_a) && isPrint(m_b)) {
            pairByName(aIds, bIds);
            if (!m_diff.pairs.empty()) {
                return;
            }
        }
        const auto idOf = [](const auto& ids) { return ids.size() == 1 ? std::optional(ids[0]) : std::nullopt; };
        const auto single = [](const DiffSide& side, const auto& ids, std::string_view name) {
            try {
                return singleTensor(side.session, ids);
            } catch (const Error& error) {
                fail("in {}, {}", name, error.what());
            }
        };
        m_diff = {};
        m_diff.pairs.push_back({single(m_a, aIds, "A"), single(m_b, bIds, "B"), idOf(aIds), idOf(bIds)});
    }

    static auto keyOf(const Tensor& tensor) {
        // A saved reference, a constant and a file's array may stand for one another.
        const bool plain = !isSnapshot(tensor) && tensor.origin.source != Source::Print;
        return std::tuple(std::string_view(tensor.name), plain ? Source::File : tensor.origin.source,
                          tensor.origin.program, tensor.origin.iteration.value_or(0),
                          propertyOf(tensor, tensor::kRank));
    }

    void pairByName(const std::vector<TensorId>& aIds, const std::vector<TensorId>& bIds) {
        std::map<decltype(keyOf(Tensor())), std::deque<TensorId>> waiting;
        for (const TensorId id : bIds) {
            waiting[keyOf(m_b.session[id])].push_back(id);
        }
        std::vector<TensorId> aRest;
        for (const TensorId id : aIds) {
            if (const auto found = waiting.find(keyOf(m_a.session[id]));
                found != waiting.end() && !found->second.empty()) {
                add(id, found->second.front());
                found->second.pop_front();
            } else {
                aRest.push_back(id);
            }
        }
        std::vector<TensorId> bRest;
        for (const auto& [key, ids] : waiting) {
            bRest.insert(bRest.end(), ids.begin(), ids.end());
        }
        std::ranges::sort(bRest);
        // Arrays in a row have only their file's name, and an argument may have been renamed.
        const bool byPosition = std::ranges::equal(aRest, bRest, [&](TensorId a, TensorId b) {
            const Tensor& x = m_a.session[a];
            const Tensor& y = m_b.session[b];
            return isSnapshot(x) ? x.origin.source == y.origin.source && haveSameShape(x, y)
                                 : aRest.size() == aIds.size() && x.origin.source == Source::File;
        });
        for (std::size_t at = 0; byPosition && at < aRest.size(); ++at) {
            add(aRest[at], bRest[at]);
        }
        if (!byPosition) {
            m_diff.onlyInA.insert(m_diff.onlyInA.end(), aRest.begin(), aRest.end());
            m_diff.onlyInB.insert(m_diff.onlyInB.end(), bRest.begin(), bRest.end());
        }
    }

    const DiffSide& m_a;
    const DiffSide& m_b;
    TensorDiff& m_diff;
};

/// A session knows its blobs' hashes, so equal snapshots need not be read.
bool areIdenticalSnapshots(const Tensor& a, const Tensor& b) {
    return isSnapshot(a) && isSnapshot(b) && !a.known && !b.known && a.type == b.type && a.packed == b.packed &&
           a.shape == b.shape && a.strides == b.strides && a.data->hash() == b.data->hash();
}

void comparePair(TensorPair& pair, const tensor::CompareOptions& options, const Progress& progress) {
    Tensor& a = pair.a;
    Tensor& b = pair.b;
    if (hasFlag(a, tensor::kOpenEnded) && hasFlag(b, tensor::kOpenEnded) && a.shape.size() == 1 &&
        b.shape.size() == 1) {
        a.shape[0] = b.shape[0] = std::min(a.shape[0], b.shape[0]);
    }
    if (areIdenticalSnapshots(a, b)) {
        const tensor::Tolerance usual = defaultTolerance(a.type, b.type);
        pair.comparison = {
            .tolerance = {options.relative.value_or(usual.relative), options.absolute.value_or(usual.absolute)},
            .cells = tensor::cellCount(a.shape),
            .mismatched = std::make_shared<tensor::CellSet>()};
    } else if (haveSameShape(a, b)) {
        pair.comparison = compare(a, b, options, progress);
    }
}

std::uint64_t sumOf(const TensorDiff& diff, std::uint64_t tensor::Comparison::* count) {
    std::uint64_t sum = 0;
    for (const TensorPair& pair : diff.pairs) {
        sum += pair.comparison && !pair.isUninitialised ? (*pair.comparison).*count : 0;
    }
    return sum;
}

void explainFirst(const session::Session& a, const session::Session& b, TensorDiff& diff,
                  const tensor::CompareOptions& options, const Progress& progress) {
    if (const auto differing = std::ranges::find_if(diff.pairs, &TensorPair::differs);
        !diff.first && differing != diff.pairs.end()) {
        diff.first = static_cast<std::size_t>(differing - diff.pairs.begin());
    }
    if (!diff.first) {
        return;
    }
    TensorPair& pair = diff.pairs[*diff.first];
    if (!pair.comparison) {
        if (isTransposeOf(pair.a, pair.b, options, progress)) {
            pair.patterns.push_back({tensor::PatternKind::Transpose, "A is B with its last two axes swapped"});
        }
        return;
    }
    pair.isRounding = differsOnlyByRounding(pair.a, pair.b, *pair.comparison);
    const bool haveSameInputs = !diff.divergence || diff.divergence->differingInputs.empty();
    for (const auto& [session, id] : {std::pair(&a, pair.aId), std::pair(&b, pair.bId)}) {
        if (const Companions found = id && haveSameInputs ? companionsOf(*session, *id) : Companions();
            found.argmaxOf) {
            const Tensor& values = (*session)[*found.argmaxOf];
            const std::int64_t axis = found.argmaxAxis + (found.argmaxAxis < 0 ? std::ssize(values.shape) : 0);
            if (axis < 0 || axis >= std::ssize(values.shape)) {
                fail("'{}' is said to be an argmax along axis {} of '{}', which has no such axis", pair.a.name,
                     found.argmaxAxis, values.name);
            }
            const auto rowsOf = [&](Tensor indices) {
                indices = compacted(indices);
                indices.shape = values.shape;
                indices.shape[static_cast<std::size_t>(axis)] = 1;
                return indices;
            };
            const Tensor reference = rowsOf(pair.b);
            pair.argmax = checkArgmax(values, axis, rowsOf(pair.a), &reference, progress);
            for (tensor::ArgmaxRow& row : pair.argmax->rows) {
                row.row = tensor::cellIndex(pair.a.shape, tensor::cellNumber(reference.shape, row.row));
            }
            return;
        }
    }
    pair.patterns = findPatterns(pair.a, pair.b, *pair.comparison, storedTileOf(a, pair.a), progress);
}

} // namespace

std::uint64_t TensorDiff::mismatches() const {
    return sumOf(*this, &tensor::Comparison::mismatches);
}

std::uint64_t TensorDiff::unknown() const {
    return sumOf(*this, &tensor::Comparison::unknown);
}

std::optional<bool> TensorDiff::equal() const {
    if (first || !onlyInA.empty() || !onlyInB.empty()) {
        return false;
    }
    return unknown() > 0 ? std::nullopt : std::optional(true);
}

TensorDiff diffTensors(const DiffSide& a, const DiffSide& b, const tensor::CompareOptions& options,
                       const Progress& progress) {
    TensorDiff diff;
    const bool areTraced = isTracedRun(a) && isTracedRun(b);
    if (areTraced) {
        alignDispatches(a, b, options, diff, progress);
        Pairing(a, b, diff).pairUntraced();
    } else {
        Pairing(a, b, diff).run();
    }
    for (std::size_t done = 0; TensorPair& pair : diff.pairs) {
        const Progress ofPair([&](std::string_view task, double fraction) {
            progress.report(task, (static_cast<double>(done) + fraction) / static_cast<double>(diff.pairs.size()));
            return true;
        });
        comparePair(pair, options, ofPair);
        ++done;
    }
    if (diff.alignedLaunches > 0 && !areTraced) {
        findDivergence(a.session, diff, progress);
    }
    explainFirst(a.session, b.session, diff, options, progress);
    return diff;
}

TensorDiff diffFailedChecks(const DiffSide& side, const tensor::CompareOptions& options, const Progress& progress) {
    TensorDiff diff;
    for (const TensorId id : side.tensors) {
        if (const auto expected =
                hasFlag(side.session[id], tensor::kExpected) ? companionsOf(side.session, id).expected : std::nullopt) {
            comparePair(diff.pairs.emplace_back(side.session[id], side.session[*expected], id, expected), options,
                        progress);
        }
    }
    if (diff.pairs.empty()) {
        fail("B is required, since A holds no failed check of IREE's (see kdbg diff --help)");
    }
    explainFirst(side.session, side.session, diff, options, progress);
    return diff;
}

} // namespace kdbg::analysis
