#include "core/profile/kernel/counting/alignment.h"

#include "core/ir/types.h"
#include "core/tensor/codes.h"
#include "core/triton/attributes.h"

#include <algorithm>
#include <numeric>

namespace kdbg::profile::counting {
namespace {

using triton::Op;

/// Stands for the divisibility of zero. Products of two such still fit.
constexpr std::int64_t kMostDivisible = std::int64_t{1} << 30;
constexpr std::array kAxisFields{&AxisFacts::contiguity, &AxisFacts::divisibility, &AxisFacts::constancy};

std::int64_t powerOfTwoIn(std::int64_t number) {
    return std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(number | kMostDivisible));
}

/// Of every cell, and not only of the first in a run.
std::int64_t divisibilityOfAll(const AxisFacts& axis) {
    return axis.contiguity > 1 ? 1 : axis.divisibility;
}

AxisFacts commonFacts(const AxisFacts& one, const AxisFacts& other) {
    return {std::min(one.contiguity, other.contiguity), std::min(one.divisibility, other.divisibility),
            std::min(one.constancy, other.constancy)};
}

TileFacts commonFacts(TileFacts one, const TileFacts& other) {
    if (one.axes.size() != other.axes.size()) {
        return one.axes.empty() ? other : one;
    }
    for (std::size_t axis = 0; axis < one.axes.size(); ++axis) {
        one.axes[axis] = commonFacts(one.axes[axis], other.axes[axis]);
    }
    one.constant = one.constant == other.constant ? one.constant : std::nullopt;
    return one;
}

/// One axis of an op with two operands.
struct BinaryAxis {
    AxisFacts left;
    AxisFacts right;
    std::optional<std::int64_t> leftConstant;
    std::optional<std::int64_t> rightConstant;
    std::int64_t size = 1;

    std::int64_t constancy() const { return std::min(left.constancy, right.constancy); }

    /// How long the runs are in which a range does not cross a multiple of a bound.
    std::int64_t runsBetween(const AxisFacts& range, const AxisFacts& bound) const {
        const bool applies = range.contiguity == size && bound.constancy == size;
        return applies ? std::min({range.contiguity, range.divisibility, bound.divisibility}) : 1;
    }

    AxisFacts sum(bool isDifference, std::int64_t scale) const {
        const std::int64_t fromRight = isDifference ? 1 : std::min(left.constancy, right.contiguity);
        return {std::max(std::min(left.contiguity, right.constancy), fromRight),
                std::min(left.divisibility, right.divisibility * scale), constancy()};
    }

    AxisFacts product() const {
        if (leftConstant == 1 || rightConstant == 1) {
            return rightConstant == 1 ? left : right;
        }
        return {1, std::min(divisibilityOfAll(left) * divisibilityOfAll(right), kMostDivisible), constancy()};
    }

    AxisFacts shift(bool isLeft) const {
        if (rightConstant == 0) {
            return left;
        }
        const std::int64_t by = std::clamp<std::int64_t>(rightConstant.value_or(isLeft ? 0 : 30), 0, 30);
        const std::int64_t shifted = isLeft ? divisibilityOfAll(left) << by : divisibilityOfAll(left) >> by;
        return {1, std::clamp<std::int64_t>(shifted, 1, kMostDivisible), constancy()};
    }

    AxisFacts comparison(triton::Predicate predicate) const {
        using enum triton::Predicate;
        const bool boundIsRight = predicate == Slt || predicate == Sge || predicate == Ult || predicate == Uge;
        const std::int64_t runs = boundIsRight ? runsBetween(left, right) : runsBetween(right, left);
        return {.constancy = std::max(constancy(), predicate <= Ne ? 1 : runs)};
    }

