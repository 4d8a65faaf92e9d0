#include "core/check/footprint.h"
#include "core/check/run/byte_set.h"
#include "tests/core/check/described_launch.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>
#include <set>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr std::uint64_t kSourceAddress = 1 << 20;
constexpr std::uint64_t kTargetAddress = 2 << 20;

/// What a TileCopy does to one of its tensors, worked out a cell at a time.
struct Reach {
    std::uint64_t outside = 0;
    std::uint64_t between = 0;
    bool isShared = false;
};

Reach reachOf(const TileCopy& copy, std::size_t side, const Dim3& grid, const session::Argument& tensor) {
    std::set<std::int64_t> elements;
    for (std::int64_t cell = 0; cell < tensor.shape[0] * tensor.shape[1]; ++cell) {
        elements.insert(cell / tensor.shape[1] * tensor.strides[0] + cell % tensor.shape[1] * tensor.strides[1]);
    }
    std::map<std::int64_t, std::set<std::pair<std::int64_t, std::int64_t>>> visitors;
    for (std::int64_t row = 0; row < std::min(copy.rowLimit, grid[0] * TileCopy::kRows); ++row) {
        for (std::int64_t column = 0; column < std::min(copy.columnLimit, grid[1] * TileCopy::kColumns); ++column) {
            visitors[row * copy.rowStrides.at(side) + column * copy.columnStrides.at(side)].emplace(
                row / TileCopy::kRows, column / TileCopy::kColumns);
        }
    }
    Reach reach;
    for (const auto& [offset, programs] : visitors) {
        const bool isOutside = offset < 0 || offset > *elements.rbegin();
        reach.outside += isOutside ? programs.size() : 0;
        reach.between += !isOutside && !elements.contains(offset) ? programs.size() : 0;
        reach.isShared = reach.isShared || (!isOutside && programs.size() > 1);
    }
    return reach;
}

std::uint64_t elementsOf(const Finding* finding) {
    return finding ? std::stoull(finding->evidence.at("elements")) : 0;
}

session::Session overrunSession(std::string python = {}) {
    return describedLaunch(TileCopy{8, 8, {8, 8}}.ttir(), {2, 1, 1},
                           {floatsAt("source", kSourceAddress, {8, 8}, {8, 1}),
                            floatsAt("target", kSourceAddress - 6 * 8 * 4, {6, 8}, {8, 1})},
                           std::move(python));
}

} // namespace

TEST_CASE("Strays and races of random tile copies are those that counting each cell finds") {
    std::mt19937 random(16);
    const auto between = [&](std::int64_t low, std::int64_t high) {
        return std::uniform_int_distribution(low, high)(random);
    };
    std::map<FindingKind, int> seen;
    for (int trial = 0; trial < 300; ++trial) {
        const tensor::Shape shape{between(1, 12), between(1, 20)};
        const auto mostlyZero = [&] { return between(0, 3) == 0 ? between(-2, 3) : 0; };
        TileCopy copy{shape[0] + std::abs(mostlyZero()), shape[1] + std::abs(mostlyZero())};
        std::vector<session::Argument> tensors;
        for (std::size_t side = 0; side < 2; ++side) {
            const std::int64_t step = between(1, 2);
            const bool isTransposed = between(0, 1) == 1;
            const std::int64_t line = shape[isTransposed ? 0 : 1] * step + std::abs(mostlyZero());
            const tensor::Shape strides = isTransposed ? tensor::Shape{step, line} : tensor::Shape{line, step};
            tensors.push_back(
                floatsAt(side == 0 ? "source" : "target", side == 0 ? kSourceAddress : kTargetAddress, shape, strides));
            copy.rowStrides.at(side) = strides[0] + mostlyZero();
            copy.columnStrides.at(side) = strides[1];
        }
        const Dim3 grid{static_cast<std::uint32_t>((copy.rowLimit + 3) / 4),
                        static_cast<std::uint32_t>((copy.columnLimit + 7) / 8), 1};
        const check::Report report = check::checkSession(describedLaunch(copy.ttir(), grid, tensors));
        CAPTURE(trial, shape, copy.rowLimit, copy.columnLimit, copy.rowStrides, copy.columnStrides, tensors[0].strides,
                tensors[1].strides);
        REQUIRE(report.checked == 1);
        for (std::uint32_t side = 0; side < 2; ++side) {
            const Reach reach = reachOf(copy, side, grid, tensors[side]);
            // Where a tile's own cells overlap, they may be counted once or several times.
            CHECK((elementsOf(faultIn(report, FindingKind::OutOfBounds, side + 1)) > 0) == (reach.outside > 0));
            CHECK((elementsOf(faultIn(report, FindingKind::OutsideView, side + 1)) > 0) == (reach.between > 0));
            CHECK(elementsOf(faultIn(report, FindingKind::OutOfBounds, side + 1)) >= reach.outside);
            CHECK((faultIn(report, FindingKind::Race, side + 1) != nullptr) == (side == 1 && reach.isShared));
        }
        std::ranges::for_each(report.findings, [&](const Finding& finding) { ++seen[finding.kind]; });
    }
    for (const FindingKind kind : {FindingKind::OutOfBounds, FindingKind::OutsideView, FindingKind::Race}) {
        CHECK(seen[kind] > 20);
    }
}

