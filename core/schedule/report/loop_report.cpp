#include "core/schedule/report/loop_report.h"

#include "core/base/units.h"
#include "core/ir/types.h"
#include "core/schedule/run/conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::schedule {
namespace {

using HazardKey = Exploration::HazardKey;

constexpr int kTripsMeasured = 12;
constexpr int kFewestTripsDrawn = 6;
constexpr int kMostTripsDrawn = 24;
constexpr int kMostStages = 64;

Plan readPlan(const ir::Module& module, ir::OpId loop) {
    Plan plan;
    for (const ir::OpId op : module.ops(module.body(loop))) {
        const std::optional<std::int64_t> stage = ir::integerAttribute(module, op, "loop.stage");
        if (!stage) {
            continue;
        }
        const std::int64_t cluster = ir::integerAttribute(module, op, "loop.cluster").value_or(0);
        plan[op] = {static_cast<int>(std::clamp<std::int64_t>(*stage, 0, kMostStages)), static_cast<int>(cluster)};
        for (const std::string_view name : {"async_task_id", "ttg.partition"}) {
            plan[op].tasks = ir::parseIntegers(module.attribute(op, name).value_or("")).value_or(plan[op].tasks);
        }
        for (const ir::OpId nested : module.nestedOps(op)) {
            plan[nested] = plan[op];
        }
    }
    return plan;
}

bool shareATask(const Placement& first, const Placement& second) {
    return first.tasks.empty() || second.tasks.empty() ||
           std::ranges::find_first_of(first.tasks, second.tasks) != first.tasks.end();
}

/// Each event with those of its own task that need its result, either directly or by way of other tasks.
std::vector<Edge> dependencesWithinTasks(const Chart& chart, const Plan& plan) {
    std::vector<std::vector<std::uint32_t>> users(chart.events.size());
    for (const Edge& edge : chart.edges) {
        if (plan.contains(chart.events[edge.from].op) && plan.contains(chart.events[edge.to].op)) {
            users[edge.from].push_back(edge.to);
        }
    }
    std::vector<Edge> dependences;
    for (std::uint32_t maker = 0; maker < users.size(); ++maker) {
        std::set<std::uint32_t> seen;
        for (std::vector<std::uint32_t> pending = users[maker]; !pending.empty();) {
            const std::uint32_t user = pending.back();
            pending.pop_back();
            if (shareATask(plan.at(chart.events[maker].op), plan.at(chart.events[user].op))) {
                dependences.push_back({maker, user});
            } else if (seen.insert(user).second) {
                pending.insert(pending.end(), users[user].begin(), users[user].end());
            }
        }
    }
    std::ranges::stable_sort(dependences, {}, &Edge::to);
    return dependences;
}

/// Causes come before what follows from them: a wrong slot explains its races, and a race the phases that go by.
int rankOf(const Finding& finding) {
    switch (finding.cause) {
    case Finding::Cause::Overtaken: return 3;
    case Finding::Cause::Arrivals: return 2;
    case Finding::Cause::Bytes: return 0;
    default: return finding.kind >= HazardKind::WrongIteration && finding.kind <= HazardKind::SlotOutOfRange ? 0 : 1;
    }
}

class LoopReport {
public:
    LoopReport(const Subject& subject, const Options& options)
        : m_subject(subject), m_module(subject.module), m_program(subject.program), m_runs(subject.exploration.runs),
          m_options(options) {}

