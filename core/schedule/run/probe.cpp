// The half of Planner that finds what a choice of inputs leads to.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/run/planner.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

/// A probe runs one trip of a for loop, but has to count a while loop's.
constexpr std::int64_t kMostWhileTrips = 300;
constexpr int kMostSteps = 50'000;
/// With inputs up to this, arithmetic that wraps round is taken to be meant: a hash, say.
constexpr std::int64_t kOrdinaryInput = 4096;

bool overflows(const Instruction& instruction, std::int64_t first, std::int64_t second, std::int64_t result) {
    const auto left = static_cast<std::uint64_t>(first);
    const auto right = static_cast<std::uint64_t>(second);
    const auto wrapped = static_cast<std::uint64_t>(result);
    return instruction.width == 32 && ((instruction.operation == triton::Op::AddI && left + right != wrapped) ||
                                       (instruction.operation == triton::Op::SubI && left - right != wrapped) ||
                                       (instruction.operation == triton::Op::MulI && left * right != wrapped));
}

/// Whether none of the innermost loops whose length the inputs decide has done any ordered work.
bool isIdle(const Program& program, std::span<const int> trips) {
    for (std::size_t i = 0; i < trips.size(); ++i) {
        const LoopCode& loop = program.loops[i];
        if (trips[i] > 0 && loop.ordered && !loop.hasInner && (loop.isWhile || program.code[loop.begin].varies)) {
            return false;
        }
    }
    return true;
}

/// A probe has no memory, so it takes each trip to read the next response of cluster launch control.
bool bringsWork(const Instruction& read, const std::vector<std::int64_t>& trips, const Scenario& scenario) {
    const std::int64_t responses = 1 + (read.loop < 0 ? 0 : trips[static_cast<std::size_t>(read.loop)]);
    return responses < scenario.values[static_cast<std::size_t>(read.input)];
}

} // namespace

Scenario Planner::scenarioAt(const Point& point) const {
    Scenario scenario{.values = point};
    for (std::size_t i = 0; i < point.size(); ++i) {
        scenario.values[i] *= m_program.inputs[i].unit;
    }
    for (std::size_t i = 0; i < point.size(); ++i) {
        for (std::size_t j = 0; j < point.size() && m_program.inputs[i].kind == Input::Kind::ProgramCount; ++j) {
            const Input& other = m_program.inputs[j];
            if (other.kind == Input::Kind::ProgramId && other.axis == m_program.inputs[i].axis) {
                scenario.values[i] = std::max(scenario.values[i], scenario.values[j] + other.unit);
            }
        }
    }
    return scenario;
}

std::optional<Planner::EmptyLaunch> Planner::asEmptyLaunch(const Scenario& scenario, std::span<const int> tripsMade) {
    constexpr std::int64_t kLarge = 1 << 14;
    if (!isIdle(m_program, tripsMade)) {
        return std::nullopt;
    }
    Point point;
    for (const Input& input : m_program.inputs) {
        point.push_back(scenario.values[point.size()] / input.unit);
    }
    const std::vector<std::int64_t> trips = probe(point).trips;
    // Each argument that is 0, and then all of them, since a count may be their product.
    std::vector<std::vector<std::size_t>> choices;
    std::vector<std::size_t> zeros;
    for (const std::size_t input : m_steering) {
        if (m_program.inputs[input].kind == Input::Kind::Argument && point[input] == 0) {
            choices.push_back({input});
            zeros.push_back(input);
        }
    }
    choices.push_back(zeros);
    for (const std::vector<std::size_t>& sizes : choices) {
        const auto raised = [&](std::int64_t value) {
            Point other = point;
            for (const std::size_t input : sizes) {
                other[input] = clamp(input, std::max<std::int64_t>(value / m_program.inputs[input].unit, 1));
            }
            return other;
        };
        // A size makes a loop longer and longer, which a flag does not.
        const Probe large = probe(raised(kLarge));
        const Probe larger = probe(raised(2 * kLarge));
        for (std::size_t loop = 0; loop < trips.size(); ++loop) {
            if (trips[loop] == 0 && larger.trips[loop] > std::max<std::int64_t>(large.trips[loop], 0)) {
                return EmptyLaunch{sizes, loop, scenarioAt(raised(1))};
            }
        }
    }
    return std::nullopt;
}

