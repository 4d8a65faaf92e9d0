#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kdbg::interpreter::ptx {

/// One instruction of inline PTX, such as `@!p cvt.rn.f16x2.f32 $0, $1, $2`.
struct Statement {
    /// A register or a number, or those between the braces of a vector.
    using Operand = std::vector<std::string>;

    /// The predicate that it runs under, with its `!`; empty if there is none.
    std::string guard;
    std::string opcode;
    std::vector<std::string> suffixes;
    std::vector<Operand> operands;

    bool has(std::string_view suffix) const;
};

/// Leaves out comments, scopes and declarations.
std::vector<Statement> readStatements(std::string_view text);

} // namespace kdbg::interpreter::ptx