TEST_CASE("A set of bytes holds what a set of numbers does") {
    std::mt19937 random(17);
    for (int trial = 0; trial < 200; ++trial) {
        check::ByteSet set;
        std::set<std::uint64_t> numbers;
        const auto anyRange = [&] {
            const std::uint64_t begin = random() % 100;
            return check::ByteRange{begin, begin + random() % 12};
        };
        for (int count = 0; count < trial % 20; ++count) {
            const check::ByteRange range = anyRange();
            set.add(range);
            for (std::uint64_t number = range.begin; number < range.end; ++number) {
                numbers.insert(number);
            }
        }
        const check::ByteRange asked = anyRange();
        const auto held = static_cast<std::uint64_t>(
            std::ranges::count_if(numbers, [&](std::uint64_t it) { return asked.holds(it); }));
        std::uint64_t gaps = 0;
        set.forEachGap(asked, [&](const check::ByteRange& gap) { gaps += gap.end - gap.begin; });
        CHECK(set.bytes() == numbers.size());
        CHECK(set.meets(asked) == (held > 0));
        CHECK(gaps == asked.end - asked.begin - held);
    }
}

TEST_CASE("A store past its tensor names the argument that it lands in, and can be drawn") {
    const session::Session session = overrunSession();
    const check::Report report = check::checkSession(session);
    const Finding* const finding = faultIn(report, FindingKind::OutOfBounds, 2);
    REQUIRE(finding);
    CHECK(finding->program == Dim3{1, 0, 0});
    CHECK_THAT(finding->message,
               ContainsSubstring("element 48; the last valid one is 47") && ContainsSubstring("16 land in 'source'"));

    const std::optional<check::Footprint> footprint = check::footprintOf(session, *finding);
    REQUIRE(footprint);
    CHECK(footprint->tensor.name == "target");
    REQUIRE(footprint->cells.size() == 32);
    for (std::int64_t offset = 32; const check::Footprint::Cell& cell : footprint->cells) {
        CHECK(cell == check::Footprint::Cell{offset, offset >= 48});
        ++offset;
    }
}

TEST_CASE("A comment on its line silences a finding of the kinds that it names") {
    const auto [line, isSilenced] = GENERATE(table<std::string, bool>({
        {"tl.store(at, tile)  # kdbg: ignore", true},
        {"tl.store(at, tile)  # noqa: E501  #kdbg:ignore[race, out_of_bounds] padded on purpose", true},
        {"tl.store(at, tile)  # kdbg: ignore[race]", false},
        {"tl.store(at, tile, note='kdbg: ignore')", false},
        {"tl.store(at, tile)\n# kdbg: ignore", false},
    }));
    CAPTURE(line);
    const check::Report report = check::checkSession(overrunSession("tile = tl.load(at)\n" + line + "\n"));
    CHECK(report.hasError() == !isSilenced);
    CHECK(report.silenced == (isSilenced ? 1U : 0U));
}

TEST_CASE("A grid that stops short is found, unless the input stops there too") {
    const auto reportFor = [](std::int64_t sourceRows) {
        return check::checkSession(describedLaunch(TileCopy{10, 8, {8, 8}}.ttir(), {2, 1, 1},
                                                   {floatsAt("source", kSourceAddress, {sourceRows, 8}, {8, 1}),
                                                    floatsAt("target", kTargetAddress, {10, 8}, {8, 1})}));
    };
    const check::Report report = reportFor(10);
    CHECK(elementsOf(faultIn(report, FindingKind::Unwritten, 2)) == 16);
    CHECK_FALSE(reportFor(8).hasError());
}

TEST_CASE("A launch that is too long to follow is listed, and its last programs are still checked") {
    constexpr std::int64_t kRows = 200'000'000;
    const session::Session session = describedLaunch(
        TileCopy{kRows, 8, {8, 8}}.ttir(), {kRows / 4, 1, 1},
        {floatsAt("source", 1ULL << 40, {kRows - 1, 8}, {8, 1}), floatsAt("target", 2ULL << 40, {kRows, 8}, {8, 1})});
    const check::Report report = check::checkSession(session, {.seconds = 0.2});
    CHECK(report.checked == 0);
    REQUIRE(report.unchecked.size() == 1);
    CHECK_THAT(report.unchecked[0].reason, ContainsSubstring("--time-limit"));
    CHECK(elementsOf(faultIn(report, FindingKind::OutOfBounds, 1)) == 8);
}

TEST_CASE("A pointer whose tensor is unknown is listed as unchecked, and is not called sound") {
    session::Argument bare = floatsAt("source", kSourceAddress, {}, {});
    bare.hasShape = false;
    const check::Report report = check::checkSession(describedLaunch(
        TileCopy{4, 8, {8, 8}}.ttir(), {1, 1, 1}, {bare, floatsAt("target", kTargetAddress, {4, 8}, {8, 1})}));
    CHECK(report.checked == 0);
    CHECK_FALSE(report.hasError());
    REQUIRE(report.unchecked.size() == 1);
    CHECK_THAT(report.unchecked[0].reason, ContainsSubstring("kernel.py:1 uses a pointer whose tensor is not known"));
}

} // namespace kdbg::test
