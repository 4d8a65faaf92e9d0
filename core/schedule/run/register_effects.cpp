// The half of Effects that stays in registers.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/run/effects.h"

#include <algorithm>

namespace kdbg::schedule {

Effects::Effects(const ir::Module& module, const Program& program, const Scenario& scenario,
                 const RunSettings& settings, Trace& trace)
    : m_module(module), m_program(program), m_scenario(scenario), m_settings(settings), m_trace(trace),
      m_ordering(module, program, trace), m_slots(module, program, trace, m_ordering, settings.tier == Tier::Record) {
    for (std::int64_t block = 0; block < program.blocks; ++block) {
        const auto file = m_files.insert(m_files.end(), program.registers.begin(), program.registers.end());
        if (program.rank != 0) {
            file[program.rank] = {.number = block, .mixed = false};
        }
    }
    enter(0);
}

std::uint64_t Effects::apply(const Instruction& instruction, EventId event) {
    m_event = event;
    if (isArithmetic(instruction.code)) {
        compute(instruction);
        return 0;
    }
    m_signature = 0;
    switch (instruction.code) {
    case Code::Select: select(instruction); break;
    case Code::Address: address(instruction); break;
    case Code::Assume:
        m_trace.infeasible = m_trace.infeasible || !m_registers[instruction.predicate].mayBeTrue();
        break;
    case Code::BlockBarrier: break;
    case Code::Move: move(instruction); break;
    case Code::Subview: narrow(instruction); break;
    case Code::Plain:
    case Code::Load:
    case Code::Prefetch:
    case Code::Store: transform(instruction); break;
    default: applyOrdered(instruction); break;
    }
    return m_signature;
}

void Effects::finish() {
    m_ordering.finish();
    m_slots.finish();
}

void Effects::give(const Instruction& instruction, Value value) {
    value.source = m_event;
    if (instruction.result != 0) {
        m_registers[instruction.result] = value;
    }
    for (const Reg result : instruction.moreResults) {
        m_registers[result] = value;
    }
}

void Effects::compute(const Instruction& instruction) {
    const Value& first = m_registers[instruction.first];
    const Value& second = m_registers[instruction.second];
    const std::optional<std::int64_t> number = evaluate(instruction, first.number, second.number);
    m_trace.infeasible = m_trace.infeasible || (!number && instruction.tier != Tier::Record);
    const Code code = instruction.code;
    const bool isAnd = instruction.operation == triton::Op::And;
    Value& result = m_registers[instruction.result];
    result.number = number.value_or(0);
    result.source = m_event;
    result.mixed = false;
    if (instruction.tensor) {
        const bool allFalse = isAnd && (!first.mayBeTrue() || !second.mayBeTrue());
        result.mixed = !allFalse && (first.mixed || (isAnd ? second.mixed : code != Code::Same));
    }
    result.guess = std::max(first.guess, second.guess);
    const bool bounds = isBetween(instruction.operation, triton::Op::RemS, triton::Op::RemU) || isAnd;
    if (code == Code::Compare || (result.guess == Guess::Argument && (bounds || instruction.width == 1))) {
        result.guess = Guess::None;
    }
}

std::int64_t Effects::addressOf(const Instruction& instruction, std::size_t operands) const {
    // Linear in each offset, so that moving a pointer twice equals moving it once by the sum.
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < std::min(operands, instruction.operands.size()); ++i) {
        sum += static_cast<std::uint64_t>(m_registers[instruction.operands[i]].number) * (i == 0 ? 1 : mix(0, i) | 1U);
    }
    return static_cast<std::int64_t>(sum);
}

void Effects::address(const Instruction& instruction) {
    give(instruction, {.number = addressOf(instruction, instruction.operands.size())});
}

void Effects::select(const Instruction& instruction) {
    give(instruction, m_registers[instruction.operands[m_registers[instruction.predicate].number != 0 ? 1 : 2]]);
}

void Effects::move(const Instruction& instruction) {
    m_moving.clear();
    for (const Transfer& transfer : instruction.transfers) {
        if (transfer.tier >= m_settings.tier) {
            m_moving.push_back(m_registers[transfer.from]);
        }
    }
    auto value = m_moving.begin();
    for (const Transfer& transfer : instruction.transfers) {
        if (transfer.tier >= m_settings.tier) {
            m_registers[transfer.to] = *value++;
        }
    }
}

