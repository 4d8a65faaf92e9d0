// Puts a hazard into words, with the smallest change that removes it.
#include "core/base/units.h"
#include "core/schedule/report/parts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::schedule {
namespace {

using Cause = Finding::Cause;

constexpr std::size_t kSlotsListed = 6;

bool goesRound(std::span<const int> slots, int count) {
    return std::ranges::adjacent_find(slots, [&](int a, int b) { return b != (a + 1) % count; }) == slots.end();
}

class HazardWriter {
public:
    HazardWriter(const Subject& subject, const Excerpt& excerpt, const Finding& finding)
        : m_subject(subject), m_excerpt(excerpt), m_trace(excerpt.trace()), m_finding(finding) {}

    Hazard write() {
        m_hazard = {.kind = m_finding.kind, .op = at(m_finding.event).op, .line = lineOf(m_finding.event)};
        if (m_finding.other != 0) {
            m_hazard.other = at(m_finding.other).op;
            m_hazard.otherLine = lineOf(m_finding.other);
        }
        m_hazard.iteration = struckIteration();
        m_hazard.message = message();
        if (const std::optional<std::uint32_t> wait = m_subject.exploration.wrongParity) {
            m_hazard.fixAt = m_subject.program.code[*wait].op;
            m_hazard.fix =
                fmt::format("flip the parity of the barrier wait at line {}", m_subject.module[m_hazard.fixAt].line);
        } else if (m_finding.cause == Cause::Freed) {
            fix(m_finding.event, "add async_tma_store_wait {pendings = 0} before the kernel ends");
        } else if (m_finding.kind == HazardKind::EndlessWait) {
            fixEndlessWait();
        } else if (!fixSlots()) {
            fixOrder();
        }
        return std::move(m_hazard);
    }

private:
    const Instruction& at(EventId event) const { return m_excerpt.instruction(event); }
    std::uint32_t lineOf(EventId event) const { return m_subject.lineOf(at(event)); }

    /// The one whose result is at stake.
    std::optional<int> struckIteration() const {
        const bool isTheOthers = m_finding.cause != Cause::Stale && m_finding.kind != HazardKind::EndlessWait;
        if (isTheOthers && m_excerpt.iteration(m_finding.other)) {
            return m_excerpt.iteration(m_finding.other);
        }
        return m_excerpt.iteration(m_finding.event) ? m_excerpt.iteration(m_finding.event)
                                                    : m_excerpt.trip(m_finding.event);
    }

    std::string named(EventId event) const {
        const Instruction& instruction = at(event);
        const std::string_view noun = instruction.kind == EventKind::Compute || instruction.kind == EventKind::Release
                                          ? m_subject.module.name(instruction.op)
                                          : wordsFor(instruction.kind);
        const std::uint8_t block = m_subject.program.blockOf(m_trace.events[event].partition);
        const bool remote = block != m_subject.program.blockOf(m_trace.events[m_finding.event].partition);
        return fmt::format("{} {} at line {}", remote ? fmt::format("block {}'s", block) : "the", noun, lineOf(event));
    }

    std::string served(EventId event) const {
        const std::optional<int> iteration = m_excerpt.iteration(event);
        return iteration && m_subject.loop >= 0 ? fmt::format("{} (iteration {})", named(event), *iteration)
                                                : named(event);
    }

    std::string when() const {
        if (const std::optional<int> trip = m_excerpt.trip(m_finding.event); trip && m_subject.loop >= 0) {
            return fmt::format("on trip {}, ", *trip);
        }
        const std::optional<Phase> phase = m_excerpt.phase(m_finding.event);
        if (phase == Phase::Steady) {
            return "";
        }
        const bool before = phase ? phase == Phase::Prologue
                                  : !m_excerpt.events().empty() && m_finding.event < m_excerpt.events().front();
        return before ? "before the loop, " : "after the loop, ";
    }

    std::string where() const {
        const Program& program = m_subject.program;
        return program.blocks == 1 ? ""
                                   : fmt::format("in block {} of the cluster, ",
                                                 program.blockOf(m_trace.events[m_finding.event].partition));
    }

