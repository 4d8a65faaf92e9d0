#pragma once

#include "core/explain/trace/program_trace.h"

#include <map>

namespace kdbg::explain {

/// Each launch of `from` that has tensors, and the launch of `to` that does the same work.
std::map<LaunchId, LaunchId> pairLaunches(const session::Session& from, const session::Session& to);

/// Pairs the variables, accesses, calls, loops and branches of two versions of a kernel, by their names, their text and
/// their order. Lines may have moved, been added or been edited, and variables may have been renamed.
class KernelPairing {
public:
    KernelPairing(const TracedKernel& from, const TracedKernel& to);

    /// None if there is no counterpart.
    ir::ValueId counterpartOf(ir::ValueId value) const { return m_values[indexOf(value)]; }
    ir::OpId counterpartOf(ir::OpId op) const { return m_ops[indexOf(op)]; }
    /// Whether a cell means the same in both, because no statement that they share has a tile of another shape.
    bool hasSameTiles() const { return m_hasSameTiles; }

private:
    std::vector<ir::ValueId> m_values;
    std::vector<ir::OpId> m_ops;
    bool m_hasSameTiles = true;
};

/// Pairs the events of two programs: those of paired variables and accesses, in the same iterations and calls. The
/// traces must outlive it.
class EventPairing {
public:
    EventPairing(const ProgramTrace& from, const ProgramTrace& to);

    const KernelPairing& kernels() const { return m_kernels; }
    /// Whether the other kernel has a counterpart of its variable or its access, whether or not that ran.
    bool isPairable(EventId event) const;
    /// None if there is none.
    EventId counterpartOf(EventId event) const;

private:
    const ProgramTrace& m_from;
    const ProgramTrace& m_to;
    KernelPairing m_kernels;
    /// For each scope of `from`, that of `to`.
    std::vector<std::optional<ScopeId>> m_scopes;
    /// Of `to`, by scope and op.
    std::map<std::pair<ScopeId, ir::OpId>, EventId> m_accesses;
};

} // namespace kdbg::explain
