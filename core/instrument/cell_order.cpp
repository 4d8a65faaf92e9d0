#include "core/instrument/cell_order.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

namespace kdbg::instrument {

CellOrder coalescedOrder(const triton::Layout& layout, int cellBytes) {
    using Level = triton::Layout::Level;
    CellOrder order;
    const auto add = [&](triton::Layout::Cell step) {
        if (std::has_single_bit(step) && std::ranges::count(order, std::countr_zero(step)) == 0) {
            order.push_back(std::countr_zero(step));
        }
    };
    const auto width = std::min(layout.vectorWidth(), static_cast<std::uint32_t>(kWidestAccessBytes / cellBytes));
    for (const triton::Layout::Cell step : layout.steps(Level::Register)) {
        add(1U << order.size() < width ? step : 0);
    }
    std::ranges::for_each(layout.steps(Level::Lane), add);
    for (int bit = 0; bit < triton::indexBitsOf(layout.shape()); ++bit) {
        add(1U << bit);
    }
    return std::ranges::is_sorted(order) ? CellOrder() : order;
}

bool fitsShape(const CellOrder& order, std::span<const std::int64_t> shape) {
    if (order.empty()) {
        return true;
    }
    if (!triton::isLayoutShape(shape) || std::ssize(order) != triton::indexBitsOf(shape)) {
        return false;
    }
    CellOrder bits(order.size());
    std::iota(bits.begin(), bits.end(), 0);
    return std::ranges::is_permutation(order, bits);
}

std::vector<BitRun> runsAlong(const CellOrder& order, std::span<const std::int64_t> shape, std::size_t axis) {
    const int lowest = triton::indexBitsOf(shape.subspan(axis + 1));
    std::vector<BitRun> runs;
    for (int bit = 0; bit < triton::indexBitsOf(shape.subspan(axis, 1)); ++bit) {
        const auto place = static_cast<int>(std::ranges::find(order, lowest + bit) - order.begin());
        if (runs.empty() || runs.back().firstPlaceBit + runs.back().length != place) {
            runs.push_back({bit, place, 0});
        }
        ++runs.back().length;
    }
    return runs;
}

std::string toRowMajor(const CellOrder& order, std::string_view cells) {
    // The lowest bits often keep their places, so that pieces of several cells move whole.
    std::size_t kept = 0;
    while (kept < order.size() && std::cmp_equal(order[kept], kept)) {
        ++kept;
    }
    const std::size_t cellBytes = cells.size() >> order.size();
    const std::size_t pieceBytes = cellBytes << kept;
    std::vector<std::size_t> starts{0};
    for (const int bit : std::span(order).subspan(kept)) {
        for (std::size_t piece = 0, pieces = starts.size(); piece < pieces; ++piece) {
            starts.push_back(starts[piece] + (cellBytes << bit));
        }
    }
    std::string rows(cells.size(), '\0');
    for (std::size_t piece = 0; piece < starts.size(); ++piece) {
        std::memcpy(rows.data() + starts[piece], cells.data() + piece * pieceBytes, pieceBytes);
    }
    return rows;
}

} // namespace kdbg::instrument
