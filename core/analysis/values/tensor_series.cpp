#include "core/analysis/values/tensor_series.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/instrument/readings.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <tuple>

namespace kdbg::analysis {
namespace {

bool comesBefore(const std::optional<Dim3>& a, const std::optional<Dim3>& b) {
    if (!a || !b) {
        return !a && b;
    }
    return std::tie((*a)[2], (*a)[1], (*a)[0]) < std::tie((*b)[2], (*b)[1], (*b)[0]);
}

std::string seriesName(const tensor::Tensor& tensor) {
    const std::string name = tensor.name.empty() ? "unnamed" : tensor.name;
    if (hasFlag(tensor, instrument::kComputed)) {
        return name + " (computed)";
    }
    if (tensor.origin.source == tensor::Source::After) {
        return name + " after";
    }
    return tensor.origin.source == tensor::Source::Before && !tensor.shape.empty() ? name + " before" : name;
}

std::string sourceOf(const session::Session& session, const timeline::LaunchOrder& order,
                     const tensor::Tensor& tensor) {
    std::string source;
    const auto add = [&](std::string_view part) { source += fmt::format("{}{}", source.empty() ? "" : ", ", part); };
    if (tensor.origin.kernel) {
        add(session[*tensor.origin.kernel].name);
    }
    if (const auto number = tensor.origin.launch ? order.numberOf(*tensor.origin.launch) : std::nullopt) {
        add(fmt::format("launch {}", *number));
    } else if (const std::string_view file = tensor::propertyOf(tensor, tensor::kFile); !file.empty()) {
        add(file.substr(file.rfind('/') + 1));
    } else if (tensor.origin.source == tensor::Source::Saved) {
        add("saved");
    }
    for (const std::string_view key : {tensor::kRank, tensor::kRun}) {
        if (const std::string_view value = tensor::propertyOf(tensor, key); !value.empty()) {
            add(fmt::format("{} {}", key, value));
        }
    }
    return source;
}

TensorSeries seriesOfMembers(const session::Session& session, const std::vector<TensorId>& members) {
    TensorSeries series;
    for (const TensorId id : members) {
        series.programs.push_back(session[id].origin.program);
        series.iterations.push_back(session[id].origin.iteration);
    }
    std::ranges::sort(series.programs, comesBefore);
    std::ranges::sort(series.iterations);
    series.programs.erase(std::ranges::unique(series.programs).begin(), series.programs.end());
    series.iterations.erase(std::ranges::unique(series.iterations).begin(), series.iterations.end());
    for (const TensorId id : members) {
        series.tensors.emplace(series.stepOf(session[id].origin), id);
    }
    return series;
}

/// What a tensor has in common with its counterpart in another run.
auto roleOf(const session::Session& session, const tensor::Tensor& tensor) {
    const tensor::Origin& origin = tensor.origin;
    return std::tuple(std::string_view(tensor.name), origin.source, origin.program, origin.iteration,
                      origin.kernel ? std::string_view(session[*origin.kernel].name) : std::string_view());
}

} // namespace

TensorSeries::Step TensorSeries::stepOf(const tensor::Origin& origin) const {
    return {std::ranges::lower_bound(programs, origin.program, comesBefore) - programs.begin(),
            std::ranges::lower_bound(iterations, origin.iteration) - iterations.begin()};
}

TensorId TensorSeries::nearest(Step step) const {
    const auto next = tensors.lower_bound(step);
    const bool isOfProgram = next != tensors.end() && next->first.first == step.first;
    return (isOfProgram || next == tensors.begin() ? next : std::prev(next))->second;
}

TensorCatalog::TensorCatalog(const session::Session& session) {
    using Key = std::tuple<std::string_view, tensor::Source, std::optional<KernelId>, std::optional<LaunchId>,
                           std::optional<OpRef>, std::string_view, std::string_view, std::string_view>;
    using Tile = std::tuple<std::size_t, std::optional<Dim3>, std::optional<std::int64_t>>;
    std::map<Key, std::size_t> keys;
    // Tensors that nothing else tells apart go to a series each.
    std::map<Tile, std::size_t> repeats;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> numbers;
    std::vector<std::vector<TensorId>> members;
    for (const tensor::Tensor& tensor : session.tensors) {
        const tensor::Origin& origin = tensor.origin;
        const Key key(tensor.name, origin.source, origin.kernel, origin.launch, origin.op,
                      tensor::propertyOf(tensor, tensor::kFile), tensor::propertyOf(tensor, tensor::kRank),
                      tensor::propertyOf(tensor, tensor::kRun));
        const std::size_t keyNumber = keys.try_emplace(key, keys.size()).first->second;
        const std::size_t repeat = repeats[{keyNumber, origin.program, origin.iteration}]++;
        const std::size_t number = numbers.try_emplace({keyNumber, repeat}, numbers.size()).first->second;
        members.resize(numbers.size());
        members[number].push_back(TensorId{static_cast<std::uint32_t>(m_seriesOf.size())});
        m_seriesOf.push_back(number);
    }
    if (members.empty()) {
        return;
    }
    const timeline::LaunchOrder order(session.launches);
    for (const std::vector<TensorId>& ids : members) {
        m_series.push_back(seriesOfMembers(session, ids));
        m_series.back().name = seriesName(session[ids.front()]);
        m_series.back().source = sourceOf(session, order, session[ids.front()]);
    }
}

Companions companionsOf(const session::Session& session, TensorId id) {
    const tensor::Tensor& own = session[id];
    const auto nearestNamed = [&](std::string_view key) -> std::optional<TensorId> {
        const std::string_view name = propertyOf(own, key);
        for (std::size_t distance = 1; !name.empty() && distance < session.tensors.size(); ++distance) {
            for (const std::size_t at : {indexOf(id) + distance, indexOf(id) - distance}) {
                if (at < session.tensors.size() && session.tensors[at].name == name &&
                    session.tensors[at].origin.launch == own.origin.launch &&
                    propertyOf(session.tensors[at], tensor::kFile) == propertyOf(own, tensor::kFile)) {
                    return static_cast<TensorId>(at);
                }
            }
        }
        return std::nullopt;
    };
    Companions found{nearestNamed(tensor::kExpected), nearestNamed(tensor::kMask), nearestNamed(tensor::kArgmaxOf),
                     parseNumber<std::int64_t>(propertyOf(own, tensor::kArgmaxAxis)).value_or(-1)};
    // A result that failed its check is an argmax if the last traced output like it is one.
    for (std::size_t at = indexOf(id); found.expected && at-- > 0;) {
        const tensor::Tensor& earlier = session.tensors[at];
        if (hasFlag(earlier, tensor::kArgmaxOf) && !hasFlag(earlier, tensor::kExpected) && earlier.type == own.type &&
            earlier.data->hash() == own.data->hash()) {
            const Companions traced = companionsOf(session, static_cast<TensorId>(at));
            return {found.expected, found.mask, traced.argmaxOf, traced.argmaxAxis};
        }
    }
    return found;
}

std::string programText(const Dim3& program) {
    return fmt::format("({}, {}, {})", program[0], program[1], program[2]);
}

TensorId addReferences(session::Session& session, const session::Session& other, const std::string& fileName,
                       TensorId tensor) {
    if (other.tensors.empty()) {
        fail("{}: holds no tensor to compare with", fileName);
    }
    const tensor::Tensor& own = session[tensor];
    const auto role = roleOf(session, own);
    auto turn = std::ranges::count_if(std::span(session.tensors).first(indexOf(tensor)),
                                      [&](const tensor::Tensor& earlier) { return roleOf(session, earlier) == role; });
    std::size_t best = 0;
    std::tuple<bool, bool, bool, bool, bool> bestFit;
    for (std::size_t at = 0; at < other.tensors.size(); ++at) {
        const tensor::Tensor& candidate = other.tensors[at];
        const bool sameRole = roleOf(other, candidate) == role;
        const std::tuple fit(tensor::cellCount(candidate.shape) == tensor::cellCount(own.shape),
                             sameRole && turn-- == 0, sameRole, candidate.name == own.name,
                             candidate.shape == own.shape);
        if (fit > bestFit) {
            best = at;
            bestFit = fit;
        }
    }
    const std::size_t first = session.tensors.size();
    const timeline::LaunchOrder order(other.launches);
    for (tensor::Tensor added : other.tensors) {
        const std::string source = added.origin.launch ? ", " + sourceOf(other, order, added) : "";
        added.properties[std::string(tensor::kFile)] = fileName + source;
        added.origin = {
            .source = added.origin.source, .program = added.origin.program, .iteration = added.origin.iteration};
        session.add(std::move(added));
    }
    return TensorId{static_cast<std::uint32_t>(first + best)};
}

} // namespace kdbg::analysis