    /// `number` is a comparison's predicate, or the size of what a pointer points to.
    AxisFacts apply(Op kind, std::int64_t number) const {
        switch (kind) {
        case Op::AddI:
        case Op::SubI: return sum(kind == Op::SubI, 1);
        case Op::AddPointer: return sum(false, number);
        case Op::MulI: return product();
        case Op::DivS:
        case Op::DivU:
            return rightConstant == 1 ? left : AxisFacts{1, 1, std::max(constancy(), runsBetween(left, right))};
        case Op::RemS:
        case Op::RemU: return {runsBetween(left, right), std::min(left.divisibility, right.divisibility), constancy()};
        case Op::ShiftLeft:
        case Op::ShiftRightS:
        case Op::ShiftRightU: return shift(kind == Op::ShiftLeft);
        case Op::CompareI: return comparison(static_cast<triton::Predicate>(number));
        case Op::MinS:
        case Op::MinU:
        case Op::MaxS:
        case Op::MaxU: return commonFacts(left, right);
        default: return {.constancy = constancy()};
        }
    }
};

bool keepsFacts(Op kind) {
    return isBetween(kind, Op::ExtendS, Op::IndexCastU) || isBetween(kind, Op::Bitcast, Op::ConvertLayout);
}

bool hasTwoIntegers(Op kind) {
    return isBetween(kind, Op::AddI, Op::RemU) || kind == Op::CompareI || kind == Op::AddPointer;
}

std::vector<std::int64_t> numbersOf(const ir::Module& module, ir::ValueId value, const triton::Type& type) {
    const ir::OpId op = module[value].op;
    switch (triton::kindOf(module, op)) {
    case Op::Constant: {
        const std::optional<std::int64_t> number = ir::constantInteger(module, value);
        return number ? std::vector{*number} : std::vector<std::int64_t>();
    }
    case Op::MakeRange: return triton::integersOf(module, op, "start");
    case Op::ExpandDims: return triton::integersOf(module, op, "axis");
    case Op::Transpose: return triton::integersOf(module, op, "order");
    case Op::AddPointer: return {static_cast<std::int64_t>(tensor::bytesOf(type.element))};
    case Op::CompareI:
        return {static_cast<std::int64_t>(triton::integerPredicateOf(module, op).value_or(triton::Predicate::Eq))};
    default: return {};
    }
}

TileFacts uniformFacts(const tensor::Shape& shape, std::int64_t divisibility, std::optional<std::int64_t> constant) {
    TileFacts facts{.constant = constant};
    for (const std::int64_t size : shape) {
        facts.axes.push_back({1, divisibility, size});
    }
    return facts;
}

TileFacts expandedFacts(TileFacts facts, std::int64_t axis) {
    std::int64_t divisibility = kMostDivisible;
    for (const AxisFacts& old : facts.axes) {
        divisibility = std::min(divisibility, divisibilityOfAll(old));
    }
    facts.axes.insert(facts.axes.begin() + std::clamp<std::int64_t>(axis, 0, std::ssize(facts.axes)),
                      {1, divisibility, 1});
    return facts;
}

TileFacts selectedFacts(const TileFacts& condition, bool isScalar, const TileFacts& first, const TileFacts& second) {
    if (condition.constant) {
        return *condition.constant != 0 ? first : second;
    }
    TileFacts facts = commonFacts(first, second);
    for (std::size_t at = 0; !isScalar && at < std::min(facts.axes.size(), condition.axes.size()); ++at) {
        AxisFacts& axis = facts.axes[at];
        const std::int64_t runs = condition.axes[at].constancy;
        axis = {std::min(axis.contiguity, runs),
                runs < axis.contiguity ? std::min(axis.divisibility, runs) : axis.divisibility,
                std::min(axis.constancy, runs)};
    }
    return facts;
}

} // namespace

Alignment::Alignment(const ir::Module& module, const triton::Calls& calls, ir::ValueId pointer, ir::ValueId mask)
    : m_module(module) {
    nodeOf(pointer);
    m_mask = mask == ir::ValueId::None ? std::nullopt : std::optional(nodeOf(mask));
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t at = 0; at < m_nodes.size(); ++at) {
        for (const ir::ValueId input : describe(m_nodes[at], calls)) {
            const std::size_t place = nodeOf(input);
            m_nodes[at].inputs.push_back(place);
        }
    }
}

std::size_t Alignment::nodeOf(ir::ValueId value) {
    const auto [entry, isNew] = m_places.try_emplace(value, m_nodes.size());
    if (isNew) {
        m_nodes.push_back({.value = value});
    }
    return entry->second;
}

/// Fills in the node, and returns its inputs.
std::vector<ir::ValueId> Alignment::describe(Node& node, const triton::Calls& calls) const {
    node.type = triton::typeOf(m_module, node.value);
    node.type.shape.resize(std::max<std::size_t>(node.type.shape.size(), 1), 1);
    if (node.value == ir::ValueId::None) {
        return {};
    }
    const ir::Value& value = m_module[node.value];
    const Op kind = triton::kindOf(m_module, value.op);
    if (value.isArgument() && kind == Op::For && value.index == 0) {
        node.kind = Op::For;
        return {m_module.operand(value.op, 0), m_module.operand(value.op, 2)};
    }
    if (std::vector<ir::ValueId> incoming = calls.incomingValues(node.value); !incoming.empty()) {
        node.isChoice = true;
        return incoming;
    }
    if (value.isArgument()) {
        node.isUnknown = true;
        node.hints[1] = {triton::divisibilityOf(m_module, node.value)};
        return {};
    }
    node.kind = kind;
    node.isUnknown = kind == Op::Load && node.type.isInteger();
    node.numbers = numbersOf(m_module, node.value, node.type);
    node.hints = {triton::integersOf(m_module, value.op, "tt.contiguity"),
                  triton::integersOf(m_module, value.op, "tt.divisibility"),
                  triton::integersOf(m_module, value.op, "tt.constancy")};
    const bool isFollowed = keepsFacts(kind) || hasTwoIntegers(kind) || kind == Op::Select || kind == Op::Splat ||
                            kind == Op::Broadcast || kind == Op::ExpandDims || kind == Op::Transpose;
    std::vector<ir::ValueId> inputs;
    if (isFollowed) {
        std::ranges::transform(m_module.operands(value.op), std::back_inserter(inputs), &ir::Operand::value);
    }
    return inputs;
}

