// Ops that apply a region of scalar ops to a tile: reductions, scans and maps.

#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/rearrange.h"
#include "core/ir/types.h"

#include <algorithm>
#include <numeric>

namespace kdbg::interpreter {
namespace {

using triton::Op;

/// `count` rows of `width` cells, from row `first` on, `step` rows apart.
Part rowsOf(std::int64_t first, std::int64_t count, std::int64_t width, std::int64_t step = 1) {
    return {Extent({count, width}), {step * width, 1}, first * width};
}

Tiles partsOf(const Tiles& wholes, const Extent& extent, const Part& part) {
    Tiles parts;
    std::ranges::transform(wholes, std::back_inserter(parts), [&](const Tile& it) { return partOf(it, extent, part); });
    return parts;
}

/// The region of an op, run on whole tiles where it has no control flow, and otherwise on one cell after another.
class ScalarRegion {
public:
    ScalarRegion(const Site& site, std::size_t results) : m_op(site.op), m_block(&site.body()), m_results(results) {
        for (const ir::OpId op : site.calls().reachableFrom(site.op)) {
            const Op kind = triton::kindOf(site.module, op);
            const bool isPlumbing = kind == Op::Call || kind == Op::Poison || kind == Op::Yield || kind == Op::Return;
            if (!isPlumbing && (site.slice().has(op) || triton::isTerminator(kind))) {
                m_work.push_back(op);
                m_takesTiles = m_takesTiles && (triton::isElementwise(kind) || kind == Op::Constant);
            }
        }
        for (const ir::ValueId argument : m_block->arguments) {
            m_elements.push_back(site.elementOf(argument));
        }
    }

    /// If all that it does is apply one op to its two arguments, that op's kind.
    Op soleOp(const ir::Module& module) const {
        const auto isArgument = [&](const ir::Operand& it) {
            return it.value != ir::ValueId::None && module[it.value].isArgument();
        };
        const bool isSole = m_work.size() == 1 && m_block->arguments.size() == 2 &&
                            module.operand(m_work[0], 0) != module.operand(m_work[0], 1) &&
                            std::ranges::all_of(module.operands(m_work[0]), isArgument);
        return isSole ? triton::kindOf(module, m_work[0]) : Op::Unknown;
    }

    Tiles operator()(Machine& machine, Tiles tiles, const Extent& extent, bool mayReorder) const {
        if (m_takesTiles) {
            return run(machine, std::move(tiles), extent, mayReorder);
        }
        Tiles results(m_results);
        for (Part cell; std::cmp_less(cell.offset, extent.cells); ++cell.offset) {
            const Tiles scalars = run(machine, partsOf(tiles, extent, cell), cell.extent, mayReorder);
            for (std::size_t at = 0; at < m_results; ++at) {
                place(results[at], extent, cell, scalars[at]);
            }
        }
        return results;
    }

    /// Of two sets of operands, the earlier cells first.
    Tiles combine(Machine& machine, Tiles earlier, const Tiles& later, const Extent& extent) const {
        earlier.insert(earlier.end(), later.begin(), later.end());
        const bool isSmooth = m_takesTiles && m_work.size() > 1 && earlier.size() == m_elements.size() &&
                              std::ranges::all_of(m_elements, tensor::isFloat);
        return isSmooth ? runWithShifts(machine, earlier, extent) : (*this)(machine, std::move(earlier), extent, true);
    }

private:
    /// Passes errors on by shifting one operand at a time. Op by op, they would double in each round of a combiner
    /// such as Welford's `a + (b - a) * r`, in which the two errors of `a` cancel.
    Tiles runWithShifts(Machine& machine, const Tiles& operands, const Extent& extent) const {
        Tiles exact = operands;
        std::ranges::for_each(exact, [](Tile& tile) { tile.errors = {}; });
        Tiles results = run(machine, exact, extent, true);
        for (std::size_t at = 0; at < operands.size(); ++at) {
            if (!hasErrors(operands[at], extent.cells)) {
                continue;
            }
            Tiles shifted = exact;
            shifted[at] = combineFloats(Op::AddF, exact[at], denseTile(operands[at].errors), m_elements[at], extent);
            shifted = run(machine, std::move(shifted), extent, false);
            for (std::size_t result = 0; result < results.size(); ++result) {
                withHeldType(m_elements[result], [&]<typename T>(T) {
                    const CellReader<T> own(results[result], extent);
                    const CellReader<T> other(shifted[result], extent);
                    results[result].errors = sparsePlane<Real<T>>(extent.cells, [&](std::size_t cell) {
                        return own.errors[cell] + distanceBetween(own.values[cell], other.values[cell]);
                    });
                });
            }
        }
        return results;
    }

