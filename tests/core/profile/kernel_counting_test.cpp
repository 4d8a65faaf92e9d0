#include "core/profile/kernel/counting/alignment.h"
#include "core/profile/kernel/counting/banks.h"
#include "core/profile/kernel/counting/footprint.h"
#include "core/profile/kernel/counting/grid_sample.h"
#include "core/triton/global_accesses.h"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

namespace kdbg::profile::counting {
namespace {

void insertEachByte(std::set<std::uint64_t>& bytes, std::uint64_t start, std::uint64_t run,
                    std::span<const Patch::Axis> axes) {
    for (std::uint64_t at = 0; axes.empty() && at < run; ++at) {
        bytes.insert(start + at);
    }
    for (std::uint64_t index = 0; !axes.empty() && index < axes[0].count; ++index) {
        insertEachByte(bytes, start + index * axes[0].stride, run, axes.subspan(1));
    }
}

std::array<std::int64_t, kWarpLanes> lanesAt(const std::function<std::int64_t(std::int64_t)>& address) {
    std::array<std::int64_t, kWarpLanes> addresses{};
    std::ranges::generate(addresses, [&, lane = 0]() mutable { return address(lane++); });
    return addresses;
}

} // namespace

TEST_CASE("a footprint has as many bytes as a set of each byte") {
    std::mt19937_64 random(7);
    for (int round = 0; round < 300; ++round) {
        Footprint footprint;
        std::set<std::uint64_t> bytes;
        for (std::uint64_t shapes = 1 + random() % 3; shapes-- > 0;) {
            Patch given{std::uint64_t{1} << random() % 3};
            for (std::uint64_t axes = random() % 4; axes-- > 0;) {
                given.axes.push_back({given.run * (random() % 2 == 0 ? random() % 9 : 16), 1 + random() % 4});
            }
            Patch patch = given;
            patch.simplify();
            // Steps that make neighbours touch, as a grid's do.
            const std::uint64_t step =
                random() % 2 == 0 || patch.axes.empty() ? patch.run : patch.axes[0].stride * patch.axes[0].count;
            for (std::uint64_t tiles = 1 + random() % 6; tiles-- > 0;) {
                const std::uint64_t start = 1000 + step * (random() % 6) + (round % 3 == 0 ? random() % 300 : 0);
                footprint.startsOf(patch).insert(start);
                insertEachByte(bytes, start, given.run, given.axes);
            }
        }
        for (std::uint64_t ranges = random() % 3; ranges-- > 0;) {
            const std::uint64_t start = 900 + random() % 400;
            footprint.add(start, start + 10);
            insertEachByte(bytes, start, 10, {});
        }
        INFO("round " << round);
        REQUIRE(footprint.size().bytes == bytes.size());
        REQUIRE_FALSE(footprint.size().isBound);
    }
}

TEST_CASE("a footprint of a billion separate elements is exact without being expanded") {
    Footprint footprint;
    for (std::uint64_t tile = 0; tile < 1000; ++tile) {
        footprint.startsOf({4, {{8, 1'000'000}}}).insert(tile * 8'000'000);
    }
    CHECK(footprint.size().bytes == 4'000'000'000);
    CHECK_FALSE(footprint.size().isBound);
}

TEST_CASE("the weights of a sample add up to the grid, and no program comes twice") {
    for (const Dim3 grid : {Dim3{100'000, 1, 1}, Dim3{3, 50, 70}, Dim3{1, 1, 999}, Dim3{2, 2, 2}}) {
        std::set<Dim3> seen;
        double programs = 0;
        for (const Stratum& stratum : sampleOfGrid(grid, 100)) {
            programs += stratum.weight * static_cast<double>(stratum.programs.size());
            for (const Dim3& program : stratum.programs) {
                CHECK(seen.insert(program).second);
                CHECK(std::ranges::equal(program, grid, std::less()));
            }
        }
        CHECK(programs == Catch::Approx(programsIn(grid)));
        CHECK(seen.contains({grid[0] - 1, grid[1] - 1, grid[2] - 1}));
        CHECK(seen.size() <= 110);
    }
}

TEST_CASE("lanes that meet in a bank take turns, unless they want the same word") {
    const auto passes = [](const auto& address, std::uint32_t bytes, std::uint32_t active = ~0U) {
        const Wavefronts wavefronts = wavefrontsOf(lanesAt(address), active, bytes);
        return std::pair(wavefronts.taken, wavefronts.ideal);
    };
    using Passes = std::pair<std::uint32_t, std::uint32_t>;
    CHECK(passes([](auto lane) { return 4 * lane; }, 4) == Passes(1, 1));
    CHECK(passes([](auto lane) { return 8 * lane; }, 4) == Passes(2, 1));
    CHECK(passes([](auto lane) { return 128 * lane; }, 4) == Passes(32, 1));
    CHECK(passes([](auto lane) { return 128 * lane; }, 4, 0xf) == Passes(4, 1));
    CHECK(passes([](auto lane) { return 132 * lane; }, 4) == Passes(1, 1));
    CHECK(passes([](auto) { return 64; }, 4) == Passes(1, 1));
    CHECK(passes([](auto lane) { return 16 * lane; }, 16) == Passes(4, 4));
    CHECK(passes([](auto lane) { return 128 * lane; }, 16) == Passes(32, 4));
}

TEST_CASE("an access is as wide as its pointer's alignment and its mask allow") {
    const auto widthsFor = [](std::string_view hint, std::int64_t strideMultiple, std::int64_t boundMultiple) {
        const ir::Module module(fmt::format(R"(
tt.func public @rows(%x: !tt.ptr<f16> {{tt.divisibility = 16 : i32}}, %stride: i32, %bound: i32) {{
  %row = tt.get_program_id x : i32
  %first = arith.muli %row, %stride {} : i32
  %start = tt.addptr %x, %first : !tt.ptr<f16>, i32
  %range = tt.make_range {{end = 256 : i32, start = 0 : i32}} : tensor<256xi32>
  %starts = tt.splat %start : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %at = tt.addptr %starts, %range : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
  %bounds = tt.splat %bound : i32 -> tensor<256xi32>
  %mask = arith.cmpi slt, %range, %bounds : tensor<256xi32>
  %got = tt.load %at, %mask : tensor<256x!tt.ptr<f16>>
  tt.return
}})",
                                            hint));
        const ir::OpId function = triton::kernelFunction(module);
        const triton::GlobalAccess load = triton::globalAccessesOf(module, function).at(0);
        const Alignment alignment(module, triton::Calls(module), load.address, load.mask);
        const auto parameters = module.arguments(module.body(function));
        REQUIRE(alignment.unknowns().size() == 3);
        return alignment.widths({{parameters[1], strideMultiple}, {parameters[2], boundMultiple}}).at(0);
    };
    CHECK(widthsFor("", 1, 1) == 1);
    CHECK(widthsFor("", 16, 1) == 1);
    CHECK(widthsFor("", 4, 16) == 4);
    CHECK(widthsFor("", 16, 2) == 2);
    CHECK(widthsFor("", 16, 16) == 8);
    CHECK(widthsFor("{tt.divisibility = dense<8> : tensor<1xi32>}", 1, 16) == 8);
}

} // namespace kdbg::profile::counting
