#include "core/interpreter/values/functions.h"

#include "core/base/error.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/interpreter/values/function_table.h"

#include <cfenv>
#include <deque>

namespace kdbg::interpreter {
namespace {

/// Without the library's prefix, and without AMD's suffix for the type.
std::string_view bareFunctionName(std::string_view name) {
    for (const std::string_view prefix : {"__nv_", "__ocml_", "__imf_", "__triton_hip_", "llvm."}) {
        name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
    }
    for (const std::string_view suffix : {"_f16", "_f32", "_f64", ".f32", ".f64"}) {
        name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
    }
    return name;
}

Tile asDoubles(const Tile& tile, ElementType element, bool isSigned, const Extent& extent) {
    return tensor::isFloat(element)
               ? convertFloats(tile, element, ElementType::F64, extent)
               : integersToFloats(tile, tensor::bitsOf(element), isSigned, ElementType::F64, extent);
}

/// A function of doubles, with the error that the GPU's version has in the result's type.
class RealEvaluator {
public:
    RealEvaluator(const RealFunction& function, ElementType result, bool flushes)
        : m_function(function), m_isSingle(result != ElementType::F64), m_flushes(flushes),
          m_step(2 * roundoffOf(m_isSingle ? ElementType::F32 : ElementType::F64)) {}

    Tile operator()(std::span<const Tile> arguments, const Extent& extent) const {
        std::deque<CellReader<double>> in;
        std::size_t cells = 1;
        for (const Tile& argument : arguments) {
            in.emplace_back(argument, extent);
            cells = std::max(cells, distinctCells(extent, argument));
        }
        Tile result = filledTile<double>(cells, true, [&](BoundedOutput<double> out) {
            for (std::size_t cell = 0; cell < cells; ++cell) {
                RealArguments values{};
                RealArguments errors{};
                for (std::size_t at = 0; at < in.size(); ++at) {
                    values[at] = in[at].values[cell];
                    errors[at] = in[at].errors[cell];
                }
                std::tie(out.values[cell], out.errors[cell]) = evaluate(values, errors);
            }
        });
        if (!hasErrors(result, cells)) {
            result.errors = {};
        }
        return result;
    }

private:
    static constexpr double kSmallestSingle = std::numeric_limits<float>::min();

    std::pair<double, double> evaluate(const RealArguments& given, const RealArguments& errors) const {
        RealArguments values = given;
        bool isFlushed = false;
        for (double& value : values) {
            if (m_flushes && value != 0 && std::abs(value) < kSmallestSingle) {
                value = std::copysign(0.0, value);
                isFlushed = true;
            }
        }
        const double result = m_function.rounding == 'n' ? m_function.compute(values) : directed(values);
        // Where it matters, the library's functions make all sorts of things of a subnormal argument.
        if (isFlushed && distanceBetween(result, m_function.compute(given)) > 4 * kSmallestSingle) {
            return {result, INFINITY};
        }
        // Even the exact functions differ in whether they flush.
        const bool isTiny = isFlushed || (m_isSingle && result != 0 && std::abs(result) < kSmallestSingle);
        return {result, errorOf(result, values, errors) + (isTiny ? kSmallestSingle : 0)};
    }

