#pragma once

#include "core/analysis/calls/kernel_code.h"
#include "core/explain/explanation.h"
#include "core/explain/trace/variables.h"
#include "core/interpreter/kernel.h"

namespace kdbg::explain {

/// A variant's earliest IR, where no variable has been optimised away, made ready to show every value.
class TracedKernel {
public:
    /// Null if the session has no Triton IR of it. The session must outlive it.
    static std::shared_ptr<const TracedKernel> read(const session::Session& session, KernelId kernel);
    TracedKernel(const session::Session& session, std::shared_ptr<const analysis::KernelCode> code);

    const analysis::KernelCode& code() const { return *m_code; }
    const ir::Module& module() const { return m_code->module; }
    const interpreter::Kernel& kernel() const { return m_kernel; }
    const Variables& variables() const { return m_variables; }
    const triton::Type& typeOf(ir::ValueId value) const { return m_types[indexOf(value)]; }
    triton::Op kindOf(ir::OpId op) const { return op == ir::OpId::None ? triton::Op::Unknown : m_kinds[indexOf(op)]; }

private:
    std::shared_ptr<const analysis::KernelCode> m_code;
    Variables m_variables;
    interpreter::Kernel m_kernel;
    std::vector<triton::Type> m_types;
    std::vector<triton::Op> m_kinds;
};

/// The element at an address that was computed from the parameter that Tile::origin names. With no origin, it is in
/// whichever argument holds the address. Only `tensor`, `index` and `offset` are set.
Element elementAt(const analysis::RecordedCall& call, std::uint16_t origin, std::uint64_t address);

} // namespace kdbg::explain
