// Lowers the ops that touch shared memory, or that start or wait for async work.
#include "core/base/text.h"
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"
#include "core/triton/layout_shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace kdbg::schedule {
namespace {

using ir::OpId;
using triton::Op;
using triton::Role;

/// In threads.
constexpr std::int64_t kWarpGroup = 128;
constexpr int kDeepestMask = 3;

class OrderedOp {
public:
    OrderedOp(Builder& builder, OpId op, Role role)
        : m_builder(builder), m_module(builder.module), m_op(op), m_kind(triton::kindOf(builder.module, op)),
          m_role(role), m_operands(builder.operands(op)) {
        for (std::size_t i = 0; i < m_operands.size(); ++i) {
            const Reg reg = m_operands[i];
            if (builder.isView(reg)) {
                m_views.push_back(reg);
            } else {
                m_values.push_back(reg);
                if (builder.isMask(reg) || m_module.keywordBefore(op, i) == "mask") {
                    m_masks.push_back(reg);
                }
            }
        }
    }

    bool lower() {
        if (m_role == Role::Convert && !m_views.empty() && hasResult()) {
            // Before local_load, a change of layout read shared memory.
            m_role = m_kind == Op::Transpose ? Role::Reinterpret : Role::SharedLoad;
        }
        if (m_role < Role::Alloc || m_role > Role::CopyArrive) {
            return false;
        }
        if (m_views.size() < viewsNeeded() || (givesView() && !hasResult())) {
            m_builder.doubt(m_op, fmt::format("the operands of {} are not as expected", m_module.name(m_op)));
            return false;
        }
        if (m_role != Role::BarrierArrive && std::ranges::any_of(m_masks, [&](Reg mask) {
                return m_builder[mask].perThread && !m_builder.isTensor(mask);
            })) {
            m_builder.doubt(m_op, "only some threads run this op");
        }
        dispatch();
        return true;
    }

private:
    bool hasResult() const { return !m_module.results(m_op).empty(); }
    Reg mask(std::size_t index = 0) const { return index < m_masks.size() ? m_masks[index] : 0; }
    Reg operand(std::size_t index) const { return index < m_operands.size() ? m_operands[index] : 0; }

    bool givesView() const {
        return m_role == Role::Alloc || m_role == Role::BarrierAlloc || m_role == Role::Subview ||
               m_role == Role::Reinterpret;
    }

    std::size_t viewsNeeded() const {
        switch (m_role) {
        case Role::Mma: return 3;
        case Role::TmaLoad:
        case Role::TensorCopy: return 2;
        case Role::Alloc:
        case Role::BarrierAlloc:
        case Role::Commit:
        case Role::CopyWait:
        case Role::InstructionWait:
        case Role::TdmWait:
        case Role::TmaStoreWait:
        case Role::TmaTokenWait:
        case Role::Dot:
        case Role::WarpGroupDot:
        case Role::AsyncDot:
        case Role::DotWait: return 0;
        default: return 1;
        }
    }

    void dispatch() {
        switch (m_role) {
        case Role::Alloc:
        case Role::BarrierAlloc: alloc(); break;
        case Role::Dealloc: add(Code::Dealloc, EventKind::Release).view = m_views[0]; break;
        case Role::Subview:
        case Role::Reinterpret: lowerView(m_builder, m_op, m_role); break;
        case Role::SharedLoad: read(); break;
        case Role::SharedStore: write(m_views[0]); break;
        case Role::AsyncCopy: copy(Queue::Copies); break;
        case Role::TdmCopy: copy(Queue::Tdm); break;
        case Role::TmaLoad: copy(Queue::None); break;
        case Role::AsyncStore: store(Queue::Copies); break;
        case Role::TdmStore: store(Queue::Tdm); break;
        case Role::TmaStore: store(Queue::Stores); break;
        case Role::Commit: add(Code::Commit, EventKind::Commit).queue = Queue::Copies; break;
        case Role::CopyWait:
        case Role::InstructionWait: wait(Queue::Copies, EventKind::CopyWait); break;
        case Role::TdmWait: wait(Queue::Tdm, EventKind::CopyWait); break;
        case Role::TmaStoreWait:
        case Role::TmaTokenWait: wait(Queue::Stores, EventKind::StoreWait); break;
        case Role::DotWait: wait(Queue::Dots, EventKind::DotWait); break;
        case Role::Mma:
        case Role::TensorCopy: mma(); break;
        case Role::BarrierInit: initBarrier(m_views[0], literal("count")); break;
        case Role::BarrierInvalidate: m_builder.add(m_op, Code::BarrierEnd).signals = {{.barrier = m_views[0]}}; break;
        case Role::BarrierWait: waitForBarrier(); break;
        case Role::BarrierExpect:
        case Role::BarrierArrive:
        case Role::MmaCommit:
        case Role::CopyArrive: arrive(); break;
        default: dot(); break;
        }
    }