    Loop make(std::span<const HazardKey> hazards) {
        identify();
        m_settings.buffers = listBuffers(m_subject, m_loop);
        if (m_runs.empty()) {
            judge();
            return std::move(m_loop);
        }
        const bool isOuter = m_subject.loop >= 0 && code().hasInner;
        const std::size_t longer = runWith(isOuter ? kFewestTripsDrawn : kTripsMeasured);
        const Excerpt measured = record(longer);
        measureLoads(m_subject, measured, m_settings.plan, m_loop);
        listBody(m_subject, measured, m_settings.plan, m_loop);
        explainLoads(m_subject, m_loop);

        m_settings.trips = std::max(kFewestTripsDrawn, m_loop.stages + (m_loop.form == Form::Planned ? 5 : 3));
        const std::size_t drawn = runWith(m_settings.trips);
        std::vector<HazardKey> remaining(hazards.begin(), hazards.end());
        if (m_loop.form == Form::Planned && isAsynchronous()) {
            // In text order such a loop may well race: its waits are placed for the order that the stages give.
            remaining.clear();
        }
        if (drawn == longer) {
            addChart(drawn, measured, remaining);
        } else {
            addChart(drawn, record(drawn), remaining);
        }
        while (!remaining.empty()) {
            addChartOf(remaining);
        }
        if (m_loop.form == Form::Planned) {
            checkPlan();
        }
        judge();
        if (m_options.advice) {
            addAdvice(m_subject, measured, m_loop);
        }
        return std::move(m_loop);
    }

private:
    const LoopCode& code() const { return m_program.loops[static_cast<std::size_t>(m_subject.loop)]; }

    void identify() {
        m_loop.op = m_subject.loop < 0 ? m_program.function : code().op;
        m_loop.line = m_module[m_loop.op].line;
        m_loop.function = m_module.symbol(m_program.function);
        m_loop.target = m_program.target;
        m_loop.arguments = m_program.arguments;
        m_loop.stagesAsked = m_options.stagesAsked;
        m_loop.lanes = {{"copies", Unit::Copies}, {"matrix", Unit::Matrix}, {"other", Unit::Other}};
        if (m_subject.loop < 0) {
            m_loop.form = Form::StraightLine;
        } else {
            m_loop.depth = code().depth;
            m_settings.plan = readPlan(m_module, m_loop.op);
            m_loop.form = m_settings.plan.empty() ? Form::Executed : Form::Planned;
        }
        if (m_subject.loop >= 0 && code().team != ir::OpId::None) {
            m_loop.form = Form::WarpSpecialised;
            m_settings.plan.clear();
        }
        // Warp specialisation sets it to 0, to keep the pipeliner away.
        const std::optional<std::int64_t> asked = ir::integerAttribute(m_module, m_loop.op, "tt.num_stages");
        if (asked && (*asked > 0 || m_loop.form != Form::WarpSpecialised)) {
            m_loop.stagesAsked = static_cast<int>(std::clamp<std::int64_t>(*asked, 1, INT32_MAX));
        }
        m_settings.lanesArePartitions =
            m_loop.form == Form::WarpSpecialised || (m_subject.loop < 0 && m_program.partitions.size() > 1);
        if (m_settings.lanesArePartitions) {
            m_loop.lanes.clear();
            for (const std::string& name : m_program.partitions) {
                m_loop.lanes.push_back({name, std::nullopt});
            }
        }
    }

    int tripsIn(std::size_t run) const {
        return m_subject.loop < 0 ? 1 : m_runs[run].trips[static_cast<std::size_t>(m_subject.loop)];
    }

    bool entersInnerLoops(std::size_t run) const { return std::ranges::count(m_runs[run].trips, 0) == 0; }

    /// Of the shortest runs with at least that many trips, or else of the longest, the one that takes most branches.
    std::size_t runWith(int trips) const {
        const auto cost = [&](std::size_t run) {
            return std::tuple(std::max(trips - tripsIn(run), 0), tripsIn(run), m_runs[run].scenario.noise != 0,
                              m_subject.loop >= 0 && code().hasInner && !entersInnerLoops(run), -m_runs[run].reached,
                              m_runs[run].steps);
        };
        return std::ranges::min(std::views::iota(std::size_t{0}, m_runs.size()), {}, cost);
    }

    Trace recordRun(std::size_t index) const {
        return run(m_module, m_program, m_runs[index].scenario,
                   {.tier = Tier::Record, .budget = 2 * RunSettings().budget});
    }

    Excerpt record(std::size_t run) const { return {m_program, recordRun(run), m_subject.loop}; }

    static bool matches(const Trace& trace, const Finding& finding, const HazardKey& key) {
        return finding.kind == key.second && trace.events[finding.event].instruction == key.first;
    }

