#pragma once

#include "core/triton/flow.h"
#include "core/triton/integers.h"
#include "core/triton/types.h"

namespace kdbg::profile::counting {

/// What Triton's compiler can prove about one axis of a tile. All three are powers of two.
struct AxisFacts {
    /// Cells come in runs of this many that count up by one.
    std::int64_t contiguity = 1;
    /// The first of each such run is a multiple of this; for pointers, of bytes.
    std::int64_t divisibility = 1;
    /// Cells come in runs of this many that are equal.
    std::int64_t constancy = 1;

    bool operator==(const AxisFacts&) const = default;
};

struct TileFacts {
    /// A scalar has one.
    std::vector<AxisFacts> axes;
    std::optional<std::int64_t> constant;

    bool operator==(const TileFacts&) const = default;
};

/// Follows the rules by which Triton decides how wide an access may be, so that a remedy can be tried before it is
/// given. The module must outlive it.
class Alignment {
public:
    /// Values that are taken to be multiples of a number.
    using Assumptions = std::map<ir::ValueId, std::int64_t>;

    /// `mask` may be None.
    Alignment(const ir::Module& module, const triton::Calls& calls, ir::ValueId pointer, ir::ValueId mask);

    /// The kernel's parameters and the loaded integers that the address or the mask is computed from.
    std::vector<ir::ValueId> unknowns() const;
    /// For each axis, how many neighbours along it one instruction could move.
    std::vector<std::int64_t> widths(const Assumptions& assumptions = {}) const;
    std::vector<AxisFacts> pointerFacts() const { return solve({}).front().axes; }

private:
    struct Node {
        ir::ValueId value = ir::ValueId::None;
        triton::Op kind = triton::Op::Unknown;
        /// It is one of its inputs, as a loop's argument is.
        bool isChoice = false;
        bool isUnknown = false;
        triton::Type type;
        std::vector<std::size_t> inputs;
        /// The attribute that its kind has, such as a constant's value or a transposition's order.
        std::vector<std::int64_t> numbers;
        /// What the source states with `tl.max_contiguous`, `tl.multiple_of` and `tl.max_constancy`.
        std::array<std::vector<std::int64_t>, 3> hints;
    };

    std::size_t nodeOf(ir::ValueId value);
    std::vector<ir::ValueId> describe(Node& node, const triton::Calls& calls) const;
    TileFacts derive(const Node& node, const std::vector<TileFacts>& known) const;
    /// For each node. The pointer is the first.
    std::vector<TileFacts> solve(const Assumptions& assumptions) const;

    const ir::Module& m_module;
    std::vector<Node> m_nodes;
    std::map<ir::ValueId, std::size_t> m_places;
    std::optional<std::size_t> m_mask;
};

} // namespace kdbg::profile::counting
