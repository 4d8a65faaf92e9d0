#include "core/instrument/windows/lowered.h"

#include "core/ir/types.h"
#include "core/triton/operands.h"
#include "core/triton/types.h"

#include <algorithm>
#include <numeric>

namespace kdbg::instrument {
namespace {

class WindowMatcher {
public:
    explicit WindowMatcher(const ir::Module& module) : m_module(module) {}

    std::optional<LoweredWindow> match(ir::OpId access) && {
        const triton::Operands operands(m_module, access);
        const ir::ValueId mask = operands[triton::Field::Mask];
        const triton::Type type = triton::typeOf(m_module, operands[triton::Field::Pointer]);
        Shaped pointers{operands[triton::Field::Pointer], std::vector<std::size_t>(type.shape.size())};
        std::iota(pointers.axes.begin(), pointers.axes.end(), 0);
        if (type.kind != triton::Type::Kind::Pointers || type.shape.size() > interpreter::Window::kMostAxes ||
            !readPointers(pointers) || (mask != ir::ValueId::None && !readMask({mask, pointers.axes}))) {
            return std::nullopt;
        }
        for (const std::size_t axis : pointers.axes) {
            const auto steps =
                std::ranges::count(m_window.steps, axis, [](const auto& it) { return it.coordinate.axis; });
            if (steps != 1 && type.shape[axis] != 1) {
                return std::nullopt;
            }
        }
        m_window.padding = paddingOf(operands[triton::Field::Other], triton::kindOf(m_module, access));
        return m_window.steps.empty() ? std::nullopt : std::optional(std::move(m_window));
    }

private:
    using Op = triton::Op;

    /// A value, and for each of its axes the one that it becomes in the access's tile.
    struct Shaped {
        ir::ValueId value = ir::ValueId::None;
        std::vector<std::size_t> axes;
    };

    /// Unknown once too much has been looked at, as in IR that uses each value twice.
    Op kindOf(ir::ValueId value) {
        return ++m_looks > kMostLooks ? Op::Unknown : triton::kindOf(m_module, m_module.definingOp(value));
    }

    Shaped operandOf(const Shaped& of, std::size_t index) const {
        return {m_module.operand(m_module.definingOp(of.value), index), of.axes};
    }

    /// What it is a broadcast or another layout of.
    Shaped sourceOf(Shaped shaped) {
        for (Op kind = Op::Unknown;
             (kind = kindOf(shaped.value)) == Op::Broadcast || kind == Op::ConvertLayout || kind == Op::ExpandDims;) {
            const std::int64_t added =
                ir::integerAttribute(m_module, m_module.definingOp(shaped.value), "axis").value_or(-1);
            if (added >= 0 && added < std::ssize(shaped.axes)) {
                shaped.axes.erase(shaped.axes.begin() + added);
            }
            shaped = operandOf(shaped, 0);
        }
        return shaped;
    }

    bool isUniform(const Shaped& shaped) {
        const Shaped source = sourceOf(shaped);
        const Op kind = kindOf(source.value);
        if (kind == Op::Constant) {
            return ir::constantInteger(m_module, source.value).has_value();
        }
        const bool isBinary = kind == Op::AddI || kind == Op::MulI;
        return kind == Op::Splat || (kind == Op::ExtendS && isUniform(operandOf(source, 0))) ||
               (isBinary && isUniform(operandOf(source, 0)) && isUniform(operandOf(source, 1)));
    }

    /// The operand of a binary op that is uniform, and the other one.
    std::optional<std::pair<ir::ValueId, Shaped>> splitUniform(const Shaped& shaped) {
        for (const std::size_t side : {0, 1}) {
            if (isUniform(operandOf(shaped, side))) {
                return std::pair(operandOf(shaped, side).value, operandOf(shaped, 1 - side));
            }
        }
        return std::nullopt;
    }

    std::optional<LoweredWindow::Coordinate> coordinateOf(const Shaped& shaped) {
        const Shaped source = sourceOf(shaped);
        const Op kind = kindOf(source.value);
        if (kind == Op::ExtendS) {
            const Shaped range = sourceOf(operandOf(source, 0));
            const auto start = kindOf(range.value) == Op::MakeRange && range.axes.size() == 1
                                   ? ir::integerAttribute(m_module, m_module.definingOp(range.value), "start")
                                   : std::nullopt;
            return start ? std::optional(LoweredWindow::Coordinate{range.axes[0], *start}) : std::nullopt;
        }
        const auto split = kind == Op::AddI ? splitUniform(source) : std::nullopt;
        std::optional<LoweredWindow::Coordinate> coordinate = split ? coordinateOf(split->second) : std::nullopt;
        if (coordinate) {
            coordinate->offsets.push_back(split->first);
        }
        return coordinate;
    }

