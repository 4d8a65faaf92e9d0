#include "core/schedule/run/slots.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::schedule {
namespace {

/// Both factors, both scales and the accumulator.
constexpr std::size_t kReadsPerOp = 5;

} // namespace

Slots::Slots(const ir::Module& module, const Program& program, Trace& trace, Ordering& ordering, bool record)
    : m_module(module), m_program(program), m_trace(trace), m_ordering(ordering), m_record(record),
      m_buffers(program.buffers.size() * static_cast<std::size_t>(program.blocks)),
      m_readers(program.code.size() * kReadsPerOp * static_cast<std::size_t>(program.blocks)) {}

void Slots::allocate(const View& view) {
    Contents& contents = contentsOf(view);
    // Another block may have written to it before this one got here.
    if (std::exchange(contents.allocated, true)) {
        for (Access& write : contents.writes) {
            write.empty = true;
        }
    }
}

bool Slots::isOrderedBefore(const Access& earlier, TaskId task) const {
    const Task& before = m_trace.tasks[earlier.task];
    const Task& after = m_trace.tasks[task];
    // The tensor cores run one partition's work in the order of its issue.
    return earlier.task == task ||
           (before.queue == Queue::Mma && after.queue == Queue::Mma && before.partition == after.partition) ||
           m_ordering.isDone(earlier.task);
}

void Slots::reportRace(HazardKind kind, const Access& earlier, const View& view) {
    const bool uncertainPart = earlier.view.inexact != view.inexact && !earlier.view.isWholeBox() && !view.isWholeBox();
    if (uncertainPart || m_ordering.restsOnEstimate(earlier.task)) {
        m_trace.noteDoubt(now(), fmt::format("line {}: it may race with line {}, but {} is not known",
                                             m_module[instructionOf(now()).op].line,
                                             m_module[instructionOf(earlier.event).op].line,
                                             uncertainPart ? "whether their reshaped views overlap"
                                                           : "how many machine instructions each copy takes"));
        return;
    }
    Finding finding{.kind = kind,
                    .event = now(),
                    .other = earlier.event,
                    .task = earlier.task,
                    .buffer = view.buffer,
                    .slot = slotOf(m_program, view),
                    .otherSlot = slotOf(m_program, earlier.view)};
    m_ordering.explain(finding);
    m_trace.find(finding);
}

std::uint32_t Slots::suspect(HazardKind kind, Finding::Cause cause, const View& view, const Access* write) {
    m_suspects.push_back({.kind = kind,
                          .cause = cause,
                          .event = now(),
                          .other = write ? write->event : 0,
                          .buffer = view.buffer,
                          .slot = slotOf(m_program, view)});
    const auto poison = static_cast<std::uint32_t>(m_suspects.size());
    if (!m_program.hasStore && cause != Finding::Cause::Masked) {
        confirm(poison);
    }
    return poison;
}

void Slots::confirm(std::uint32_t poison) {
    if (poison != 0 && m_suspects[poison - 1].event != 0 && now() < m_trace.mutedAt) {
        const Finding& finding = m_suspects[poison - 1];
        const bool emptySum = finding.kind == HazardKind::EmptySlot && finding.other == 0 &&
                              m_program.buffers[static_cast<std::size_t>(finding.buffer)].accumulator &&
                              std::ranges::any_of(m_trace.instances, [&](const Instance& instance) {
                                  return instance.end != 0 && instance.trips == 0;
                              });
        if (emptySum) {
            m_trace.emptySums.push_back(finding);
        } else {
            m_trace.find(finding);
        }
        m_suspects[poison - 1].event = 0;
    }
}

bool Slots::isRefilled(const View& view) const {
    const int loop = instructionOf(now()).loop;
    const std::vector<int>& loops = m_program.buffers[view.buffer].refilledIn;
    return loop >= 0 && std::ranges::count(loops, m_program.loops[static_cast<std::size_t>(loop)].leader) != 0;
}

