// Measures how far ahead of its use each op of a loop runs.
#include "core/schedule/report/parts.h"

#include <algorithm>
#include <unordered_map>

namespace kdbg::schedule {
namespace {

/// Ops between an index and the load whose address it goes into.
constexpr int kLongestAddress = 24;
constexpr int kLongestChain = 64;

bool isLoad(const Instruction& instruction) {
    return instruction.code == Code::Load || instruction.code == Code::Copy;
}

class Leads {
public:
    Leads(const Excerpt& excerpt, const Plan& plan) : m_excerpt(excerpt), m_plan(plan) {
        for (const Edge& edge : excerpt.trace().edges) {
            if (excerpt.instruction(edge.from).code == Code::Prefetch) {
                m_prefetchOf[edge.to] = edge.from;
            }
        }
    }

    /// Absent if its data is not used within the loop.
    std::optional<int> leadOf(EventId load, int depth = 0) {
        const auto prefetch = m_prefetchOf.find(load);
        const std::optional<int> issue = timeOf(prefetch == m_prefetchOf.end() ? load : prefetch->second);
        const std::optional<int> use = issue ? firstUse(load, depth) : std::nullopt;
        return use ? std::optional(std::max(*use - *issue, 0)) : std::nullopt;
    }

private:
    std::optional<int> timeOf(EventId event) const {
        const std::optional<int> trip = m_excerpt.trip(event);
        const auto placed = m_plan.find(m_excerpt.instruction(event).op);
        return trip && placed != m_plan.end() ? std::optional(*trip + placed->second.stage) : trip;
    }

    static void keepEarlier(std::optional<int>& time, std::optional<int> other) {
        time = time && other ? std::min(time, other) : std::max(time, other);
    }

    /// Moving data is no use of it. Nor is making from it the address of a load that is itself issued early: then the
    /// two loads are stages of one pipeline.
    std::optional<int> firstUse(EventId event, int depth) {
        std::optional<int> first;
        for (const Edge& edge : depth < kLongestChain ? m_excerpt.edgesFrom(event) : std::span<const Edge>()) {
            const Instruction& user = m_excerpt.instruction(edge.to);
            if (edge.kind == Edge::Kind::Barrier || user.code == Code::Commit) {
                continue;
            }
            if (user.transparent && !m_excerpt.edgesFrom(edge.to).empty()) {
                keepEarlier(first, firstUse(edge.to, depth + 1));
            } else if (!user.transparent) {
                const std::optional<int> indirect = useThroughAddress(edge.to, 0, depth);
                keepEarlier(first, indirect ? indirect : timeOf(edge.to));
            }
        }
        return first;
    }

    std::optional<int> useThroughAddress(EventId event, int length, int depth) {
        const Instruction& user = m_excerpt.instruction(event);
        const auto [known, added] = m_throughAddress.try_emplace(event);
        if (!added) {
            return known->second;
        }
        std::optional<int> first;
        if (isLoad(user)) {
            const std::optional<int> lead = leadOf(event, depth + 8);
            first = lead > 0 && timeOf(event) ? std::optional(*timeOf(event) + *lead) : std::nullopt;
        } else if (user.integer && length < kLongestAddress) {
            for (const Edge& edge : m_excerpt.edgesFrom(event)) {
                const bool sameIteration = m_excerpt.iteration(edge.to) == m_excerpt.iteration(event);
                keepEarlier(first, sameIteration ? useThroughAddress(edge.to, length + 1, depth) : std::nullopt);
            }
        }
        return m_throughAddress[event] = first;
    }

