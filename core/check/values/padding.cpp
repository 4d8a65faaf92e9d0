#include "core/check/values/padding.h"

#include "core/interpreter/values/cellwise.h"
#include "core/ir/types.h"

#include <numeric>

namespace kdbg::check {
namespace {

using interpreter::Mark;
using triton::Op;

constexpr int kLoadBits = 24;

Mark withState(Mark mark, Padding padding) {
    return markOf(padding, loadOf(mark));
}

bool isPadding(Mark mark) {
    return paddingOf(mark) == Padding::Lane || paddingOf(mark) == Padding::Shifted;
}

bool isSum(Op kind) {
    return kind == Op::AddF || kind == Op::SubF || kind == Op::AddI || kind == Op::SubI || kind == Op::Or ||
           kind == Op::Xor;
}

bool isExtreme(Op kind) {
    return isBetween(kind, Op::MinNum, Op::Maximum) || isBetween(kind, Op::MinS, Op::MaxU);
}

struct MarkedOperand {
    MarkedOperand(const ir::Module& module, const interpreter::Moment& moment, ir::OpId op, std::size_t index)
        : type(triton::typeOf(module, module.operand(op, index))),
          values(numbersOf(operandOf(module, moment, op, index), type.held(), interpreter::Extent(type.shape))),
          marks(operandOf(module, moment, op, index).marks.lanes<Mark>(values.size())) {}

    triton::Type type;
    std::vector<double> values;
    interpreter::Lanes<Mark> marks;
};

/// Whether the operand has a value of its own for each lane, unlike a constant or the row's maximum.
bool isLaneData(const ir::Module& module, ir::ValueId value) {
    const ir::OpId op = module.definingOp(value);
    const Op kind = triton::kindOf(module, op);
    if (kind == Op::ConvertF || kind == Op::ConvertLayout) {
        return isLaneData(module, module.operand(op, 0));
    }
    return kind != Op::Constant && kind != Op::Splat && kind != Op::Broadcast;
}

void followPair(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                std::span<const double> result, std::span<Mark> marks) {
    const std::array operands{MarkedOperand(module, moment, maker.op, 0), MarkedOperand(module, moment, maker.op, 1)};
    for (std::size_t side = 0; side < 2; ++side) {
        const MarkedOperand& own = operands.at(side);
        const MarkedOperand& other = operands.at(1 - side);
        const bool meetsData = isLaneData(module, module.operand(maker.op, 1 - side));
        for (std::size_t cell = 0; meetsData && cell < marks.size(); ++cell) {
            if (paddingOf(marks[cell]) != Padding::Lane || paddingOf(own.marks[cell]) != Padding::Lane ||
                paddingOf(other.marks[cell]) == Padding::Lane) {
                continue;
            }
            if (isSum(maker.kind) ? own.values[cell] == 0 : result[cell] == other.values[cell]) {
                marks[cell] = std::max(withState(marks[cell], Padding::Absorbed), other.marks[cell]);
            } else if (isSum(maker.kind)) {
                marks[cell] = withState(marks[cell], Padding::Shifted);
            }
        }
    }
}

/// The op with which a reduction or a scan combines two cells, if it has only one.
Op combinerOf(const ir::Module& module, ir::OpId op) {
    const std::vector<ir::OpId> inner = module.nestedOps(op);
    return inner.size() == 2 ? triton::kindOf(module, inner.front()) : Op::Unknown;
}

/// The cells of a row that have been combined so far.
class PartialRow {
public:
    explicit PartialRow(Op combiner) : m_combiner(combiner) {}

    void add(double value, Mark mark) {
        m_hasData = m_hasData || paddingOf(mark) != Padding::Lane;
        m_mark = std::max(m_mark, mark);
        if (!isPadding(mark)) {
            m_data = {std::min(m_data.first, value), std::max(m_data.second, value)};
            return;
        }
        m_padding = {std::min(m_padding.first, value), std::max(m_padding.second, value)};
        const bool isProduct = m_combiner == Op::MulF || m_combiner == Op::MulI;
        m_counts = m_counts || (isSum(m_combiner) && value != 0) || (isProduct && value != 1);
    }