/// Without axes if it cannot be told yet.
TileFacts Alignment::derive(const Node& node, const std::vector<TileFacts>& known) const {
    const tensor::Shape& shape = node.type.shape;
    const auto input = [&](std::size_t at) -> const TileFacts& { return known[node.inputs[at]]; };
    const auto isOfOwnRank = [&](std::size_t at) {
        return at < node.inputs.size() && input(at).axes.size() == shape.size();
    };
    if (node.isChoice) {
        return std::accumulate(node.inputs.begin(), node.inputs.end(), TileFacts(),
                               [&](const TileFacts& all, std::size_t at) { return commonFacts(all, known[at]); });
    }
    if (std::ranges::any_of(node.inputs, [&](std::size_t at) { return known[at].axes.empty(); })) {
        return {};
    }
    TileFacts facts{std::vector<AxisFacts>(shape.size())};
    const std::int64_t number = node.numbers.empty() ? 1 : node.numbers.front();
    if (node.kind == Op::Constant && !node.numbers.empty()) {
        facts = uniformFacts(shape, powerOfTwoIn(number), number);
    } else if (node.kind == Op::MakeRange) {
        facts.axes[0] = {shape[0], powerOfTwoIn(number), 1};
    } else if (node.kind == Op::For) {
        facts.axes[0].divisibility = commonFacts(input(0), input(1)).axes[0].divisibility;
    } else if (node.kind == Op::Splat && !node.inputs.empty()) {
        facts = uniformFacts(shape, input(0).axes[0].divisibility, input(0).constant);
    } else if (node.kind == Op::ExpandDims && !node.inputs.empty()) {
        facts = expandedFacts(input(0), number);
    } else if (node.kind == Op::Select && isOfOwnRank(2)) {
        facts = selectedFacts(input(0), m_nodes[node.inputs[0]].type.shape != shape, input(1), input(2));
    } else if (isOfOwnRank(0)) {
        facts.constant = isOfOwnRank(1) ? std::nullopt : input(0).constant;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const bool isMoved = node.kind == Op::Transpose && axis < node.numbers.size();
            AxisFacts& own = facts.axes[axis] = input(0).axes[isMoved ? node.numbers[axis] % shape.size() : axis];
            if (isOfOwnRank(1)) {
                own = BinaryAxis{own, input(1).axes[axis], input(0).constant, input(1).constant, shape[axis]}.apply(
                    node.kind, number);
            } else if (node.kind == Op::Broadcast && m_nodes[node.inputs[0]].type.shape[axis] == 1) {
                own = {1, own.divisibility, shape[axis]};
            }
        }
    }
    facts.axes.resize(shape.size());
    return facts;
}

std::vector<ir::ValueId> Alignment::unknowns() const {
    std::vector<ir::ValueId> values;
    for (const auto& [value, place] : m_places) {
        if (m_nodes[place].isUnknown) {
            values.push_back(value);
        }
    }
    return values;
}

std::vector<TileFacts> Alignment::solve(const Assumptions& assumptions) const {
    std::vector<TileFacts> known(m_nodes.size());
    // Facts only get weaker, so this ends.
    for (bool hasChanged = true; std::exchange(hasChanged, false);) {
        for (const auto& [value, place] : m_places) {
            const Node& node = m_nodes[place];
            TileFacts facts = derive(node, known);
            const auto assumed = assumptions.find(value);
            for (std::size_t axis = 0; axis < facts.axes.size(); ++axis) {
                for (std::size_t field = 0; field < kAxisFields.size(); ++field) {
                    if (axis < node.hints[field].size()) {
                        facts.axes[axis].*kAxisFields[field] = powerOfTwoIn(node.hints[field][axis]);
                    }
                }
                facts.axes[axis].divisibility =
                    std::max(facts.axes[axis].divisibility, assumed == assumptions.end() ? 1 : assumed->second);
            }
            facts = commonFacts(known[place], facts);
            hasChanged = hasChanged || facts != known[place];
            known[place] = std::move(facts);
        }
    }
    return known;
}

std::vector<std::int64_t> Alignment::widths(const Assumptions& assumptions) const {
    const std::vector<TileFacts> known = solve(assumptions);
    const auto bytes = static_cast<std::int64_t>(tensor::bytesOf(m_nodes.front().type.element));
    std::vector<std::int64_t> result;
    for (std::size_t axis = 0; axis < known.front().axes.size(); ++axis) {
        const AxisFacts& pointer = known.front().axes[axis];
        const bool isMasked = m_mask && axis < known[*m_mask].axes.size();
        result.push_back(std::min({pointer.contiguity, std::max<std::int64_t>(pointer.divisibility / bytes, 1),
                                   isMasked ? known[*m_mask].axes[axis].constancy : kMostDivisible}));
    }
    return result;
}

} // namespace kdbg::profile::counting
