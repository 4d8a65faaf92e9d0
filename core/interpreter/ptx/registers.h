#pragma once

#include "core/interpreter/ptx/statements.h"
#include "core/interpreter/values/tile.h"

#include <map>
#include <optional>

namespace kdbg::interpreter::ptx {

/// A type of PTX, such as `s32` or `bf16x2`.
struct Type {
    ElementType element = ElementType::I32;
    std::size_t count = 1;
    bool isSigned = false;

    int bits() const { return tensor::bitsOf(element); }
};

/// Those among a statement's suffixes, in their order.
std::vector<Type> typesOf(const Statement& statement);
ElementType integerOfWidth(int bits);

/// What a register holds in every thread, from its low bits up. The pieces keep the types that they were written with,
/// so that floats keep their errors while they are packed and unpacked.
struct Piece {
    Tile tile;
    ElementType element = ElementType::I32;
};
using Register = std::vector<Piece>;

class Registers {
public:
    explicit Registers(const Extent& cells) : extent(cells) {}

    /// `type.count` tiles, from the low bits up. Throws Error for a name that nothing has written.
    std::vector<Tile> read(const Statement::Operand& operand, const Type& type) const;
    /// The register's bits, or a vector's, without converting them.
    Register pieces(const Statement::Operand& operand, const Type& type) const;
    /// Where a guard is given, the cells in which it is false keep what they had.
    void write(const Statement::Operand& operand, const Register& value, const std::optional<Tile>& guard = {});

    const Extent& extent;

private:
    Register slice(const Register& whole, int first, int bits) const;
    Tile merged(const Register& parts, ElementType element) const;

    std::map<std::string, Register> m_registers;
};

} // namespace kdbg::interpreter::ptx
