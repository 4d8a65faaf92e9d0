#pragma once

#include "collectors/common/shapes.h"
#include "collectors/level_zero/devices.h"
#include "collectors/level_zero/kernels.h"

namespace kdbg::level_zero {

/// A kernel, a copy or a fill, as it was appended.
struct Work {
    /// Its device and stream are known only once it is submitted.
    spool::Shape shape{};
    /// Null unless it is a kernel.
    Function* function = nullptr;
};

/// One submission of some Work.
struct Ticket {
    std::uint64_t time = 0;
    std::uint32_t correlation = 0;
    std::uint32_t shape = 0;
};

/// Writes the records from which the session's launches are made.
class Timeline {
public:
    explicit Timeline(Recorder& recorder) : m_recorder(recorder) {}

    /// For Shape::name.
    std::uint32_t nameOf(std::string_view name) { return m_shapes.numberOf(name); }
    /// Before the driver sees the work, so that a kernel that takes the process down is known.
    Ticket issue(const Work& work, std::uint32_t device, std::uint32_t stream, std::uint32_t flags);
    /// Without a span, the work is marked as having no times.
    void finish(const Ticket& ticket, const std::optional<Device::Span>& span);
    /// Counts one call as lost, whose work cannot be seen.
    void lose(const std::string& sentence);

private:
    Recorder& m_recorder;
    collector::Shapes m_shapes{m_recorder.spool};
    std::uint32_t m_correlation = 0;
};

} // namespace kdbg::level_zero
