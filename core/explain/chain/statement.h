#pragma once

#include "core/explain/chain/masked_terms.h"

#include <map>

namespace kdbg::explain {

/// Where the chain can go on from a step.
struct Lead {
    enum class Kind : std::uint8_t {
        Data,
        /// The lane of a load: the chain goes on at whatever wrote that element.
        Memory,
        /// A condition.
        Choice,
        /// A variable in an address or a mask that comes from memory.
        LoadedIndex,
        /// Any other variable there.
        Index,
    };

    Kind kind = Kind::Data;
    Cell cell;
    /// How much of the statement's result comes through it, from 0 to 1, as far as sums tell.
    double share = 1;
};

/// Which term or iteration to follow, where that is not the summary's own choice.
struct Focus {
    /// By the result of the reduction, the dot or the loop.
    std::map<Cell, std::int64_t> terms;
    /// For the step's first summary.
    std::optional<std::int64_t> term;
    std::size_t listed = 3;
};

struct Statement {
    Step step;
    /// One for each of the step's operands and reads, for pairing them with a good session's.
    std::vector<Cell> operandCells;
    std::vector<Cell> readLanes;
    /// For a loop, the iteration that is followed comes first.
    std::vector<Lead> leads;
    /// It only moves or converts a value, or is a constant.
    bool isTrivial = true;
    /// It makes a NaN or an infinity, reads outside its tensor, or counts masked lanes.
    bool isAlarming = false;
};

/// Follows a variable's cell, or a store's lane, back to the variables and the loads of its statement. Throws Error if
/// the focus names a term that there is not.
Statement statementOf(const CellFlow& flow, Cell cell, MaskedTerms& masked, const Focus& focus);

/// The same for every cell, iteration and program of one statement in one launch.
using StatementKey = std::tuple<std::optional<LaunchId>, ir::OpId, ir::ValueId, ir::OpId>;
StatementKey keyOf(const CellFlow& flow, Cell cell);

/// Whether a cell gets a step of its own: it is a variable's, and not just a helper's parameter.
bool isVariable(const CellFlow& flow, Cell cell);
/// Whether it only hands a value into or out of a block, and is no loop's sum of its iterations.
bool isPlumbing(const CellFlow& flow, Cell cell);
/// The variable that a load assigns, or else the load's own result.
Cell holderOf(const CellFlow& flow, Cell lane);
Operand operandAt(const CellFlow& flow, Cell cell);

} // namespace kdbg::explain