std::uint32_t Planner::probeControl(const Instruction& instruction, std::uint32_t position, const Scenario& scenario,
                                    Probe& probe) {
    const auto loop = static_cast<std::size_t>(instruction.loop);
    const std::int64_t first = m_registers[instruction.first];
    switch (instruction.code) {
    case Code::Jump: return instruction.target;
    case Code::Branch:
        probe.signature = mix(probe.signature, first != 0 ? 1 : 0);
        return first != 0 ? position + 1 : instruction.target;
    case Code::LoopBegin:
        probe.trips[loop] = 0;
        if (instruction.result != 0) {
            const std::int64_t step = m_registers[instruction.accumulates];
            probe.feasible = probe.feasible && (step > 0 || !instruction.varies);
            probe.trips[loop] = cappedTripCount(first, m_registers[instruction.second], step);
            m_registers[instruction.result] = first;
            return probe.trips[loop] > 0 ? position + 1 : instruction.target;
        }
        break;
    case Code::LoopTest: {
        const bool goesOn = instruction.input >= 0
                                ? probe.trips[loop] < scenario.values[static_cast<std::size_t>(instruction.input)]
                                : first != 0;
        return goesOn ? position + 1 : m_program.loops[loop].end + 1;
    }
    case Code::LoopNext:
        return m_program.loops[loop].isWhile && ++probe.trips[loop] < kMostWhileTrips ? instruction.target
                                                                                      : position + 1;
    // Partitions lie in line, so one runs on into the next.
    case Code::Exit: return instruction.partition == 0 ? UINT32_MAX : position + 1;
    case Code::Assume: probe.feasible = probe.feasible && m_registers[instruction.predicate] != 0; break;
    default: break;
    }
    return position + 1;
}

void Planner::moveAtOnce(std::span<const Transfer> transfers) {
    m_moving.clear();
    std::ranges::transform(transfers, std::back_inserter(m_moving),
                           [&](const Transfer& transfer) { return m_registers[transfer.from]; });
    for (std::size_t i = 0; i < m_moving.size(); ++i) {
        m_registers[transfers[i].to] = m_moving[i];
    }
}

Planner::Probe Planner::probe(const Point& point) {
    const Scenario scenario = scenarioAt(point);
    const std::vector<std::uint32_t>& next = m_program.next[static_cast<std::size_t>(Tier::Probe)];
    Probe probe{.trips = std::vector<std::int64_t>(m_program.loops.size(), -1)};
    // Compilers assume that bounds do not overflow, so sizes that make them do so prove nothing.
    const bool isHuge =
        std::ranges::any_of(m_steering, [&](std::size_t input) { return scenario.values[input] > kOrdinaryInput; });
    int steps = 0;
    for (std::uint32_t position = 0; position != UINT32_MAX && steps < kMostSteps; ++steps) {
        position = next[position];
        const Instruction& instruction = m_program.code[position];
        std::int64_t& result = m_registers[instruction.result];
        if (isArithmetic(instruction.code)) {
            const std::int64_t first = m_registers[instruction.first];
            const std::int64_t second = m_registers[instruction.second];
            const std::optional<std::int64_t> number = evaluate(instruction, first, second);
            probe.feasible = probe.feasible && number && !(isHuge && overflows(instruction, first, second, *number));
            result = number.value_or(0);
            if (instruction.code == Code::Compare) {
                // With the order in it, a search cannot step over the one value at which two sides are equal.
                const bool below = instruction.relation <= triton::Predicate::Ne && first < second;
                probe.signature = mix(probe.signature, static_cast<std::uint64_t>(below ? 2 : result));
            }
        } else if (instruction.code == Code::Select) {
            result = m_registers[instruction.operands[m_registers[instruction.predicate] != 0 ? 1 : 2]];
        } else if (instruction.code == Code::Move) {
            moveAtOnce(instruction.transfers);
        } else if (instruction.input >= 0 && instruction.code == Code::Read) {
            result = bringsWork(instruction, probe.trips, scenario) ? m_registers[instruction.first] : -1;
        } else if (instruction.input >= 0 && instruction.code != Code::LoopTest) {
            result = scenario.values[static_cast<std::size_t>(instruction.input)];
        } else {
            position = probeControl(instruction, position, scenario, probe);
            continue;
        }
        ++position;
    }
    for (const std::int64_t trips : probe.trips) {
        probe.signature = mix(probe.signature, static_cast<std::uint64_t>(trips));
    }
    probe.signature = probe.feasible ? probe.signature : 0;
    m_steps += static_cast<std::uint64_t>(steps);
    return probe;
}

} // namespace kdbg::schedule