    std::string place(int buffer, int slot) const {
        if (buffer < 0) {
            return slot < 0 ? "the cluster barrier" : fmt::format("named barrier {}", slot);
        }
        const Buffer& described = m_subject.buffer(buffer);
        return described.slots > 1 || slot != 0 ? fmt::format("slot {} of {}", slot, described.name) : described.name;
    }

    std::string place() const { return place(m_finding.buffer, m_finding.slot); }

    std::string message() const {
        const std::string subject = where() + when() + named(m_finding.event);
        if (m_finding.cause == Cause::Freed) {
            return fmt::format("{} may still be reading {} when the kernel ends and gives up its shared memory",
                               subject, place());
        }
        switch (m_finding.kind) {
        case HazardKind::ReadBeforeComplete:
            return fmt::format("{} reads {} before {} is known to be complete", subject, place(),
                               served(m_finding.other));
        case HazardKind::OverwriteWhileInUse: {
            const Instruction& other = at(m_finding.other);
            const bool writing = other.view != 0 && m_subject.program.bufferOf[other.view] == m_finding.buffer;
            return fmt::format("{} {} {} while {} may still be {} it", subject,
                               at(m_finding.event).code == Code::Dealloc ? "frees" : "overwrites", place(),
                               served(m_finding.other), writing ? "writing" : "reading");
        }
        case HazardKind::WrongIteration: return subject + wrongIteration();
        case HazardKind::EmptySlot:
            return fmt::format("{} reads {}, which holds no data: {}", subject, place(),
                               m_finding.other != 0 ? served(m_finding.other) + " was masked off"
                                                    : "nothing has written it");
        case HazardKind::SlotOutOfRange:
            return fmt::format(
                "{} uses offset {} of {}, which has {}", subject, m_finding.slot,
                m_subject.buffer(m_finding.buffer).name,
                formatCount(static_cast<std::uint64_t>(m_subject.buffer(m_finding.buffer).slots), "slot"));
        case HazardKind::DotResultNotReady:
            return fmt::format("{} reads the result of {} before any wait retires it", subject,
                               served(m_finding.other));
        default: return fmt::format("{} on {} {}", subject, place(), whyEndless());
        }
    }

    std::string wrongIteration() const {
        if (m_finding.cause == Cause::Stale) {
            return fmt::format(" reads {}, which still holds the data of {}", place(), served(m_finding.other));
        }
        return fmt::format(" reads {}, which holds the data of {}; that of {}, in slot {}, is never read", place(),
                           served(static_cast<EventId>(m_finding.actual)), served(m_finding.other),
                           m_finding.otherSlot);
    }

    bool isNamedBarrier() const { return m_finding.buffer < 0 && m_finding.slot >= 0; }

    std::string whyEndless() const {
        switch (m_finding.cause) {
        case Cause::Bytes:
            return fmt::format("can never end: its phase expects {} bytes, and copies bring {}", m_finding.count,
                               m_finding.actual);
        case Cause::Overtaken:
            return fmt::format("may never end: nothing keeps {} from ending the next phase first, and then the parity "
                               "that it waits for has gone by",
                               served(m_finding.other));
        case Cause::Uninitialised: return "may never end: the barrier is not initialised";
        default:
            return fmt::format(
                "can never end: its phase needs {} and gets {}",
                formatCount(static_cast<std::uint64_t>(m_finding.count), isNamedBarrier() ? "thread" : "arrival"),
                m_finding.actual);
        }
    }

    void fix(EventId event, std::string text) {
        m_hazard.fixAt = event != 0 ? at(event).op : ir::OpId::None;
        m_hazard.fix = std::move(text);
    }