    std::string inputsOf(std::size_t run) const { return describeInputs(m_program, m_runs[run].scenario); }

    /// Adds a chart, and each of the hazards that it shows. `anywhere` takes those in the rest of the run too.
    void addChart(std::size_t run, const Excerpt& excerpt, std::vector<HazardKey>& remaining, bool anywhere = false) {
        const Trace& trace = excerpt.trace();
        DrawnChart drawn = makeChart(m_module, excerpt, m_settings);
        drawn.chart.inputs = inputsOf(run);
        std::vector<std::pair<std::pair<int, EventId>, Hazard>> found;
        std::erase_if(remaining, [&](const HazardKey& key) {
            const Finding* first = nullptr;
            std::vector<Hazard::Mark> marks;
            for (const Finding& finding : trace.findings) {
                const bool shown = drawn.positions[finding.event].has_value();
                if (!matches(trace, finding, key) || (!shown && !anywhere)) {
                    continue;
                }
                first = first && first->event <= finding.event ? first : &finding;
                if (shown) {
                    marks.push_back({*drawn.positions[finding.event], drawn.positions[finding.other]});
                }
            }
            if (first) {
                found.emplace_back(std::pair(rankOf(*first), first->event), describe(excerpt, *first, run));
                found.back().second.marks = std::move(marks);
            }
            return first != nullptr;
        });
        std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
        for (auto& [order, hazard] : found) {
            m_loop.hazards.push_back(std::move(hazard));
        }
        if (tripsIn(run) >= 0 || !found.empty()) {
            m_loop.charts.push_back(std::move(drawn.chart));
        }
    }

    Hazard describe(const Excerpt& excerpt, const Finding& finding, std::size_t run) const {
        Hazard hazard = describeHazard(m_subject, excerpt, finding);
        hazard.chart = static_cast<std::uint32_t>(m_loop.charts.size());
        if (hazard.chart != 0) {
            const std::string inputs = inputsOf(run);
            hazard.onlyWithTrips = excerpt.trips();
            hazard.message += fmt::format(", when the loop makes {}{}",
                                          formatCount(static_cast<std::uint64_t>(excerpt.trips()), "trip"),
                                          inputs.empty() ? "" : " (" + inputs + ")");
        }
        const HazardKey key{excerpt.trace().events[finding.event].instruction, finding.kind};
        hazard.condition = m_subject.exploration.hazards.at(key).condition;
        if (!hazard.condition.empty()) {
            hazard.message += "; this happens " + hazard.condition;
            hazard.message += hazard.chart == 0 ? ", for example with " + inputsOf(run) : "";
        }
        return hazard;
    }

    /// Draws the shortest run that shows the first of the hazards.
    void addChartOf(std::vector<HazardKey>& remaining) {
        const HazardKey key = remaining.front();
        const std::size_t run = std::ranges::min(m_subject.exploration.hazards.at(key).runs, {},
                                                 [&](std::size_t i) { return std::pair(tripsIn(i), m_runs[i].steps); });
        Trace trace = recordRun(run);
        const auto finding =
            std::ranges::find_if(trace.findings, [&](const Finding& each) { return matches(trace, each, key); });
        const EventId around = finding == trace.findings.end() ? 0 : finding->event;
        const Excerpt excerpt(m_program, std::move(trace), m_subject.loop, around);
        m_settings.trips = std::clamp(excerpt.trip(around).value_or(0) + 2, m_settings.trips,
                                      std::max(m_settings.trips, kMostTripsDrawn));
        addChart(run, excerpt, remaining, true);
        if (std::erase(remaining, key) != 0) {
            m_undescribed = m_subject.lineOf(m_program.code[key.first]);
        }
    }