    const Excerpt& m_excerpt;
    const Plan& m_plan;
    std::unordered_map<EventId, EventId> m_prefetchOf;
    std::unordered_map<EventId, std::optional<int>> m_throughAddress;
};

/// The events of the loop's body, by instruction.
std::map<std::uint32_t, std::vector<EventId>> steadyEvents(const Excerpt& excerpt) {
    std::map<std::uint32_t, std::vector<EventId>> events;
    for (const EventId event : excerpt.events()) {
        if (excerpt.phase(event) == Phase::Steady) {
            events[excerpt.trace().events[event].instruction].push_back(event);
        }
    }
    return events;
}

/// The value that most of the events give, which leaves out the first and last trips' oddities.
template <typename Measure>
std::optional<int> usual(std::span<const EventId> events, Measure measure) {
    constexpr std::size_t kSamples = 12;
    std::map<int, int> counts;
    for (const EventId event : events.first(std::min(events.size(), kSamples))) {
        if (const std::optional<int> value = measure(event)) {
            ++counts[*value];
        }
    }
    const auto most = std::ranges::max_element(counts, {}, &std::pair<const int, int>::second);
    return most == counts.end() ? std::nullopt : std::optional(most->first);
}

std::optional<int> aheadOf(const Excerpt& excerpt, std::span<const EventId> events) {
    return usual(events, [&](EventId event) {
        const std::optional<int> iteration = excerpt.iteration(event);
        return iteration ? std::optional(*iteration - excerpt.trace().events[event].trip) : std::nullopt;
    });
}

/// Where addresses do not match, the prologue shows the distance: it prefetches for that many trips.
int prefetchDistance(const Subject& subject, const Excerpt& excerpt) {
    const auto before = std::ranges::count_if(excerpt.events(), [&](EventId event) {
        return excerpt.phase(event) == Phase::Prologue && excerpt.instruction(event).code == Code::Prefetch;
    });
    const auto each = std::ranges::count_if(subject.program.code, [&](const Instruction& instruction) {
        return instruction.code == Code::Prefetch && subject.holds(instruction);
    });
    return static_cast<int>(before / std::max<std::ptrdiff_t>(each, 1));
}

/// In a loop too short to use anything that it loads, the prologue shows the lead.
std::optional<int> leadFromPrologue(const Excerpt& excerpt, std::span<const EventId> events) {
    const int buffer = excerpt.bufferOf(excerpt.instruction(events.front()));
    const auto readers = std::ranges::count_if(excerpt.events(), [&](EventId event) {
        const std::vector<Reg>& reads = excerpt.instruction(event).reads;
        return excerpt.phase(event) == Phase::Prologue &&
               std::ranges::any_of(reads, [&](Reg read) { return excerpt.program().bufferOf[read] == buffer; });
    });
    return std::max(aheadOf(excerpt, events).value_or(0) - static_cast<int>(readers), 0);
}

int ringSlots(const Subject& subject, const Excerpt& excerpt, bool fillsOnly) {
    int slots = 0;
    for (const Instruction& instruction : subject.program.code) {
        const bool writes = instruction.view != 0 && isOrdered(instruction.code) && instruction.code != Code::Dealloc;
        if (writes && subject.holds(instruction) && (instruction.fills || !fillsOnly) &&
            excerpt.program().bufferOf[instruction.view] >= 0) {
            slots = std::max(slots, subject.buffer(excerpt.program().bufferOf[instruction.view]).slots);
        }
    }
    return slots;
}

void assignStages(const Plan& plan, Loop& loop) {
    int furthest = 0;
    for (const BodyOp& op : loop.body) {
        furthest = std::max(furthest, op.kind == EventKind::Index ? 0 : op.ahead.value_or(0));
    }
    for (BodyOp& op : loop.body) {
        const auto placed = plan.find(op.op);
        const int stage = placed != plan.end() ? placed->second.stage : furthest - op.ahead.value_or(0);
        const bool consumes = loop.form == Form::WarpSpecialised && unitOf(op.kind) != Unit::Copies;
        op.stage = std::clamp(consumes ? loop.stages : stage, 0, loop.stages - 1);
    }
}

} // namespace

void measureLoads(const Subject& subject, const Excerpt& excerpt, const Plan& plan, Loop& loop) {
    Leads leads(excerpt, plan);
    std::map<std::uint32_t, std::vector<EventId>> events = steadyEvents(excerpt);
    const bool specialised = loop.form == Form::WarpSpecialised;
    for (std::uint32_t i = 0; i < subject.program.code.size(); ++i) {
        const Instruction& instruction = subject.program.code[i];
        const std::vector<EventId>& runs = events[i];
        const bool unmatched = instruction.code == Code::Prefetch && std::ranges::all_of(runs, [&](EventId event) {
                                   return excerpt.edgesFrom(event).empty();
                               });
        if (!subject.holds(instruction) || (!isLoad(instruction) && !unmatched)) {
            continue;
        }
        Load& load = loop.loads.emplace_back(instruction.op, subject.lineOf(instruction));
        if (specialised && instruction.code == Code::Copy && excerpt.bufferOf(instruction) >= 0) {
            load.lead = subject.buffer(excerpt.bufferOf(instruction)).slots - 1;
        } else if (unmatched) {
            load.lead = prefetchDistance(subject, excerpt);
        } else if (!runs.empty()) {
            load.lead = usual(runs, [&](EventId event) { return leads.leadOf(event); });
            if (!load.lead) {
                load.lead = instruction.code == Code::Copy ? leadFromPrologue(excerpt, runs) : aheadOf(excerpt, runs);
            }
        }
        loop.stages = std::max(loop.stages, load.lead.value_or(0) + 1);
    }
    std::ranges::sort(loop.loads, {}, &Load::op);
    if (specialised) {
        const int filled = ringSlots(subject, excerpt, true);
        loop.stages = std::max(filled != 0 ? filled : ringSlots(subject, excerpt, false), 1);
    }
}

void listBody(const Subject& subject, const Excerpt& excerpt, const Plan& plan, Loop& loop) {
    std::map<std::uint32_t, std::vector<EventId>> events = steadyEvents(excerpt);
    std::unordered_map<EventId, EventId> retiredAt;
    for (const Task& task : excerpt.trace().tasks) {
        // Event 0 stands for none, and in a function with no loop it would seem to lie on the only trip.
        if (task.asynchronous && task.retire != 0 && excerpt.trip(task.retire)) {
            retiredAt[task.issue] = task.retire;
        }
    }
    for (std::uint32_t i = 0; i < subject.program.code.size(); ++i) {
        const Instruction& instruction = subject.program.code[i];
        const bool inner = instruction.code == Code::LoopBegin && events.contains(i);
        const bool steers = instruction.code >= Code::Move && instruction.code <= Code::Exit;
        const bool beginsWait = instruction.code == Code::SyncArrive && instruction.kind == EventKind::Index;
        if (instruction.op == ir::OpId::None || instruction.code == Code::Doubt || beginsWait ||
            (!inner && (steers || !subject.holds(instruction)))) {
            continue;
        }
        const std::vector<EventId>& runs = events[i];
        BodyOp op{.op = instruction.op,
                  .line = subject.lineOf(instruction),
                  .kind = instruction.kind,
                  .lane = loop.form == Form::WarpSpecialised ? instruction.partition
                                                             : static_cast<std::uint32_t>(unitOf(instruction.kind)),
                  .ahead = aheadOf(excerpt, runs),
                  .asynchronous = instruction.asynchronous};
        op.ahead = op.ahead || runs.empty() ? op.ahead : 0;
        op.retiredAfter = usual(runs, [&](EventId event) -> std::optional<int> {
            if (!retiredAt.contains(event)) {
                return std::nullopt;
            }
            op.retiredBy = op.retiredBy != ir::OpId::None ? op.retiredBy : excerpt.instruction(retiredAt[event]).op;
            return *excerpt.trip(retiredAt[event]) - excerpt.trace().events[event].trip;
        });
        if (instruction.code == Code::Wait && instruction.counting != Counting::Tokens) {
            op.count = static_cast<int>(instruction.number);
        }
        if (const int buffer = excerpt.bufferOf(instruction); buffer >= 0 && instruction.kind != EventKind::Dot) {
            op.buffer = subject.buffer(buffer).name;
        }
        loop.body.push_back(std::move(op));
    }
    std::ranges::stable_sort(loop.body, {}, &BodyOp::op);
    assignStages(plan, loop);
}

} // namespace kdbg::schedule
