// Lowers the ops with which groups of warps meet, and with which the blocks of a cluster reach each other.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"
#include "core/triton/layout_shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace kdbg::schedule {
namespace {

constexpr std::int64_t kResponseBytes = 16;

class ClusterOp {
public:
    ClusterOp(Builder& builder, ir::OpId op)
        : m_builder(builder), m_module(builder.module), m_op(op), m_operands(builder.operands(op)),
          m_results(builder.registers(builder.module.results(op))) {}

    /// In a pattern, `v` stands for an operand that is a view, and `.` for any other.
    bool takes(std::string_view pattern) const {
        return std::ranges::equal(pattern, m_operands,
                                  [&](char kind, Reg reg) { return (kind == 'v') == m_builder.isView(reg); });
    }

    void ignore() {}

    void namedArrive() { meetByName(Code::SyncArrive, EventKind::Signal); }

    void namedWait() {
        meetByName(Code::SyncArrive, EventKind::Index);
        meetByName(Code::SyncWait, EventKind::BarrierWait);
    }

    void clusterArrive() { meetCluster(Code::SyncArrive, EventKind::Signal, true); }
    void clusterWait() { meetCluster(Code::SyncWait, EventKind::BarrierWait, true); }

    /// Inside a partition, it joins that partition of every block.
    void clusterBarrier() {
        meetCluster(Code::SyncArrive, EventKind::Index, false);
        meetCluster(Code::SyncWait, EventKind::BarrierWait, false);
    }

    void passOn() { giveEach(m_operands[0]); }

    void blockRank() {
        if (m_builder.program.blocks > 1) {
            giveEach(m_builder.program.rank);
        } else {
            lowerRegisterOp(m_builder, m_op, triton::Role::None);
        }
    }

    void remoteView() { giveEach(inBlock(m_operands[0], m_operands[1])); }

    /// The operands are the data or its view, the rank, the destination, and perhaps a barrier.
    void remoteStore() {
        const Reg barrier = m_operands.size() > 3 ? inBlock(m_operands[3], m_operands[1]) : 0;
        store(inBlock(m_operands[2], m_operands[1]), barrier);
    }

    void asyncStore() { store(m_operands[1], m_operands[2]); }

    void tryCancel() { requestWork(m_operands[0], m_operands[1]); }
    void tryCancelBarrierFirst() { requestWork(m_operands[1], m_operands[0]); }

    /// The response is a program's id, or -1 once the block has had all its tiles.
    void readResponse() {
        const Reg id = m_builder.temporary(m_builder.integerType());
        Instruction& given = m_builder.add(ir::OpId::None, Code::Plain);
        given.result = id;
        given.input = m_builder.input(
            mix(201, 0),
            {.kind = Input::Kind::ProgramId, .name = "the program_id from try_cancel", .unit = m_builder.cluster[0]});
        const Reg response = m_builder.temporary(m_builder.integerType());
        Instruction& read = m_builder.add(m_op, Code::Read, EventKind::SharedRead);
        read.reads = {m_operands[0]};
        read.first = id;
        read.result = response;
        read.input = m_builder.whileTrips(0, 1);
        giveEach(response);
    }

    void isCancelled() {
        const Reg zero = m_builder.constant(0);
        Instruction& compare = m_builder.add(m_op, Code::Compare);
        compare.relation = triton::Predicate::Sge;
        compare.first = m_operands[0];
        compare.second = zero;
        compare.operands = m_operands;
        m_builder.define(m_op);
    }

private:
    void giveEach(Reg value) {
        for (const Reg result : m_results) {
            m_builder.move(m_op, std::array{value}, std::array{result});
        }
    }

    void meetByName(Code code, EventKind kind) {
        if (m_builder[m_operands[0]].perThread || m_builder[m_operands[1]].perThread) {
            m_builder.doubt(m_op, "which named barrier each thread uses is not known");
        }
        Instruction& instruction = m_builder.add(m_op, code, kind);
        instruction.first = m_operands[0];
        instruction.second = m_operands[1];
        instruction.number = m_builder.threads;
    }

    /// Cluster barriers have negative numbers, to tell them from named ones.
    void meetCluster(Code code, EventKind kind, bool allPartitions) {
        const bool inTeam = m_builder.teamSize > 1 || m_builder.partition != 0;
        const Reg id =
            m_builder.constant(allPartitions && inTeam ? kTeamBarrier : kTeamBarrier - 1 - m_builder.partition);
        const Reg count = m_builder.constant(m_builder.program.blocks * (allPartitions ? m_builder.teamSize : 1));
        Instruction& instruction = m_builder.add(m_op, code, kind);
        instruction.first = id;
        instruction.second = count;
        instruction.number = 1;
        instruction.relaxed = ir::flagAttribute(m_module, m_op, "relaxed");
    }

    Reg inBlock(Reg view, Reg rank) {
        if (m_builder.program.blocks == 1) {
            m_builder.doubt(m_op, "it reaches another block, and the module does not state the cluster's size");
        }
        const Reg remote = m_builder.temporary(m_builder[view].type);
        m_builder.program.bufferOf[remote] = m_builder.program.bufferOf[view];
        Instruction& instruction = m_builder.add(ir::OpId::None, Code::Subview);
        instruction.view = view;
        instruction.block = rank;
        instruction.result = remote;
        return remote;
    }

