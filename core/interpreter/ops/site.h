#pragma once

#include "core/interpreter/kernel.h"
#include "core/triton/operands.h"

namespace kdbg::interpreter {

/// One op, as its handler sees it. Whatever the op lacks throws Error, and the op then counts as one that cannot be
/// run.
class Site {
public:
    /// If `isWide`, its floats seem to be f64.
    Site(Kernel& kernel, ir::OpId id, bool isWide);

    const ir::Module& module;
    const ir::OpId op;
    const triton::Op kind;
    /// If false, its data operands have not been computed, and only the observer is to be told.
    const bool movesData;

    ir::ValueId operand(std::size_t index) const;
    ir::ValueId operand(triton::Field field) const;
    /// None if it is absent.
    ir::ValueId optional(triton::Field field) const { return m_named[field]; }
    std::vector<ir::ValueId> all(triton::Field field) const;
    std::vector<ir::ValueId> operands() const;
    ir::ValueId result(std::size_t index = 0) const;
    std::vector<ir::ValueId> results() const;

    const triton::Type& typeOf(ir::ValueId value) const { return m_kernel.typeOf(value, m_isWide); }
    Extent extentOf(ir::ValueId value) const;
    /// What its registers hold.
    ElementType elementOf(ir::ValueId value) const;
    int bitsOf(ir::ValueId value) const { return tensor::bitsOf(elementOf(value)); }
    /// An attribute that names an axis of the value.
    std::size_t axisOf(ir::ValueId value, std::string_view attribute = "axis") const;

    const Block& block(ir::BlockId id) const { return m_kernel.blockFor(id); }
    const Block& body(std::size_t region = 0) const { return block(module.body(op, region)); }
    const triton::Calls& calls() const { return m_kernel.m_calls; }
    const Slice& slice() const { return m_kernel.m_slice; }
    /// Whether parts of one program run beside each other, so that its barriers matter.
    bool hasPartitions() const { return m_kernel.m_hasPartitions; }

private:
    Kernel& m_kernel;
    triton::Operands m_named;
    bool m_isWide;
};

} // namespace kdbg::interpreter