    Instruction& add(Code code, EventKind kind) {
        Instruction& instruction = m_builder.add(m_op, code, kind);
        instruction.operands = m_values;
        m_builder.define(m_op);
        return instruction;
    }

    /// An attribute, or else the bare number that follows the first operand.
    std::int64_t literal(std::string_view name) {
        if (const auto number = ir::integerAttribute(m_module, m_op, name)) {
            return std::clamp<std::int64_t>(*number, -1, INT32_MAX);
        }
        const ir::Range text = m_module[m_op].text;
        const std::uint32_t from = m_operands.empty() ? text.end : m_module.operands(m_op)[0].text.end;
        std::string_view rest = trim(m_module.text({from, text.end}));
        rest = trim(rest.substr(rest.starts_with(',') ? 1 : rest.size()));
        if (const auto number = ir::parseInteger(rest.substr(0, rest.find_first_of(" ,{:\n")))) {
            return std::clamp<std::int64_t>(*number, -1, INT32_MAX);
        }
        m_builder.doubt(m_op, fmt::format("the {} of {} cannot be read", name, m_module.name(m_op)));
        return 0;
    }

    void alloc() {
        const ir::ValueId value = m_module.results(m_op).front();
        const Reg view = m_builder.reg(value);
        const int buffer = m_builder.addBuffer(m_op, value);
        m_builder.program.buffers.back().description.bytes /=
            static_cast<std::uint64_t>(triton::splitOf(m_builder[view].type.resolvedEncoding));
        m_builder.add(m_op, Code::Alloc).number = buffer;
        m_builder.define(m_op);
        if (m_role == Role::BarrierAlloc) {
            const bool several = m_builder.isTensor(view);
            const std::uint32_t count = std::min(m_builder.program.buffers.back().elements, 64U);
            for (std::uint32_t i = 0; i < count; ++i) {
                initBarrier(several ? slotOf(m_builder, m_op, view, m_builder.constant(i)) : view, literal("count"));
            }
        } else if (!m_values.empty()) {
            m_builder.program.code.back().op = OpId::None;
            Instruction& instruction = m_builder.add(m_op, Code::Write, EventKind::SharedWrite);
            instruction.operands = m_values;
            instruction.view = view;
            instruction.transparent = true;
        }
    }

    void read() {
        Instruction& instruction = add(Code::Read, EventKind::SharedRead);
        instruction.reads = {m_views[0]};
        instruction.transparent = true;
    }

    void write(Reg view) {
        Instruction& instruction = add(Code::Write, EventKind::SharedWrite);
        instruction.view = view;
        instruction.predicate = m_values.size() > 1 && m_builder.isMask(m_values.back()) ? m_values.back() : 0;
        instruction.transparent = true;
    }

