// The half of Effects that touches shared memory and orders async work.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/run/effects.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::schedule {

std::int64_t Effects::parityOf(const Instruction& wait) const {
    const bool flipped = &wait - m_program.code.data() == m_settings.patchedWait;
    return (m_registers[wait.first].number & 1) ^ (flipped ? 1 : 0);
}

bool Effects::blocks(const Instruction& instruction) {
    if (instruction.code == Code::SyncWait) {
        const Value& number = m_registers[instruction.first];
        return m_trace.mutedAt == UINT32_MAX && m_ordering.isMeetingOpen(static_cast<int>(number.number), m_agent);
    }
    if (instruction.code != Code::BarrierWait) {
        return m_program.blocks > 1 && m_registers[instruction.predicate].mayBeTrue() && awaitsPeer(instruction);
    }
    const View& barrier = m_registers[instruction.signals[0].barrier].view;
    const Value& parity = m_registers[instruction.first];
    return m_registers[instruction.predicate].mayBeTrue() && barrier.state == View::State::Valid &&
           parity.guess == Guess::None && !m_program.buffers[barrier.buffer].external &&
           m_ordering.wouldBlock(barrier, parityOf(instruction), m_agent);
}

void Effects::giveUp(std::string_view reason) {
    const ir::OpId op = m_program.code[m_trace.events.back().instruction].op;
    m_trace.noteDoubt(m_event, fmt::format("line {}: {}", m_module[op].line, reason));
    m_trace.mute();
}

std::optional<View> Effects::viewIn(Reg reg) {
    View view = m_registers[reg].view;
    view.block = m_reached.value_or(view.block);
    switch (view.state) {
    case View::State::Valid:
        if (std::int16_t& slot = m_trace.events.back().slot; slot < 0) {
            slot = static_cast<std::int16_t>(slotOf(m_program, view));
        }
        m_signature = mix(m_signature, (std::uint64_t{view.buffer} << 32U) | view.begin);
        return view;
    case View::State::OutOfRange:
        m_trace.find({.kind = HazardKind::SlotOutOfRange,
                      .event = m_event,
                      .buffer = view.buffer,
                      .slot = static_cast<int>(view.begin)});
        m_trace.mute();
        break;
    case View::State::Unfollowed: giveUp("its slot depends on an argument or on data, so it cannot be followed"); break;
    case View::State::Elsewhere: giveUp("the block that it reaches depends on data, or is outside the cluster"); break;
    default: giveUp("which buffer it uses cannot be followed"); break;
    }
    return std::nullopt;
}

void Effects::applyOrdered(const Instruction& instruction) {
    if (instruction.code == Code::Alloc) {
        const auto buffer = static_cast<std::uint16_t>(instruction.number);
        const View whole{
            .end = m_program.buffers[buffer].elements, .buffer = buffer, .block = m_block, .state = View::State::Valid};
        m_slots.allocate(whole);
        give(instruction, {.view = whole});
        return;
    }
    if (instruction.code == Code::Doubt) {
        m_trace.noteDoubt(m_event, m_program.doubts[instruction.target]);
        m_trace.mute();
        return;
    }
    const std::uint32_t reached = blocksReached(instruction);
    const bool active = m_registers[instruction.predicate].mayBeTrue() && reached != 0;
    Occurrence& event = m_trace.events.back();
    event.masked = !active;
    event.padding = !active && instruction.absorbs && m_registers[instruction.second].mayBeTrue();
    m_signature = mix(event.instruction, active || event.padding ? 1 : 0);
    // A masked cp.async still takes its place in its group, and writes zeros.
    if (!active && (instruction.code != Code::Copy || instruction.queue != Queue::Copies)) {
        return;
    }
    if (instruction.reach == Reach::Own) {
        applyInBlock(instruction);
        return;
    }
    if (const Value& list = m_registers[instruction.block];
        instruction.reach == Reach::Listed && (list.mixed || list.guess != Guess::None)) {
        giveUp("which blocks it reaches depends on an argument or on data");
    }
    for (std::int64_t block = 0; block < m_program.blocks; ++block) {
        if ((reached >> static_cast<unsigned>(block) & 1U) != 0) {
            m_reached = static_cast<std::uint8_t>(block);
            applyInBlock(instruction);
        }
    }
    m_reached.reset();
}

void Effects::applyInBlock(const Instruction& instruction) {
    switch (instruction.code) {
    case Code::SyncArrive:
    case Code::SyncWait: meet(instruction); break;
    case Code::Commit: give(instruction, {.number = m_ordering.commit()}); break;
    case Code::Wait: wait(instruction); break;
    case Code::Dot: dot(instruction); break;
    case Code::Mma: mma(instruction); break;
    case Code::BarrierInit:
    case Code::BarrierEnd:
    case Code::Arrive:
    case Code::BarrierWait: useBarrier(instruction); break;
    default: accessMemory(instruction); break;
    }
}