    /// If the writes and the reads do not go through the slots in the same order, that is what to mend.
    bool fixSlots() {
        const auto isAboutSlots = [&](const Finding& other) {
            return other.buffer == m_finding.buffer && other.kind >= HazardKind::WrongIteration &&
                   other.kind <= HazardKind::EmptySlot;
        };
        const auto symptom = std::ranges::find_if(m_trace.findings, isAboutSlots);
        if (m_finding.buffer < 0 || symptom == m_trace.findings.end()) {
            return false;
        }
        std::vector<int> written;
        std::vector<int> read;
        EventId writer = 0;
        EventId source = 0;
        for (const Touch& touch : m_trace.touches) {
            if (std::cmp_not_equal(touch.view.buffer, m_finding.buffer) || !m_excerpt.phase(touch.event)) {
                continue;
            }
            const int slot = slotOf(m_subject.program, touch.view);
            if (touch.writes && at(touch.event).fills) {
                written.push_back(slot);
                writer = m_excerpt.phase(touch.event) == Phase::Steady ? touch.event : writer;
            } else if (!touch.writes &&
                       (m_trace.events[touch.event].instruction == m_trace.events[symptom->event].instruction ||
                        (m_excerpt.phase(touch.event) == Phase::Prologue && touch.source != source))) {
                read.push_back(slot);
                source = touch.source;
            }
        }
        const std::size_t length = std::min({written.size(), read.size(), kSlotsListed});
        written.resize(length);
        read.resize(length);
        if (written == read || writer == 0 || m_excerpt.fillsEachTrip(m_finding.buffer) != 1) {
            return false;
        }
        const int slots = m_subject.buffer(m_finding.buffer).slots;
        const bool readsAreOff = goesRound(written, slots);
        fix(readsAreOff ? symptom->event : writer,
            fmt::format("mend the slot index of {}: the data goes to slots {}, but is read from slots {}",
                        named(readsAreOff ? symptom->event : writer), fmt::join(written, ", "), fmt::join(read, ", ")));
        return true;
    }

    static std::string_view countName(const Instruction& wait) {
        if (wait.counting == Counting::Instructions) {
            return "num_inst";
        }
        return wait.queue == Queue::Dots || wait.queue == Queue::Stores ? "pendings" : "num";
    }

    void fixOrder() {
        const Instruction& other = at(m_finding.other != 0 ? m_finding.other : m_finding.event);
        if (m_finding.cause == Cause::LooseWait) {
            const Instruction& wait = m_subject.program.code[m_finding.wait];
            const auto least = m_subject.exploration.waitCounts.find(m_finding.wait);
            m_hazard.fixAt = wait.op;
            m_hazard.fix = fmt::format(
                "change the wait at line {} from {} = {} to {}", m_subject.lineOf(wait), countName(wait), wait.number,
                least != m_subject.exploration.waitCounts.end() ? least->second : m_finding.count);
        } else if (m_finding.cause == Cause::Uncommitted) {
            fix(m_finding.other,
                fmt::format("commit {}, and then wait for it, before line {}", named(m_finding.other), m_hazard.line));
        } else if (m_finding.cause == Cause::MissingWait) {
            fixMissingWait(other);
        } else if (m_finding.task != 0) {
            fixThroughBarrier();
        } else {
            fixData();
        }
    }

    void fixMissingWait(const Instruction& other) {
        constexpr std::array<std::string_view, kQueues> kWaits{"async_wait", "warp_group_dot_wait",
                                                               "async_tma_store_wait", "async_tdm_wait", ""};
        const bool own = other.partition == at(m_finding.event).partition;
        fix(own ? m_finding.event : m_finding.other,
            fmt::format("add {} {{{} = {}}} {}", kWaits.at(static_cast<std::size_t>(other.queue)), countName(other),
                        m_finding.count,
                        own ? fmt::format("before line {}", m_hazard.line)
                            : fmt::format("after line {}, before its partition signals", lineOf(m_finding.other))));
    }

    void fixData() {
        if (m_finding.kind == HazardKind::SlotOutOfRange) {
            fix(m_finding.event, fmt::format("wrap the index of {} to 0 when it reaches {}", named(m_finding.event),
                                             m_subject.buffer(m_finding.buffer).slots));
        } else if (m_finding.cause == Cause::Masked) {
            fix(m_finding.other, fmt::format("make the mask of {} true for every iteration", named(m_finding.other)));
        } else if (m_finding.cause == Cause::Skipped) {
            fix(m_finding.event, fmt::format("read slot {} at line {} before that slot is filled again",
                                             m_finding.otherSlot, m_hazard.line));
        } else {
            fix(m_finding.event, fmt::format("fill {} for this iteration before line {} reads it, or skip the read",
                                             place(), m_hazard.line));
        }
    }