/// A loop that refills a buffer on every trip must find newer data on every trip.
std::uint32_t Slots::consume(const Access& write, const View& view, std::size_t operand) {
    Contents& contents = contentsOf(view);
    const Occurrence& event = m_trace.events.back();
    if (m_trace.events[write.event].masked) {
        // With no data at all, a loop that makes no trips may well have its prologue compute on the zeros.
        const bool harmless = m_trace.events[write.event].padding || (contents.fills.empty() && !isRefilled(view));
        return harmless ? 0 : suspect(HazardKind::EmptySlot, Finding::Cause::Masked, view, &write);
    }
    if (write.fill == 0) {
        return 0;
    }
    contents.fills[write.fill - 1].read = true;
    if (!isRefilled(view)) {
        return 0;
    }
    contents.consumed.push_back({now(), write.fill - 1});
    Reader& reader = m_readers[(view.block * m_program.code.size() + event.instruction) * kReadsPerOp +
                               std::min(operand, kReadsPerOp - 1)];
    if (reader.instance == event.instance && write.event <= reader.write) {
        return suspect(HazardKind::WrongIteration, Finding::Cause::Stale, view, &write);
    }
    reader = {event.instance, write.event};
    return 0;
}

std::uint32_t Slots::read(const View& view, TaskId task, std::size_t operand) {
    Contents& contents = contentsOf(view);
    std::uint32_t poison = 0;
    EventId source = 0;
    for (const Access& write : contents.writes) {
        if (!write.view.overlaps(view)) {
            continue;
        }
        if (!isOrderedBefore(write, task)) {
            reportRace(HazardKind::ReadBeforeComplete, write, view);
        }
        if (write.empty) {
            continue;
        }
        const std::uint32_t found = consume(write, view, operand);
        poison = poison != 0 ? poison : std::max(found, write.poison);
        source = write.event;
        if (m_record) {
            m_trace.edges.push_back({write.event, now(), Edge::Kind::Memory});
        }
    }
    if (source == 0 && !m_program.buffers[view.buffer].external) {
        poison = suspect(HazardKind::EmptySlot, Finding::Cause::None, view, nullptr);
    }
    // An op's runs end in order, so its latest read of a place stands for the earlier ones.
    const std::uint32_t instruction = m_trace.events.back().instruction;
    std::erase_if(contents.reads, [&](const Access& earlier) {
        const Occurrence& before = m_trace.events[earlier.event];
        return before.instruction == instruction && before.partition == m_trace.events.back().partition &&
               view.covers(earlier.view);
    });
    const bool foundNothing = poison != 0 && m_suspects[poison - 1].event == now();
    contents.reads.push_back({.view = view, .task = task, .event = now(), .poison = poison, .empty = foundNothing});
    if (m_record) {
        m_trace.touches.push_back({.event = now(), .task = task, .view = view, .source = source});
    }
    return poison;
}

void Slots::write(const View& view, TaskId task, std::uint32_t poison) {
    Contents& contents = contentsOf(view);
    const int slot = slotOf(m_program, view);
    for (const Access& read : contents.reads) {
        if (!read.view.overlaps(view)) {
            continue;
        }
        if (isOrderedBefore(read, task)) {
            checkOtherWarpGroups(read);
        } else if (read.empty && m_trace.tasks[read.task].partition != m_trace.tasks[task].partition) {
            // Nothing held the reader back, and in this run it came first.
            m_trace.find({.event = read.event, .other = now(), .task = task, .buffer = view.buffer, .slot = slot});
            m_suspects[read.poison - 1].event = 0;
        } else {
            reportRace(HazardKind::OverwriteWhileInUse, read, view);
        }
    }
    for (const Access& write : contents.writes) {
        if (write.view.overlaps(view) && !isOrderedBefore(write, task)) {
            reportRace(HazardKind::OverwriteWhileInUse, write, view);
        }
    }
    const auto isCovered = [&](const Access& access) { return view.covers(access.view); };
    std::erase_if(contents.reads, isCovered);
    std::erase_if(contents.writes, isCovered);
    Access access{.view = view, .task = task, .event = now(), .poison = poison};
    if (instructionOf(now()).fills && !m_trace.events.back().masked) {
        contents.fills.push_back({.event = now(), .slot = slot});
        access.fill = static_cast<std::uint32_t>(contents.fills.size());
    }
    contents.writes.push_back(access);
    if (m_record) {
        m_trace.touches.push_back({.event = now(), .task = task, .view = view, .writes = true});
    }
}

