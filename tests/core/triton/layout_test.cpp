#include "core/triton/layout.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <sstream>

namespace kdbg::triton {
namespace {

using Level = Layout::Level;
using Rows = std::vector<tensor::Shape>;

std::optional<Layout> layoutOfType(const std::string& type, const std::string& aliases = {}) {
    const ir::Module module(fmt::format("{}\ntt.func @k(%a: {}) {{\n  tt.use %a\n}}", aliases, type));
    for (const ir::OpId op : module.allOps()) {
        if (module.name(op) == "tt.use") {
            return layoutOf(module, module.operand(op, 0));
        }
    }
    return std::nullopt;
}

/// The steps as Triton spells them, with one distance for each axis.
Rows rowsOf(const Layout& layout, Level level) {
    Rows rows;
    for (std::int64_t step : layout.steps(level)) {
        tensor::Shape& row = rows.emplace_back(layout.shape().size());
        for (std::size_t axis = row.size(); axis-- > 0; step /= layout.shape()[axis]) {
            row[axis] = step % layout.shape()[axis];
        }
    }
    return rows;
}

std::vector<nlohmann::json> casesFromTriton(int count) {
    const test::Run oracle =
        test::run({test::python().string(), test::sourcePath("tests/core/triton/layout_oracle.py").string(), "1",
                   std::to_string(count)});
    INFO(oracle.err);
    REQUIRE(oracle.status == 0);
    std::vector<nlohmann::json> cases;
    std::istringstream lines(oracle.out);
    for (std::string line; std::getline(lines, line);) {
        cases.push_back(nlohmann::json::parse(line));
    }
    REQUIRE(std::ssize(cases) == count);
    return cases;
}

/// Plays the first access of the first warp, lane by lane, and counts the words in its busiest bank.
std::uint32_t playedConflicts(const Layout& registers, const Layout& shared, std::uint32_t bits, std::uint32_t width) {
    std::map<std::uint32_t, std::set<std::uint32_t>> wordsOfBank;
    std::size_t most = 0;
    for (std::uint32_t lane = 0; lane < 32 && lane * width * bits < 1024; ++lane) {
        const std::uint32_t word = shared.placeOf(registers.cellAt({.lane = lane})).offset * bits / 32;
        wordsOfBank[word % 32].insert(word);
        most = std::max(most, wordsOfBank[word % 32].size());
    }
    return static_cast<std::uint32_t>(most - 1);
}

constexpr auto kRowsAlias = "#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], "
                            "warpsPerCTA = [4, 1], order = [1, 0]}>";

} // namespace

TEST_CASE("Random layouts and their bank conflicts are as Triton itself computes them") {
    const std::map<std::string, Level> levels{{"register", Level::Register},
                                              {"lane", Level::Lane},
                                              {"warp", Level::Warp},
                                              {"block", Level::Block},
                                              {"offset", Level::Offset}};
    int conflicting = 0;
    for (const nlohmann::json& expected : casesFromTriton(3000)) {
        INFO(expected.dump());
        const std::optional<Layout> layout = layoutOfType(expected["type"]);
        CHECKED_IF(layout.has_value()) {
            for (const auto& [name, rows] :
                 expected.value("steps", nlohmann::json::object()).get<std::map<std::string, Rows>>()) {
                CAPTURE(name);
                CHECK(rowsOf(*layout, levels.at(name)) == rows);
            }
        }
        else {
            FAIL_CHECK("The layout is unknown");
        }
        if (layout && expected.contains("shared")) {
            const std::string type = expected["type"];
            const auto bits = static_cast<std::uint32_t>(std::stoi(type.substr(type.find("xi") + 2)));
            const Layout shared = layoutOfType(expected["shared"]).value();
            const SharedAccess access = sharedAccess(*layout, shared, static_cast<int>(bits)).value();
            CHECK(access.bankConflicts == playedConflicts(*layout, shared, bits, access.vectorWidth));
            // Triton takes the bytes of one word for different banks, so it can count too few for narrower accesses.
            if (access.vectorWidth * bits >= 32) {
                CHECK(access.bankConflicts == expected["conflicts"]);
                conflicting += access.bankConflicts > 0 ? 1 : 0;
            } else {
                CHECK(access.bankConflicts >= expected["conflicts"]);
            }
        }
    }
    CHECK(conflicting > 100);
}

TEST_CASE("The holders of a cell are the threads that a search of all registers finds") {
    std::mt19937 random(3);
    int withCopies = 0;
    for (int round = 0; round < 200; ++round) {
        Layout::Steps steps;
        for (const Level level : {Level::Register, Level::Lane, Level::Warp, Level::Block}) {
            steps[static_cast<std::size_t>(level)].resize(random() % 4);
            std::ranges::generate(steps[static_cast<std::size_t>(level)], [&] { return random() % 8; });
        }
        const std::optional<Layout> layout = Layout::fromSteps({2, 4}, steps);
        if (!layout) {
            continue;
        }
        const Layout::Cell cell = random() % 8;
        std::vector<Layout::Place> found;
        std::uint32_t places = 0;
        const std::uint32_t lanes = layout->count(Level::Lane);
        const std::uint32_t warps = layout->count(Level::Warp);
        for (std::uint32_t thread = 0; thread < lanes * warps * layout->count(Level::Block); ++thread) {
            const std::uint32_t before = places;
            for (std::uint32_t reg = 0; reg < layout->count(Level::Register); ++reg) {
                const Layout::Place place{reg, thread % lanes, thread / lanes % warps, thread / lanes / warps};
                if (layout->cellAt(place) == cell && places++ == before) {
                    found.push_back(place);
                }
            }
        }
        CHECK(std::ranges::is_permutation(layout->holdersOf(cell), found));
        CHECK(layout->placeOf(cell) == found.at(0));
        CHECK(layout->copies() == places);
        withCopies += found.size() > 1 ? 1 : 0;
    }
    CHECK(withCopies > 50);
}

TEST_CASE("A layout gives its vector width and its fastest axis") {
    const Layout rows = layoutOfType("tensor<64x64xf16, #rows>", kRowsAlias).value();
    CHECK(rows.vectorWidth(1) == 4);
    CHECK(rows.vectorWidth(0) == 1);
    CHECK(rows.axesFastestFirst() == std::vector<std::size_t>{1, 0});
    CHECK(layoutOfType("tensor<64x2xf16, #rows>", kRowsAlias).value().vectorWidth() == 2);
    CHECK(layoutOfType("tensor<64xf16, #ttg.slice<{dim = 1, parent = #rows}>>", kRowsAlias).value().vectorWidth() == 1);

    const std::string columns =
        "#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 16}>";
    const Layout buffer = layoutOfType("!ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>", columns).value();
    CHECK(buffer.shape() == tensor::Shape{64, 32});
    CHECK(buffer.axesFastestFirst() == std::vector<std::size_t>{0, 1});
    CHECK(layoutOfType("!ttg.memdesc<64x32xf16, #shared, #smem, mutable, 3x64x32>", columns) == buffer);
    CHECK_FALSE(layoutOfType("!ttg.memdesc<64x32xf16, #shared, #smem, mutable, 3x64x64>", columns));
}

TEST_CASE("Older spellings give the same layouts") {
    const auto same = [](std::string_view older, std::string_view newer) {
        CAPTURE(older);
        CHECK(layoutOfType(fmt::format("tensor<64x64xf16, {}>", older)).value() ==
              layoutOfType(fmt::format("tensor<64x64xf16, {}>", newer)).value());
    };
    same(
        "#triton_gpu.mma<{versionMajor=2, warpsPerCTA=[2, 2], CTAsPerCGA=[2, 4], CTASplitNum=[2, 2], CTAOrder=[1, 0]}>",
        "#ttg.nvidia_mma<{versionMajor = 2, warpsPerCTA = [2, 2], CGALayout = [[0, 1], [0, 0], [1, 0]], "
        "instrShape = [16, 8]}>");
    same("#triton_gpu.mfma<{nonKDim = 32, warpsPerCTA = [2, 2], isTransposed = true}>",
         "#ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>");
    same("#triton_gpu.shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0], hasLeadingOffset = false}>",
         "#ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>");
}

// The expected steps are those that the unit tests of Intel's Triton state for these parameters.
TEST_CASE("Intel's dpas layouts place results and both operands") {
    const std::string dpas = "#dpas = #ttig.dpas<{repeatCount = 8, systolicDepth = 8, executionSize = 16, "
                             "opsPerChan = 2, threadsPerWarp = 32, warpsPerCTA = [2, 2], repCluster = [4, 2]}>";
    const auto described = [&](std::string_view encoding) {
        const Layout layout = layoutOfType(fmt::format("tensor<64x64xf16, {}>", encoding), dpas).value();
        return fmt::format("{} {} {}", rowsOf(layout, Level::Register), rowsOf(layout, Level::Lane).back(),
                           rowsOf(layout, Level::Warp));
    };
    CHECK(described("#dpas") == "[[2, 0], [4, 0], [0, 16], [8, 0], [16, 0]] [1, 0] [[0, 32], [32, 0]]");
    CHECK(described("#ttg.dot_op<{opIdx = 0, parent = #dpas, kWidth = 1}>") ==
          "[[2, 0], [4, 0], [8, 0], [16, 0], [0, 16], [0, 32]] [1, 0] [[0, 0], [32, 0]]");
    CHECK(described("#ttg.dot_op<{opIdx = 1, parent = #dpas, kWidth = 2}>") ==
          "[[1, 0], [4, 0], [8, 0], [0, 16], [16, 0], [32, 0]] [2, 0] [[0, 32], [0, 0]]");
}

TEST_CASE("An encoding that is unknown, malformed or not linear has no layout") {
    for (const std::string type : {
             "tensor<64x64xf16>",
             "tensor<64x48xf16, #rows>",
             "tensor<64xf16, #rows>",
             "tensor<1048576x1048576xf16, #rows>",
             "tensor<64xf16, #ttg.slice<{dim = 2, parent = #rows}>>",
             "tensor<64xf16, #loop>",
             "tensor<64x64xf16, #ttg.nvidia_mma<{versionMajor = 1, warpsPerCTA = [2, 2]}>>",
             "tensor<64x64xf16, #ttg.future<{order = [1, 0]}>>",
             "tensor<64x64xf16, #ttg.nvidia_mma<{versionMajor = 2, warpsPerCTA = [3, 2]}>>",
             "!ttg.memdesc<64x64xf16, #ttg.padded_shared<[32:+4] {order = [1, 0], shape = [64, 64]}>, #smem>",
         }) {
        CAPTURE(type);
        CHECK_FALSE(layoutOfType(type, std::string(kRowsAlias) + "\n#loop = #ttg.slice<{dim = 0, parent = #loop}>"));
    }
}

TEST_CASE("Whatever numbers an encoding has, a layout that is read from it has a place for each cell") {
    std::mt19937 random(5);
    const auto numbers =
        std::to_array<std::string_view>({"0", "-1", "3", "1", "2", "1073741824", "9223372036854775807", ""});
    int read = 0;
    for (const nlohmann::json& original : casesFromTriton(1000)) {
        std::string type = original.value("shared", original["type"].get<std::string>());
        const std::size_t digit = type.find_first_of("0123456789", random() % type.size());
        if (digit != std::string::npos) {
            type.replace(digit, 1, numbers[random() % numbers.size()]);
        }
        if (const std::optional<Layout> layout = layoutOfType(type)) {
            CAPTURE(type);
            const auto last = static_cast<Layout::Cell>(
                std::reduce(layout->shape().begin(), layout->shape().end(), 1L, std::multiplies()) - 1);
            CHECK(layout->cellAt(layout->placeOf(last)) == last);
            ++read;
        }
    }
    CHECK(read > 100);
}

} // namespace kdbg::triton