    /// The part of a mask that compares the loop's counter with a bound: how a pipeliner stops copying past the end.
    Reg endGuardIn(Reg mask, int depth = 0) const {
        const Instruction* maker = m_builder.definition(mask);
        if (!maker || m_builder.loop < 0 || depth > kDeepestMask) {
            return 0;
        }
        if (maker->code == Code::Same || maker->operation == Op::And) {
            const Reg guard = endGuardIn(maker->first, depth + 1);
            return guard != 0 ? guard : endGuardIn(maker->second, depth + 1);
        }
        const Program& program = m_builder.program;
        const Reg counter = program.code[program.loops[static_cast<std::size_t>(m_builder.loop)].begin].result;
        return maker->code == Code::Compare && maker->relation == triton::Predicate::Slt && maker->first == counter
                   ? mask
                   : 0;
    }

    void copy(Queue queue) {
        const bool barrierFirst =
            m_views.size() > 1 && m_builder.isBarrier(m_views[0]) && !m_builder.isBarrier(m_views[1]);
        const Reg buffer = m_views[barrierFirst ? 1 : 0];
        const Reg barrier = m_views.size() > 1 ? m_views[barrierFirst ? 0 : 1] : 0;
        // The oldest form takes the whole buffer and a slot, and gives the buffer back.
        const bool inserts = m_kind == Op::InsertSliceAsync || m_kind == Op::InsertSliceTma;
        const Reg slot = inserts ? slotOf(m_builder, m_op, buffer, operand(2)) : buffer;
        const ir::Type& type = m_builder[slot].type;
        Instruction& instruction = add(Code::Copy, EventKind::Copy);
        instruction.view = slot;
        instruction.queue = queue;
        instruction.predicate = mask();
        instruction.asynchronous = true;
        instruction.fills = true;
        // AMD's buffer loads give zeros of their own accord, so the compiler leaves out an `other` of zero.
        instruction.absorbs =
            queue == Queue::Copies && mask() != 0 && (m_values.back() != mask() || m_kind == Op::BufferCopy);
        instruction.second = instruction.absorbs ? endGuardIn(mask()) : 0;
        instruction.bytes = type.byteSize().value_or(0) / triton::splitOf(type.resolvedEncoding);
        if (barrier != 0) {
            instruction.signals = {{.barrier = barrier}};
        }
        // After its predicate, a TMA load may list the blocks that get the data.
        if (m_role == Role::TmaLoad && m_builder.program.blocks > 1 && mask() != 0 &&
            operand(m_operands.size() - 2) == mask() && !m_builder.isView(m_operands.back())) {
            instruction.reach = Reach::Listed;
            instruction.block = m_operands.back();
        }
        // No machine instruction moves more than 16 bytes for each thread.
        const auto contiguity = ir::integerAttribute(m_module, m_op, "contiguity");
        const std::int64_t bits = ir::bitWidth(type.element).value_or(8);
        const std::int64_t each =
            std::clamp<std::int64_t>(std::min<std::int64_t>(contiguity.value_or(128), 128) * bits / 8, 1, 16);
        instruction.number = std::max<std::int64_t>(1, instruction.bytes / (each * m_builder.threads));
        instruction.estimated = !contiguity;
        if (inserts && hasResult()) {
            const Reg result = std::exchange(instruction.result, 0);
            m_builder.move(m_op, std::array{buffer}, std::array{result});
        }
    }

    void store(Queue queue) {
        Instruction& instruction = add(Code::AsyncStore, EventKind::Store);
        instruction.reads = {m_views[0]};
        instruction.queue = queue;
        instruction.asynchronous = true;
        instruction.number = 1;
        instruction.estimated = true;
    }

