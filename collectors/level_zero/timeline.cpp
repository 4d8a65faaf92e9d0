#include "collectors/level_zero/timeline.h"

namespace kdbg::level_zero {

Ticket Timeline::issue(const Work& work, std::uint32_t device, std::uint32_t stream, std::uint32_t flags) {
    spool::Shape shape = work.shape;
    shape.device = device;
    shape.stream = stream;

    const Ticket ticket{now(), ++m_correlation, m_shapes.numberOf(shape)};
    if (work.function) {
        const spool::Issue issue{ticket.time, ticket.correlation, work.function->id, flags, device, stream, shape.grid};
        m_recorder.spool.append(spool::RecordType::Issue, {spool::bytesOf(issue)});
    }
    return ticket;
}

void Timeline::finish(const Ticket& ticket, const std::optional<Device::Span>& span) {
    // A start with no end says when the work was issued, and no more.
    const spool::Activity activity{span ? span->start : ticket.time, span ? span->end : 0, 0, ticket.correlation,
                                   ticket.shape};
    m_recorder.spool.append(spool::RecordType::Activity, {spool::bytesOf(activity)});
}

void Timeline::lose(const std::string& sentence) {
    if (m_recorder.isRecording()) {
        m_recorder.spool.append(spool::RecordType::Dropped, {spool::bytesOf(std::uint64_t{1})});
        m_recorder.warn(spool::kNotRecorded, sentence);
    }
}

} // namespace kdbg::level_zero
