#include "core/schedule/run/planner.h"

#include "core/schedule/program/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace kdbg::schedule {
namespace {

constexpr std::int64_t kFewTrips = 3;
/// Small enough that the product of two sizes does not overflow.
constexpr std::int64_t kLargestGuess = 1 << 15;
constexpr std::uint64_t kProbeBudget = 20'000'000;
/// Past this many trips of the innermost loops, a run is too dear to repeat for every count.
constexpr std::int64_t kDenseWork = 100;
constexpr std::size_t kRungsToCombine = 4;
constexpr std::uint32_t kCombinations = 24;

double distance(std::int64_t trips, std::int64_t wanted) {
    constexpr double kMissed = 30;
    const double ratio = std::log2(static_cast<double>(trips) / static_cast<double>(wanted));
    // Too many trips are better than too few.
    return trips <= 0 ? kMissed - static_cast<double>(trips) : std::max(ratio, -2 * ratio);
}

/// Of all loops from that many trips; or above all of one, with the others short.
double distance(std::span<const std::int64_t> trips, std::int64_t wanted, std::optional<std::size_t> loop) {
    double sum = 0;
    for (std::size_t i = 0; i < trips.size(); ++i) {
        sum += i == loop ? 1000 * distance(trips[i], wanted)
                         : distance(trips[i], loop ? std::min(wanted, kFewTrips) : wanted);
    }
    return sum;
}

/// The most trips that the body of any loop makes in all.
std::int64_t workOf(const Program& program, std::span<const std::int64_t> trips) {
    std::vector<std::int64_t> totals;
    for (const LoopCode& loop : program.loops) {
        const std::int64_t outer = loop.parent < 0 ? 1 : totals[static_cast<std::size_t>(loop.parent)];
        totals.push_back(std::min<std::int64_t>(outer * trips[totals.size()], INT32_MAX));
    }
    return totals.empty() ? 0 : std::ranges::max(totals);
}

} // namespace

Planner::Planner(const Program& program) : m_program(program), m_rungs(program.inputs.size()) {
    std::ranges::transform(program.registers, std::back_inserter(m_registers), &Value::number);
    if (program.rank != 0) {
        m_registers[program.rank] = 0;
    }
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
        if (program.inputs[i].steers) {
            m_steering.push_back(i);
        }
    }
}

std::int64_t Planner::clamp(std::size_t input, std::int64_t value) const {
    const Input& limits = m_program.inputs[input];
    return std::clamp(value, limits.least, std::max(limits.least, limits.most / limits.unit));
}

/// Changes the inputs together and then one by one, to bring every loop, or above all one, near to that many trips.
Planner::Point Planner::descend(Point point, std::int64_t trips, std::optional<std::size_t> loop) {
    double best = HUGE_VAL;
    const auto consider = [&](const Point& candidate) {
        const Probe found = probe(candidate);
        const double cost = distance(found.trips, trips, loop) + (found.feasible ? 0 : 1e9);
        if (cost < best - 1e-9) {
            best = cost;
            point = candidate;
        }
    };
    const auto changeEach = [&] {
        for (double before = HUGE_VAL; best < before && best > 0 && m_steps < kProbeBudget;) {
            before = best;
            for (const std::size_t input : m_steering) {
                Point candidate = point;
                for (std::int64_t value = 0; value <= kLargestGuess; value += value < 4 ? 1 : (value + 1) / 2) {
                    candidate[input] = clamp(input, value);
                    consider(candidate);
                }
            }
        }
    };
    const Point start = point;
    consider(start);
    // Changed together, sizes may all fall to 0, and then no one of them can raise their product.
    if (loop) {
        changeEach();
    }
    for (std::int64_t value = 1; value <= kLargestGuess; value *= 2) {
        Point candidate = start;
        for (const std::size_t input : m_steering) {
            const Input::Kind kind = m_program.inputs[input].kind;
            if (kind != Input::Kind::ProgramId && kind != Input::Kind::ProgramCount) {
                candidate[input] = clamp(input, value / m_program.inputs[input].unit);
            }
        }
        consider(candidate);
    }
    changeEach();
    return point;
}

template <typename Differs>
std::optional<std::int64_t> Planner::seek(Point point, std::size_t input, std::int64_t stride, Differs differs) {
    const auto differsAt = [&](std::int64_t value) {
        point[input] = value;
        return differs(probe(point));
    };
    std::int64_t same = point[input];
    std::int64_t other = clamp(input, same + stride);
    for (; other != same && !differsAt(other); other = clamp(input, same + stride)) {
        same = other;
        stride *= 4;
    }
    if (other == same) {
        return std::nullopt;
    }
    // Changes tend to be evenly spaced, so the stride that was given is often exact.
    for (std::int64_t middle = other + (other > same ? -1 : 1); middle != same; middle = same + (other - same) / 2) {
        (differsAt(middle) ? other : same) = middle;
    }
    return other;
}

void Planner::add(const Point& point, const Probe& probe) {
    if (probe.feasible && m_seen.insert(probe.signature).second) {
        m_planned.push_back(scenarioAt(point));
    }
}

