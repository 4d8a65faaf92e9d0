#include "core/instrument/cell_order.h"

#include "core/ir/encodings.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

namespace kdbg::instrument {
namespace {

using Shape = std::span<const std::int64_t>;

/// Offsets within a record are computed in `i32`.
constexpr int kMostBits = 30;

int bitsFor(std::int64_t count) {
    return std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(count, 1))) - 1;
}

int bitsOfAll(Shape shape) {
    return std::transform_reduce(shape.begin(), shape.end(), 0, std::plus(), bitsFor);
}

bool isPowersOfTwo(Shape shape) {
    return std::ranges::all_of(
        shape, [](std::int64_t size) { return size > 0 && std::has_single_bit(static_cast<std::uint64_t>(size)); });
}

class OrderBuilder {
public:
    explicit OrderBuilder(Shape shape) : m_shape(shape) {}

    /// Next come `count` cells along the axis, `step` apart, as far as the tile has them.
    void add(std::size_t axis, std::int64_t step, std::int64_t count) {
        const int lowest = bitsOfAll(m_shape.subspan(axis + 1));
        for (int bit = bitsFor(step); bit < std::min(bitsFor(step) + bitsFor(count), bitsFor(m_shape[axis])); ++bit) {
            if (std::ranges::count(m_order, lowest + bit) == 0) {
                m_order.push_back(lowest + bit);
            }
        }
    }

    CellOrder finish() {
        for (std::size_t axis = m_shape.size(); axis-- > 0;) {
            add(axis, 1, m_shape[axis]);
        }
        return std::ranges::is_sorted(m_order) ? CellOrder() : m_order;
    }

private:
    Shape m_shape;
    CellOrder m_order;
};

void addBlocked(OrderBuilder& builder, std::size_t rank, std::string_view encoding, int cellBytes) {
    const std::vector<std::int64_t> perThread = ir::encodingList(encoding, "sizePerThread");
    const std::vector<std::int64_t> lanes = ir::encodingList(encoding, "threadsPerWarp");
    const std::vector<std::int64_t> fastestFirst = ir::encodingList(encoding, "order");
    const auto isAxis = [&](std::int64_t axis) { return axis >= 0 && std::cmp_less(axis, rank); };
    if (perThread.size() != rank || lanes.size() != rank || fastestFirst.empty() ||
        !std::ranges::all_of(fastestFirst, isAxis)) {
        return;
    }
    const std::vector<std::size_t> axes(fastestFirst.begin(), fastestFirst.end());
    builder.add(axes.front(), 1, std::min<std::int64_t>(perThread[axes.front()], kWidestAccessBytes / cellBytes));
    for (const std::size_t axis : axes) {
        builder.add(axis, perThread[axis], lanes[axis]);
    }
}

/// In NVIDIA's matrix unit, four lanes share a row, with `perLane` neighbouring cells each, and a warp has eight rows.
void addFragment(OrderBuilder& builder, std::size_t along, std::size_t across, std::int64_t perLane) {
    builder.add(along, 1, perLane);
    builder.add(along, perLane, 4);
    builder.add(across, 1, 8);
}

} // namespace

CellOrder coalescedOrder(Shape shape, std::string_view encoding, int cellBytes) {
    if (!isPowersOfTwo(shape) || bitsOfAll(shape) > kMostBits) {
        return {};
    }
    OrderBuilder builder(shape);
    const std::size_t rank = shape.size();
    const std::vector<std::int64_t> width = ir::encodingList(encoding, "kWidth");
    if (encoding.starts_with("#ttg.blocked")) {
        addBlocked(builder, rank, encoding, cellBytes);
    } else if (rank >= 2 && encoding.starts_with("#ttg.nvidia_mma")) {
        addFragment(builder, rank - 1, rank - 2, 2);
    } else if (rank >= 2 && encoding.starts_with("#ttg.dot_op") && width.size() == 1) {
        const bool isLeft = ir::encodingField(encoding, "opIdx") == "0";
        addFragment(builder, rank - (isLeft ? 1 : 2), rank - (isLeft ? 2 : 1), width.front());
    }
    return builder.finish();
}

bool fitsShape(const CellOrder& order, Shape shape) {
    if (order.empty()) {
        return true;
    }
    if (!isPowersOfTwo(shape) || order.size() > kMostBits || std::ssize(order) != bitsOfAll(shape)) {
        return false;
    }
    CellOrder bits(order.size());
    std::iota(bits.begin(), bits.end(), 0);
    return std::ranges::is_permutation(order, bits);
}

std::vector<BitRun> runsAlong(const CellOrder& order, Shape shape, std::size_t axis) {
    const int lowest = bitsOfAll(shape.subspan(axis + 1));
    std::vector<BitRun> runs;
    for (int bit = 0; bit < bitsFor(shape[axis]); ++bit) {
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