    bool readOffsets(const Shaped& shaped) {
        const Shaped source = sourceOf(shaped);
        const Op kind = kindOf(source.value);
        const auto split = kind == Op::MulI ? splitUniform(source) : std::nullopt;
        if (const auto coordinate = coordinateOf(split ? split->second : source)) {
            m_window.steps.push_back({*coordinate, split ? split->first : ir::ValueId::None});
            return true;
        }
        // An axis of one cell has no range left.
        return isUniform(source) ||
               (kind == Op::AddI && readOffsets(operandOf(source, 0)) && readOffsets(operandOf(source, 1)));
    }

    bool readPointers(const Shaped& shaped) {
        const Shaped source = sourceOf(shaped);
        if (kindOf(source.value) == Op::Splat) {
            m_window.base = operandOf(source, 0).value;
            return m_window.base != ir::ValueId::None;
        }
        return kindOf(source.value) == Op::AddPointer && readPointers(operandOf(source, 0)) &&
               readOffsets(operandOf(source, 1));
    }

    bool readMask(const Shaped& shaped) {
        const Shaped source = sourceOf(shaped);
        const Op kind = kindOf(source.value);
        if (isUniform(source)) {
            m_window.predicates.push_back(source.value);
            return true;
        }
        if (kind != Op::CompareI) {
            return kind == Op::And && readMask(operandOf(source, 0)) && readMask(operandOf(source, 1));
        }
        const auto predicate = triton::integerPredicateOf(m_module, m_module.definingOp(source.value));
        const auto coordinate = coordinateOf(operandOf(source, 0));
        const Shaped limit = operandOf(source, 1);
        if (coordinate && predicate == triton::Predicate::Slt && isUniform(limit)) {
            m_window.limits.push_back({*coordinate, limit.value});
            return true;
        }
        return coordinate && predicate == triton::Predicate::Sge && isUniform(limit);
    }

    triton::Padding paddingOf(ir::ValueId other, Op access) const {
        const ir::OpId constant = m_module.definingOp(other);
        const std::string_view text =
            constant == ir::OpId::None ? "" : ir::constantText(m_module, constant).value_or("");
        if (text.starts_with("dense<0x")) {
            return triton::Padding::Nan;
        }
        const bool isZero = text.starts_with("dense<0>") || text.starts_with("dense<0.000000e+00>");
        return isZero || (other == ir::ValueId::None && access == Op::AsyncCopy) ? triton::Padding::Zero
                                                                                 : triton::Padding::Undefined;
    }

    static constexpr int kMostLooks = 2000;

    const ir::Module& m_module;
    LoweredWindow m_window;
    int m_looks = 0;
};

} // namespace

std::vector<ir::ValueId> LoweredWindow::values() const {
    std::vector<ir::ValueId> all = predicates;
    all.push_back(base);
    for (const std::vector<Term>* terms : {&steps, &limits}) {
        for (const Term& term : *terms) {
            all.push_back(term.value);
            all.insert(all.end(), term.coordinate.offsets.begin(), term.coordinate.offsets.end());
        }
    }
    std::erase(all, ir::ValueId::None);
    return all;
}

interpreter::Window LoweredWindow::at(const interpreter::Moment& moment, const interpreter::Access& access) const {
    using interpreter::Number;
    const auto valueOf = [&](ir::ValueId value) {
        return value == ir::ValueId::None ? Number{1} : numberOf(moment.values[indexOf(value)]);
    };
    const auto firstOf = [&](const Coordinate& coordinate) {
        return std::accumulate(coordinate.offsets.begin(), coordinate.offsets.end(), Number{coordinate.start},
                               [&](Number sum, ir::ValueId offset) { return sum + valueOf(offset); });
    };
    interpreter::Window window{.origin = access.addresses.origin,
                               .padding = padding,
                               .rank = access.extent.shape.size(),
                               .base = valueOf(base)};
    window.shape.fill({0, markOf(interpreter::Reason::MissingArgument, base)});
    window.strides = window.offsets = window.shape;
    for (const auto& [coordinate, stride] : steps) {
        window.offsets.at(coordinate.axis) = firstOf(coordinate);
        window.strides.at(coordinate.axis) = valueOf(stride);
    }
    for (const auto& [coordinate, limit] : limits) {
        // A mask that was written by hand may count from elsewhere.
        const bool countsAlike = firstOf(coordinate) == window.offsets.at(coordinate.axis);
        window.shape.at(coordinate.axis) = countsAlike ? valueOf(limit) : window.shape.at(coordinate.axis);
        window.checked |= 1U << coordinate.axis;
    }
    return window;
}

std::optional<LoweredWindow> loweredWindowOf(const ir::Module& module, ir::OpId access) {
    const triton::Op kind = triton::kindOf(module, access);
    const bool isPlain = kind == triton::Op::Load || kind == triton::Op::Store || kind == triton::Op::AsyncCopy;
    return isPlain ? WindowMatcher(module).match(access) : std::nullopt;
}

} // namespace kdbg::instrument
