#include "core/check/run/tensor_view.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/base/units.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/tensor/strided_indices.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace kdbg::check {
namespace {

constexpr std::uint64_t kMostListedRows = 1 << 22;

/// Those along which the address moves, the widest stride first.
std::vector<std::size_t> movingAxesOf(const session::Argument& argument) {
    std::vector<std::size_t> axes(std::min(argument.shape.size(), argument.strides.size()));
    std::iota(axes.begin(), axes.end(), 0);
    std::erase_if(axes, [&](std::size_t axis) { return argument.shape[axis] <= 1 || argument.strides[axis] <= 0; });
    std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return argument.strides[axis]; });
    return axes;
}

} // namespace

TensorView::TensorView(const session::Argument& argument)
    : m_argument(&argument), m_width(tensor::bytesOf(argument.type)), m_rowBytes(m_width) {
    const session::MemorySpan whole = analysis::spanOf(argument);
    m_span = {whole.address, whole.address + whole.bytes};
    m_span.end = std::max(m_span.begin, (m_span & storage()).end);

    std::uint64_t reach = m_width;
    const std::vector<std::size_t> axes = movingAxesOf(argument);
    for (std::size_t at = axes.size(); at-- > 0;) {
        const Axis axis{static_cast<std::uint64_t>(argument.shape[axes[at]]), argument.strides[axes[at]] * m_width};
        // Rows that overlap or interleave are taken to fill what they span.
        const bool fills = axis.stride < reach || (axis.stride == reach && m_outer.empty());
        reach += (axis.size - 1) * axis.stride;
        if (fills) {
            m_rowBytes = reach;
            m_outer.clear();
        } else {
            m_outer.insert(m_outer.begin(), axis);
        }
    }
}

ByteRange TensorView::storage() const {
    const std::optional<session::MemorySpan>& storage = m_argument->storage;
    return storage ? ByteRange{storage->address, storage->address + storage->bytes} : m_span;
}

std::uint64_t TensorView::roomAt(std::uint64_t address) const {
    if (!m_span.holds(address)) {
        return 0;
    }
    std::uint64_t offset = address - m_span.begin;
    for (const Axis& axis : m_outer) {
        offset -= std::min(offset / axis.stride, axis.size - 1) * axis.stride;
    }
    return offset < m_rowBytes ? std::min(m_rowBytes - offset, m_span.end - address) : 0;
}

std::optional<ByteSet> TensorView::without(const ByteSet& set) const {
    std::uint64_t rows = 1;
    for (const Axis& axis : m_outer) {
        if (axis.size > kMostListedRows / rows) {
            return std::nullopt;
        }
        rows *= axis.size;
    }
    ByteSet rest;
    for (std::uint64_t row = 0; row < rows; ++row) {
        std::uint64_t address = m_span.begin;
        std::uint64_t remainder = row;
        for (std::size_t at = m_outer.size(); at-- > 0; remainder /= m_outer[at].size) {
            address += remainder % m_outer[at].size * m_outer[at].stride;
        }
        set.forEachGap(ByteRange{address, address + m_rowBytes} & m_span, [&](const ByteRange& gap) { rest.add(gap); });
    }
    return rest;
}

std::int64_t TensorView::offsetOf(std::uint64_t address) const {
    return static_cast<std::int64_t>(address - m_span.begin) >> std::countr_zero(m_width);
}

std::string TensorView::cellText(std::uint64_t address) const {
    const std::optional<tensor::Shape> index =
        tensor::StridedIndices(m_argument->shape, m_argument->strides).at(offsetOf(address));
    if (!index || !m_span.holds(address)) {
        return fmt::format("element {} of '{}'", signedCount(offsetOf(address)), m_argument->name);
    }
    return index->empty() ? m_argument->name : m_argument->name + tensor::indexText(*index);
}

std::string TensorView::text() const {
    return fmt::format("'{}' ({}[{}])", m_argument->name, nameOf(m_argument->type), fmt::join(m_argument->shape, ", "));
}

std::string signedCount(std::int64_t number) {
    const auto size = static_cast<std::uint64_t>(number);
    return number < 0 ? "-" + formatCount(0 - size) : formatCount(size);
}

} // namespace kdbg::check
