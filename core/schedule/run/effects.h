#pragma once

#include "core/schedule/run/slots.h"

namespace kdbg::schedule {

/// The registers and memory of a run, and what each instruction that is not control flow does to them.
class Effects {
public:
    Effects(const ir::Module& module, const Program& program, const Scenario& scenario, const RunSettings& settings,
            Trace& trace);

    Value& operator[](Reg reg) { return m_registers[reg]; }
    Ordering& ordering() { return m_ordering; }

    /// The calls that follow act for this agent, with its block's registers.
    void enter(std::size_t agent);
    /// Whether it must wait for a barrier, or for another block to set one up.
    bool blocks(const Instruction& instruction);
    /// Stops trusting the run. `reason` is about the last event.
    void giveUp(std::string_view reason);
    /// Runs it. If it has an event, that is the trace's last, and `event`; otherwise that is 0. Gives a hash of the
    /// slots and phases that it used.
    std::uint64_t apply(const Instruction& instruction, EventId event);
    void finish();

private:
    void compute(const Instruction& instruction);
    void address(const Instruction& instruction);
    void select(const Instruction& instruction);
    void move(const Instruction& instruction);
    void narrow(const Instruction& instruction);
    void transform(const Instruction& instruction);
    void applyOrdered(const Instruction& instruction);
    void accessMemory(const Instruction& instruction);
    void wait(const Instruction& instruction);
    void dot(const Instruction& instruction);
    void mma(const Instruction& instruction);
    void useBarrier(const Instruction& instruction);
    void meet(const Instruction& instruction);
    void readResponse(const Instruction& instruction, std::uint32_t poison);
    void applyInBlock(const Instruction& instruction);

    /// A bit for each block in which the instruction acts.
    std::uint32_t blocksReached(const Instruction& instruction) const;
    bool awaitsPeer(const Instruction& instruction);

    /// Reads the operands that are in registers, and gives their poison.
    std::uint32_t useOperands(const Instruction& instruction);
    std::uint32_t readViews(const Instruction& instruction, TaskId task);
    void signal(const Instruction& instruction, TaskId task, std::int64_t arrivals);
    /// Absent, with a hazard or a doubt, if the register does not name a part of a buffer.
    std::optional<View> viewIn(Reg reg);
    void give(const Instruction& instruction, Value value);
    std::int64_t addressOf(const Instruction& instruction, std::size_t operands) const;
    std::int64_t inputOf(const Instruction& instruction);
    std::int64_t parityOf(const Instruction& wait) const;

    const ir::Module& m_module;
    const Program& m_program;
    const Scenario& m_scenario;
    const RunSettings& m_settings;
    Trace& m_trace;
    Ordering m_ordering;
    Slots m_slots;
    /// The registers of all blocks, and of the one that runs.
    std::vector<Value> m_files;
    std::span<Value> m_registers;
    std::size_t m_agent = 0;
    std::uint8_t m_block = 0;
    /// Set while an instruction that reaches several blocks acts in one of them.
    std::optional<std::uint8_t> m_reached;
    /// For each agent, whether it has stored to shared memory since its last cluster barrier.
    std::array<bool, kMostAgents> m_unreleased{};
    /// How many requests for a tile each block has had answered, and which answer each buffer holds.
    std::array<std::int64_t, kMostAgents> m_requests{};
    std::map<View::Place, std::int64_t> m_responses;
    std::vector<Value> m_moving;
    EventId m_event = 0;
    std::uint64_t m_signature = 0;
    std::uint64_t m_draws = 0;
};

} // namespace kdbg::schedule