    /// `result` is what the cells come to; for an argmax, the maximum.
    Mark markFor(double result) const {
        if (!isPadding(m_mark) || !m_hasData) {
            return m_mark;
        }
        const bool wins = (result == m_padding.second && result > m_data.second) ||
                          (result == m_padding.first && result < m_data.first);
        return withState(m_mark, m_counts || (wins && !isSum(m_combiner)) ? Padding::Harmful : Padding::Absorbed);
    }

private:
    Op m_combiner;
    Mark m_mark = Mark::None;
    bool m_hasData = false;
    bool m_counts = false;
    /// The lowest and the highest.
    std::pair<double, double> m_data{INFINITY, -INFINITY};
    std::pair<double, double> m_padding{INFINITY, -INFINITY};
};

void followRows(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                std::span<Mark> marks) {
    const MarkedOperand operand(module, moment, maker.op, 0);
    const ir::ValueId first = module.results(maker.op).front();
    const std::vector<double> result =
        numbersOf(moment.values[indexOf(first)], triton::typeOf(module, first).held(), maker.extent);
    const tensor::Shape& shape = operand.type.shape;
    const auto axis = static_cast<std::size_t>(ir::integerAttribute(module, maker.op, "axis").value_or(0));
    const auto length = static_cast<std::size_t>(shape.at(axis));
    const auto inner = std::accumulate(shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end(),
                                       std::size_t{1}, std::multiplies());
    const bool isReversed = ir::flagAttribute(module, maker.op, "reverse");
    const Op combiner = combinerOf(module, maker.op);
    const auto settle = [&](std::size_t cell, Mark mark) {
        marks[cell] = isPadding(marks[cell]) && mark != Mark::None ? mark : marks[cell];
    };
    for (std::size_t row = 0; row < operand.values.size() / length; ++row) {
        PartialRow partial(combiner);
        for (std::size_t step = 0; step < length; ++step) {
            const std::size_t cell =
                (row / inner * length + (isReversed ? length - 1 - step : step)) * inner + row % inner;
            partial.add(operand.values[cell], operand.marks[cell]);
            if (maker.kind == Op::Scan) {
                const bool isStillLane =
                    isPadding(operand.marks[cell]) && (!isSum(combiner) || operand.values[cell] != 0);
                settle(cell, isStillLane ? operand.marks[cell] : partial.markFor(result[cell]));
            }
        }
        if (maker.kind == Op::Reduce) {
            settle(row, partial.markFor(result[row]));
        }
    }
}

/// One operand of a dot, as lines along its depth: the rows of the left one, or the columns of the right.
class DotSide {
public:
    DotSide(MarkedOperand operand, bool isLeft)
        : m_operand(std::move(operand)), m_isLeft(isLeft),
          m_depth(static_cast<std::size_t>(*(m_operand.type.shape.rbegin() + (isLeft ? 0 : 1)))),
          m_lines(static_cast<std::size_t>(*(m_operand.type.shape.rbegin() + (isLeft ? 1 : 0)))) {}

    std::size_t lines() const { return m_lines; }

    /// For each depth, whether any line with real data has something other than zero there.
    std::vector<bool> weightsOf(std::size_t batch) const {
        std::vector<bool> weights(m_depth);
        for (std::size_t line = 0; line < m_lines; ++line) {
            const bool isReal = !isAllLanes(batch, line);
            for (std::size_t step = 0; isReal && step < m_depth; ++step) {
                weights[step] = weights[step] || m_operand.values[cellAt(batch, line, step)] != 0;
            }
        }
        return weights;
    }