    Tiles run(Machine& machine, Tiles tiles, const Extent& extent, bool mayReorder) const {
        machine.runOnCells(*m_block, tiles, extent, mayReorder);
        if (tiles.size() != m_results) {
            machine.stop(m_op, "has a region that gives the wrong number of values");
        }
        return tiles;
    }

    ir::OpId m_op;
    const Block* m_block;
    std::size_t m_results;
    std::vector<ElementType> m_elements;
    std::vector<ir::OpId> m_work;
    bool m_takesTiles = true;
};

/// A tile seen from one of its axes.
struct AlongAxis {
    explicit AlongAxis(const Site& site) : extent(site.extentOf(site.operand(0))) {
        const auto axis = extent.shape.begin() + static_cast<std::ptrdiff_t>(site.axisOf(site.operand(0)));
        const std::int64_t inner = std::accumulate(axis + 1, extent.shape.end(), std::int64_t{1}, std::multiplies());
        length = *axis;
        width = static_cast<std::int64_t>(extent.cells) / length;
        axisFirst = {Extent({length, width / inner, inner}), {inner, length * inner, 1}};
        axisLast = {Extent({width / inner, inner, length}), {length * inner, 1, inner}};
    }

    Extent extent;
    std::int64_t length = 1;
    /// The cells that each index along the axis has.
    std::int64_t width = 1;
    Part axisFirst;
    Part axisLast;
};

Tiles reduceInPairs(Machine& machine, const ScalarRegion& region, const AlongAxis& along, const Tiles& operands) {
    Tiles rows = partsOf(operands, along.extent, along.axisFirst);
    for (std::int64_t count = along.length; count > 1; count -= count / 2) {
        const Extent all({count, along.width});
        const Part evens = rowsOf(0, count / 2, along.width, 2);
        Tiles pairs = region.combine(machine, partsOf(rows, all, evens),
                                     partsOf(rows, all, rowsOf(1, count / 2, along.width, 2)), evens.extent);
        for (std::size_t at = 0; at < rows.size(); ++at) {
            Tile next = reshaped(pairs[at], evens.extent);
            if (count % 2 != 0) {
                const Extent kept({count / 2 + 1, along.width});
                place(next = {}, kept, rowsOf(0, count / 2, along.width), pairs[at]);
                place(next, kept, rowsOf(count / 2, 1, along.width),
                      partOf(rows[at], all, rowsOf(count - 1, 1, along.width)));
            }
            rows[at] = std::move(next);
        }
    }
    return rows;
}

/// Sums, maxima and minima of floats, in vector instructions. Absent if there is a NaN to mind.
template <typename T>
std::optional<Tile> reduceRows(Op kind, ElementType element, const AlongAxis& along, const Tile& operand) {
    const Tile rows = partOf(operand, along.extent, along.axisLast);
    const auto length = static_cast<std::size_t>(along.length);
    const auto count = static_cast<std::size_t>(along.width);
    const Bounded<T> in = boundedOf<T>(rows, along.extent.cells);
    bool isDone = true;
    Tile result = filledTile<T>(count, kind == Op::AddF || rows.errors, [&](BoundedOutput<T> out) {
        if (kind != Op::AddF) {
            isDone = findRowExtremes(in, length, kind == Op::MinNum || kind == Op::Minimum, out);
            return;
        }
        // Each of at least 32 threads adds its own cells one by one, and then the threads add in a tree.
        const std::size_t depth = std::min(length, along.extent.cells / 32) / 2 + std::bit_width(length);
        const double weight = roundoffOf(element) / (std::numeric_limits<T>::epsilon() / 2);
        sumRows(in, length, static_cast<T>(weight * static_cast<double>(std::min(depth, length))), out);
    });
    if (!isDone) {
        return std::nullopt;
    }
    result.marks = marksOfRows(rows.marks, count, length);
    return kind == Op::AddF && isNarrow(element) ? narrowed(result, narrowingTo(element), Extent({along.width}))
                                                 : result;
}

Action reduce(const Site& site) {
    const ScalarRegion region(site, site.operands().size());
    const Op sole = region.soleOp(site.module);
    const bool isCommon = sole == Op::AddF || isBetween(sole, Op::MinNum, Op::Maximum);
    return [=, along = AlongAxis(site), element = site.elementOf(site.operand(0)), operands = site.operands(),
            results = site.results()](Machine& machine) {
        std::optional<Tile> quick;
        if (isCommon) {
            quick = (element == ElementType::F64 ? reduceRows<double> : reduceRows<float>)(sole, element, along,
                                                                                           machine[operands[0]]);
        }
        Tiles tiles = quick ? Tiles{*quick} : reduceInPairs(machine, region, along, machine.tilesOf(operands));
        machine.assign(results, tiles);
    };
}

Action scan(const Site& site) {
    AlongAxis along(site);
    if (ir::flagAttribute(site.module, site.op, "reverse")) {
        along.axisFirst.offset = (along.length - 1) * along.axisFirst.strides[0];
        along.axisFirst.strides[0] *= -1;
    }
    return [along, region = ScalarRegion(site, site.operands().size()), operands = site.operands(),
            results = site.results()](Machine& machine) {
        Tiles rows = partsOf(machine.tilesOf(operands), along.extent, along.axisFirst);
        const Extent& all = along.axisFirst.extent;
        for (std::int64_t reach = 1; reach < along.length; reach *= 2) {
            const Part later = rowsOf(reach, along.length - reach, along.width);
            const Tiles sums = region.combine(machine, partsOf(rows, all, rowsOf(0, along.length - reach, along.width)),
                                              partsOf(rows, all, later), later.extent);
            for (std::size_t at = 0; at < rows.size(); ++at) {
                place(rows[at], all, later, sums[at]);
            }
        }
        for (Tile& tile : rows) {
            const Tile inOrder = std::exchange(tile, {});
            place(tile, along.extent, along.axisFirst, inOrder);
        }
        machine.assign(results, rows);
    };
}

/// The region takes `pack` neighbouring cells of each operand, and gives as many of each result.
Action map(const Site& site) {
    const Extent extent = site.extentOf(site.result());
    const std::int64_t pack = ir::integerAttribute(site.module, site.op, "pack").value_or(1);
    if (pack < 1 || extent.cells % pack != 0) {
        fail("its tile cannot be divided into its packs");
    }
    const auto packSize = static_cast<std::size_t>(pack);
    return [=, region = ScalarRegion(site, site.results().size() * packSize), operands = site.operands(),
            results = site.results()](Machine& machine) {
        Part lane{Extent({static_cast<std::int64_t>(extent.cells) / pack}), {pack}};
        Tiles lanes;
        for (const ir::ValueId operand : operands) {
            for (lane.offset = 0; lane.offset < pack; ++lane.offset) {
                lanes.push_back(partOf(machine[operand], extent, lane));
            }
        }
        lanes = region(machine, std::move(lanes), lane.extent, false);
        Tiles tiles(results.size());
        for (std::size_t at = 0; at < lanes.size(); ++at) {
            lane.offset = static_cast<std::int64_t>(at % packSize);
            place(tiles[at / packSize], extent, lane, lanes[at]);
        }
        machine.assign(results, tiles);
    };
}

} // namespace

Action reductionAction(const Site& site) {
    switch (site.kind) {
    case Op::Reduce: return reduce(site);
    case Op::Scan: return scan(site);
    case Op::MapElementwise: return map(site);
    default: return {};
    }
}

} // namespace kdbg::interpreter