std::uint32_t Effects::readViews(const Instruction& instruction, TaskId task) {
    std::uint32_t poison = 0;
    for (std::size_t i = 0; i < instruction.reads.size(); ++i) {
        if (const std::optional<View> view = viewIn(instruction.reads[i])) {
            const std::uint32_t found = m_slots.read(*view, task, i + 1);
            poison = poison != 0 ? poison : found;
        }
    }
    return poison;
}

void Effects::signal(const Instruction& instruction, TaskId task, std::int64_t arrivals) {
    const bool delivers = instruction.code == Code::Copy || instruction.code == Code::Write;
    for (const Signal& signal : instruction.signals) {
        if (!m_registers[signal.predicate].mayBeTrue()) {
            continue;
        }
        if (const std::optional<View> barrier = viewIn(signal.barrier)) {
            m_ordering.arrive(*barrier, task, arrivals, delivers ? 0 : instruction.bytes,
                              delivers ? instruction.bytes : 0);
        }
    }
}

void Effects::accessMemory(const Instruction& instruction) {
    const std::optional<View> target = instruction.view != 0 ? viewIn(instruction.view) : std::nullopt;
    if (instruction.code == Code::Dealloc) {
        if (target) {
            m_slots.release(*target);
        }
        return;
    }
    const std::uint32_t used = useOperands(instruction);
    const TaskId task = m_ordering.start(instruction.queue, instruction.asynchronous, instruction.number);
    const std::uint32_t found = readViews(instruction, task);
    if (target) {
        m_slots.write(*target, task, m_trace.events.back().masked ? 0 : std::max(used, found));
        m_unreleased[m_agent] = m_unreleased[m_agent] || (m_program.blocks > 1 && !instruction.asynchronous);
        if (instruction.reach == Reach::Cluster) {
            m_responses[target->place()] = ++m_requests[target->block];
        }
    }
    if (instruction.input >= 0) {
        readResponse(instruction, found);
        return;
    }
    if (instruction.code == Code::AsyncStore) {
        m_slots.confirm(found);
    }
    signal(instruction, task, 0);
    give(instruction, {.number = m_trace.tasks[task].group + 1, .poison = found});
}

void Effects::wait(const Instruction& instruction) {
    std::int64_t token = 0;
    for (const Reg operand : instruction.operands) {
        // A token that no op made stands for nothing.
        const Value& value = m_registers[operand];
        token = std::max(token, value.number == m_program.registers[operand].number ? 0 : value.number);
    }
    const bool patched = m_trace.events.back().instruction == m_settings.patchedWait;
    m_ordering.wait(instruction, patched ? m_settings.patchedCount : instruction.number, token);
    give(instruction, {.number = token});
}

void Effects::dot(const Instruction& instruction) {
    const std::uint32_t used = useOperands(instruction);
    const Value accumulator = m_registers[instruction.accumulator];
    const TaskId task = m_ordering.start(instruction.queue, instruction.asynchronous);
    const std::uint32_t found = readViews(instruction, task);
    Value result{.pending = instruction.asynchronous ? task : accumulator.pending};
    result.poison = m_registers[instruction.accumulates].mayBeTrue() ? accumulator.poison : 0;
    result.poison = result.poison != 0 ? result.poison : std::max(used, found);
    give(instruction, result);
}

void Effects::mma(const Instruction& instruction) {
    const TaskId task = m_ordering.start(Queue::Mma, instruction.asynchronous);
    std::uint32_t poison = readViews(instruction, task);
    if (const std::optional<View> target = viewIn(instruction.view)) {
        if (m_registers[instruction.accumulates].mayBeTrue()) {
            const std::uint32_t earlier = m_slots.read(*target, task, 0);
            poison = earlier != 0 ? earlier : poison;
        }
        m_slots.write(*target, task, poison);
    }
    signal(instruction, task, instruction.number);
}

void Effects::useBarrier(const Instruction& instruction) {
    if (instruction.code == Code::Arrive) {
        signal(instruction, m_ordering.start(instruction.queue, instruction.queue != Queue::None), instruction.number);
        return;
    }
    const std::optional<View> barrier = viewIn(instruction.signals[0].barrier);
    if (!barrier) {
        return;
    }
    const Value& parity = m_registers[instruction.first];
    if (instruction.code == Code::BarrierInit) {
        m_ordering.initialise(*barrier, instruction.number);
    } else if (instruction.code == Code::BarrierEnd) {
        m_ordering.invalidate(*barrier);
    } else if (parity.guess != Guess::None || parity.mixed) {
        giveUp("its phase depends on an argument or on data, so it cannot be followed");
    } else if (m_program.buffers[barrier->buffer].external) {
        giveUp("its barrier comes from the caller, so its phases are not known");
    } else {
        m_signature = mix(m_signature, static_cast<std::uint64_t>(parity.number & 1));
        m_ordering.waitForPhase(*barrier, parityOf(instruction));
    }
}

} // namespace kdbg::schedule
