#pragma once

#include "core/ir/module.h"
#include "core/tensor/tensor.h"

#include <string>

namespace kdbg::triton {

/// The type of a value in Triton's IR.
struct Type {
    enum class Kind : std::uint8_t {
        /// A token, or a type that the text does not give.
        Other,
        /// Numbers in registers. A scalar is a tile with no axes.
        Numbers,
        Pointers,
        BlockPointer,
        Descriptor,
        /// In shared or tensor memory.
        Shared,
        /// XLA's: a whole tensor in global memory.
        MemRef,
    };

    Kind kind = Kind::Other;
    /// Of the numbers, or of those that it points to. `index` is i64.
    tensor::ElementType element = tensor::ElementType::I64;
    /// For a block pointer or a descriptor, its block's.
    tensor::Shape shape;
    /// Its layout, with the outermost alias resolved. Empty if it has none.
    std::string encoding;

    bool isTile() const { return kind == Kind::Numbers || kind == Kind::Pointers; }
    bool isWindow() const { return kind == Kind::BlockPointer || kind == Kind::Descriptor; }
    bool isAddress() const { return kind == Kind::Pointers || kind == Kind::MemRef || isWindow(); }
    bool isInteger() const { return kind == Kind::Numbers && !tensor::isFloat(element); }
    bool isScalarInteger() const { return isInteger() && shape.empty(); }
    /// What a register holds: a pointer is an i64.
    tensor::ElementType held() const { return kind == Kind::Pointers ? tensor::ElementType::I64 : element; }

    bool operator==(const Type&) const = default;
};

/// Other for None.
Type typeOf(const ir::Module& module, ir::ValueId value);

} // namespace kdbg::triton
