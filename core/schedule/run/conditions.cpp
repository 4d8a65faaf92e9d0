// Finds the simplest rule that tells the runs with a hazard from those without.
#include "core/schedule/run/conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

namespace kdbg::schedule {
namespace {

constexpr std::uint64_t kConditionBudget = 2'000'000;
constexpr std::size_t kMostClausesToPair = 200;

struct Outcome {
    Scenario scenario;
    std::vector<int> trips;
    std::set<Exploration::HazardKey> hazards;
};

/// An input, or a loop's trip count.
struct Quantity {
    std::string name;
    std::function<std::int64_t(const Outcome&)> of;
};

struct Clause {
    std::string text;
    std::function<bool(const Outcome&)> holds;
};

/// The numbers by which the program divides or steps, the largest first.
std::vector<std::int64_t> divisorsOf(const Program& program) {
    std::set<std::int64_t, std::greater<>> divisors{2};
    for (const Instruction& instruction : program.code) {
        const Code code = instruction.code;
        const Value& operand =
            program.registers[code == Code::LoopBegin ? instruction.accumulates : instruction.second];
        if (instruction.tier == Tier::Record || operand.mixed || operand.number < 1 || operand.number > INT32_MAX) {
            continue;
        }
        if (code == Code::LoopBegin || isDivision(instruction.operation)) {
            divisors.insert(operand.number);
        } else if (instruction.operation == triton::Op::And) {
            divisors.insert(operand.number + 1);
        } else if (isRightShift(instruction.operation) && operand.number < 31) {
            divisors.insert(std::int64_t{1} << operand.number);
        }
    }
    divisors.erase(1);
    return {divisors.begin(), divisors.end()};
}

class ConditionFinder {
public:
    ConditionFinder(const ir::Module& module, const Program& program, Planner& planner, const Exploration& exploration)
        : m_module(module), m_program(program), m_planner(planner), m_divisors(divisorsOf(program)) {
        for (const Exploration::Run& run : exploration.runs) {
            m_outcomes.push_back({run.scenario, run.trips, {}});
        }
        for (const auto& [key, sighting] : exploration.hazards) {
            for (const std::size_t run : sighting.runs) {
                m_outcomes[run].hazards.insert(key);
            }
        }
    }

    std::string conditionOf(const Exploration::HazardKey& key) {
        m_key = key;
        if (avoiding().empty()) {
            return {};
        }
        std::vector<Clause> clauses = candidates();
        std::erase_if(clauses, [&](const Clause& clause) { return !std::ranges::all_of(showing(), clause.holds); });
        const std::vector<Outcome> avoided = avoiding();
        const auto explain = [&](const Clause& first, const Clause& second) {
            return std::ranges::none_of(avoided,
                                        [&](const Outcome& each) { return first.holds(each) && second.holds(each); });
        };
        for (const Clause& clause : clauses) {
            if (explain(clause, clause)) {
                return "only if " + clause.text;
            }
        }
        for (std::size_t second = 1; second < std::min(clauses.size(), kMostClausesToPair); ++second) {
            for (const Clause& first : std::span(clauses).first(second)) {
                if (explain(first, clauses[second])) {
                    return fmt::format("only if {} and {}", first.text, clauses[second].text);
                }
            }
        }
        return fmt::format("only for some inputs (not with {})", describeInputs(m_program, avoided.front().scenario));
    }

private:
    struct Shows {
        Exploration::HazardKey key;
        bool operator()(const Outcome& outcome) const { return outcome.hazards.contains(key); }
    };

    std::ranges::filter_view<std::span<const Outcome>, Shows> showing() const { return {m_outcomes, Shows{m_key}}; }

    /// The runs with no hazard at all, although their loops are as long as those of a run with this one.
    std::vector<Outcome> avoiding() const {
        std::vector<Outcome> found;
        std::ranges::copy_if(m_outcomes, std::back_inserter(found), [&](const Outcome& clean) {
            return clean.hazards.empty() && std::ranges::any_of(showing(), [&](const Outcome& faulty) {
                       return std::ranges::equal(faulty.trips, clean.trips, std::less_equal());
                   });
        });
        return found;
    }

    /// Absent if the inputs are not feasible or give no work, or if the budget is spent.
    std::optional<bool> shows(const Scenario& scenario) {
        const auto known =
            std::ranges::find_if(m_outcomes, [&](const Outcome& each) { return each.scenario == scenario; });
        if (known != m_outcomes.end()) {
            return known->hazards.contains(m_key);
        }
        const Trace trace = run(m_module, m_program, scenario, {.budget = m_budget});
        m_budget -= std::min(m_budget, trace.steps);
        if (!trace.finished || trace.infeasible || (trace.findings.empty() && !trace.doubt.empty())) {
            return std::nullopt;
        }
        std::vector<int> trips = tripsOf(m_program, trace);
        if (!trace.findings.empty() && m_planner.asEmptyLaunch(scenario, trips)) {
            return std::nullopt;
        }
        Outcome& outcome = m_outcomes.emplace_back(scenario, std::move(trips));
        for (const Finding& finding : trace.findings) {
            outcome.hazards.insert({trace.events[finding.event].instruction, finding.kind});
        }
        return outcome.hazards.contains(m_key);
    }

    /// Moves each other input far in both directions, since a bound on one may only reflect how it relates to another.
    void challenge(const Scenario& base, std::size_t bounded) {
        for (std::size_t input = 0; input < m_program.inputs.size(); ++input) {
            const Input& limits = m_program.inputs[input];
            for (const std::int64_t units :
                 {std::max<std::int64_t>(limits.least, 1), 2 * (base.values[input] / limits.unit + 1)}) {
                Scenario scenario = base;
                scenario.values[input] = units * limits.unit;
                if (input != bounded && limits.steers && scenario.values[input] <= limits.most) {
                    shows(scenario);
                }
            }
        }
    }

