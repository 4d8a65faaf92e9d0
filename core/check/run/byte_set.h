#pragma once

#include <cstdint>
#include <map>

namespace kdbg::check {

/// The addresses from `begin` up to `end`.
struct ByteRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    bool isEmpty() const { return begin >= end; }
    bool holds(std::uint64_t address) const { return address >= begin && address < end; }
    bool holds(const ByteRange& other) const { return other.begin >= begin && other.end <= end && !other.isEmpty(); }
    ByteRange operator&(const ByteRange& other) const {
        return {std::max(begin, other.begin), std::min(end, other.end)};
    }
    bool meets(const ByteRange& other) const { return !(*this & other).isEmpty(); }
    bool operator==(const ByteRange&) const = default;
};

/// Addresses, kept as ranges that do not touch.
class ByteSet {
public:
    void add(ByteRange range);
    /// Adds those of another, moved by `shift`.
    void add(const ByteSet& other, std::uint64_t shift = 0);

    bool isEmpty() const { return m_ends.empty(); }
    bool holds(std::uint64_t address) const { return meets({address, address + 1}); }
    bool meets(const ByteRange& range) const;
    bool meets(const ByteSet& other) const;
    std::uint64_t bytes() const;
    /// The set must not be empty.
    std::uint64_t first() const { return m_ends.begin()->first; }

    template <typename Visit>
    void forEach(const Visit& visit) const {
        for (const auto& [begin, end] : m_ends) {
            visit(ByteRange{begin, end});
        }
    }

    /// Visits each part of the range that is not in the set.
    template <typename Visit>
    void forEachGap(ByteRange range, const Visit& visit) const {
        for (auto held = firstEndingAfter(range.begin); held != m_ends.end() && held->first < range.end; ++held) {
            if (range.begin < held->first) {
                visit(ByteRange{range.begin, held->first});
            }
            range.begin = held->second;
        }
        if (!range.isEmpty()) {
            visit(range);
        }
    }

private:
    using Ends = std::map<std::uint64_t, std::uint64_t>;

    Ends::const_iterator firstEndingAfter(std::uint64_t address) const;

    /// By where each range begins.
    Ends m_ends;
};

} // namespace kdbg::check
