#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/interpreter/values/integers.h"
#include "core/interpreter/values/rearrange.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>

#include <random>

namespace kdbg::interpreter {
namespace {

using triton::Op;

std::vector<std::int64_t> integersIn(const Tile& tile, const Extent& extent) {
    const CellReader<std::int64_t> in(tile, extent);
    std::vector<std::int64_t> numbers(extent.cells);
    for (std::size_t cell = 0; cell < extent.cells; ++cell) {
        numbers[cell] = in.values[cell];
    }
    return numbers;
}

/// The same cells, with no compact form to take a short cut with.
Tile expanded(const Tile& tile, const Extent& extent) {
    Plane values = valuesOf(tile, extent);
    values.own(sizeof(std::int64_t), extent.cells);
    return denseTile(values);
}

Tile floatsOf(const std::vector<float>& values, const std::vector<float>& errors = {}) {
    const auto planeOf = [](const std::vector<float>& numbers) {
        return computedPlane<float>(numbers.size(), [&](std::size_t cell) { return numbers[cell]; });
    };
    return denseTile(planeOf(values), errors.empty() ? Plane() : planeOf(errors));
}

} // namespace

TEST_CASE("Affine tiles and boxed masks give what their cells give one by one") {
    std::mt19937_64 random(1);
    const auto pick = [&](const std::vector<std::int64_t>& choices) { return choices[random() % choices.size()]; };
    int compact = 0;
    for (int trial = 0; trial < 4000; ++trial) {
        const Extent extent({pick({1, 2, 8}), pick({1, 4}), pick({1, 2, 16})});
        const auto bits = static_cast<int>(pick({8, 32, 64}));
        const auto anyTile = [&] {
            Tile tile = integerTile(triton::wrapped(pick({0, 1, 5, -3, 100, INT32_MAX - 3, INT64_MAX - 3}), bits));
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const Tile step = integerTile(triton::wrapped(pick({0, 0, 0, 0, 1, -1, 3, 1 << 30}), bits));
                tile = combineIntegers(
                    Op::AddI, tile,
                    combineIntegers(Op::MulI, coordinates(extent, axis), step, bits, extent, ir::OpId::None), bits,
                    extent, ir::OpId::None);
            }
            return tile;
        };
        const Tile first = anyTile();
        const Tile second = anyTile();
        const auto kind =
            static_cast<Op>(indexOf(Op::AddI) + random() % (indexOf(Op::CountOnes) - indexOf(Op::AddI) + 1));
        const auto predicate = static_cast<triton::Predicate>(random() % 10);
        const auto other = static_cast<triton::Predicate>(random() % 10);
        const auto cast = random() % 2 == 0 ? Op::ExtendU : Op::TruncateI;
        const AxisChange transpose(extent, Extent({extent.shape[2], extent.shape[0], extent.shape[1]}), {2, 0, 1});
        const auto resultsOf = [&](const Tile& left, const Tile& right) {
            const Tile mask = bothMasks(compareIntegers(predicate, left, right, bits, extent),
                                        compareIntegers(other, right, integerTile(7), bits, extent), extent);
            compact += mask.form == Tile::Form::Boxed ? 1 : 0;
            return std::array{integersIn(combineIntegers(kind, left, right, bits, extent, ir::OpId::None), extent),
                              integersIn(castIntegers(cast, left, bits, cast == Op::ExtendU ? 64 : 8, extent), extent),
                              integersIn(offsetPointers(left, right, 4, extent), extent), integersIn(mask, extent),
                              integersIn(transpose(mask), Extent({extent.shape[2], extent.shape[0], extent.shape[1]}))};
        };
        CAPTURE(trial);
        REQUIRE(resultsOf(first, second) == resultsOf(expanded(first, extent), expanded(second, extent)));
    }
    CHECK(compact > 20);
}

TEST_CASE("Every narrow float keeps its code, and rounding to it is LLVM's") {
    std::mt19937 random(2);
    for (const ElementType type : tensor::allElementTypes()) {
        if (!isNarrow(type) || type == ElementType::F8E8M0FNU) {
            continue;
        }
        CAPTURE(nameOf(type));
        std::vector<float> values;
        for (int trial = 0; trial < 3000; ++trial) {
            const std::uint64_t code = random() & tensor::codeMask(type);
            const auto low = static_cast<float>(tensor::decode(type, code));
            const float tie =
                low / 2 + static_cast<float>(tensor::decode(type, (code + 1) & tensor::codeMask(type))) / 2;
            values.insert(values.end(), {low, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, tie * 2)});
        }
        std::erase_if(values, [&](float value) { return !(std::abs(value) <= narrowingTo(type).largest); });
        const Extent extent({std::ssize(values)});
        const Plane codes = encoded(convertFloats(floatsOf(values), ElementType::F32, type, extent), type, extent);
        const tensor::Tensor expected =
            test::makeTensor(type, extent.shape, [&](std::uint64_t cell) { return values[cell]; });
        CHECK(codesIn(codes, type, extent) == expected.data->readAll().view());
    }
}

TEST_CASE("Whatever operands lie within their errors give a result within its error") {
    std::mt19937 random(3);
    std::normal_distribution<float> normal;
    std::uniform_real_distribution<float> share(-1, 1);
    const Extent extent({2000});
    const auto drawPair = [&] {
        std::array<std::vector<float>, 3> parts;
        for (std::size_t cell = 0; cell < extent.cells; ++cell) {
            const float value = normal(random);
            const float other = value + value * share(random) * std::array{0.0F, 1e-6F, 1e-3F, 2.0F}[cell % 4];
            parts[0].push_back(value);
            parts[1].push_back(std::abs(other - value));
            parts[2].push_back(other);
        }
        return std::pair(floatsOf(parts[0], parts[1]), floatsOf(parts[2]));
    };
    for (const Op kind : {Op::AddF, Op::SubF, Op::MulF, Op::PreciseDivF, Op::MinNum, Op::Maximum}) {
        for (const ElementType type : {ElementType::F32, ElementType::BF16, ElementType::F8E4M3FN}) {
            const auto [left, otherLeft] = drawPair();
            const auto [right, otherRight] = drawPair();
            const auto compute = [&](const Tile& first, const Tile& second) {
                return convertFloats(combineFloats(kind, first, second, ElementType::F32, extent), ElementType::F32,
                                     type, extent);
            };
            const Tile own = compute(left, right);
            const Tile others = compute(otherLeft, otherRight);
            const CellReader<float> result(own, extent);
            const CellReader<float> other(others, extent);
            for (std::size_t cell = 0; cell < extent.cells; ++cell) {
                CAPTURE(nameOf(kind), nameOf(type), cell);
                REQUIRE(std::abs(other.values[cell] - result.values[cell]) <= 1.001 * result.errors[cell]);
                REQUIRE((cell % 4 != 0 || result.errors[cell] == 0));
            }
        }
    }
}

} // namespace kdbg::interpreter
