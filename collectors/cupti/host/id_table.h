#pragma once

#include "collectors/common/recorder.h"

#include <span>
#include <vector>

namespace kdbg::cupti::host {

template <typename Plain>
std::string_view bytesOfAll(std::span<const Plain> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

inline std::uint64_t keyOf(std::string_view bytes) {
    return collector::digestOf(bytes)[1];
}

/// A launch finds the processor's caches cold, so this is made of as few instructions as mix well.
inline std::uint64_t mix(std::uint64_t key, std::uint64_t first, std::uint64_t second = 0) {
    const auto product =
        static_cast<__uint128_t>(key ^ first ^ 0x9e37'79b9'7f4a'7c15) * (second ^ 0xd6e8'feb8'6659'fd93);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

inline std::uint64_t mix(std::uint64_t key, std::span<const std::uint64_t> words) {
    key = mix(key, 0, words.size());
    for (const std::uint64_t word : words) {
        key = mix(key, word);
    }
    return key;
}

/// Numbers by the hash of what they stand for. A launch looks up several, so each look-up reads one line of the cache.
class IdTable {
public:
    /// 0 for a new key, and then the caller may set it. The reference lasts until the next look-up.
    std::uint32_t& operator[](std::uint64_t key) {
        if (2 * m_count >= m_slots.size()) {
            grow();
        }
        Slot& slot = slotOf(key);
        if (!slot.isUsed) {
            slot = {key, 0, true};
            ++m_count;
        }
        return slot.id;
    }

    /// 0 for a key that has no number.
    std::uint32_t find(std::uint64_t key) { return m_slots.empty() ? 0 : slotOf(key).id; }

    /// The number of `key`. A new one gets the next, and `define` is called.
    template <typename Define>
    std::uint32_t number(std::uint64_t key, const Define& define) {
        std::uint32_t& id = (*this)[key];
        if (id == 0) {
            id = ++m_last;
            define();
        }
        return id;
    }

    void clear() { *this = {}; }

private:
    struct Slot {
        std::uint64_t key = 0;
        std::uint32_t id = 0;
        bool isUsed = false;
    };

    Slot& slotOf(std::uint64_t key) {
        const std::size_t mask = m_slots.size() - 1;
        std::size_t at = key & mask;
        while (m_slots[at].isUsed && m_slots[at].key != key) {
            at = (at + 1) & mask;
        }
        return m_slots[at];
    }

    void grow() {
        std::vector<Slot> old(std::max<std::size_t>(64, 2 * m_slots.size()));
        old.swap(m_slots);
        for (const Slot& slot : old) {
            if (slot.isUsed) {
                slotOf(slot.key) = slot;
            }
        }
    }

    std::vector<Slot> m_slots;
    std::size_t m_count = 0;
    std::uint32_t m_last = 0;
};

} // namespace kdbg::cupti::host
