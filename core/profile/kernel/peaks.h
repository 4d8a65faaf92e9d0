#pragma once

#include "core/profile/kernel/work.h"

#include <string>

namespace kdbg::session {
struct Device;
}

namespace kdbg::profile {

/// The most that a GPU can do. Rates are per second, and absent where neither the device nor the table gives them.
struct Peaks {
    std::string device;
    /// Where the figures come from, for people.
    std::string source;
    std::optional<std::uint32_t> multiprocessors;
    std::optional<double> clockHz;
    /// By Unit, without sparsity.
    std::array<std::optional<double>, kUnitCount> flopsByUnit{};
    std::optional<double> memoryBytesPerSecond;
    std::optional<double> l2BytesPerSecond;
    std::optional<std::uint64_t> l2Bytes;

    std::optional<double> operator[](Unit unit) const { return flopsByUnit[static_cast<std::size_t>(unit)]; }
};

Peaks peaksOf(const session::Device& device);

/// The least time in which some work can be done.
struct Limit {
    enum class Bound : std::uint8_t { Arithmetic, Memory, L2 };

    double ns = 0;
    Bound bound = Bound::Memory;
    /// The unit that takes longest, even where memory binds. Absent without arithmetic.
    std::optional<Unit> unit;
    /// `ns` is the greater of these.
    double arithmeticNs = 0;
    double memoryNs = 0;
};

/// Data that fits in L2 is taken to be there. Absent if a peak that the work needs is unknown.
std::optional<Limit> limitOf(const Work& work, const Peaks& peaks);

/// Stable, as in JSON: "memory", "l2", or the unit's name.
std::string_view boundNameOf(const Limit& limit);
/// For people: "memory bandwidth", "L2 bandwidth", "f16 tensor cores".
std::string_view describeBound(const Limit& limit);

} // namespace kdbg::profile