    /// Rounding twice in one direction gives what rounding once does.
    double directed(const RealArguments& values) const {
        constexpr std::array kModes{FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
        std::fesetround(kModes.at(std::string_view("zud").find(m_function.rounding)));
        // Volatile, so that the conversion stays between the two changes of mode.
        const volatile double wide = m_function.compute(values);
        const volatile auto single = static_cast<float>(wide);
        std::fesetround(FE_TONEAREST);
        return m_isSingle ? single : wide;
    }

    double errorOf(double result, RealArguments values, const RealArguments& errors) const {
        double error = 0;
        for (std::size_t at = 0; at < m_function.arity; ++at) {
            const double value = values[at];
            const double reach = errors[at];
            const auto vary = [&](double other) {
                // Where the domain ends at zero, a sum of squares or an exponential does not pass it.
                values[at] = other;
                const double varied = m_function.compute(values);
                values[at] = 0;
                return std::isnan(varied) && other < 0 && value >= 0 ? m_function.compute(values) : varied;
            };
            error += m_function.steepest > 0 ? reach * m_function.steepest : spreadOf(vary, result, value, reach, 0);
            values[at] = value;
        }
        if (!std::isfinite(result) || m_function.steps == 0) {
            return error;
        }
        return error + m_function.steps * m_step * std::abs(result) +
               (m_isSingle ? m_function.absolute[0] + kSmallestSingle : m_function.absolute[1]);
    }

    RealFunction m_function;
    bool m_isSingle;
    bool m_flushes;
    double m_step;
};

Plane marksOfAll(std::span<const Tile> arguments, const Extent& extent) {
    Plane marks;
    for (const Tile& argument : arguments) {
        marks = mergedMarks(marks, argument.marks, extent.cells);
    }
    return marks;
}

TileFunction realFunction(const RealFunction& function, const std::vector<ElementType>& types, ElementType result,
                          bool flushes) {
    return [=, evaluate = RealEvaluator(function, result, flushes && types[0] == ElementType::F32)](
               std::span<const Tile> arguments, const Extent& extent) {
        std::vector<Tile> doubles;
        doubles.reserve(arguments.size());
        for (std::size_t at = 0; at < arguments.size(); ++at) {
            doubles.push_back(asDoubles(arguments[at], types[at], !function.isUnsigned, extent));
        }
        const Tile values = evaluate(doubles, extent);
        const int bits = tensor::bitsOf(result);
        Tile tile = tensor::isFloat(result)
                        ? convertFloats(values, ElementType::F64, result, extent)
                        : floatsToIntegers(values, ElementType::F64, bits, !function.isUnsigned && bits > 1, extent,
                                           ir::OpId::None);
        tile.marks = marksOfAll(arguments, extent);
        return tile;
    };
}

TileFunction singleExponential(bool isBaseTwo) {
    return [isBaseTwo](std::span<const Tile> arguments, const Extent& extent) {
        const std::size_t cells = distinctCells(extent, arguments[0]);
        Tile tile = filledTile<float>(cells, true, [&](BoundedOutput<float> out) {
            exponentiate(boundedOf<float>(arguments[0], cells), isBaseTwo, out);
        });
        tile.marks = arguments[0].marks;
        return tile;
    };
}

} // namespace

TileFunction functionNamed(std::string_view name, std::span<const ElementType> arguments, ElementType result,
                           bool flushes) {
    const std::string_view bare = bareFunctionName(name);
    const std::vector types(arguments.begin(), arguments.end());
    const bool areAllOfOneType = std::ranges::count(types, result) == std::ssize(types);
    if (types.size() == 1 && areAllOfOneType && result == ElementType::F32) {
        for (const std::string_view spelled : {"exp", "expf", "fast_expf", "exp2", "exp2f"}) {
            if (bare == spelled) {
                return singleExponential(bare.starts_with("exp2"));
            }
        }
    }
    if (types.size() == 1 && bare.find("_as_") != std::string_view::npos) {
        return [=](std::span<const Tile> in, const Extent& extent) { return bitcast(in[0], types[0], result, extent); };
    }
    if (types.size() == 3 && areAllOfOneType && tensor::isFloat(result) && (bare == "fma" || bare == "fmaf")) {
        return [=](std::span<const Tile> in, const Extent& extent) {
            return fusedMultiplyAdd(in[0], in[1], in[2], result, extent);
        };
    }
    if (types.size() == 2 && areAllOfOneType && result == ElementType::F32 && bare == "nextafterf") {
        const auto next = [](const RealArguments& x) -> double {
            return std::nextafter(static_cast<float>(x[0]), static_cast<float>(x[1]));
        };
        return realFunction({.arity = 2, .compute = next}, types, result, flushes);
    }
    if (!tensor::isFloat(result) && std::ranges::none_of(types, tensor::isFloat)) {
        if (const IntegerFunction* function = integerFunctionNamed(bare); function && function->arity == types.size()) {
            return [=](std::span<const Tile> in, const Extent& extent) {
                return mapIntegers(in, tensor::bitsOf(result), extent, [&](const std::array<std::int64_t, 4>& numbers) {
                    return function->compute(numbers, tensor::bitsOf(types[0]));
                });
            };
        }
    }
    const std::optional<RealFunction> function = realFunctionNamed(bare);
    if (!function || function->arity != types.size()) {
        fail("kdbg does not know the function {}", name);
    }
    return realFunction(*function, types, result, flushes);
}

std::uint32_t permutedBytes(std::uint32_t low, std::uint32_t high, std::uint32_t selectors, bool signs) {
    const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
    std::uint32_t result = 0;
    for (int place = 0; place < 4; ++place) {
        const std::uint32_t selector = selectors >> (4 * place);
        const std::uint32_t byte = bytes >> (8 * (selector & 7U)) & 0xffU;
        result |= (signs && (selector & 8U) != 0 ? (byte >> 7) * 0xffU : byte) << (8 * place);
    }
    return result;
}

Tile mapIntegers(std::span<const Tile> arguments, int bits, const Extent& extent,
                 const std::function<std::uint64_t(const std::array<std::int64_t, 4>&)>& function) {
    std::deque<CellReader<std::int64_t>> in;
    std::size_t cells = 1;
    for (const Tile& argument : arguments) {
        in.emplace_back(argument, extent);
        cells = std::max(cells, distinctCells(extent, argument));
    }
    Tile result = computedTile<std::int64_t>(cells, [&](std::size_t cell) {
        std::array<std::int64_t, 4> numbers{};
        std::ranges::transform(in, numbers.begin(), [&](const auto& one) { return one.values[cell]; });
        return triton::wrapped(function(numbers), bits);
    });
    result.errors = sparsePlane<double>(cells, [&](std::size_t cell) {
        return std::ranges::any_of(in, [&](const auto& one) { return one.errors[cell] > 0; }) ? INFINITY : 0;
    });
    result.marks = marksOfAll(arguments, extent);
    return result;
}

} // namespace kdbg::interpreter