/// Steps one input from each value at which anything changes to the next.
void Planner::climb(Point point, std::size_t input, std::int64_t direction) {
    const Probe base = probe(point);
    Probe here = base;
    std::int64_t stride = direction;
    // Steps that change no trip count soon stop telling anything new.
    constexpr int kMostIdle = 6;
    for (int rung = 0, idle = 0; rung < 3 * m_dense && idle < kMostIdle && m_steps < kProbeBudget; ++rung) {
        const auto value = seek(point, input, stride, [&](const Probe& at) { return at.signature != here.signature; });
        if (!value) {
            return;
        }
        stride = *value - std::exchange(point[input], *value);
        const Probe next = probe(point);
        idle = next.trips == here.trips ? idle + 1 : 0;
        here = next;
        for (std::size_t loop = 0; loop < here.trips.size(); ++loop) {
            if (here.trips[loop] > std::max(m_dense, base.trips[loop])) {
                return;
            }
        }
        if (workOf(m_program, here.trips) > std::max(kDenseWork, 3 * workOf(m_program, base.trips))) {
            return;
        }
        add(point, here);
        if (std::cmp_less(rung, kRungsToCombine)) {
            m_rungs[input].push_back(*value);
        }
    }
}

/// Climbing changes one input at a time. This changes them together, and lets data vary from trip to trip.
void Planner::combine(const Point& base) {
    const bool noisy = m_program.agents() == 1 && std::ranges::any_of(m_steering, [&](std::size_t input) {
                           return m_program.inputs[input].kind == Input::Kind::Data;
                       });
    const std::int64_t limit = std::max(kDenseWork / 2, workOf(m_program, probe(base).trips));
    for (std::uint32_t draw = 1; draw <= kCombinations; ++draw) {
        Point point = base;
        for (const std::size_t input : m_steering) {
            const std::vector<std::int64_t>& rungs = m_rungs[input];
            const std::uint64_t choice = (mix(mix(draw, input), 0) >> 16U) % (rungs.size() + 1);
            point[input] = choice < rungs.size() ? rungs[choice] : base[input];
        }
        const Probe found = probe(point);
        if (!found.feasible || workOf(m_program, found.trips) > limit) {
            continue;
        }
        add(point, found);
        if (noisy) {
            m_planned.push_back(scenarioAt(point));
            m_planned.back().noise = draw;
        }
    }
}

std::optional<Scenario> Planner::reach(std::size_t loop, std::int64_t trips) {
    std::optional<Point> best;
    std::pair<std::int64_t, std::int64_t> least{INT64_MAX, 0};
    const auto isEnough = [&](const Probe& at) { return at.feasible && at.trips[loop] >= trips; };
    const auto consider = [&](const Point& point) {
        const Probe found = probe(point);
        const std::pair cost{workOf(m_program, found.trips), found.trips[loop]};
        if (isEnough(found) && cost < least) {
            least = cost;
            best = point;
        }
    };
    if (!m_program.code[m_program.loops[loop].begin].varies && !m_program.loops[loop].isWhile) {
        return std::nullopt;
    }
    for (const Point& base : m_bases) {
        for (const std::size_t input : m_steering) {
            Point point = base;
            point[input] = seek(base, input, 1, isEnough).value_or(base[input]);
            consider(point);
        }
    }
    if (!best) {
        consider(descend(m_bases.front(), trips, loop));
    }
    return best ? std::optional(scenarioAt(*best)) : std::nullopt;
}

std::vector<Scenario> Planner::plan(std::int64_t dense, std::int64_t longest) {
    m_dense = dense;
    Point start;
    for (const Input& input : m_program.inputs) {
        // Strides and the like get values that keep addresses apart.
        const bool apart = !input.steers && input.kind == Input::Kind::Argument;
        start.push_back(clamp(start.size(), apart ? 1009 + 2 * std::ssize(start) : 0));
    }
    m_bases = {descend(start, kFewTrips, std::nullopt)};
    for (std::size_t loop = 0; loop < m_program.loops.size() && m_steps < kProbeBudget; ++loop) {
        if (std::ranges::none_of(m_bases, [&](const Point& base) { return probe(base).trips[loop] > 0; })) {
            m_bases.push_back(descend(m_bases.front(), kFewTrips, loop));
        }
    }
    if (m_steering.size() > 1) {
        m_bases.push_back(descend(m_bases.front(), 1, std::nullopt));
    }
    for (const Point& base : m_bases) {
        add(base, probe(base));
        for (const std::size_t input : m_steering) {
            climb(base, input, -1);
            climb(base, input, 1);
        }
    }
    combine(m_bases.front());
    for (std::size_t loop = 0; loop < m_program.loops.size() && m_steps < kProbeBudget; ++loop) {
        if (std::cmp_not_equal(m_program.loops[loop].leader, loop)) {
            continue;
        }
        if (std::optional<Scenario> scenario = reach(loop, longest)) {
            m_planned.push_back(std::move(*scenario));
        }
    }
    return std::move(m_planned);
}

} // namespace kdbg::schedule
