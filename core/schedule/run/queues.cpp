// The half of Ordering that deals with tasks and the waits that count them.
#include "core/schedule/run/ordering.h"

#include <algorithm>

namespace kdbg::schedule {

void Ordering::fork(std::size_t parent, std::size_t child) {
    m_clocks[child] = m_clocks[parent];
    m_clocks[child][parent] = now();
}

void Ordering::join(std::size_t parent, std::size_t child) {
    std::ranges::transform(m_clocks[parent], m_clocks[child], m_clocks[parent].begin(), std::ranges::max);
    m_clocks[parent][child] = now();
}

TaskId Ordering::start(Queue queue, bool asynchronous, std::int64_t instructions) {
    const auto id = static_cast<TaskId>(m_trace.tasks.size());
    Task& task = m_trace.tasks.emplace_back();
    task.issue = now();
    task.partition = static_cast<std::uint8_t>(partition());
    task.queue = queue;
    task.asynchronous = asynchronous;
    if (queue != Queue::None) {
        TaskQueue& line = queueOf(partition(), queue);
        task.place = static_cast<std::uint32_t>(line.tasks.size());
        // Only copies share groups.
        task.group = queue == Queue::Copies ? line.groups : line.groups++;
        task.instructions = line.instructions += instructions;
        line.tasks.push_back(id);
    }
    if (!asynchronous) {
        retire(id);
    }
    return id;
}

std::int64_t Ordering::commit() {
    return ++queueOf(partition(), Queue::Copies).groups;
}

void Ordering::wait(const Instruction& instruction, std::int64_t count, std::int64_t token) {
    TaskQueue& line = queueOf(partition(), instruction.queue);
    const bool byInstructions = instruction.counting == Counting::Instructions;
    line.waits.push_back({now(), byInstructions ? line.instructions : line.groups});
    std::int64_t limit = line.waits.back().issued - count;
    if (instruction.counting == Counting::Tokens || instruction.counting == Counting::GroupsAndTokens) {
        limit = std::min(limit, token);
    }
    line.estimated = line.estimated || instruction.estimated;
    for (std::uint32_t& seen = line.seen[partition()]; seen < line.tasks.size(); ++seen) {
        const Task& task = m_trace.tasks[line.tasks[seen]];
        if (byInstructions ? task.instructions > limit : task.group >= limit) {
            break;
        }
        stamp(line.tasks[seen]);
    }
    for (std::size_t i = line.seen[partition()]; byInstructions && i < line.tasks.size() && !line.estimated; ++i) {
        line.estimated = m_program.code[m_trace.events[m_trace.tasks[line.tasks[i]].issue].instruction].estimated;
    }
}

bool Ordering::isDone(TaskId task, std::size_t observer) const {
    const Clock& seen = m_trace.tasks[task].seenDone;
    for (std::size_t witness = 0; witness < m_clocks.size(); ++witness) {
        if (seen[witness] != 0 && (witness == observer || seen[witness] <= m_clocks[observer][witness])) {
            return true;
        }
    }
    return false;
}

bool Ordering::restsOnEstimate(TaskId task) const {
    const Task& late = m_trace.tasks[task];
    return late.queue != Queue::None && m_queues[late.partition][static_cast<std::size_t>(late.queue)].estimated;
}

void Ordering::stamp(TaskId task) {
    Task& done = m_trace.tasks[task];
    if (done.seenDone[partition()] == 0) {
        done.seenDone[partition()] = now();
    }
    if (done.retire == 0) {
        done.retire = now();
    }
}

void Ordering::retire(TaskId task) {
    const Task& done = m_trace.tasks[task];
    if (done.queue == Queue::None) {
        stamp(task);
        return;
    }
    TaskQueue& line = queueOf(done.partition, done.queue);
    for (std::uint32_t& seen = line.seen[partition()]; seen <= done.place; ++seen) {
        stamp(line.tasks[seen]);
    }
}

void Ordering::explain(Finding& finding) const {
    const Task& task = m_trace.tasks[finding.task];
    if (task.queue == Queue::None || task.queue == Queue::Mma || !task.asynchronous) {
        return;
    }
    const TaskQueue& line = m_queues[task.partition][static_cast<std::size_t>(task.queue)];
    const EventId known = task.partition == partition() ? now() : m_clocks[partition()][task.partition];
    const auto after = std::ranges::upper_bound(line.waits, known, {}, &WaitRecord::event);
    if (task.partition != partition() && (task.retire != 0 && task.retire <= known)) {
        return;
    }
    finding.cause = task.group == line.groups ? Finding::Cause::Uncommitted : Finding::Cause::MissingWait;
    finding.count = task.partition == partition() ? std::max<std::int64_t>(line.groups - task.group - 1, 0) : 0;
    if (after == line.waits.begin() || std::prev(after)->event < task.issue) {
        return;
    }
    const WaitRecord& last = *std::prev(after);
    const Occurrence& where = m_trace.events[last.event];
    const Instruction& wait = m_program.code[where.instruction];
    const std::int64_t count =
        wait.counting == Counting::Instructions ? last.issued - task.instructions : last.issued - task.group - 1;
    // Tightening a loop's wait for the sake of what follows the loop would slow every trip.
    const bool loopIsOver = where.instance != 0 && m_trace.instances[where.instance].end != 0;
    if (count < 0) {
        finding.cause = Finding::Cause::Uncommitted;
    } else if (count < wait.number && !loopIsOver) {
        finding.cause = Finding::Cause::LooseWait;
        finding.wait = where.instruction;
        finding.count = count;
    }
}

} // namespace kdbg::schedule
