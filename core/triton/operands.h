#pragma once

#include "core/ir/module.h"

#include <span>
#include <vector>

namespace kdbg::triton {

// clang-format off
/// What an op calls an operand. The table spells these in snake case.
enum class Field : std::uint8_t {
    Pointer, Offsets, Mask, Other, Source, Destination, Expected, Timeout, Descriptor, Indices, Shape, Strides, Box,
    A, B, Accumulator, Accumulates, AScale, BScale,
    Barrier, Phase, Predicate, Token, Dependences,
    Lower, Upper, Step, Initial, Values,
};
// clang-format on

/// An op's operands by name, in its custom syntax or the generic form. A row of the table lists them like this:
///
///     name      exactly one          [name]        those in the next pair of square brackets, if there is one
///     name?     one or none          word:name?    present if the syntax has that word before it
///     name*     all that are left
class Operands {
public:
    Operands(const ir::Module& module, ir::OpId op);

    /// The first of that name; None if there is none.
    ir::ValueId operator[](Field field) const;
    std::vector<ir::ValueId> all(Field field) const;

private:
    std::vector<std::pair<Field, ir::ValueId>> m_operands;
};

} // namespace kdbg::triton
