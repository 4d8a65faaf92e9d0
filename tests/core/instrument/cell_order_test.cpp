#include "core/instrument/cell_order.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace kdbg::instrument {
namespace {

using Shape = std::vector<std::int64_t>;

/// As the edited kernel computes it.
std::int64_t placeOf(const CellOrder& order, const Shape& shape, std::int64_t rowMajor) {
    std::int64_t place = order.empty() ? rowMajor : 0;
    for (std::size_t axis = shape.size(); !order.empty() && axis-- > 0; rowMajor /= shape[axis]) {
        for (const BitRun& run : runsAlong(order, shape, axis)) {
            place += ((rowMajor % shape[axis] >> run.firstIndexBit) % (1 << run.length)) << run.firstPlaceBit;
        }
    }
    return place;
}

std::string blocked(const Shape& perThread, const Shape& lanes, const Shape& order) {
    return fmt::format("#ttg.blocked<{{sizePerThread = {}, threadsPerWarp = {}, warpsPerCTA = {}, order = {}}}>",
                       perThread, lanes, Shape(order.size(), 1), order);
}

CellOrder coalescedOrder(const Shape& shape, std::string_view encoding, int cellBytes) {
    static const ir::Module kNoAliases{std::string()};
    return instrument::coalescedOrder(triton::layoutOf(kNoAliases, encoding, 0, shape).value(), cellBytes);
}

} // namespace

TEST_CASE("Cells that a kernel has stored in any layout's order come back in rows") {
    std::mt19937 random(7);
    const auto powersOfTwo = [&](std::size_t count) {
        Shape sizes(count);
        std::ranges::generate(sizes, [&] { return std::int64_t{1} << random() % 5; });
        return sizes;
    };
    int shuffled = 0;
    for (std::size_t round = 0; round < 200; ++round) {
        const Shape shape = powersOfTwo(1 + round % 3);
        Shape axes(shape.size());
        std::iota(axes.begin(), axes.end(), 0);
        std::ranges::shuffle(axes, random);
        const std::string encoding = round % 6 == 1 ? "#ttg.nvidia_mma<{versionMajor = 2, warpsPerCTA = [2, 2]}>"
                                                    : blocked(powersOfTwo(axes.size()), powersOfTwo(axes.size()), axes);
        CAPTURE(shape, encoding);
        const CellOrder order = coalescedOrder(shape, encoding, sizeof(std::int64_t));
        REQUIRE(fitsShape(order, shape));
        shuffled += order.empty() ? 0 : 1;

        Shape cells(static_cast<std::size_t>(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies())));
        std::iota(cells.begin(), cells.end(), 0);
        std::string record(cells.size() * sizeof(std::int64_t), '\xff');
        for (const std::int64_t& cell : cells) {
            std::memcpy(&record.at(static_cast<std::size_t>(placeOf(order, shape, cell)) * sizeof cell), &cell,
                        sizeof cell);
        }
        CHECK(std::memcmp(toRowMajor(order, record).data(), cells.data(), record.size()) == 0);
    }
    CHECK(shuffled > 50);
}

TEST_CASE("The lanes of a warp store side by side, however many cells each holds") {
    // Lane 8r + c holds columns 8c to 8c + 7 of row r, and stores two 64-bit cells at once.
    const Shape shape{128, 64};
    const CellOrder order = coalescedOrder(shape, blocked({1, 8}, {4, 8}, {1, 0}), 8);
    for (std::int64_t lane = 0; lane < 32; ++lane) {
        const std::int64_t first = lane / 8 * 64 + lane % 8 * 8;
        CHECK(placeOf(order, shape, first) == 2 * lane);
        CHECK(placeOf(order, shape, first + 1) == 2 * lane + 1);
    }
    CHECK(coalescedOrder(shape, blocked({1, 8}, {4, 8}, {1, 0}), 2).empty());
}

TEST_CASE("An order that would lose or misplace cells does not fit") {
    const Shape shape{2, 4};
    CHECK(fitsShape({2, 0, 1}, shape));
    for (const CellOrder& order : {CellOrder{0, 1}, CellOrder{0, 0, 1}, CellOrder{0, 1, 3}, CellOrder{-1, 0, 1}}) {
        CHECK_FALSE(fitsShape(order, shape));
    }
    CHECK_FALSE(fitsShape({1, 0}, Shape{2, 3}));
}

} // namespace kdbg::instrument
