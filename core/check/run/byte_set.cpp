#include "core/check/run/byte_set.h"

#include <algorithm>

namespace kdbg::check {

void ByteSet::add(ByteRange range) {
    if (range.isEmpty()) {
        return;
    }
    auto next = m_ends.upper_bound(range.begin);
    const bool joinsEarlier = next != m_ends.begin() && std::prev(next)->second >= range.begin;
    const auto own = joinsEarlier ? std::prev(next) : m_ends.emplace_hint(next, range.begin, range.end);
    for (; next != m_ends.end() && next->first <= range.end; next = m_ends.erase(next)) {
        range.end = std::max(range.end, next->second);
    }
    own->second = std::max(own->second, range.end);
}

void ByteSet::add(const ByteSet& other, std::uint64_t shift) {
    other.forEach([&](const ByteRange& range) { add({range.begin + shift, range.end + shift}); });
}

bool ByteSet::meets(const ByteRange& range) const {
    const auto held = firstEndingAfter(range.begin);
    return !range.isEmpty() && held != m_ends.end() && held->first < range.end;
}

bool ByteSet::meets(const ByteSet& other) const {
    return std::ranges::any_of(m_ends, [&](const auto& own) { return other.meets({own.first, own.second}); });
}

std::uint64_t ByteSet::bytes() const {
    std::uint64_t count = 0;
    forEach([&](const ByteRange& range) { count += range.end - range.begin; });
    return count;
}

ByteSet::Ends::const_iterator ByteSet::firstEndingAfter(std::uint64_t address) const {
    const auto next = m_ends.upper_bound(address);
    return next != m_ends.begin() && std::prev(next)->second > address ? std::prev(next) : next;
}

} // namespace kdbg::check
