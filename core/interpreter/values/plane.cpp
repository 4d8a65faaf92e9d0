#include "core/interpreter/values/plane.h"

#include "core/base/error.h"

#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <vector>

namespace kdbg::interpreter {
namespace {

constexpr std::align_val_t kPlaneAlignment{kVectorBytes};

/// Storage that this thread has used before. It is still in the cache, and the allocator would return it to the system.
class SpareStorage {
public:
    SpareStorage() = default;
    SpareStorage(const SpareStorage&) = delete;
    SpareStorage& operator=(const SpareStorage&) = delete;
    ~SpareStorage() {
        for (const std::vector<void*>& blocks : m_blocks) {
            std::ranges::for_each(blocks, [](void* block) { operator delete(block, kPlaneAlignment); });
        }
    }

    void* take(std::size_t sizeClass) {
        std::vector<void*>& blocks = m_blocks[sizeClass];
        if (blocks.empty()) {
            return operator new(kVectorBytes + (std::size_t{1} << sizeClass), kPlaneAlignment);
        }
        void* const block = blocks.back();
        blocks.pop_back();
        return block;
    }

    void give(std::size_t sizeClass, void* block) { m_blocks[sizeClass].push_back(block); }

private:
    std::array<std::vector<void*>, 64> m_blocks;
};

thread_local SpareStorage spareStorage;

} // namespace

Plane::Plane(std::size_t width, std::size_t cells) {
    const auto sizeClass = static_cast<std::uint8_t>(std::bit_width(std::max(width * cells, kVectorBytes) - 1));
    m_header = new (spareStorage.take(sizeClass)) Header{1, cells, static_cast<std::uint8_t>(width), sizeClass};
    // Loops compute the padding too, and must not find stale subnormals or NaNs there.
    const std::size_t used = width * cells;
    std::memset(data<std::byte>() + used, 0, (kVectorBytes - used % kVectorBytes) % kVectorBytes);
}

void Plane::recycle(Header* header) {
    spareStorage.give(header->sizeClass, header);
}

bool Plane::operator==(const Plane& other) const {
    if (!m_header || !other.m_header) {
        return m_header == other.m_header;
    }
    return width() == other.width() && m_header->cells == other.m_header->cells &&
           std::memcmp(m_header + 1, other.m_header + 1, width() * m_header->cells) == 0;
}

const std::byte* Plane::bytes(std::size_t cellWidth, std::size_t cells) const {
    alignas(kVectorBytes) static constexpr std::array<std::byte, kVectorBytes> kZeros{};
    if (!m_header) {
        return kZeros.data();
    }
    if (cellWidth != width() || (cells > m_header->cells && !m_header->isSplat)) {
        fail("the IR uses a value with another type than it has");
    }
    return reinterpret_cast<const std::byte*>(m_header + 1);
}

void Plane::own(std::size_t cellWidth, std::size_t cells) {
    const std::byte* const source = bytes(cellWidth, cells);
    if (!isUniform() && m_header->owners == 1) {
        return;
    }
    Plane copy(cellWidth, cells);
    if (isUniform()) {
        for (std::size_t at = 0; at < cellWidth * cells; at += kVectorBytes) {
            std::memcpy(copy.data<std::byte>() + at, source, kVectorBytes);
        }
    } else {
        std::memcpy(copy.data<std::byte>(), source, cellWidth * cells);
    }
    *this = std::move(copy);
}

void Plane::spreadFirst() {
    if (m_header) {
        for (std::size_t at = width(); at < kVectorBytes; at += width()) {
            std::memcpy(data<std::byte>() + at, data<std::byte>(), width());
        }
        m_header->cells = kVectorBytes / width();
        m_header->isSplat = true;
    }
}

} // namespace kdbg::interpreter
