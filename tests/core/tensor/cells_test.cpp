#include "core/base/error.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/statistics.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <numeric>
#include <random>

namespace kdbg::tensor {
namespace {

using enum ElementType;
using Catch::Matchers::ContainsSubstring;
using test::textOf;

Tensor rawBytes(std::string bytes) {
    Tensor raw{.name = "raw", .type = U8, .shape = {std::ssize(bytes)}, .data = makeBlob(std::move(bytes))};
    setFlag(raw, kTypeGuessed);
    return raw;
}

Tensor as(const Tensor& tensor, std::string_view text, std::optional<bool> packed = {}) {
    Reinterpretation how = parseReinterpretation(text);
    how.packed = packed;
    return reinterpret(tensor, how);
}

/// Bit by bit, straight from the definition of a tensor.
std::uint64_t naiveCode(const Tensor& tensor, std::string_view data, std::uint64_t cell) {
    const Shape index = cellIndex(tensor.shape, cell);
    const std::int64_t element = std::inner_product(index.begin(), index.end(), stridesOf(tensor).begin(), 0L);
    const int stored = storedBits(tensor.type, tensor.packed);
    std::uint64_t code = 0;
    for (int bit = 0; bit < stored; ++bit) {
        const auto at = static_cast<std::size_t>(element * stored + bit);
        code |= static_cast<std::uint64_t>(data[at / 8] >> (at % 8) & 1) << bit;
    }
    return tensor.type == I1 ? static_cast<std::uint64_t>(code != 0) : code & codeMask(tensor.type);
}

} // namespace

TEST_CASE("Runs of any type, strides, packing and step read as single bits would") {
    std::mt19937_64 random(1); // NOLINT(*-random-generator-seed): failures must repeat
    std::string data(8192, '\0');
    std::ranges::generate(data, [&] { return static_cast<char>(random()); });
    for (int round = 0; round < 1500; ++round) {
        Tensor tensor{.type = allElementTypes()[random() % allElementTypes().size()], .packed = random() % 2 == 0};
        tensor.data = makeBlob(data);
        for (std::uint64_t rank = random() % 4; tensor.shape.size() < rank;) {
            tensor.shape.push_back(static_cast<std::int64_t>(1 + random() % 9));
            tensor.strides.push_back(static_cast<std::int64_t>(random() % 30));
        }
        tensor.strides.resize(random() % 2 == 0 ? 0 : tensor.strides.size());
        const Cells cells(tensor);
        const std::uint64_t first = random() % cells.count();
        const std::uint64_t step = 1 + random() % 2 * (random() % 12);
        std::vector<std::uint64_t> codes((cells.count() - first + step - 1) / step);
        std::vector<std::uint64_t> expected(codes.size());
        cells.readCodes(first, codes, step);
        for (std::size_t at = 0; at < codes.size(); ++at) {
            expected[at] = naiveCode(tensor, data, first + at * step);
        }
        CAPTURE(round);
        REQUIRE(codes == expected);
    }
}

TEST_CASE("A packed mask is lowest bit first, with no padding between rows") {
    CHECK(textOf(as(rawBytes("\x8c\xef"), "4x4xi1", true)) == "0 0 1 1 0 0 0 1 1 1 1 1 0 1 1 1");
    CHECK(textOf(as(rawBytes("\x8c\x01"), "3x3xi1", true)) == "0 0 1 1 0 0 0 1 1");
    CHECK(textOf(as(rawBytes("\x8c\xef"), "2xi1")) == "1 1");
}

TEST_CASE("Narrow types are packed unless only a byte each fits") {
    CHECK(textOf(as(rawBytes("\x21\xf7"), "4xi4")) == "1 2 7 -1");
    CHECK(textOf(as(rawBytes("\x21\xf7"), "i4")) == "1 2 7 -1");
    CHECK(textOf(as(rawBytes("\x01\x0f"), "2xi4")) == "1 -1");
    CHECK(textOf(as(rawBytes("\xe4"), "4xi2")) == "0 1 -2 -1");
    CHECK(textOf(as(rawBytes("\xf1"), "2xf4E2M1FN")) == "0.5 -6");
}

TEST_CASE("Bytes that do not fit a shape are refused with both numbers") {
    CHECK_THROWS_WITH(as(rawBytes(std::string(60, 'x')), "4x4xf32"),
                      ContainsSubstring("needs 64 bytes, but there are 60"));
    CHECK_THROWS_WITH(as(rawBytes(std::string(68, 'x')), "4x4xf32"),
                      ContainsSubstring("needs 64 bytes, but there are 68"));
    CHECK_THROWS_WITH(as(rawBytes("ab"), "4x4xi1"),
                      ContainsSubstring("needs 16 bytes, but there are 2; they would fit packed"));
    CHECK_THROWS_WITH(as(rawBytes("abc"), "f16"),
                      ContainsSubstring("3 bytes does not divide into elements of 2 bytes"));
    CHECK_THROWS_WITH(parseReinterpretation("4xf31"), ContainsSubstring("f32"));
    CHECK_THROWS_AS(parseReinterpretation("99999999999x99999999999xf32"), Error);
}

TEST_CASE("The user's type goes to the tensors that lack one") {
    Tensor raw = rawBytes(std::string("\x00\x3c\x00\x40", 4));
    Tensor reference = test::tensorOf(BF16, {2}, {1, 2});
    reinterpretLikeliest(std::array{&raw, &reference}, parseReinterpretation("2xf16"));
    CHECK(textOf(raw) == "1 2");
    CHECK(reference.type == BF16);
}

TEST_CASE("A transpose takes the mask of known cells along") {
    Tensor tensor = test::tensorOf(I8, {2, 3}, {1, 2, 3, 4, 5, 6});
    test::loseCells(tensor, {1});
    CHECK(textOf(transposed(tensor)) == "1 4 missing 5 3 6");
}

TEST_CASE("A broadcast tensor is counted without a visit to each cell") {
    Tensor tensor = test::tensorOf(F32, {4}, {0, 1, 5, NAN});
    tensor.shape = {1'000'000, 4, 100'000};
    tensor.strides = {0, 1, 0};
    constexpr std::uint64_t kEach = 100'000'000'000;
    const Statistics statistics = statisticsOf(tensor);
    CHECK(std::array{statistics.finite, statistics.nans, statistics.zeros} == std::array{3 * kEach, kEach, kEach});
    CHECK(statistics.mean == 2);
    const Histogram histogram = histogramOf(tensor, 0, 2, 2);
    CHECK(histogram.bins == std::vector{kEach, kEach});
    CHECK(histogram.above == kEach);
}

TEST_CASE("Statistics and histograms leave out what is not finite or not known") {
    Tensor tensor = test::tensorOf(F16, {8}, {-2, 0, 6, NAN, HUGE_VAL, -HUGE_VAL, 1000, 4});
    test::loseCells(tensor, {6});
    const Statistics statistics = statisticsOf(tensor);
    CHECK(std::array{statistics.finite, statistics.nans, statistics.positiveInfinities, statistics.negativeInfinities,
                     statistics.missing, statistics.zeros} == std::array<std::uint64_t, 6>{4, 1, 1, 1, 1, 1});
    CHECK(std::array{*statistics.minimum, *statistics.maximum, *statistics.mean} == std::array{-2.0, 6.0, 2.0});

    const Histogram histogram = histogramOf(tensor, 0, 6, 3);
    CHECK(histogram.bins == std::vector<std::uint64_t>{1, 0, 2});
    CHECK(histogram.below == 1);
    CHECK(histogram.quantile(0.75) == 5);
    CHECK_FALSE(statisticsOf(test::tensorOf(F32, {0, 3}, {})).minimum);
}

} // namespace kdbg::tensor
