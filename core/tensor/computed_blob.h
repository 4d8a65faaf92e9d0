#pragma once

#include "core/base/blob.h"
#include "core/base/memory.h"

#include <functional>
#include <string>
#include <utility>

namespace kdbg::tensor {

/// Elements that are worked out whenever they are read. Readers take only the parts that they need.
class ComputedBlob final : public Blob {
public:
    /// Writes `count` elements, from number `first`, to `out`. Called from any thread.
    using Fill = std::function<void(std::uint64_t first, std::uint64_t count, char* out)>;

    ComputedBlob(std::uint64_t elements, std::uint64_t elementBytes, Fill fill)
        : m_elements(elements), m_elementBytes(elementBytes), m_fill(std::move(fill)) {}

    std::uint64_t size() const override { return m_elements * m_elementBytes; }

    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        const std::uint64_t first = offset / m_elementBytes;
        const std::uint64_t count = (offset + length + m_elementBytes - 1) / m_elementBytes - first;
        checkRoomFor(count * m_elementBytes);
        std::string data(count * m_elementBytes, '\0');
        m_fill(first, count, data.data());
        return Bytes(std::move(data)).slice(offset % m_elementBytes, length);
    }

private:
    std::uint64_t m_elements;
    std::uint64_t m_elementBytes;
    Fill m_fill;
};

} // namespace kdbg::tensor
