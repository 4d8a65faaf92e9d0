// Runs a program's control flow: its loops and branches, and each block's partitions in turn.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/run/effects.h"

#include <algorithm>
#include <map>

namespace kdbg::schedule {
namespace {

// Of a long loop, a recorded run keeps the detail of only the first and the last trips.
constexpr int kRecordedHead = 24;
constexpr int kRecordedTail = 3;

struct Frame {
    std::uint32_t instance = 0;
    int trip = 0;
    std::int64_t trips = 0;
    std::int64_t step = 0;
    std::uint64_t signature = 0;
};

struct Thread {
    enum class State : std::uint8_t { Idle, Running, Done };

    State state = State::Idle;
    std::uint32_t position = 0;
    std::vector<Frame> frames;
    /// The first event after its last loop, or of the trip under way.
    EventId windowBegin = 0;
    bool detailed = false;
};

class Machine {
public:
    Machine(const ir::Module& module, const Program& program, const Scenario& scenario, const RunSettings& settings)
        : m_program(program), m_scenario(scenario), m_settings(settings),
          m_effects(module, program, scenario, settings, m_trace), m_threads(program.agents()) {
        for (std::size_t agent = 0; agent < m_threads.size(); agent += program.partitions.size()) {
            m_threads[agent].state = Thread::State::Running;
            m_threads[agent].detailed = settings.tier == Tier::Record;
        }
    }

    Trace run() {
        while (m_trace.steps < m_settings.budget && !m_trace.infeasible && !m_trace.finished) {
            const std::uint64_t before = m_trace.steps;
            for (Thread& thread : m_threads) {
                advance(thread);
            }
            m_trace.finished = std::ranges::count(m_threads, Thread::State::Running, &Thread::state) == 0;
            if (m_trace.steps == before && !m_trace.finished) {
                breakDeadlock();
            }
        }
        if (m_trace.finished) {
            m_effects.finish();
        }
        return std::move(m_trace);
    }

private:
    std::size_t agentOf(const Thread& thread) const { return static_cast<std::size_t>(&thread - m_threads.data()); }

    const Instruction& fetch(Thread& thread) const {
        const Tier tier = thread.detailed ? Tier::Record : Tier::Check;
        thread.position = m_program.next[static_cast<std::size_t>(tier)][thread.position];
        return m_program.code[thread.position];
    }

    /// To the end of a trip, so that partitions keep pace with each other, or until it must wait.
    void advance(Thread& thread) {
        m_effects.enter(agentOf(thread));
        while (thread.state == Thread::State::Running && m_trace.steps < m_settings.budget) {
            const Instruction& instruction = fetch(thread);
            if ((isOrdered(instruction.code) && m_effects.blocks(instruction)) ||
                (instruction.code == Code::Join && !tryJoin(agentOf(thread)))) {
                return;
            }
            step(thread, instruction);
            if (instruction.code == Code::LoopNext) {
                return;
            }
        }
    }

    /// Lets each wait report that it is endless, and then goes on as if it had ended, to complete the chart.
    void breakDeadlock() {
        std::map<std::uint32_t, Thread*> waiters;
        const auto tripOf = [](const Thread& thread) { return thread.frames.empty() ? 0 : thread.frames.back().trip; };
        for (Thread& thread : m_threads) {
            if (thread.state == Thread::State::Running && isOrdered(fetch(thread).code)) {
                // Of the blocks that are stuck at one op, the one that is furthest behind holds up the others.
                Thread*& first = waiters[thread.position];
                first = first && tripOf(*first) <= tripOf(thread) ? first : &thread;
            }
        }
        for (Thread& thread : m_threads) {
            if (thread.state != Thread::State::Running || waiters[thread.position] != &thread) {
                continue;
            }
            m_effects.enter(agentOf(thread));
            const Instruction& stuck = fetch(thread);
            // The hardware does not wait for a block that has ended, and compilers add arrivals for idle partitions.
            if (const std::int64_t barrier = m_effects[stuck.first].number;
                stuck.code == Code::SyncWait && (barrier == kTeamBarrier || (barrier < 0 && hasBlockEnded()))) {
                addEvent(thread, stuck);
                m_effects.giveUp("not every partition of every block arrives at this cluster barrier");
            }
            step(thread, stuck);
        }
        ++m_trace.steps;
        m_trace.mute();
    }

    bool hasBlockEnded() const {
        return std::ranges::any_of(m_threads, [&](const Thread& thread) {
            return agentOf(thread) % m_program.partitions.size() == 0 && thread.state == Thread::State::Done;
        });
    }

    bool tryJoin(std::size_t parent) {
        const auto others = std::span(m_threads).subspan(parent + 1, m_program.partitions.size() - 1);
        if (std::ranges::count(others, Thread::State::Running, &Thread::state) != 0) {
            return false;
        }
        for (Thread& other : others) {
            if (std::exchange(other.state, Thread::State::Idle) == Thread::State::Done) {
                m_effects.ordering().join(parent, agentOf(other));
            }
        }
        return true;
    }

