#pragma once

#include <cupti.h>

#include <cstdint>
#include <span>

namespace kdbg::cupti {

/// CUPTI has one clock, and it stays kdbg's. This converts records to the clock that the program's profiler expects.
class GuestClock {
public:
    /// Null stands for CUPTI's default, the wall clock. PyTorch gives one that counts the processor's cycles.
    explicit GuestClock(CUpti_TimestampCallbackFunc clock = nullptr);

    std::uint64_t read() const;
    /// Times up to now can be converted after this.
    void compareClocks();
    /// Converts in place.
    void convert(std::span<std::uint8_t> record) const;

private:
    struct Reading {
        std::uint64_t ours = 0;
        std::uint64_t theirs = 0;
    };

    Reading readBoth() const;
    std::uint64_t converted(std::uint64_t time) const;
    template <typename Record>
    void convertAs(std::span<std::uint8_t> bytes) const;

    CUpti_TimestampCallbackFunc m_clock;
    Reading m_first;
    long double m_ticksPerNanosecond = 1;
};

} // namespace kdbg::cupti