    /// What each line gives to the results that it takes part in.
    std::vector<Mark> marksOf(std::size_t batch, const std::vector<bool>& otherWeights) const {
        std::vector<Mark> marks(m_lines);
        for (std::size_t line = 0; line < m_lines; ++line) {
            const bool isReal = !isAllLanes(batch, line);
            for (std::size_t step = 0; step < m_depth; ++step) {
                const std::size_t cell = cellAt(batch, line, step);
                Mark mark = m_operand.marks[cell];
                if (isReal && paddingOf(mark) == Padding::Lane) {
                    mark = withState(mark, m_operand.values[cell] != 0 && otherWeights.at(step) ? Padding::Harmful
                                                                                                : Padding::Absorbed);
                }
                marks[line] = std::max(marks[line], mark);
            }
        }
        return marks;
    }

private:
    std::size_t cellAt(std::size_t batch, std::size_t line, std::size_t step) const {
        return batch * m_lines * m_depth + (m_isLeft ? line * m_depth + step : step * m_lines + line);
    }

    bool isAllLanes(std::size_t batch, std::size_t line) const {
        for (std::size_t step = 0; step < m_depth; ++step) {
            if (paddingOf(m_operand.marks[cellAt(batch, line, step)]) != Padding::Lane) {
                return false;
            }
        }
        return true;
    }

    MarkedOperand m_operand;
    bool m_isLeft;
    std::size_t m_depth;
    std::size_t m_lines;
};

void followDot(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
               std::span<const double> result, std::span<Mark> marks) {
    const DotSide left(MarkedOperand(module, moment, maker.op, 0), true);
    const DotSide right(MarkedOperand(module, moment, maker.op, 1), false);
    const MarkedOperand addend(module, moment, maker.op, 2);
    const bool addsToData = isLaneData(module, module.operand(maker.op, 2));
    for (std::size_t batch = 0, cell = 0; cell < marks.size(); ++batch) {
        const std::vector<Mark> rows = left.marksOf(batch, right.weightsOf(batch));
        const std::vector<Mark> columns = right.marksOf(batch, left.weightsOf(batch));
        for (std::size_t at = 0; at < rows.size() * columns.size(); ++at, ++cell) {
            Mark mark = std::max(rows[at / columns.size()], columns[at % columns.size()]);
            if (addsToData && paddingOf(mark) == Padding::Lane) {
                mark = withState(mark, result[cell] == addend.values[cell] ? Padding::Absorbed : Padding::Shifted);
            }
            marks[cell] = paddingOf(marks[cell]) == Padding::None ? marks[cell] : std::max(mark, addend.marks[cell]);
        }
    }
}

} // namespace

Mark markOf(Padding padding, ir::OpId load) {
    return markOf(interpreter::Reason::MaskedLoad, indexOf(padding) << kLoadBits | indexOf(load));
}

Padding paddingOf(Mark mark) {
    return reasonOf(mark) == interpreter::Reason::MaskedLoad
               ? static_cast<Padding>(interpreter::placeOf<std::uint32_t>(mark) >> kLoadBits)
               : Padding::None;
}

ir::OpId loadOf(Mark mark) {
    return static_cast<ir::OpId>(indexOf(mark) % (1U << kLoadBits));
}

bool mixesLanes(const Maker& maker) {
    return isSum(maker.kind) || isExtreme(maker.kind) || maker.kind == Op::Reduce || maker.kind == Op::Scan ||
           maker.kind == Op::Dot;
}

void followPadding(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                   interpreter::Tile& result) {
    const std::size_t cells = maker.extent.cells;
    const interpreter::Lanes<Mark> given = result.marks.lanes<Mark>(cells);
    if (!result.marks || std::none_of(given.data, given.data + (given.reach == 0 ? 1 : cells), isPadding)) {
        return;
    }
    result.marks.own(sizeof(Mark), cells);
    const std::span marks(result.marks.data<Mark>(), cells);
    const std::vector<double> values = numbersOf(result, maker.element, maker.extent);
    if (maker.kind == Op::Reduce || maker.kind == Op::Scan) {
        followRows(module, moment, maker, marks);
    } else if (triton::isElementwise(maker.kind)) {
        followPair(module, moment, maker, values, marks);
    } else {
        followDot(module, moment, maker, values, marks);
    }
    if (cells == 1) {
        result.marks.spreadFirst();
    }
}

} // namespace kdbg::check