    EventId addEvent(const Thread& thread, const Instruction& instruction) {
        const auto id = static_cast<EventId>(m_trace.events.size());
        m_trace.events.push_back({.instruction = thread.position,
                                  .instance = thread.frames.empty() ? 0 : thread.frames.back().instance,
                                  .trip = thread.frames.empty() ? 0 : thread.frames.back().trip,
                                  .partition = static_cast<std::uint8_t>(agentOf(thread))});
        if (!thread.detailed) {
            return id;
        }
        const auto link = [&](Reg reg) {
            if (const EventId source = m_effects[reg].source; source != 0) {
                m_trace.edges.push_back({source, id, Edge::Kind::Value});
            }
        };
        if (instruction.code == Code::Select) {
            link(instruction.predicate);
            link(instruction.operands[m_effects[instruction.predicate].number != 0 ? 1 : 2]);
        } else if (instruction.code != Code::Wait) {
            std::ranges::for_each(instruction.operands, link);
            std::ranges::for_each(instruction.reads, link);
            std::ranges::for_each(instruction.cuts, link, &Cut::offset);
            std::ranges::for_each(instruction.signals, link, &Signal::barrier);
            link(instruction.accumulator);
            link(instruction.view);
        }
        return id;
    }

    void step(Thread& thread, const Instruction& instruction) {
        ++m_trace.steps;
        const Code code = instruction.code;
        if (m_settings.coverage && code > Code::Move) {
            (*m_settings.coverage)[thread.position].ran = true;
        }
        if (code > Code::Move && code <= Code::Exit) {
            steer(thread, instruction);
            return;
        }
        if (m_settings.coverage && isArithmetic(code) && !thread.frames.empty()) {
            watchDrift(thread, instruction);
        }
        const bool shown = instruction.kind != EventKind::Index || (thread.detailed && code != Code::Move);
        const bool counts = code > Code::Subview || (shown && instruction.op != ir::OpId::None);
        const std::uint64_t signature = m_effects.apply(instruction, counts ? addEvent(thread, instruction) : 0);
        if (signature != 0 && !thread.frames.empty()) {
            thread.frames.back().signature = mix(thread.frames.back().signature, signature);
        }
        ++thread.position;
    }

    /// An op that has always gone one way may be heading for the other, on a trip later than any that was run.
    void watchDrift(const Thread& thread, const Instruction& instruction) {
        const std::int64_t first = m_effects[instruction.first].number;
        std::int64_t threshold = m_effects[instruction.second].number;
        const triton::Op operation = instruction.operation;
        const bool hasThreshold = instruction.code == Code::Compare || isDivision(operation) ||
                                  isBetween(operation, triton::Op::MinS, triton::Op::MaxU) ||
                                  (operation == triton::Op::And && instruction.width != 1);
        if (isRightShift(operation)) {
            threshold = std::int64_t{1} << std::clamp<std::int64_t>(threshold, 0, 62);
        } else if (instruction.tensor || !hasThreshold) {
            return;
        }
        const auto gap =
            static_cast<std::int64_t>(static_cast<std::uint64_t>(first) - static_cast<std::uint64_t>(threshold));
        const Frame& frame = thread.frames.back();
        Coverage& seen = (*m_settings.coverage)[thread.position];
        const bool outcome =
            instruction.code == Code::Compare ? evaluate(instruction, first, threshold) == 1 : gap >= 0;
        seen.outcomes |= outcome ? 2U : 1U;
        const double slope = static_cast<double>(gap) - static_cast<double>(seen.lastGap);
        if (frame.trip > 0 && seen.lastInstance == frame.instance && slope * static_cast<double>(gap) < 0) {
            const double remaining = std::min(-static_cast<double>(gap) / slope, 1e9);
            // One that tracks the loop's end goes the other way only past it, however long the loop is.
            if (frame.trip + remaining > static_cast<double>(frame.trips) + 2) {
                seen.horizon = std::max(seen.horizon, frame.trip + static_cast<std::int64_t>(remaining) + 2);
            }
        }
        seen.lastGap = gap;
        seen.lastInstance = frame.instance;
    }

