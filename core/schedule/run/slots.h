#pragma once

#include "core/schedule/run/ordering.h"

namespace kdbg::schedule {

/// What each part of each buffer holds, and who may still be using it. Each call is for the trace's last event.
///
/// Compilers read slots past the last iteration and then discard what they got. So a read of the wrong data, or of
/// none, is only a suspect: it poisons what is computed from it, and becomes a hazard if that is stored.
class Slots {
public:
    Slots(const ir::Module& module, const Program& program, Trace& trace, Ordering& ordering, bool record);

    /// Its contents are gone, but what was using its memory still is.
    void allocate(const View& view);
    void release(const View& view);
    /// Gives the poison of what it finds. `operand` tells an op's reads apart.
    std::uint32_t read(const View& view, TaskId task, std::size_t operand);
    void write(const View& view, TaskId task, std::uint32_t poison);
    void confirm(std::uint32_t poison);
    /// Not a copy that pads: that is a suspect only past the loop's end, which its kernel's own mask does not cover.
    bool isFromMaskedCopy(std::uint32_t poison) const {
        return poison != 0 && m_suspects[poison - 1].cause == Finding::Cause::Masked &&
               !instructionOf(m_suspects[poison - 1].other).absorbs;
    }
    /// Reports data that was brought in and then passed over.
    void finish();

private:
    struct Access {
        View view;
        TaskId task = 0;
        EventId event = 0;
        std::uint32_t poison = 0;
        /// For a write: 1 + its position among the buffer's fills, or 0.
        std::uint32_t fill = 0;
        /// A write whose contents are gone, or a read that found nothing new.
        bool empty = false;
    };

    struct Fill {
        EventId event = 0;
        int slot = 0;
        bool read = false;
    };

    struct Consumption {
        EventId event = 0;
        std::uint32_t fill = 0;
    };

    struct Contents {
        std::vector<Access> writes;
        std::vector<Access> reads;
        std::vector<Fill> fills;
        std::vector<Consumption> consumed;
        bool allocated = false;
    };

    /// What one operand of one op read last, and in which run of its loop.
    struct Reader {
        std::uint32_t instance = 0;
        EventId write = 0;
    };

    EventId now() const { return static_cast<EventId>(m_trace.events.size() - 1); }
    const Instruction& instructionOf(EventId event) const { return m_program.code[m_trace.events[event].instruction]; }
    Contents& contentsOf(const View& view) { return m_buffers[view.block * m_program.buffers.size() + view.buffer]; }
    bool isOrderedBefore(const Access& earlier, TaskId task) const;
    void reportRace(HazardKind kind, const Access& earlier, const View& view);
    std::uint32_t suspect(HazardKind kind, Finding::Cause cause, const View& view, const Access* write);
    std::uint32_t consume(const Access& write, const View& view, std::size_t operand);
    bool isRefilled(const View& view) const;
    void checkOtherWarpGroups(const Access& read);
    void reportUnfinishedStores(const Contents& contents);

    const ir::Module& m_module;
    const Program& m_program;
    Trace& m_trace;
    Ordering& m_ordering;
    bool m_record;
    /// Those of each block in turn.
    std::vector<Contents> m_buffers;
    std::vector<Finding> m_suspects;
    std::vector<Reader> m_readers;
};

} // namespace kdbg::schedule