    void wait(Queue queue, EventKind kind) {
        std::int64_t count = 0;
        if (m_role != Role::TmaTokenWait) {
            std::string_view name = "num";
            for (const std::string_view spelled : {"pendings", "num_inst", "count"}) {
                name = m_module.attribute(m_op, spelled) ? spelled : name;
            }
            count = std::max<std::int64_t>(literal(name), 0);
        }
        if (queue == Queue::Dots) {
            m_builder.move(m_op, std::span(m_operands).first(hasResult() ? m_operands.size() : 0),
                           m_builder.registers(m_module.results(m_op)));
        }
        Instruction& instruction = queue == Queue::Dots ? m_builder.add(m_op, Code::Wait, kind) : add(Code::Wait, kind);
        instruction.queue = queue;
        instruction.number = count;
        if (m_role == Role::TmaTokenWait) {
            instruction.counting = Counting::Tokens;
        } else if (m_role == Role::InstructionWait) {
            instruction.counting = Counting::Instructions;
        } else if (m_role == Role::CopyWait && !m_values.empty() && m_builder.program.target.starts_with("hip")) {
            // AMD's backend works the count out again from the tokens, so neither alone can be relied on.
            instruction.counting = Counting::GroupsAndTokens;
        }
        instruction.estimated = m_kind == Op::TdmInstructionWait;
        instruction.groupLocal = m_builder.threads > kWarpGroup && ir::flagAttribute(m_module, m_op, "warpGroupLocal");
    }

    void dot() {
        Instruction& instruction = add(Code::Dot, EventKind::Dot);
        instruction.reads = m_views;
        instruction.asynchronous =
            m_role == Role::AsyncDot || (m_role == Role::WarpGroupDot && ir::flagAttribute(m_module, m_op, "isAsync"));
        // A synchronous warp-group dot waits for itself, and so for all before it.
        instruction.queue = m_role != Role::Dot || !m_views.empty() ? Queue::Dots : Queue::None;
        if (m_kind != Op::DotScaled) {
            instruction.accumulator = operand(2);
            instruction.accumulates = operand(3);
            instruction.operands.clear();
            for (const Reg factor : {operand(0), operand(1)}) {
                if (!m_builder.isView(factor)) {
                    instruction.operands.push_back(factor);
                }
            }
        }
    }

    void mma() {
        const bool copies = m_role == Role::TensorCopy;
        Instruction& instruction = add(Code::Mma, copies ? EventKind::SharedWrite : EventKind::Dot);
        const std::size_t target = copies ? 1 : 2;
        for (std::size_t i = 0; i < m_views.size(); ++i) {
            if (i > target && m_builder.isBarrier(m_views[i])) {
                instruction.signals.push_back(
                    {.barrier = m_views[i], .predicate = mask(2 + instruction.signals.size())});
            } else if (i != target) {
                instruction.reads.push_back(m_views[i]);
            }
        }
        instruction.operands.clear();
        instruction.view = m_views[target];
        instruction.accumulates = copies ? m_builder.constant(0) : mask(0);
        instruction.predicate = mask(1);
        instruction.queue = Queue::Mma;
        instruction.transparent = copies;
        instruction.asynchronous =
            copies || !instruction.signals.empty() || ir::flagAttribute(m_module, m_op, "is_async");
        const bool multicasts = ir::flagAttribute(m_module, m_op, "multicast");
        instruction.number = multicasts ? multicastArrivals(m_builder, instruction.reads) : 1;
        instruction.multicast = instruction.number > 1;
        instruction.reach = reachOfMmas();
        if (instruction.reach == Reach::Pair && !instruction.asynchronous) {
            m_builder.doubt(m_op, "how the second block waits for this synchronous two-block MMA is not known");
        }
    }

    Reach reachOfMmas() const {
        return m_builder.pairsBlocks && m_builder.program.blocks > 1 ? Reach::Pair : Reach::Own;
    }

    void initBarrier(Reg barrier, std::int64_t count) {
        Instruction& instruction = m_builder.add(m_op, Code::BarrierInit);
        instruction.signals = {{.barrier = barrier}};
        instruction.number = count;
    }

    void waitForBarrier() {
        Instruction& instruction = add(Code::BarrierWait, EventKind::BarrierWait);
        instruction.signals = {{.barrier = m_views[0]}};
        instruction.first = operand(1);
        instruction.predicate = m_values.size() > 1 ? m_values[1] : 0;
    }