    Instruction& write(Reg view, Reg barrier, std::int64_t bytes) {
        Instruction& instruction = m_builder.add(m_op, Code::Write, EventKind::SharedWrite);
        instruction.view = view;
        if (barrier != 0) {
            instruction.signals = {{.barrier = barrier}};
            instruction.asynchronous = true;
            instruction.bytes = bytes;
        }
        return instruction;
    }

    void store(Reg view, Reg barrier) {
        const ir::Type& type = m_builder[view].type;
        Instruction& instruction =
            write(view, barrier, type.byteSize().value_or(0) / triton::splitOf(type.resolvedEncoding));
        (m_builder.isView(m_operands[0]) ? instruction.reads : instruction.operands).push_back(m_operands[0]);
        instruction.transparent = true;
    }

    void requestWork(Reg response, Reg barrier) {
        Instruction& instruction = write(response, barrier, kResponseBytes);
        instruction.fills = true;
        instruction.reach = Reach::Cluster;
    }

    Builder& m_builder;
    const ir::Module& m_module;
    ir::OpId m_op;
    std::vector<Reg> m_operands;
    std::vector<Reg> m_results;
};

struct ClusterRule {
    void (ClusterOp::*lower)();
    /// As ClusterOp::takes() reads it.
    std::string_view operands;
    ClusterUse use = ClusterUse::Local;
};

const ClusterRule* clusterRuleFor(triton::Op kind) {
    using enum triton::Op;
    static const std::map<triton::Op, ClusterRule> rules{
        {NamedArrive, {&ClusterOp::namedArrive, ".."}},
        {NamedWait, {&ClusterOp::namedWait, ".."}},
        {NamedBarrierId, {&ClusterOp::passOn, "."}},
        {ClusterArrive, {&ClusterOp::clusterArrive, ""}},
        {ClusterWait, {&ClusterOp::clusterWait, ""}},
        {ClusterBarrier, {&ClusterOp::clusterBarrier, ""}},
        {BlockRank, {&ClusterOp::blockRank, "", ClusterUse::Rank}},
        {RemoteView, {&ClusterOp::remoteView, "v.", ClusterUse::Remote}},
        {RemoteStore, {&ClusterOp::remoteStore, "..v", ClusterUse::Remote}},
        {AsyncRemoteStore, {&ClusterOp::remoteStore, "..vv", ClusterUse::Remote}},
        {AsyncRemoteCopy, {&ClusterOp::remoteStore, "v.vv", ClusterUse::Remote}},
        {AsyncSharedStore, {&ClusterOp::asyncStore, ".vv"}},
        {TryCancel, {&ClusterOp::tryCancel, "vv"}},
        {TryCancelBarrierFirst, {&ClusterOp::tryCancelBarrierFirst, "vv"}},
        {CancelResponse, {&ClusterOp::readResponse, "v"}},
        {IsCancelled, {&ClusterOp::isCancelled, "."}},
        {CancelledProgramId, {&ClusterOp::passOn, "."}},
        // A later pass adds its buffer and its barrier.
        {TryCancelToken, {&ClusterOp::ignore, ""}},
    };
    const auto found = rules.find(kind);
    return found == rules.end() ? nullptr : &found->second;
}

} // namespace

ClusterUse clusterUseOf(triton::Op kind) {
    const ClusterRule* rule = clusterRuleFor(kind);
    return rule ? rule->use : ClusterUse::None;
}

std::int64_t multicastArrivals(Builder& builder, std::span<const Reg> tiles) {
    // As seen from block 0. Of a pair that shares its MMAs, only the even block commits.
    std::vector<bool> sharers(std::size_t{1} << triton::kMostRankBits);
    sharers[0] = true;
    for (const Reg tile : tiles) {
        const ir::Type& type = builder[tile].type;
        const std::vector<bool> splits = triton::splittingBits(type.resolvedEncoding);
        std::size_t shared = 0;
        for (std::size_t bit = builder.pairsBlocks ? 1 : 0; bit < splits.size(); ++bit) {
            shared |= splits[bit] ? 0 : std::size_t{1} << bit;
        }
        for (std::size_t rank = 0; rank <= shared && type.text.find("tensor_memory") == std::string::npos; ++rank) {
            sharers[rank] = sharers[rank] || (rank & ~shared) == 0;
        }
    }
    return std::count(sharers.begin(), sharers.end(), true);
}

bool lowerClusterOp(Builder& builder, ir::OpId op) {
    const ClusterRule* rule = clusterRuleFor(triton::kindOf(builder.module, op));
    if (!rule) {
        return false;
    }
    ClusterOp lowering(builder, op);
    if (!lowering.takes(rule->operands)) {
        builder.doubt(op, fmt::format("the operands of {} are not as expected", builder.module.name(op)));
        return false;
    }
    (lowering.*rule->lower)();
    return true;
}

} // namespace kdbg::schedule
