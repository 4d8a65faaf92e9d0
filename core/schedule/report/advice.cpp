#include "core/base/units.h"
#include "core/schedule/report/parts.h"
#include "core/schedule/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::schedule {
namespace {

constexpr std::int64_t kLoosestWait = 16;

/// Tries each wait with larger counts, on every input that was checked.
void findStrictWaits(const Subject& subject, Loop& loop) {
    const std::vector<Instruction>& code = subject.program.code;
    // A dot's operand in registers must stay unchanged until the dot ends, which no run here can see.
    const bool dotsReadRegisters = std::ranges::any_of(code, [&](const Instruction& dot) {
        return subject.holds(dot) && dot.code == Code::Dot && dot.asynchronous && !dot.operands.empty();
    });
    for (std::uint32_t i = 0; i < code.size(); ++i) {
        const Instruction& wait = code[i];
        if (wait.code != Code::Wait || !subject.holds(wait) || wait.counting != Counting::Groups ||
            (wait.queue == Queue::Dots && dotsReadRegisters) ||
            std::ranges::count(loop.body, wait.op, &BodyOp::retiredBy) == 0) {
            continue;
        }
        const auto allows = [&](std::int64_t count) {
            return staysSafe(subject.module, subject.program, subject.exploration, i, count);
        };
        if (!allows(wait.number + 1)) {
            continue;
        }
        std::string message = fmt::format(
            "nothing in shared memory or registers needs the wait at line {} on every trip", subject.lineOf(wait));
        if (!allows(wait.number + kLoosestWait)) {
            std::int64_t count = wait.number + 1;
            while (allows(count + 1)) {
                ++count;
            }
            message = fmt::format(
                "the wait at line {} is stricter than needed: {} = {} is safe too, and keeps more in flight",
                subject.lineOf(wait), wait.queue == Queue::Dots || wait.queue == Queue::Stores ? "pendings" : "num",
                count);
        }
        loop.advice.push_back({AdviceKind::StrictWait, wait.op, subject.lineOf(wait), std::move(message)});
    }
}

/// The work after a wait, on its trip, that needs nothing from what the wait retires.
std::vector<EventId> independentAfter(const Excerpt& excerpt, EventId wait) {
    const Trace& trace = excerpt.trace();
    std::set<EventId> dependent;
    std::vector<View> inUse;
    const auto depends = [&](EventId event) {
        for (const Edge& edge : excerpt.edgesFrom(event)) {
            dependent.insert(edge.to);
        }
    };
    for (const Task& task : trace.tasks) {
        if (task.retire == wait) {
            depends(task.issue);
        }
    }
    for (const Touch& touch : trace.touches) {
        if (trace.tasks[touch.task].retire == wait) {
            inUse.push_back(touch.view);
        } else if (touch.event > wait && touch.writes && std::ranges::any_of(inUse, [&](const View& view) {
                       return view.buffer == touch.view.buffer && view.overlaps(touch.view);
                   })) {
            dependent.insert(touch.event);
        }
    }
    std::vector<EventId> independent;
    for (EventId event = wait + 1; event < trace.events.size(); ++event) {
        const Instruction& instruction = excerpt.instruction(event);
        if (instruction.partition != trace.events[wait].partition) {
            continue;
        }
        if (excerpt.trip(event) != excerpt.trip(wait) || instruction.code == Code::Wait ||
            instruction.kind == EventKind::BarrierWait || instruction.kind == EventKind::Store ||
            (instruction.kind == EventKind::Dot && instruction.asynchronous)) {
            break;
        }
        if (dependent.contains(event)) {
            depends(event);
        } else if (instruction.kind == EventKind::Copy || instruction.kind == EventKind::Load ||
                   (instruction.kind == EventKind::Compute && instruction.tensor && !instruction.transparent)) {
            independent.push_back(event);
        }
    }
    return independent;
}

void findMissedOverlap(const Subject& subject, const Excerpt& excerpt, Loop& loop) {
    std::set<ir::OpId> waits;
    for (const Task& task : excerpt.trace().tasks) {
        // Only a dot that is waited for on its own trip leaves the matrix unit idle.
        if (!task.asynchronous || excerpt.instruction(task.issue).kind != EventKind::Dot ||
            excerpt.trip(task.issue) != excerpt.trips() / 4 || excerpt.trip(task.retire) != excerpt.trip(task.issue) ||
            excerpt.phase(task.retire) != Phase::Steady ||
            excerpt.trace().events[task.retire].partition != task.partition) {
            continue;
        }
        const Instruction& wait = excerpt.instruction(task.retire);
        std::map<EventKind, std::vector<std::uint32_t>> lines;
        for (const EventId event :
             waits.insert(wait.op).second ? independentAfter(excerpt, task.retire) : std::vector<EventId>()) {
            const Instruction& instruction = excerpt.instruction(event);
            lines[instruction.kind].push_back(subject.lineOf(instruction));
        }
        std::vector<std::string> work;
        work.reserve(lines.size());
        for (const auto& [kind, own] : lines) {
            work.push_back(own.size() == 1 ? fmt::format("the {} at line {}", wordsFor(kind), own.front())
                                           : fmt::format("the {} at lines {}", pluralFor(kind), fmt::join(own, ", ")));
        }
        if (!work.empty()) {
            loop.advice.push_back(
                {AdviceKind::MissedOverlap, wait.op, subject.lineOf(wait),
                 fmt::format("the dot at line {} could overlap {}: move that work before the wait at line {}",
                             subject.lineOf(excerpt.instruction(task.issue)), fmt::join(work, " and "),
                             subject.lineOf(wait))});
        }
    }
}

void findUnusedSlots(const Subject& subject, const Excerpt& excerpt, Loop& loop) {
    std::map<int, std::set<int>> used;
    for (const Touch& touch : excerpt.trace().touches) {
        View last = touch.view;
        last.begin = last.end - 1;
        for (int slot = slotOf(subject.program, touch.view); slot <= slotOf(subject.program, last); ++slot) {
            used[touch.view.buffer].insert(slot);
        }
    }
    for (const auto& [index, slots] : used) {
        const Buffer& buffer = subject.buffer(index);
        const auto unused = static_cast<std::uint64_t>(buffer.slots) - slots.size();
        const bool longEnough =
            excerpt.trips() >= buffer.slots ||
            excerpt.trips() == subject.exploration.loops[static_cast<std::size_t>(subject.loop)].mostTrips;
        if (unused > 0 && longEnough && excerpt.fillsEachTrip(index) > 0) {
            loop.advice.push_back(
                {AdviceKind::UnusedSlots, buffer.op, buffer.line,
                 fmt::format("{} of the {} of {} never used, which wastes {}", unused,
                             formatCount(static_cast<std::uint64_t>(buffer.slots), "slot"),
                             buffer.name + (unused == 1 ? " is" : " are"),
                             formatBytes(buffer.bytes / static_cast<std::uint64_t>(buffer.slots) * unused))});
        }
    }
}

void warnOfEmptySums(const Subject& subject, Loop& loop) {
    for (const auto& [index, reader] : subject.exploration.emptySums) {
        const int buffer = index;
        if (std::ranges::any_of(subject.program.code, [&](const Instruction& dot) {
                return subject.holds(dot) && dot.kind == EventKind::Dot && subject.program.bufferOf[dot.view] == buffer;
            })) {
            const Instruction& read = subject.program.code[reader];
            loop.advice.push_back({AdviceKind::NeedsATrip, read.op, subject.lineOf(read),
                                   fmt::format("if the loop has no iterations, line {} reads the accumulator {}, which "
                                               "nothing has written: clear it first, or never launch with such sizes",
                                               subject.lineOf(read), subject.buffer(buffer).name)});
        }
    }
}

void warnOfEmptyLaunch(const Subject& subject, Loop& loop) {
    const auto found = subject.exploration.emptyLaunches.find(subject.loop);
    if (found == subject.exploration.emptyLaunches.end() ||
        subject.exploration.hazards.contains(found->second.hazard)) {
        return;
    }
    const auto [position, kind] = found->second.hazard;
    const Instruction& instruction = subject.program.code[position];
    loop.advice.push_back(
        {AdviceKind::NeedsATrip, instruction.op, subject.lineOf(instruction),
         fmt::format("if {}, the {} at line {} {}: skip such launches, or return early from the kernel",
                     found->second.condition, wordsFor(instruction.kind), subject.lineOf(instruction),
                     kind == HazardKind::EndlessWait ? "never ends" : fmt::format("has a hazard ({})", nameOf(kind)))});
}

void checkMemory(Loop& loop) {
    if (!loop.sharedLimit || loop.sharedBytes <= *loop.sharedLimit) {
        return;
    }
    std::uint64_t eachStage = 0;
    int slots = 1;
    for (const Buffer& buffer : loop.buffers) {
        if (buffer.memory == Memory::Shared && buffer.slots > 1) {
            eachStage += buffer.bytes / static_cast<std::uint64_t>(buffer.slots);
            slots = std::max(slots, buffer.slots);
        }
    }
    const std::uint64_t excess = loop.sharedBytes - *loop.sharedLimit;
    const std::uint64_t fewer = eachStage == 0 ? UINT64_MAX : (excess + eachStage - 1) / eachStage;
    loop.advice.push_back(
        {AdviceKind::TooMuchMemory, loop.op, loop.line,
         fmt::format("its buffers take {} of shared memory and {} allows {}, so it cannot launch: use {}smaller tiles",
                     formatBytes(loop.sharedBytes), loop.target, formatBytes(*loop.sharedLimit),
                     std::cmp_less(fewer, slots) ? formatCount(fewer, "stage") + " fewer, or " : "")});
}

} // namespace

void addAdvice(const Subject& subject, const Excerpt& excerpt, Loop& loop) {
    checkMemory(loop);
    if (subject.loop < 0 || loop.form == Form::Planned) {
        return;
    }
    warnOfEmptySums(subject, loop);
    warnOfEmptyLaunch(subject, loop);
    if (!loop.loads.empty() && loop.stages < loop.stagesAsked) {
        loop.advice.push_back({AdviceKind::FewerStages, loop.op, loop.line,
                               fmt::format("{} stages were asked for, and it has {}", *loop.stagesAsked, loop.stages)});
    }
    if (loop.verdict == Verdict::Safe) {
        findStrictWaits(subject, loop);
        findMissedOverlap(subject, excerpt, loop);
    }
    if (loop.verdict != Verdict::Unknown) {
        findUnusedSlots(subject, excerpt, loop);
    }
}

} // namespace kdbg::schedule