    /// What a register is in one thread, if only constants and the thread's number go into it.
    std::optional<std::int64_t> inThread(Reg reg, std::int64_t thread, int& budget) {
        const Instruction* definition = m_builder.definition(reg);
        if (m_builder[reg].constant || reg == 0) {
            return m_builder.program.registers[reg].number;
        }
        if (!definition || definition->op == OpId::None || --budget < 0) {
            return std::nullopt;
        }
        if (!isArithmetic(definition->code)) {
            return triton::roleOf(m_module, definition->op) == Role::ThreadId ? std::optional(thread) : std::nullopt;
        }
        const auto first = inThread(definition->first, thread, budget);
        const auto second = inThread(definition->second, thread, budget);
        return first && second ? evaluate(*definition, *first, *second) : std::nullopt;
    }

    /// The old arrival runs in every thread whose predicate holds. Gives their number, and leaves in `predicate` the
    /// part of it that all threads share.
    std::int64_t threadsArriving(Reg& predicate) {
        if (!m_builder[predicate].perThread) {
            return std::min(m_builder.threads, kWarpGroup);
        }
        Reg own = std::exchange(predicate, 0);
        if (const Instruction* both = m_builder.definition(own); both && both->operation == Op::And) {
            if (m_builder[both->first].perThread != m_builder[both->second].perThread) {
                own = m_builder[both->first].perThread ? both->first : both->second;
                predicate = m_builder[both->first].perThread ? both->second : both->first;
            }
        }
        std::int64_t count = 0;
        for (std::int64_t thread = 0; thread < kWarpGroup; ++thread) {
            int budget = 200;
            const auto arrives = inThread(own, thread, budget);
            if (!arrives) {
                m_builder.doubt(m_op, "how many threads arrive here is not known");
                return 1;
            }
            count += *arrives;
        }
        return count;
    }

    void arrive() {
        Reg predicate = mask();
        std::int64_t count = 1;
        std::int64_t senders = 1;
        std::int64_t bytes = 0;
        Queue queue = Queue::None;
        if (m_role == Role::BarrierExpect) {
            bytes = literal("size");
        } else if (m_role == Role::MmaCommit) {
            queue = Queue::Mma;
            senders = multicastArrivals(m_builder, std::span(m_views).subspan(1));
        } else if (m_role == Role::CopyArrive) {
            queue = Queue::Copies;
            count = ir::flagAttribute(m_module, m_op, "noIncrement") ? m_builder.threads : 0;
        } else if (m_kind == Op::ThreadArrive) {
            count = threadsArriving(predicate);
            bytes = std::clamp<std::int64_t>(ir::integerAttribute(m_module, m_op, "txCount").value_or(0), 0, INT32_MAX);
            queue = ir::flagAttribute(m_module, m_op, "trackAsyncOp") ? Queue::Copies : Queue::None;
        } else {
            count = literal("count") * (ir::flagAttribute(m_module, m_op, "perThread") ? m_builder.threads : 1);
            senders <<= std::popcount(
                static_cast<std::uint8_t>(ir::integerAttribute(m_module, m_op, "multicastCTA").value_or(0)));
        }
        if (m_builder[predicate].perThread) {
            m_builder.doubt(m_op, "how many threads arrive here is not known");
        }
        Instruction& instruction = add(Code::Arrive, EventKind::Signal);
        instruction.signals = {{.barrier = m_views[0]}};
        instruction.predicate = predicate;
        instruction.number = count * senders;
        instruction.multicast = senders > 1;
        instruction.reach = queue == Queue::Mma ? reachOfMmas() : Reach::Own;
        instruction.bytes = bytes;
        instruction.queue = queue;
    }

    Builder& m_builder;
    const ir::Module& m_module;
    OpId m_op;
    Op m_kind;
    Role m_role;
    std::vector<Reg> m_operands;
    /// The operands by kind. Masks are among the values.
    std::vector<Reg> m_views;
    std::vector<Reg> m_values;
    std::vector<Reg> m_masks;
};

} // namespace

bool lowerOrderedOp(Builder& builder, ir::OpId op, triton::Role role) {
    return role >= Role::Alloc && role <= Role::Convert && OrderedOp(builder, op, role).lower();
}

} // namespace kdbg::schedule
