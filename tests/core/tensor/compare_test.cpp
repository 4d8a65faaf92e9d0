#include "core/base/error.h"
#include "core/tensor/argmax.h"
#include "core/tensor/patterns.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/rounding.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>

#include <random>

namespace kdbg::tensor {
namespace {

using enum ElementType;
using test::makeTensor;
using test::scattered;
using test::tensorOf;

/// The patterns of a tensor that is wrong, by no constant factor, where `isWrong(row, column)`.
std::vector<Pattern> patternsWhere(const Shape& shape, const std::function<bool(std::uint64_t, std::uint64_t)>& isWrong,
                                   const Shape& tile = {}) {
    const auto columns = static_cast<std::uint64_t>(shape.back());
    const Tensor b = makeTensor(F32, shape, scattered);
    const Tensor a = makeTensor(F32, shape, [&](std::uint64_t cell) {
        return scattered(cell) + (isWrong(cell / columns, cell % columns) ? scattered(cell * 3) : 0);
    });
    return findPatterns(a, b, compare(a, b), tile);
}

std::string summaryOf(const std::vector<Pattern>& patterns) {
    std::string text;
    for (const Pattern& pattern : patterns) {
        text += std::string(text.empty() ? "" : ", ") + std::string(nameOf(pattern.kind));
        text += pattern.kind == PatternKind::WholeTile
                    ? " " + shapeText(pattern.tileShape) + " " + indexText(pattern.tile)
                    : "";
    }
    return text;
}

std::string patternsOf(const Tensor& a, const Tensor& b) {
    return summaryOf(findPatterns(a, b, compare(a, b)));
}

} // namespace

TEST_CASE("The vector comparison agrees with the formula, cell by cell, for every pair of types") {
    std::mt19937_64 random(2); // NOLINT(*-random-generator-seed): failures must repeat
    const auto anyType = [&] { return allElementTypes()[random() % allElementTypes().size()]; };
    for (int round = 0; round < 150; ++round) {
        const ElementType aType = round < 30 ? std::array{F16, BF16, F32}[round % 3] : anyType();
        const ElementType bType = round % 2 == 0 ? aType : anyType();
        const std::uint64_t cells = 1 + random() % 4500;
        std::string aData(cells * 8, '\0');
        std::string bData = aData;
        for (std::uint64_t cell = 0; cell < cells; ++cell) {
            const std::uint64_t code = random() & codeMask(bType);
            const auto near = isFloat(aType) ? encodeFloat(aType, decode(bType, code)) : code;
            storeCode(bType, bData.data(), cell, code);
            storeCode(aType, aData.data(), cell, (near.value_or(0) + random() % 4) & codeMask(aType));
        }
        const Shape shape{static_cast<std::int64_t>(cells)};
        const Tensor a{.type = aType, .shape = shape, .data = makeBlob(aData)};
        const Tensor b{.type = bType, .shape = shape, .data = makeBlob(bData)};
        const Comparison result = compare(a, b, round % 5 == 0 ? CompareOptions{0x1p-10, 0.0} : CompareOptions());

        std::uint64_t mismatches = 0;
        std::uint64_t misjudged = 0;
        double worst = 0;
        for (std::uint64_t cell = 0; cell < cells; ++cell) {
            const long double x = decodeExactly(aType, loadCode(aType, aData.data(), cell));
            const long double y = decodeExactly(bType, loadCode(bType, bData.data(), cell));
            const bool finite = std::isfinite(x) && std::isfinite(y);
            const double error = finite ? static_cast<double>(std::abs(x - y)) : INFINITY;
            const double limit =
                result.tolerance.absolute + result.tolerance.relative * static_cast<double>(std::abs(y));
            const bool differs = finite ? error > limit : x != y && !(std::isnan(x) && std::isnan(y));
            mismatches += static_cast<std::uint64_t>(differs);
            misjudged += differs == result.mismatched->contains(cell) ? 0 : 1;
            worst = differs ? std::max(worst, error) : worst;
        }
        CAPTURE(round, nameOf(aType), nameOf(bType));
        REQUIRE(misjudged == 0);
        REQUIRE(result.mismatches == mismatches);
        REQUIRE((result.worst ? result.worst->absolute : 0) >= worst * (1 - 1e-6));
    }
}

TEST_CASE("A comparison finds the first and the worst mismatch across pages") {
    const Shape shape{600, 1000};
    const Tensor b = makeTensor(I8, shape, [](auto) { return 3; });
    const Tensor a = makeTensor(
        I8, shape, [](std::uint64_t cell) { return 3 + (cell == 270'001 ? 1 : 0) + (cell == 599'999 ? 9 : 0); });
    const Comparison result = compare(a, b);
    CHECK(result.mismatches == 2);
    CHECK(result.first->index == Shape{270, 1});
    CHECK(result.worst->index == Shape{599, 999});
    CHECK(result.largestRelative == 3);
    CHECK(result.mismatched->next(270'002) == 599'999);
    CHECK(result.mismatched->previous(599'998) == 270'001);
    CHECK_FALSE(result.mismatched->previous(270'000));
    CHECK(result.mismatched->contains(270'001));
}

TEST_CASE("ULPs count the values between two numbers, through zero and subnormals too") {
    const Tensor a = tensorOf(F16, {5}, {1 + 0x1p-9, 0x1p-24, -0.0, 2, NAN});
    const Tensor b = tensorOf(F16, {5}, {1, -0x1p-23, 0, 2 - 0x5p-10, NAN});
    CHECK(test::valuesOf(errorTensor(a, b, ErrorMetric::Ulp)) == std::vector<double>{2, 3, 0, 5, 0});
    CHECK(compare(a, b).largestUlps == 5);
    CHECK(pairAt(tensorOf(BF16, {}, {1}), tensorOf(F32, {}, {1 + 0x1p-8}), 0).ulps == 0.5);
    CHECK(test::valuesOf(errorTensor(b, a, ErrorMetric::Difference))[0] == -0x1p-9);
}

TEST_CASE("Integers beyond a double's precision are told apart") {
    Tensor a = tensorOf(I64, {1}, {0x1p60});
    Tensor b = a;
    b.data = makeBlob(std::string("\x01\0\0\0\0\0\0\x10", 8));
    CHECK(compare(a, b).first->bText == "1152921504606846977");
}

TEST_CASE("Missing cells are neither equal nor different") {
    Tensor a = tensorOf(F32, {3}, {1, 0, 3});
    Tensor b = tensorOf(F32, {1, 3}, {1, 2, 9});
    test::loseCells(a, {1});
    test::loseCells(b, {2});
    const Comparison result = compare(a, b);
    CHECK(result.unknown == 2);
    CHECK_FALSE(result.equal().has_value());
    CHECK(test::textOf(errorTensor(a, b, ErrorMetric::Absolute)) == "0 missing missing");
    CHECK_THROWS_AS(compare(a, tensorOf(F32, {2}, {1, 2})), Error);
}

TEST_CASE("Wrong tiles are named") {
    CHECK(summaryOf(patternsWhere({128, 128}, [](auto r, auto c) { return r / 32 == 1 && c / 64 == 1; })) ==
          "whole_tile 32x64 [1, 1]");
    CHECK(summaryOf(patternsWhere({128, 128}, [](auto r, auto c) { return r / 32 == c / 32; })) ==
          "whole_tile 32x32 [0, 0]");
    CHECK(summaryOf(patternsWhere({96, 96}, [](auto r, auto c) { return r >= 64 && c >= 64; })) ==
          "whole_tile 32x32 [2, 2]");
    CHECK(summaryOf(patternsWhere({96, 96}, [](auto r, auto c) { return r / 24 == 1 && c / 12 == 3; })) ==
          "whole_tile 24x12 [1, 3]");
    CHECK(summaryOf(patternsWhere({2, 64, 64}, [](auto r, auto c) {
              return r / 16 == 5 && c < 16 && (r + c) % 2 == 0;
          })) == "whole_tile 1x16x16 [1, 1, 0]");
    CHECK(summaryOf(patternsWhere({50, 100}, [](auto r, auto c) { return (r * 100 + c) / 1024 == 2; })) ==
          "whole_tile 1024 [2]");
    CHECK(summaryOf(patternsWhere({128, 128}, [](auto r, auto c) { return r < 32 && c < 64; }, {32, 32})) ==
          "whole_tile 32x32 [0, 0]");
}

TEST_CASE("A wrong edge is named as the last partial tile") {
    CHECK(summaryOf(patternsWhere({1000}, [](auto, auto c) { return c >= 896; })) == "last_partial_tile");
    CHECK(summaryOf(patternsWhere({64, 100}, [](auto, auto c) { return c >= 96; })) == "last_partial_tile");
    CHECK(summaryOf(patternsWhere({100, 100}, [](auto r, auto) { return r >= 64; })) == "last_partial_tile");
    CHECK(summaryOf(patternsWhere({100, 100}, [](auto r, auto c) { return r >= 96 || c >= 96; })) ==
          "last_partial_tile");
    CHECK(summaryOf(patternsWhere({100, 100}, [](auto r, auto c) { return r >= 64 && c >= 64; })) ==
          "last_partial_tile");
}

TEST_CASE("A wrong tail is a partial tile only if it starts where a usual tile would") {
    for (std::uint64_t start = 300; start < 998; ++start) {
        CAPTURE(start);
        const bool isTileEdge = start == 512 || start == 768 || start == 896 || start == 960 || start == 992;
        const std::string found = summaryOf(patternsWhere({1000}, [&](auto, auto c) { return c >= start; }));
        REQUIRE((found == "last_partial_tile") == isTileEdge);
    }
    CHECK(summaryOf(patternsWhere({64, 100}, [](auto, auto c) { return c >= 65; })) == "whole_columns");
    CHECK(summaryOf(patternsWhere({64, 100}, [](auto r, auto c) { return r == 3 && c >= 96; })).empty());
    CHECK(summaryOf(patternsWhere({1000}, [](auto, auto c) { return c < 37; })).empty());
}

TEST_CASE("Wrong rows and columns are not called tiles") {
    CHECK(summaryOf(patternsWhere({5, 64}, [](auto r, auto) { return r == 4; })) == "whole_rows");
    CHECK(summaryOf(patternsWhere({10, 100}, [](auto r, auto) { return r == 9; })) == "whole_rows");
    CHECK(summaryOf(patternsWhere({100, 100}, [](auto r, auto) { return r == 17; })) == "whole_rows");
    CHECK(summaryOf(patternsWhere({64, 3}, [](auto, auto c) { return c == 2; })) == "whole_columns");
}

TEST_CASE("The kernel's own tile decides whether the edge is a partial tile") {
    const auto isEdge = [](auto, auto c) { return c >= 64; };
    CHECK(summaryOf(patternsWhere({96}, isEdge, {64})) == "last_partial_tile");
    CHECK(summaryOf(patternsWhere({96}, isEdge, {32})) == "whole_tile 32 [2]");
    CHECK(summaryOf(patternsWhere({96}, isEdge, {1})).empty());
}

TEST_CASE("A constant factor is judged with the tolerance that was given") {
    const Tensor b = makeTensor(F32, {40, 50}, scattered);
    const auto factorOf = [&](double factor, double noise, const CompareOptions& options) {
        const Tensor a = makeTensor(F32, b.shape, [&](auto cell) {
            return scattered(cell) * factor * (1 + noise * std::sin(static_cast<double>(cell)));
        });
        const std::vector<Pattern> patterns = findPatterns(a, b, compare(a, b, options));
        return patterns.empty() ? std::nullopt : patterns[0].factor;
    };
    CHECK(factorOf(1.25, 1e-3, {.relative = 0.1}) == 1.25);
    CHECK_FALSE(factorOf(1.25, 1e-3, {}));
    CHECK(factorOf(1.000002, 0, {0.0, 0.0}) == 1.000002);
    CHECK_FALSE(factorOf(2, 2e-6, {0.0, 0.0}));
    CHECK_FALSE(factorOf(1.005, 0.02, {.relative = 0.016}));
}

TEST_CASE("Sums in another order differ by rounding, and a sum that lacks a term does not") {
    const auto sums = [](bool backwards, std::uint64_t shortRow) {
        return makeTensor(F32, {300}, [=](std::uint64_t row) {
            float sum = 0;
            for (std::uint64_t step = row == shortRow ? 1 : 0; step < 1000; ++step) {
                sum += static_cast<float>(std::sin(static_cast<double>(row * 1000 + (backwards ? 999 - step : step))));
            }
            return sum;
        });
    };
    const auto isRounding = [](const Tensor& a, const Tensor& b) {
        return differsOnlyByRounding(a, b, compare(a, b, {0.0, 0.0}));
    };
    CHECK(isRounding(sums(true, 300), sums(false, 300)));
    CHECK_FALSE(isRounding(sums(true, 7), sums(false, 300)));
    CHECK_FALSE(isRounding(tensorOf(F32, {3}, {1e30, 1, 2}), tensorOf(F32, {3}, {1e30, 1, 3})));
    CHECK_FALSE(isRounding(tensorOf(F32, {1}, {NAN}), tensorOf(F32, {1}, {1})));
    CHECK_FALSE(isRounding(tensorOf(I32, {1}, {1'000'000'001}), tensorOf(I32, {1}, {1'000'000'000})));
}

TEST_CASE("No pattern is named where there is none") {
    for (const double share : {1.01, 1.3, 1.6, 1.85, 1.95, 2.1}) {
        CAPTURE(share);
        CHECK(
            summaryOf(patternsWhere({64, 96}, [&](auto r, auto c) { return scattered(r * 977 + c) < share; })).empty());
    }
    CHECK(summaryOf(patternsWhere({64, 64}, [](auto r, auto c) { return c > r; })).empty());
}

TEST_CASE("Transposes, factors, zeros and reversed bits are named") {
    const Tensor square = makeTensor(F16, {2, 16, 16}, scattered);
    CHECK(patternsOf(transposed(square), square) == "transpose");

    const Tensor oblong = makeTensor(F32, {8, 24}, scattered);
    CHECK(isTransposeOf(transposed(oblong), oblong));
    CHECK(patternsOf(reinterpret(transposed(oblong), {.shape = oblong.shape}), oblong) == "transpose");

    const Tensor scaled = makeTensor(F16, square.shape, [](auto cell) { return scattered(cell) / std::sqrt(128); });
    const auto patterns = findPatterns(scaled, square, compare(scaled, square));
    REQUIRE(summaryOf(patterns) == "constant_factor");
    CHECK(std::abs(*patterns[0].factor * std::sqrt(128) - 1) < 1e-3);

    const Tensor unwritten = makeTensor(F32, {8, 24}, [](auto cell) { return cell % 24 < 16 ? scattered(cell) : 0; });
    CHECK(patternsOf(unwritten, oblong) == "zeros, last_partial_tile");

    const Tensor bytes = tensorOf(U8, {2}, {140, 239});
    const Tensor triangle = makeTensor(I1, {4, 4}, [](auto cell) { return cell % 4 <= cell / 4 ? 1 : 0; });
    CHECK(patternsOf(reinterpret(bytes, {I1, Shape{4, 4}, true}), triangle) == "reversed_bit_order");
    CHECK(patternsOf(bytes, tensorOf(U8, {2}, {49, 247})) == "reversed_bit_order");
    CHECK(patternsOf(tensorOf(I4, {4}, {2, 1, 4, 3}), tensorOf(I4, {4}, {1, 2, 3, 4})) == "reversed_bit_order");
}

TEST_CASE("Argmax rows are right, ties or wrong") {
    Tensor values = tensorOf(F16, {7, 3}, {1, 5, 2, 7, 3, 7, -3, -1, -2, 1, 2, 3, 1, NAN, 2, 4, 9, 1, 1, 2, 3});
    test::loseCells(values, {20});
    const Tensor got = tensorOf(I32, {7}, {1, 2, 0, 3, 2, 1, 1});
    const Tensor expected = tensorOf(I64, {7, 1}, {1, 0, 1, 2, 1, 0, 2});
    using enum RowClass;
    const ArgmaxCheck check = checkArgmax(values, 1, got, &expected);
    CHECK(check.classes == std::vector{Right, Tie, Wrong, Wrong, Wrong, Right, Unknown});
    CHECK(check.wrongReferences == 1);
    CHECK(checkArgmax(values, -1, got, nullptr).classes ==
          std::vector{Right, Tie, Wrong, Wrong, Right, Right, Unknown});
    CHECK(checkArgmax(transposed(values), 0, got, &expected).classes == check.classes);
    CHECK_THROWS_AS(checkArgmax(values, 0, got, nullptr), Error);
    CHECK_THROWS_AS(checkArgmax(values, 2, got, nullptr), Error);
}

} // namespace kdbg::tensor