void Effects::narrow(const Instruction& instruction) {
    View view = m_registers[instruction.view].view;
    if (const Value& rank = m_registers[instruction.block]; instruction.block != 0) {
        const bool known =
            !rank.mixed && rank.guess == Guess::None && rank.number >= 0 && rank.number < m_program.blocks;
        view.block = known ? static_cast<std::uint8_t>(rank.number) : 0;
        view.state = known ? view.state : View::State::Elsewhere;
    }
    const bool linear = view.state == View::State::Valid && m_program.buffers[view.buffer].linear;
    for (const Cut& cut : instruction.cuts) {
        const Value& offset = m_registers[cut.offset];
        if (view.state != View::State::Valid) {
            break;
        }
        if (offset.guess != Guess::None || offset.mixed) {
            view.state = View::State::Unfollowed;
            break;
        }
        if (cut.axis != Cut::Axis::Footprint && (offset.number < 0 || offset.number > cut.extent - cut.size)) {
            view.state = View::State::OutOfRange;
            view.begin = static_cast<std::uint32_t>(offset.number);
            break;
        }
        const auto cutRange = [&]<typename Bound>(Bound& low, Bound& high) {
            const std::int64_t from = low;
            const std::int64_t length = high - from;
            low = static_cast<Bound>(from + length * offset.number / cut.extent);
            high = static_cast<Bound>(from + (length * (offset.number + cut.size) + cut.extent - 1) / cut.extent);
        };
        if (cut.axis == Cut::Axis::Slots || linear) {
            cutRange(view.begin, view.end);
            view.end = std::min(view.end, m_program.buffers[view.buffer].elements);
        } else if (cut.axis == Cut::Axis::Footprint) {
            continue;
        } else if ((cut.axis == Cut::Axis::Rows) != view.transposed) {
            cutRange(view.top, view.bottom);
        } else {
            cutRange(view.left, view.right);
        }
        view.inexact = view.inexact || (view.reshaped && cut.axis != Cut::Axis::Slots);
    }
    view.transposed = view.transposed != instruction.transposes;
    view.reshaped = view.reshaped || (instruction.reshapes && !linear);
    give(instruction, {.view = view});
}

std::int64_t Effects::inputOf(const Instruction& instruction) {
    const auto input = static_cast<std::size_t>(instruction.input);
    const bool changes =
        m_scenario.noise != 0 && instruction.loop >= 0 && m_program.inputs[input].kind == Input::Kind::Data;
    // Only inputs that steer draw, so that a recorded run makes the same choices.
    return changes && m_program.inputs[input].steers && (mix(m_scenario.noise, ++m_draws) >> 20U & 1U) != 0
               ? 0
               : m_scenario.values[input];
}

std::uint32_t Effects::useOperands(const Instruction& instruction) {
    std::uint32_t poison = 0;
    for (const Reg reg : instruction.operands) {
        const Value& value = m_registers[reg];
        poison = poison != 0 ? poison : value.poison;
        if (value.pending != 0 && m_event != 0 && !m_ordering.isDone(value.pending)) {
            Finding finding{.kind = HazardKind::DotResultNotReady,
                            .event = m_event,
                            .other = m_trace.tasks[value.pending].issue,
                            .task = value.pending};
            m_ordering.explain(finding);
            m_trace.find(finding);
        }
    }
    return poison;
}

void Effects::transform(const Instruction& instruction) {
    Value result{.number = 0, .poison = useOperands(instruction)};
    const bool active = m_registers[instruction.predicate].mayBeTrue();
    if (instruction.code == Code::Store && active) {
        m_slots.confirm(result.poison);
    }
    if (const Value& condition = m_registers[instruction.first]; instruction.absorbs && !condition.mixed) {
        result.poison = m_registers[instruction.operands[condition.number != 0 ? 1 : 2]].poison;
    } else if (instruction.absorbs && m_slots.isFromMaskedCopy(result.poison)) {
        // Selecting by the copy's own mask is how one gets rid of what it left undefined.
        result.poison = 0;
    }
    if (m_settings.tier == Tier::Record && m_event != 0) {
        const bool names = instruction.code == Code::Load || instruction.code == Code::Prefetch;
        result.number = addressOf(instruction, names ? static_cast<std::size_t>(instruction.number) : SIZE_MAX);
        m_trace.events[m_event].address = result.number;
        m_trace.events[m_event].masked = !active;
    }
    if (instruction.input >= 0) {
        const Input::Kind kind = m_program.inputs[static_cast<std::size_t>(instruction.input)].kind;
        result = {.number = inputOf(instruction),
                  .mixed = false,
                  .guess = kind == Input::Kind::Data ? Guess::Data : Guess::Argument};
    }
    give(instruction, result);
}

} // namespace kdbg::schedule
