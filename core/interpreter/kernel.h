#pragma once

#include "core/interpreter/slice.h"
#include "core/interpreter/values/tile.h"
#include "core/triton/ops.h"
#include "core/triton/types.h"

#include <functional>
#include <map>

namespace kdbg::interpreter {

class Machine;

/// Runs one op, whose text has been read once and for all.
using Action = std::function<void(Machine&)>;

struct Block {
    struct Step {
        Action action;
        /// Its results that the observer is shown.
        std::vector<ir::ValueId> observed;
        /// Tiles that nothing uses after it. Letting them go keeps the rest in the cache.
        std::vector<ir::ValueId> spent;
    };
    struct Exit {
        const Block* block = nullptr;
        std::vector<ir::ValueId> operands;
    };

    std::vector<ir::ValueId> arguments;
    /// Its arguments that the observer is shown.
    std::vector<ir::ValueId> observed;
    std::vector<Step> steps;
    ir::OpId terminator = ir::OpId::None;
    /// The terminator's.
    std::vector<ir::ValueId> operands;
    /// Of a branch; the first of two is taken if the first operand is true.
    std::vector<Exit> exits;
};

/// A Triton function, made ready to run for one demand. It is immutable, and the module must outlive it.
class Kernel {
public:
    Kernel(const ir::Module& module, ir::OpId function, const Demand& demand);

    const ir::Module& module() const { return m_module; }
    ir::OpId function() const { return m_function; }
    const Slice& slice() const { return m_slice; }
    const Block& entry() const { return m_blocks.at(m_module.body(m_function)); }
    /// Whether a program can see what another has done: it uses the result of an atomic, exchanges, or polls.
    bool communicates() const { return m_communicates; }
    bool hasAtomics() const { return m_hasAtomics; }
    bool isWide() const { return m_isWide; }

    /// Such as "tt.load at kernels.py:12", or "tt.load on line 40" where the IR has no location.
    std::string describe(ir::OpId op) const;
    /// A phrase that can follow "depends on", such as "tt.foo at kernels.py:12, which kdbg cannot run".
    std::string describe(Mark mark) const;

private:
    friend class Site;

    const Block& blockFor(ir::BlockId id);
    const triton::Type& typeOf(ir::ValueId value, bool isWide = false);
    Action actionOf(ir::OpId op, const Demand& demand);
    void prepare(ir::BlockId id, const Demand& demand, const std::vector<bool>& isObserved);
    void releaseAfterLastUse(ir::ValueId value, const std::vector<ir::OpId>& ops, Block& block);

    const ir::Module& m_module;
    ir::OpId m_function;
    triton::Calls m_calls;
    Slice m_slice;
    std::map<ir::BlockId, Block> m_blocks;
    std::vector<ir::BlockId> m_unprepared;
    std::map<std::pair<ir::ValueId, bool>, triton::Type> m_types;
    /// Why an op that has a handler cannot be run.
    std::map<ir::OpId, std::string> m_refusals;
    bool m_isWide;
    bool m_communicates = false;
    bool m_hasAtomics = false;
    bool m_hasPartitions = false;
};

} // namespace kdbg::interpreter