    /// The first arrival that tells of the task's end.
    const BarrierUse* arrivalFor(TaskId id) const {
        const Task& task = m_trace.tasks[id];
        const auto found = std::ranges::find_if(m_trace.barrierUses, [&](const BarrierUse& use) {
            const Task& arriving = m_trace.tasks[use.task];
            const bool follows = use.task > id && arriving.partition == task.partition &&
                                 (task.asynchronous ? task.queue != Queue::None && arriving.queue == task.queue
                                                    : at(use.event).code == Code::Arrive && at(use.event).bytes == 0);
            return use.task == id || follows;
        });
        return found == m_trace.barrierUses.end() ? nullptr : &*found;
    }

    void fixThroughBarrier() {
        const BarrierUse* arrival = arrivalFor(m_finding.task);
        if (!arrival || arrival->buffer < 0) {
            fix(m_finding.other, fmt::format("signal a barrier when {} is done, and wait for it before line {}",
                                             named(m_finding.other), m_hazard.line));
            return;
        }
        const BarrierUse* wait = nullptr;
        for (const BarrierUse& use : m_trace.barrierUses) {
            const Occurrence& where = m_trace.events[use.event];
            const Occurrence& early = m_trace.events[m_finding.event];
            if (use.task == 0 && use.event < m_finding.event && use.buffer == arrival->buffer &&
                where.partition == early.partition && where.instance == early.instance && where.trip == early.trip) {
                wait = &use;
            }
        }
        const std::string wanted =
            fmt::format("{} with parity {}", place(arrival->buffer, arrival->slot), arrival->phase & 1);
        if (wait) {
            fix(wait->event,
                fmt::format("make {} wait for {}, which {} signals; on this trip it waits for slot {} with "
                            "parity {}",
                            named(wait->event), wanted, named(arrival->event), wait->slot, wait->phase & 1));
        } else {
            fix(m_finding.event, fmt::format("before line {}, wait for {}, which {} signals", m_hazard.line, wanted,
                                             named(arrival->event)));
        }
    }

    void fixEndlessWait() {
        const EventId other = m_finding.other;
        if (isNamedBarrier()) {
            fix(m_finding.event, fmt::format("make {} more threads arrive on {}, or change its count to {}",
                                             m_finding.count - m_finding.actual, place(), m_finding.actual));
        } else if (m_finding.buffer < 0) {
            fix(m_finding.event, "make every warp of every block arrive on the cluster barrier once before this wait");
        } else if (m_finding.cause == Cause::Bytes && m_finding.count != 0 && at(other).code == Code::Arrive) {
            fix(other, fmt::format("make {} expect {} bytes, or issue the copies that it counts", named(other),
                                   m_finding.actual));
        } else if (m_finding.cause == Cause::Bytes) {
            fix(other, fmt::format("add barrier_expect for {} bytes before {}", m_finding.actual, named(other)));
        } else if (m_finding.cause == Cause::Uninitialised) {
            fix(m_finding.event, fmt::format("add init_barrier for {} before it is used", place()));
        } else if (m_finding.cause == Cause::Overtaken) {
            fix(m_finding.event,
                fmt::format("if it is meant to wait for {}, flip its parity; if not, order that after it",
                            named(other)));
        } else if (m_finding.actual != 0) {
            fix(other, fmt::format("{} arrival, or initialise {} with a count of {}",
                                   m_finding.actual < m_finding.count ? "add the missing" : "remove the extra", place(),
                                   m_finding.actual));
        } else {
            fix(m_finding.event, fmt::format("nothing arrives on {} in this phase: mend the slot or the parity at line "
                                             "{}, or add the missing arrival",
                                             place(), m_hazard.line));
        }
    }

    const Subject& m_subject;
    const Excerpt& m_excerpt;
    const Trace& m_trace;
    const Finding& m_finding;
    Hazard m_hazard;
};

} // namespace

Hazard describeHazard(const Subject& subject, const Excerpt& excerpt, const Finding& finding) {
    return HazardWriter(subject, excerpt, finding).write();
}

} // namespace kdbg::schedule
