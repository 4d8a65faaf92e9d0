#include "core/base/error.h"
#include "core/interpreter/ops/shared_memory.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/integers.h"
#include "core/interpreter/values/products.h"
#include "core/ir/types.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;
using triton::ScaledFormat;

/// One side of a dot, as dense floats or integers, unpacked and scaled if the op says so.
class Factor {
public:
    Factor(const Site& site, bool isLeft)
        : m_value(site, site.operand(isLeft ? Field::A : Field::B)), m_extent(m_value.extent),
          m_element(m_value.element) {
        const std::size_t rank = m_extent.shape.size();
        if (rank < 2 || rank > 3) {
            fail("an operand is no matrix");
        }
        if (site.kind != Op::DotScaled && site.kind != Op::MmaScaled) {
            return;
        }
        const std::optional<ScaledFormat> format = triton::scaledFormatOf(site.module, site.op, isLeft);
        if (!format) {
            fail("the format of an operand is not known");
        }
        using enum ElementType;
        m_element = std::array{F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN, F4E2M1FN, BF16, F16}.at(indexOf(*format));
        if (m_element == F4E2M1FN) {
            const bool isAlongDepth = site.module.attribute(site.op, isLeft ? "lhs_k_pack" : "rhs_k_pack") != "false";
            m_packedAxis = rank - (isLeft == isAlongDepth ? 1 : 2);
            Shape shape = m_extent.shape;
            shape[*m_packedAxis] *= 2;
            m_extent = Extent(shape);
        }
        if (const ir::ValueId scale = site.optional(isLeft ? Field::AScale : Field::BScale);
            scale != ir::ValueId::None) {
            spreadScales(m_scales.emplace(site, scale).extent, isLeft);
        }
    }

    Tile read(Machine& machine) const {
        const Tile stored = m_value.read(machine);
        Tile tile = m_packedAxis ? unpackFp4(stored, m_value.extent, *m_packedAxis)
                                 : reshaped(bitcast(stored, m_value.element, m_element, m_extent), m_extent);
        if (!m_scales) {
            return tile;
        }
        const ElementType type = tensor::isFloat(m_scales->element) ? m_scales->element : ElementType::F8E8M0FNU;
        const Tile scales = bitcast(m_scales->read(machine), m_scales->element, type, m_scales->extent);
        return combineFloats(Op::MulF, tile, partOf(scales, m_scales->extent, m_spread), ElementType::F32, m_extent);
    }

    /// From the last axis backwards.
    std::size_t size(std::size_t axis) const { return *(m_extent.shape.rbegin() + static_cast<std::ptrdiff_t>(axis)); }
    std::size_t cells() const { return m_extent.cells; }
    /// Scaled operands are exact in bf16, and no unit for them is known to lose more than bf16's does.
    ElementType element() const { return m_scales || m_packedAxis ? ElementType::BF16 : m_element; }

private:
    /// Scales have a row for each row of the left operand or column of the right, and a cell for each group of terms.
    void spreadScales(const Extent& scales, bool isLeft) {
        const auto depth = static_cast<std::int64_t>(size(isLeft ? 0 : 1));
        const auto lines = static_cast<std::int64_t>(size(isLeft ? 1 : 0));
        const auto batches = static_cast<std::int64_t>(cells()) / depth / lines;
        const std::int64_t groups = scales.shape.empty() ? 1 : scales.shape.back();
        if (scales.shape.size() != m_extent.shape.size() || depth % groups != 0 ||
            std::cmp_not_equal(scales.cells, batches * lines * groups)) {
            fail("its scales are not laid out as rows of groups");
        }
        m_spread = isLeft ? Part{Extent({batches, lines, groups, depth / groups}), {lines * groups, groups, 1, 0}}
                          : Part{Extent({batches, groups, depth / groups, lines}), {lines * groups, 1, 0, groups}};
    }

    TileValue m_value;
    Extent m_extent;
    ElementType m_element;
    std::optional<std::size_t> m_packedAxis;
    std::optional<TileValue> m_scales;
    Part m_spread;
};

Action dot(const Site& site) {
    const Factor left(site, true);
    const Factor right(site, false);
    const TileValue addend(site, site.operand(Field::Accumulator));
    const bool isInPlace = triton::roleOf(site.module, site.op) == triton::Role::Mma;
    const TileValue result = isInPlace ? addend : TileValue(site, site.result());
    Product product{left.cells() / left.size(0) / left.size(1),
                    {left.size(1), right.size(0), left.size(0)},
                    left.element(),
                    addend.element,
                    triton::precisionOf(site.module, site.op)};
    if (right.size(1) != left.size(0) || addend.extent.cells != product.batches * left.size(1) * right.size(0)) {
        fail("its shapes do not fit");
    }
    if (ir::flagAttribute(site.module, site.op, "is_unsigned")) {
        product.operands = ElementType::U8;
    }
    // Each barrier may have a predicate of its own.
    std::vector<ir::ValueId> barriers = site.all(Field::Barrier);
    const auto conditions = std::ranges::stable_partition(barriers, [&](auto it) { return !site.typeOf(it).isTile(); });
    std::vector<ir::ValueId> predicates(conditions.begin(), conditions.end());
    barriers.erase(conditions.begin(), conditions.end());
    predicates.resize(barriers.size(), ir::ValueId::None);

    return [=, op = site.op, accumulates = site.optional(Field::Accumulates),
            predicate = site.optional(Field::Predicate)](Machine& machine) {
        machine.under(predicate, op, [&] {
            const Tile before = select(machine.valueOr(accumulates, integerTile(1)), addend.read(machine), {},
                                       addend.element, addend.extent);
            result.write(machine, multiplyMatrices(product, left.read(machine), right.read(machine),
                                                   reshaped(before, addend.extent)));
            for (std::size_t at = 0; at < barriers.size(); ++at) {
                machine.under(predicates[at], op, [&] { signalBarrier(machine, barriers[at], 1); });
            }
        });
    };
}

} // namespace

Action dotAction(const Site& site) {
    return isBetween(site.kind, Op::Dot, Op::MmaScaled) && site.kind != Op::DotWait ? dot(site) : Action();
}

} // namespace kdbg::interpreter