    /// The stages must put each op after those whose results it needs.
    void checkPlan() {
        std::set<ir::OpId> reported;
        for (const Edge& edge : m_loop.charts.empty()
                                    ? std::vector<Edge>()
                                    : dependencesWithinTasks(m_loop.charts.front(), m_settings.plan)) {
            const Event& maker = m_loop.charts.front().events[edge.from];
            const Event& user = m_loop.charts.front().events[edge.to];
            if (edge.from < edge.to ||
                m_settings.plan[maker.op].stage + maker.iteration.value_or(0) <=
                    m_settings.plan[user.op].stage + user.iteration.value_or(0) ||
                !reported.insert(user.op).second) {
                continue;
            }
            const int stage = m_settings.plan[maker.op].stage + *maker.iteration - *user.iteration;
            m_loop.hazards.push_back(
                {.kind = HazardKind::ReadBeforeComplete,
                 .op = user.op,
                 .line = user.line,
                 .other = maker.op,
                 .otherLine = maker.line,
                 .iteration = user.iteration,
                 .message = fmt::format("in iteration {}, the op at line {} is in an earlier stage than the op at line "
                                        "{}, whose result it needs",
                                        *user.iteration, user.line, maker.line),
                 .fix = fmt::format("set loop.stage at line {} to {}", user.line, stage),
                 .fixAt = user.op,
                 .marks = {{edge.to, edge.from}}});
        }
    }

    bool isAsynchronous() const {
        return std::ranges::any_of(m_program.code, [&](const Instruction& instruction) {
            return m_subject.holds(instruction) && (instruction.asynchronous || instruction.code == Code::BarrierWait);
        });
    }

    std::string whatWasRun() const {
        if (m_subject.loop < 0) {
            return "it has no loop; every path that was found was run";
        }
        const Exploration::LoopFacts& facts = m_subject.exploration.loops[static_cast<std::size_t>(m_subject.loop)];
        if (!code().ordered) {
            return "it uses no shared memory and no async op";
        }
        if (facts.mostTrips < 0) {
            return "it never runs";
        }
        const std::string most = formatCount(static_cast<std::uint64_t>(facts.mostTrips), "trip");
        if (facts.fewestTrips == facts.mostTrips || facts.period == 0) {
            return facts.fewestTrips == facts.mostTrips ? "run for its " + most
                                                        : fmt::format("run with {} to {}", facts.fewestTrips, most);
        }
        return fmt::format("run with {} to {}; its slots and phases repeat every {}", facts.fewestTrips, most,
                           facts.period == 1 ? "trip" : std::to_string(facts.period));
    }

    /// What a verdict of safe does not cover.
    std::string limits() const {
        std::vector<std::string> given;
        given.reserve(m_loop.arguments.size());
        for (const Argument& argument : m_loop.arguments) {
            given.push_back(fmt::format("{} = {}", argument.name, argument.value));
        }
        std::string text = given.empty() ? "" : fmt::format("; checked only for {}", fmt::join(given, ", "));
        if (const auto empty = m_subject.exploration.emptyLaunches.find(m_subject.loop);
            empty != m_subject.exploration.emptyLaunches.end()) {
            text += "; not safe if " + empty->second.condition;
        }
        return text;
    }

    void judge() {
        m_loop.verdict = Verdict::Unknown;
        if (m_loop.form == Form::Planned && isAsynchronous()) {
            m_loop.reason = "the pipeliner has not expanded it yet, so its waits are not final";
        } else if (m_undescribed) {
            m_loop.reason = fmt::format("line {}: it may have a hazard, in a run too long to record", *m_undescribed);
        } else if (!m_subject.exploration.doubt.empty()) {
            m_loop.reason = m_subject.exploration.doubt;
        } else {
            m_loop.verdict = Verdict::Safe;
            m_loop.reason = whatWasRun() + limits();
        }
        if (!m_loop.hazards.empty()) {
            m_loop.verdict = Verdict::Hazard;
            m_loop.reason = m_loop.hazards.front().message;
        }
    }

    const Subject& m_subject;
    const ir::Module& m_module;
    const Program& m_program;
    const std::vector<Exploration::Run>& m_runs;
    const Options& m_options;
    ChartSettings m_settings;
    std::optional<std::uint32_t> m_undescribed;
    Loop m_loop;
};

} // namespace

Loop reportLoop(const Subject& subject, std::span<const Exploration::HazardKey> hazards, const Options& options) {
    return LoopReport(subject, options).make(hazards);
}

} // namespace kdbg::schedule
