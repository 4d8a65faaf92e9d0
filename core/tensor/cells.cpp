#include "core/tensor/cells.h"

#include "core/base/memory.h"
#include "core/tensor/codes.h"
#include "core/tensor/computed_blob.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace kdbg::tensor {
namespace {

template <std::size_t Width>
void copyStrided(const char* from, std::uint64_t stride, std::uint64_t count, char* to) {
    for (std::uint64_t at = 0; at < count; ++at) {
        std::memcpy(to + at * Width, from + at * stride * Width, Width);
    }
}

/// Copies `count` elements of `bits` each, the first at `firstBit`, into whole bytes.
void copyElements(const char* from, std::uint64_t firstBit, int bits, std::uint64_t stride, std::uint64_t count,
                  char* to) {
    switch (bits) {
    case 8: copyStrided<1>(from + firstBit / 8, stride, count, to); break;
    case 16: copyStrided<2>(from + firstBit / 8, stride, count, to); break;
    case 32: copyStrided<4>(from + firstBit / 8, stride, count, to); break;
    case 64: copyStrided<8>(from + firstBit / 8, stride, count, to); break;
    default:
        const auto width = static_cast<std::uint64_t>(bits);
        for (std::uint64_t at = 0, bit = firstBit; at < count; ++at, bit += stride * width) {
            unsigned window = static_cast<std::uint8_t>(from[bit / 8]);
            if (bit % 8 + width > 8) {
                window |= static_cast<unsigned>(static_cast<std::uint8_t>(from[bit / 8 + 1])) << 8;
            }
            to[at] = static_cast<char>(window >> (bit % 8) & ((1U << width) - 1));
        }
    }
}

} // namespace

/// Scattered reads would unpack a stored chunk again and again, so they share one copy of all the data.
struct Cells::WholeData {
    std::once_flag read;
    Bytes bytes;
};

Cells::Cells(const Tensor& tensor)
    : m_type(tensor.type), m_storedBits(storedBits(tensor.type, tensor.packed)), m_shape(tensor.shape),
      m_data(tensor.data), m_whole(std::make_shared<WholeData>()) {
    validate(tensor);
    m_rowMajor = isRowMajor(tensor);
    m_strides = stridesOf(tensor);
    m_count = cellCount(m_shape);
    if (tensor.known) {
        m_known = tensor.known->readAll();
    }
}

bool Cells::isKnown(std::uint64_t cell) const {
    return m_known.empty() || (static_cast<std::uint8_t>(m_known.data()[cell / 8]) >> (cell % 8) & 1) != 0;
}

std::uint64_t Cells::code(std::uint64_t cell) const {
    return loadCode(m_type, unpacked(cell, 1).data(), 0);
}

double Cells::value(std::uint64_t cell) const {
    return decode(m_type, code(cell));
}

std::string Cells::text(std::uint64_t cell) const {
    return isKnown(cell) ? valueText(m_type, code(cell)) : "missing";
}

void Cells::read(std::uint64_t first, std::span<double> out, std::uint64_t step) const {
    decodeRun(m_type, unpacked(first, out.size(), step).data(), out);
}

void Cells::read(std::uint64_t first, std::span<float> out, std::uint64_t step) const {
    decodeRun(m_type, unpacked(first, out.size(), step).data(), out);
}

void Cells::readCodes(std::uint64_t first, std::span<std::uint64_t> out, std::uint64_t step) const {
    const Bytes codes = unpacked(first, out.size(), step);
    for (std::size_t at = 0; at < out.size(); ++at) {
        out[at] = loadCode(m_type, codes.data(), at);
    }
}

void Cells::readKnown(std::uint64_t first, std::span<std::uint8_t> out, std::uint64_t step) const {
    if (m_known.empty()) {
        std::ranges::fill(out, 1);
    } else {
        copyElements(m_known.data(), first, 1, step, out.size(), reinterpret_cast<char*>(out.data()));
    }
}

Bytes Cells::unpacked(std::uint64_t first, std::uint64_t count, std::uint64_t step) const {
    if (count == 0) {
        return Bytes(std::string());
    }
    const auto bits = static_cast<std::uint64_t>(m_storedBits);
    const bool isRun = count == 1 || (m_rowMajor && step <= 8);
    if (!isRun) {
        return gather(first, count, step);
    }
    const std::uint64_t firstBit = elementOf(first) * bits;
    const std::uint64_t endBit = firstBit + ((count - 1) * step + 1) * bits;
    Bytes stored = m_data->read(firstBit / 8, (endBit + 7) / 8 - firstBit / 8);
    if (bits % 8 == 0 && (step == 1 || count == 1)) {
        return stored;
    }
    std::string codes(count * bytesOf(m_type), '\0');
    copyElements(stored.data(), firstBit % 8, m_storedBits, step, count, codes.data());
    return Bytes(std::move(codes));
}

Bytes Cells::gather(std::uint64_t first, std::uint64_t count, std::uint64_t step) const {
    const std::size_t width = bytesOf(m_type);
    checkRoomFor(count * width);
    std::string codes(count * width, '\0');
    if (dynamic_cast<const ComputedBlob*>(m_data.get())) {
        for (std::uint64_t at = 0; at < count; ++at) {
            storeCode(m_type, codes.data(), at, code(first + at * step));
        }
        return Bytes(std::move(codes));
    }
    std::call_once(m_whole->read, [&] { m_whole->bytes = m_data->readAll(); });

    // A walk along one axis keeps one stride until it comes to that axis's end.
    std::uint64_t axisSize = m_rowMajor ? 0 : 1;
    std::uint64_t stride = step;
    std::uint64_t axisStep = 1;
    for (std::size_t axis = m_shape.size(); !m_rowMajor && axis-- > 0;) {
        if (axisStep == step && m_shape[axis] > 1) {
            axisSize = static_cast<std::uint64_t>(m_shape[axis]);
            stride = static_cast<std::uint64_t>(m_strides[axis]);
        }
        axisStep *= static_cast<std::uint64_t>(m_shape[axis]);
    }
    for (std::uint64_t done = 0; done < count;) {
        const std::uint64_t cell = first + done * step;
        const std::uint64_t toEnd =
            axisSize == 0 ? count : axisSize - cell / std::max<std::uint64_t>(step, 1) % axisSize;
        const std::uint64_t run = std::min(toEnd, count - done);
        copyElements(m_whole->bytes.data(), elementOf(cell) * static_cast<std::uint64_t>(m_storedBits), m_storedBits,
                     stride, run, codes.data() + done * width);
        done += run;
    }
    return Bytes(std::move(codes));
}

std::uint64_t Cells::elementOf(std::uint64_t cell) const {
    if (m_rowMajor) {
        return cell;
    }
    std::uint64_t element = 0;
    for (std::size_t axis = m_shape.size(); axis-- > 0;) {
        const auto size = static_cast<std::uint64_t>(m_shape[axis]);
        element += cell % size * static_cast<std::uint64_t>(m_strides[axis]);
        cell /= size;
    }
    return element;
}

BlobPtr packMask(std::string_view flags) {
    std::string bits((flags.size() + 7) / 8, '\0');
    for (std::size_t cell = 0; cell < flags.size(); ++cell) {
        bits[cell / 8] = static_cast<char>(bits[cell / 8] | (flags[cell] != 0 ? 1 << (cell % 8) : 0));
    }
    return makeBlob(std::move(bits));
}

} // namespace kdbg::tensor