    void steer(Thread& thread, const Instruction& instruction) {
        const std::uint32_t following = thread.position + 1;
        switch (instruction.code) {
        case Code::Jump: thread.position = instruction.target; break;
        case Code::Branch:
            thread.position = m_effects[instruction.first].number != 0 ? following : instruction.target;
            break;
        case Code::LoopBegin: beginLoop(thread, instruction); break;
        case Code::LoopTest: testLoop(thread, instruction); break;
        case Code::LoopNext: endTrip(thread); break;
        case Code::Fork: {
            const std::size_t child = agentOf(thread) + static_cast<std::size_t>(instruction.number);
            m_effects.ordering().fork(agentOf(thread), child);
            m_threads[child] = {.state = Thread::State::Running, .position = following, .detailed = thread.detailed};
            thread.position = instruction.target;
            break;
        }
        case Code::Exit: thread.state = Thread::State::Done; break;
        default: thread.position = following; break;
        }
    }

    void beginLoop(Thread& thread, const Instruction& instruction) {
        Frame frame{.instance = static_cast<std::uint32_t>(m_trace.instances.size()), .trips = INT32_MAX};
        m_trace.instances.push_back(
            {.loop = instruction.loop, .begin = addEvent(thread, instruction), .windowBegin = thread.windowBegin});
        if (instruction.result != 0) {
            const Value lower = m_effects[instruction.first];
            const Value& step = m_effects[instruction.accumulates];
            frame.step = step.number;
            frame.trips = cappedTripCount(lower.number, m_effects[instruction.second].number, frame.step);
            const bool exact = lower.guess == Guess::None && step.guess == Guess::None;
            m_effects[instruction.result] = {
                .number = lower.number, .mixed = false, .guess = exact ? Guess::None : Guess::Argument};
            m_trace.infeasible = m_trace.infeasible || (frame.step <= 0 && instruction.varies);
        }
        thread.frames.push_back(frame);
        beginTrip(thread);
    }

    const LoopCode& loopOf(const Thread& thread) const {
        return m_program.loops[static_cast<std::size_t>(m_trace.instances[thread.frames.back().instance].loop)];
    }

    void beginTrip(Thread& thread) {
        if (thread.frames.back().trip >= thread.frames.back().trips) {
            endLoop(thread);
            return;
        }
        thread.position = loopOf(thread).begin + 1;
        enterWindow(thread);
    }

    void enterWindow(Thread& thread) const {
        thread.windowBegin = static_cast<EventId>(m_trace.events.size());
        thread.detailed = m_settings.tier == Tier::Record && std::ranges::all_of(thread.frames, [](const Frame& frame) {
                              return frame.trip < kRecordedHead || frame.trip >= frame.trips - kRecordedTail;
                          });
    }

    void testLoop(Thread& thread, const Instruction& instruction) {
        if (thread.frames.empty() ||
            (instruction.input >= 0
                 ? thread.frames.back().trip < m_scenario.values[static_cast<std::size_t>(instruction.input)]
                 : m_effects[instruction.first].number != 0)) {
            ++thread.position;
        } else {
            endLoop(thread);
        }
    }

    void endTrip(Thread& thread) {
        Frame& frame = thread.frames.back();
        m_trace.instances[frame.instance].signatures.push_back(frame.signature);
        if (thread.frames.size() > 1) {
            Frame& outer = thread.frames[thread.frames.size() - 2];
            outer.signature = mix(outer.signature, frame.signature);
        }
        frame.signature = 0;
        // With nothing to check, the middle of a long loop is of no use.
        const bool skips = !m_program.ordered && frame.trip == kRecordedHead && !loopOf(thread).isWhile;
        const std::int64_t trips = skips ? std::max<std::int64_t>(frame.trips - kRecordedTail - frame.trip, 1) : 1;
        m_trace.instances[frame.instance].trips = frame.trip += static_cast<int>(trips);
        if (const Reg counter = m_program.code[loopOf(thread).begin].result; counter != 0) {
            std::int64_t& number = m_effects[counter].number;
            number =
                static_cast<std::int64_t>(static_cast<std::uint64_t>(number) +
                                          static_cast<std::uint64_t>(frame.step) * static_cast<std::uint64_t>(trips));
        }
        beginTrip(thread);
    }

    void endLoop(Thread& thread) {
        m_trace.instances[thread.frames.back().instance].end = static_cast<EventId>(m_trace.events.size());
        thread.position = loopOf(thread).end + 1;
        thread.frames.pop_back();
        enterWindow(thread);
    }

    const Program& m_program;
    const Scenario& m_scenario;
    const RunSettings& m_settings;
    Trace m_trace;
    Effects m_effects;
    std::vector<Thread> m_threads;
};

} // namespace

Trace run(const ir::Module& module, const Program& program, const Scenario& scenario, const RunSettings& settings) {
    return Machine(module, program, scenario, settings).run();
}

std::vector<int> tripsOf(const Program& program, const Trace& trace) {
    std::vector<int> trips(program.loops.size(), -1);
    for (const Instance& instance : std::span(trace.instances).subspan(1)) {
        int& most = trips[static_cast<std::size_t>(instance.loop)];
        most = std::max(most, instance.trips);
    }
    return trips;
}

} // namespace kdbg::schedule