    /// The furthest value of an input, in one direction, that shows the hazard; absent if there seems to be no end.
    std::optional<std::int64_t> boundOf(std::size_t input, std::int64_t direction) {
        const Input& limits = m_program.inputs[input];
        const auto valueOf = [&](const Outcome& outcome) { return outcome.scenario.values[input]; };
        Scenario scenario =
            std::ranges::max(showing(), {}, [&](const Outcome& each) { return direction * valueOf(each); }).scenario;
        const std::int64_t furthest = 2 * (scenario.values[input] / limits.unit + 1);
        const auto showsAt = [&](std::int64_t units) {
            scenario.values[input] = units * limits.unit;
            return shows(scenario);
        };
        std::int64_t inside = scenario.values[input] / limits.unit;
        std::int64_t outside = inside;
        for (std::int64_t stride = direction;; stride *= 4) {
            outside = std::clamp(inside + stride, limits.least, std::max(limits.least, limits.most / limits.unit));
            if (outside == inside) {
                return inside * limits.unit;
            }
            const std::optional<bool> found = direction > 0 && inside > furthest ? std::nullopt : showsAt(outside);
            if (!found) {
                return std::nullopt;
            }
            if (!*found) {
                break;
            }
            inside = outside;
        }
        while (std::abs(outside - inside) > 1) {
            const std::int64_t middle = (inside + outside) / 2;
            const std::optional<bool> found = showsAt(middle);
            if (!found) {
                return std::nullopt;
            }
            (*found ? inside : outside) = middle;
        }
        scenario.values[input] = outside * limits.unit;
        challenge(scenario, input);
        return inside * limits.unit;
    }

    void addBounds(std::size_t input, const Quantity& quantity, std::vector<Clause>& clauses) {
        const std::optional<std::int64_t> most = boundOf(input, 1);
        const std::optional<std::int64_t> least = boundOf(input, -1);
        const auto add = [&](const std::string& text, std::int64_t low, std::int64_t high) {
            clauses.push_back(
                {fmt::format("{} is {}", quantity.name, text),
                 [=, of = quantity.of](const Outcome& each) { return low <= of(each) && of(each) <= high; }});
        };
        const std::int64_t unit = m_program.inputs[input].unit;
        if (most && most == least) {
            add(std::to_string(*most), *most, *most);
        } else if (most && least > unit) {
            add(fmt::format("from {} to {}", *least, *most), *least, *most);
        }
        if (most) {
            add(fmt::format("at most {}", *most), INT64_MIN, *most);
        }
        if (least) {
            add(least == unit ? "not 0" : fmt::format("at least {}", *least), *least, INT64_MAX);
        }
    }

    void addRelations(std::span<const Quantity> quantities, std::vector<Clause>& clauses) const {
        for (const Quantity& quantity : quantities) {
            const auto of = quantity.of;
            for (const std::int64_t divisor : m_divisors) {
                const std::string multiple = fmt::format("a multiple of {}", divisor);
                clauses.push_back({quantity.name + (divisor == 2 ? " is odd" : " is not " + multiple),
                                   [=](const Outcome& each) { return of(each) % divisor != 0; }});
                clauses.push_back({quantity.name + (divisor == 2 ? " is even" : " is " + multiple),
                                   [=](const Outcome& each) { return of(each) % divisor == 0; }});
            }
            for (const Quantity& other : quantities) {
                clauses.push_back({quantity.name + " is greater than " + other.name,
                                   [of, second = other.of](const Outcome& each) { return of(each) > second(each); }});
            }
        }
    }

    /// The easiest to act on come first. Finding the bounds makes further runs, which test the other clauses too.
    std::vector<Clause> candidates() {
        std::vector<Clause> clauses;
        std::vector<Quantity> inputs;
        for (std::size_t i = 0; i < m_program.inputs.size(); ++i) {
            if (m_program.inputs[i].steers) {
                inputs.push_back(
                    {m_program.inputs[i].name, [i](const Outcome& each) { return each.scenario.values[i]; }});
                addBounds(i, inputs.back(), clauses);
            }
        }
        addRelations(inputs, clauses);
        std::vector<Quantity> loops;
        for (std::size_t i = 0; i < m_program.loops.size(); ++i) {
            if (m_program.loops[i].ordered) {
                loops.push_back({fmt::format("the trip count at line {}", m_module[m_program.loops[i].op].line),
                                 [i](const Outcome& each) { return std::max(each.trips[i], 0); }});
            }
        }
        addRelations(loops, clauses);
        return clauses;
    }

    const ir::Module& m_module;
    const Program& m_program;
    Planner& m_planner;
    std::vector<std::int64_t> m_divisors;
    std::vector<Outcome> m_outcomes;
    Exploration::HazardKey m_key;
    std::uint64_t m_budget = kConditionBudget;
};

} // namespace

void findConditions(const ir::Module& module, const Program& program, Planner& planner, Exploration& exploration) {
    if (exploration.hazards.empty()) {
        return;
    }
    ConditionFinder finder(module, program, planner, exploration);
    for (auto& [key, sighting] : exploration.hazards) {
        sighting.condition = finder.conditionOf(key);
    }
}

std::string describeInputs(const Program& program, const Scenario& scenario) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
        if (program.inputs[i].steers) {
            parts.push_back(fmt::format("{} = {}", program.inputs[i].name, scenario.values[i]));
        }
    }
    return fmt::format("{}{}", fmt::join(parts, ", "), scenario.noise != 0 ? "; data in the loop is 0 at times" : "");
}

} // namespace kdbg::schedule
