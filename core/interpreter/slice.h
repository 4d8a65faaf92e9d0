#pragma once

#include "core/triton/flow.h"

#include <vector>

namespace kdbg::interpreter {

/// What a question needs from a run. Ops that none of it depends on are left out.
struct Demand {
    /// All that the kernel does to memory.
    bool effects = false;
    /// Ops whose addresses and masks the observer needs. They move no data for that.
    std::vector<ir::OpId> accesses;
    /// Values that the observer is shown.
    std::vector<ir::ValueId> values;
    /// Values that the observer supplies, so that what would compute them is not needed for their sake.
    std::vector<ir::ValueId> supplied;
    /// Ops that run in full whatever else is demanded, such as a store to memory that a demanded load reads.
    std::vector<ir::OpId> whole;
    /// Ops of which the observer is told when a program passes them. They need not run for that.
    std::vector<ir::OpId> visits;
    /// Arithmetic on floats is done in f64, and every float in a register is one. Loads, stores and narrowing casts
    /// keep their own types, except for the casts in `keptWide`.
    bool isWide = false;
    std::vector<ir::OpId> keptWide;
};

/// The ops and values of a kernel, and of the functions that it calls, that a demand depends on.
class Slice {
public:
    Slice(const ir::Module& module, const triton::Calls& calls, ir::OpId function, const Demand& demand);

    bool has(ir::OpId op) const { return m_ops[indexOf(op)] != Need::None; }
    bool has(ir::ValueId value) const { return m_values[indexOf(value)]; }
    /// False for an op that is only there for the observer to supply its result.
    bool runs(ir::OpId op) const { return m_ops[indexOf(op)] > Need::Place; }
    /// False for an access of which only the addresses are needed.
    bool movesData(ir::OpId op) const { return m_ops[indexOf(op)] == Need::Whole; }

private:
    enum class Need : std::uint8_t { None, Place, Addresses, Whole };

    void need(ir::OpId op, Need how);
    void need(ir::ValueId value);
    void follow(ir::OpId op);
    void follow(ir::ValueId value);
    void needEndings(ir::OpId op, bool withValues);

    const ir::Module& m_module;
    const triton::Calls& m_calls;
    std::vector<Need> m_ops;
    std::vector<bool> m_values;
    std::vector<bool> m_isSupplied;
    std::vector<ir::OpId> m_pendingOps;
    std::vector<ir::ValueId> m_pendingValues;
    /// Ops that others depend on through memory, and not through a value. Each list is needed whole or not at all.
    std::vector<ir::OpId> m_sharedWriters;
    std::vector<ir::OpId> m_tensorMaps;
};

} // namespace kdbg::interpreter
