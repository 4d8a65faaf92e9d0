#pragma once

#include "core/ir/module.h"
#include "core/schedule/program/program.h"
#include "core/tensor/tensor.h"

namespace kdbg::analysis {

/// A Triton op, as far as addresses go.
struct AddressOp {
    // clang-format off
    enum class Kind : std::uint8_t {
        Opaque, Constant, ProgramId, ProgramCount, Range,
        /// The same numbers in row-major order: a splat, a reshape, or a cast that does not widen.
        Copy, Extend, Broadcast, Transpose, Select, Binary, AddPointer,
        Load, Store, Atomic, MakeBlockPointer, MakeDescriptor, Advance, DescriptorStore,
        For, While, If, Condition, Yield, Branch, ConditionalBranch, Return,
        /// It may store through a pointer in a way that is not followed.
        OpaqueStore,
    };
    // clang-format on

    Kind kind = Kind::Opaque;
    /// Of an Extend or a Binary.
    schedule::Instruction arithmetic;
    /// No store depends on an op that is not needed, so it is never run.
    bool isNeeded = false;
    int bits = 64;
    /// Of what a pointer points to.
    std::int64_t elementBytes = 1;
    /// Of the result, or of a block pointer's block.
    tensor::Shape shape;
    /// The constant, the axis, the start of the range, the order of axes, or the axes that are checked.
    std::vector<std::int64_t> numbers;
    /// Which operand masks a store or an atomic.
    std::size_t mask = 2;
    std::vector<ir::BlockId> successors;
};

/// The part of a Triton kernel that decides where it stores.
class AddressCode {
public:
    AddressCode(const ir::Module& module, ir::OpId function);

    const ir::Module& module() const { return m_module; }
    ir::BlockId entry() const { return m_module.body(m_function); }
    const AddressOp& operator[](ir::OpId op) const { return m_ops[indexOf(op)]; }

private:
    void need(ir::OpId op);
    void need(ir::ValueId value);
    void needCarried(ir::OpId owner, std::size_t position);

    const ir::Module& m_module;
    ir::OpId m_function;
    std::vector<AddressOp> m_ops;
    std::vector<bool> m_isValueNeeded;
    std::vector<ir::ValueId> m_pending;
};

} // namespace kdbg::analysis
