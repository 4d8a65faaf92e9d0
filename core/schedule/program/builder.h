#pragma once

#include "core/ir/types.h"
#include "core/schedule/program/program.h"
#include "core/triton/ops.h"

#include <deque>
#include <unordered_map>

namespace kdbg::schedule {

/// A Program in the making, with what is known of each register.
class Builder {
public:
    struct Register {
        /// Empty where the text does not say.
        ir::Type type;
        /// Equal for registers that are computed alike, even in different partitions.
        std::uint64_t identity = 0;
        /// The instruction that gives it, or -1.
        int definition = -1;
        bool constant = false;
        /// It differs between the threads of a block.
        bool perThread = false;
    };

    Builder(const ir::Module& source, ir::OpId function);

    const ir::Module& module;
    Program program;
    /// What the next instruction is in.
    int loop = -1;
    std::uint8_t partition = 0;
    bool conditional = false;
    std::int64_t threads = 128;
    /// How many partitions run side by side with it, its own included.
    std::int64_t teamSize = 1;

    /// How many programs a cluster has along each axis, where its blocks run against each other.
    std::array<std::int64_t, 3> cluster{1, 1, 1};
    /// Each two blocks share their MMAs.
    bool pairsBlocks = false;
    std::optional<Dim3> grid;

    Register& operator[](Reg reg) { return m_registers[reg]; }
    Reg reg(ir::ValueId value);
    Reg temporary(ir::Type type = {});
    Reg constant(std::int64_t number);
    void setConstant(Reg reg, std::int64_t number);
    std::vector<Reg> operands(ir::OpId op);
    std::vector<Reg> registers(std::span<const ir::ValueId> values);

    ir::Type integerType() const { return ir::parseType(module, "i32", 0); }
    bool isView(Reg reg) const;
    bool isBarrier(Reg reg) const;
    bool isMask(Reg reg) const { return m_registers[reg].type.element == "i1"; }
    bool isTensor(Reg reg) const;
    bool isInteger(Reg reg) const;
    std::uint8_t width(Reg reg) const;
    /// Null for an argument or a constant.
    const Instruction* definition(Reg reg) const;

    /// The reference holds until the next instruction is added.
    Instruction& add(ir::OpId op, Code code, EventKind kind = EventKind::Index);
    /// Makes the op's results those of the last instruction.
    void define(ir::OpId op);
    void move(ir::OpId op, std::span<const Reg> from, std::span<const Reg> to);
    /// Reaching this point makes the verdict unknown. `what` completes "line N: ".
    void doubt(ir::OpId op, std::string_view what);
    int input(std::uint64_t identity, Input description);
    /// The input that says how many trips the while loops at a depth make, where data decides that.
    int whileTrips(int depth, std::int64_t least);
    int addBuffer(ir::OpId op, ir::ValueId value);
    std::uint32_t here() const { return static_cast<std::uint32_t>(program.code.size()); }

private:
    std::deque<Register> m_registers;
    std::unordered_map<ir::ValueId, Reg> m_ofValue;
    std::unordered_map<std::uint64_t, int> m_inputs;
};

/// Each adds the instructions for an op with no control flow. The first is for those that touch shared memory or order
/// async work, and says whether the op was one.
bool lowerOrderedOp(Builder& builder, ir::OpId op, triton::Role role);
void lowerRegisterOp(Builder& builder, ir::OpId op, triton::Role role);
void lowerView(Builder& builder, ir::OpId op, triton::Role role);
/// For named barriers, and the ops that concern a cluster. Says whether the op was one.
bool lowerClusterOp(Builder& builder, ir::OpId op);

enum class ClusterUse : std::uint8_t {
    None,   ///< lowerClusterOp() does not take it.
    Local,  ///< It is alike in every block.
    Rank,   ///< It tells the blocks apart.
    Remote, ///< It reaches another block's memory.
};
ClusterUse clusterUseOf(triton::Op kind);

/// How many blocks' commits arrive in each block, when they go to all that hold the same part of one of the tiles.
std::int64_t multicastArrivals(Builder& builder, std::span<const Reg> tiles);

/// One slot of a buffer, as a new register.
Reg slotOf(Builder& builder, ir::OpId op, Reg buffer, Reg index);

/// Finds which instructions each tier of run needs, and what else takes the whole program to know.
void finish(Builder& builder);

} // namespace kdbg::schedule
