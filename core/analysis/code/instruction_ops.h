#pragma once

#include "core/analysis/code/ir_index.h"

namespace kdbg::analysis {

/// A cubin ties an instruction to a source line and no closer, which dozens of ops may share. What the instruction
/// does, and whether it is in a loop, rules most of them out.
class InstructionOps {
public:
    explicit InstructionOps(ir::ListingPtr sass);

    /// Leaves those of the module's ops that could have made the instruction. It never leaves none.
    void narrow(ir::ItemId instruction, const ir::Module& module, std::vector<Link>& ops) const;

private:
    ir::ListingPtr m_sass;
    /// By item.
    std::vector<bool> m_isInLoop;
};

} // namespace kdbg::analysis