void Slots::release(const View& view) {
    Contents& contents = contentsOf(view);
    for (std::vector<Access>* accesses : {&contents.reads, &contents.writes}) {
        for (const Access& access : *accesses) {
            if (!m_ordering.isDone(access.task)) {
                reportRace(HazardKind::OverwriteWhileInUse, access, access.view);
            }
        }
        accesses->clear();
    }
}

void Slots::reportUnfinishedStores(const Contents& contents) {
    for (const Access& read : contents.reads) {
        if (const Task& task = m_trace.tasks[read.task]; task.queue == Queue::Stores && task.retire == 0) {
            m_trace.find({.kind = HazardKind::OverwriteWhileInUse,
                          .cause = Finding::Cause::Freed,
                          .event = read.event,
                          .buffer = read.view.buffer,
                          .slot = slotOf(m_program, read.view)});
        }
    }
}

/// After a wait that holds for one warp group only, the others may go on reading until the whole block meets.
void Slots::checkOtherWarpGroups(const Access& read) {
    const EventId wait = m_trace.tasks[read.task].retire;
    if (!instructionOf(wait).groupLocal) {
        return;
    }
    for (EventId event = wait + 1; event < now(); ++event) {
        const Instruction& later = instructionOf(event);
        if (m_trace.events[event].partition == m_trace.events[wait].partition &&
            (later.code == Code::BlockBarrier ||
             (later.code == Code::Wait && later.queue == Queue::Dots && !later.groupLocal))) {
            return;
        }
    }
    m_trace.noteDoubt(now(),
                      fmt::format("line {}: the wait at line {} is warpGroupLocal, so other warp groups may still "
                                  "read this slot, unless a later pass adds a barrier",
                                  m_module[instructionOf(now()).op].line, m_module[instructionOf(wait).op].line));
}

void Slots::finish() {
    for (std::size_t index = 0; index < m_buffers.size() && m_trace.mutedAt == UINT32_MAX; ++index) {
        const Contents& contents = m_buffers[index];
        const std::size_t buffer = index % m_program.buffers.size();
        reportUnfinishedStores(contents);
        auto later = contents.consumed.begin();
        for (std::uint32_t i = 0; i < contents.fills.size() && !m_program.buffers[buffer].readConditionally; ++i) {
            later = std::find_if(later, contents.consumed.end(), [&](const Consumption& use) { return use.fill > i; });
            const Fill& fill = contents.fills[i];
            if (fill.read || later == contents.consumed.end()) {
                continue;
            }
            // What an earlier run of the loop fetched past its end was not meant for this one.
            const Occurrence& reader = m_trace.events[later->event];
            if (fill.event >= m_trace.instances[reader.instance].windowBegin ||
                m_trace.events[fill.event].partition != reader.partition) {
                m_trace.find({.kind = HazardKind::WrongIteration,
                              .cause = Finding::Cause::Skipped,
                              .event = later->event,
                              .other = fill.event,
                              .buffer = static_cast<int>(buffer),
                              .slot = contents.fills[later->fill].slot,
                              .otherSlot = fill.slot,
                              .actual = contents.fills[later->fill].event});
            }
        }
    }
}

} // namespace kdbg::schedule
