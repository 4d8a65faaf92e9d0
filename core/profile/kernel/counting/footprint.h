#pragma once

#include "core/interpreter/values/tile.h"

#include <map>
#include <unordered_set>

namespace kdbg::profile::counting {

/// The bytes that a tile with regular addresses covers, from its lowest address on.
struct Patch {
    struct Axis {
        std::uint64_t stride = 0;
        std::uint64_t count = 0;

        auto operator<=>(const Axis&) const = default;
    };

    /// Adjacent bytes, which repeat along each axis.
    std::uint64_t run = 0;
    /// By stride.
    std::vector<Axis> axes;

    /// Takes axes that continue the run or one another as one.
    void simplify();
    /// With what overlaps counted each time.
    std::uint64_t bytes() const;

    auto operator<=>(const Patch&) const = default;
};

/// A set of bytes of memory. Tiles are kept in closed form, and neighbours are joined before any is expanded.
class Footprint {
public:
    /// The lowest addresses of the patches of one shape. It lives as long as the footprint.
    using Starts = std::unordered_set<std::uint64_t>;

    struct Size {
        std::uint64_t bytes = 0;
        /// There were too many pieces to compare, so `bytes` is an upper bound.
        bool isBound = false;
    };

    Starts& startsOf(const Patch& patch) { return m_patches[patch]; }
    void add(std::uint64_t begin, std::uint64_t end);

    std::size_t rangeCount() const { return m_ranges.size(); }
    Size size() const;

private:
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

    std::map<Patch, Starts> m_patches;
    Ranges m_ranges;
};

} // namespace kdbg::profile::counting
