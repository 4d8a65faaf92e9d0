// The part of Effects that deals with named barriers and with the other blocks of a cluster.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/run/effects.h"

#include <algorithm>

namespace kdbg::schedule {

void Effects::enter(std::size_t agent) {
    m_agent = agent;
    m_block = m_program.blockOf(agent);
    m_registers = std::span(m_files).subspan(m_block * m_program.registers.size(), m_program.registers.size());
}

std::uint32_t Effects::blocksReached(const Instruction& instruction) const {
    const std::uint32_t all = (1U << static_cast<unsigned>(m_program.blocks)) - 1;
    switch (instruction.reach) {
    case Reach::Pair: return m_block % 2 == 0 ? (3U << m_block) & all : 0;
    case Reach::Cluster: return m_block == 0 ? all : 0;
    case Reach::Listed: return static_cast<std::uint32_t>(m_registers[instruction.block].number) & all;
    default: return 1U << m_block;
    }
}

// The compiler adds a cluster barrier after the barriers' initialisation, which this stands in for.
bool Effects::awaitsPeer(const Instruction& instruction) {
    const std::uint32_t reached = blocksReached(instruction);
    for (const Signal& signal : instruction.signals) {
        View barrier = m_registers[signal.barrier].view;
        const std::uint32_t targets = instruction.reach == Reach::Own ? 1U << barrier.block : reached;
        for (std::int64_t block = 0; block < m_program.blocks; ++block) {
            barrier.block = static_cast<std::uint8_t>(block);
            if (barrier.state == View::State::Valid && barrier.block != m_block &&
                (targets >> barrier.block & 1U) != 0 && !m_ordering.isInitialised(barrier)) {
                return true;
            }
        }
    }
    return false;
}

void Effects::meet(const Instruction& instruction) {
    const Value& id = m_registers[instruction.first];
    const Value& count = m_registers[instruction.second];
    if (id.mixed || id.guess != Guess::None || count.mixed || count.guess != Guess::None) {
        giveUp("its barrier or its number of threads depends on an argument or on data, so it cannot be followed");
        return;
    }
    m_signature = mix(m_signature, static_cast<std::uint64_t>(id.number));
    if (instruction.code == Code::SyncWait) {
        m_ordering.waitForMeeting(static_cast<int>(id.number), count.number);
        return;
    }
    if (instruction.relaxed && m_unreleased[m_agent]) {
        giveUp("it is relaxed, so the other blocks may not see the stores before it");
    }
    m_unreleased[m_agent] = m_unreleased[m_agent] && id.number >= 0;
    m_ordering.joinMeeting(static_cast<int>(id.number), instruction.number, count.number);
}

/// The nth response of cluster launch control brings a tile if the block gets more than n.
void Effects::readResponse(const Instruction& instruction, std::uint32_t poison) {
    // It steers the kernel, so a wrong one matters whatever is stored.
    m_slots.confirm(poison);
    const View& view = m_registers[instruction.reads[0]].view;
    const auto found = m_responses.find(view.place());
    const bool brings = found != m_responses.end() && found->second < inputOf(instruction);
    give(instruction,
         {.number = brings ? m_registers[instruction.first].number : -1, .mixed = false, .guess = Guess::Argument});
}

} // namespace kdbg::schedule
