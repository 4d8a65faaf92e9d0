#include "core/interpreter/values/function_table.h"

#include "core/interpreter/values/functions.h"
#include "core/triton/integers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace kdbg::interpreter {
namespace {

using Reals = const RealArguments&;
using Whole = const std::array<std::int64_t, 4>&;
using std::numbers::pi;
using std::numbers::sqrt2;

// The CUDA programming guide gives most functions 1 to 4 steps, and some up to 9. The CPU's library adds its own.
constexpr double kFewSteps = 5;
constexpr double kManySteps = 12;
constexpr std::array<double, 2> kNearZero{6e-7, 1e-15};
constexpr std::array<double, 2> kOfBessel{3e-6, 5e-12};

/// The x in [lowest, highest] at which a rising function reaches `target`.
template <typename Function>
double solve(const Function& function, double target, double lowest, double highest) {
    double middle = (lowest + highest) / 2;
    while (middle > lowest && middle < highest) {
        (function(middle) < target ? lowest : highest) = middle;
        middle = (lowest + highest) / 2;
    }
    return highest;
}

double inverseErf(double value) {
    const double size = std::abs(value);
    if (size == 0) {
        return value;
    }
    if (!(size < 1)) {
        return size == 1 ? value * INFINITY : NAN;
    }
    const double root = size < 0.5 ? solve([](double x) { return std::erf(x); }, size, size / 2, size * 2)
                                   : solve([](double x) { return -std::erfc(x); }, size - 1, 0, 30);
    return std::copysign(root, value);
}

double inverseErfc(double value) {
    if (value < 0) {
        return NAN;
    }
    return value > 0 && value < 0.5 ? solve([](double x) { return -std::erfc(x); }, -value, 0, 30)
                                    : inverseErf(1 - value);
}

double scaledErfc(double value) {
    const long double x = value;
    const long double inverse = 1 / (2 * x * x);
    const long double series = 1 - inverse * (1 - 3 * inverse * (1 - 5 * inverse * (1 - 7 * inverse)));
    return static_cast<double>(x < 100 ? std::exp(x * x) * std::erfc(x) : series / x * std::numbers::inv_sqrtpi);
}

double modifiedBessel(double order, double value) {
    const double size = std::abs(value);
    const double result = size < 800 ? std::cyl_bessel_i(order, size) : size * INFINITY;
    return order == 1 ? std::copysign(result, value) : result;
}

int smallInteger(double value) {
    return static_cast<int>(std::fmin(std::fmax(value, -100000), 100000));
}

double logGamma(double value) {
    int sign = 0;
    return lgamma_r(value, &sign);
}

double binaryExponent(double value) {
    return value == 0 || std::isnan(value) ? INT32_MIN : std::logb(value);
}

constexpr auto kRealFunctions = std::to_array<RealFunction>({
    {"fabs", 1, [](Reals x) { return std::abs(x[0]); }},
    {"floor", 1, [](Reals x) { return std::floor(x[0]); }},
    {"ceil", 1, [](Reals x) { return std::ceil(x[0]); }},
    {"trunc", 1, [](Reals x) { return std::trunc(x[0]); }},
    {"round", 1, [](Reals x) { return std::round(x[0]); }},
    {"llround", 1, [](Reals x) { return std::round(x[0]); }},
    {"rint", 1, [](Reals x) { return std::nearbyint(x[0]); }},
    {"llrint", 1, [](Reals x) { return std::nearbyint(x[0]); }},
    {"nearbyint", 1, [](Reals x) { return std::nearbyint(x[0]); }},
    {"saturate", 1, [](Reals x) { return std::fmin(std::fmax(x[0], 0), 1); }},
    {"isnan", 1, [](Reals x) { return std::isnan(x[0]) ? 1.0 : 0.0; }},
    {"isinf", 1, [](Reals x) { return std::isinf(x[0]) ? 1.0 : 0.0; }},
    {"isfinite", 1, [](Reals x) { return std::isfinite(x[0]) ? 1.0 : 0.0; }},
    {"finite", 1, [](Reals x) { return std::isfinite(x[0]) ? 1.0 : 0.0; }},
    {"signbit", 1, [](Reals x) { return std::signbit(x[0]) ? 1.0 : 0.0; }},
    {"logb", 1, [](Reals x) { return std::logb(x[0]); }},
    {"ilogb", 1, [](Reals x) { return binaryExponent(x[0]); }},
    {"copysign", 2, [](Reals x) { return std::copysign(x[0], x[1]); }},
    {"nextafter", 2, [](Reals x) { return std::nextafter(x[0], x[1]); }},
    {"fmin", 2, [](Reals x) { return std::fmin(x[0], x[1]); }},
    {"fmax", 2, [](Reals x) { return std::fmax(x[0], x[1]); }},
    {"fdim", 2, [](Reals x) { return std::fdim(x[0], x[1]); }},
    {"fmod", 2, [](Reals x) { return std::fmod(x[0], x[1]); }},
    {"remainder", 2, [](Reals x) { return std::remainder(x[0], x[1]); }},
    {"ldexp", 2, [](Reals x) { return std::ldexp(x[0], smallInteger(x[1])); }},
    {"scalbn", 2, [](Reals x) { return std::ldexp(x[0], smallInteger(x[1])); }},

    // These come with a rounding mode.
    {"add", 2, [](Reals x) { return x[0] + x[1]; }},
    {"sub", 2, [](Reals x) { return x[0] - x[1]; }},
    {"mul", 2, [](Reals x) { return x[0] * x[1]; }},
    {"div", 2, [](Reals x) { return x[0] / x[1]; }},
    {"rcp", 1, [](Reals x) { return 1 / x[0]; }},
    {"fma", 3, [](Reals x) { return std::fma(x[0], x[1], x[2]); }},
    {"convert", 1, [](Reals x) { return x[0]; }},

    {"sqrt", 1, [](Reals x) { return std::sqrt(x[0]); }, 2},
    {"rsqrt", 1, [](Reals x) { return 1 / std::sqrt(x[0]); }, 3},
    {"cbrt", 1, [](Reals x) { return std::cbrt(x[0]); }, kFewSteps},
    {"rcbrt", 1, [](Reals x) { return 1 / std::cbrt(x[0]); }, kFewSteps},
    {"hypot", 2, [](Reals x) { return std::hypot(x[0], x[1]); }, kFewSteps},
    {"rhypot", 2, [](Reals x) { return 1 / std::hypot(x[0], x[1]); }, kFewSteps},
    {"norm3d", 3, [](Reals x) { return std::hypot(x[0], x[1], x[2]); }, kFewSteps},
    {"rnorm3d", 3, [](Reals x) { return 1 / std::hypot(x[0], x[1], x[2]); }, kFewSteps},
    {"norm4d", 4, [](Reals x) { return std::hypot(x[0], x[1], std::hypot(x[2], x[3])); }, kFewSteps},
    {"rnorm4d", 4, [](Reals x) { return 1 / std::hypot(x[0], x[1], std::hypot(x[2], x[3])); }, kFewSteps},
    {"exp", 1, [](Reals x) { return std::exp(x[0]); }, kFewSteps},
    {"exp2", 1, [](Reals x) { return std::exp2(x[0]); }, kFewSteps},
    {"exp10", 1, [](Reals x) { return std::pow(10, x[0]); }, kFewSteps},
    {"expm1", 1, [](Reals x) { return std::expm1(x[0]); }, kFewSteps},
    {"log", 1, [](Reals x) { return std::log(x[0]); }, kFewSteps},
    {"log2", 1, [](Reals x) { return std::log2(x[0]); }, kFewSteps},
    {"log10", 1, [](Reals x) { return std::log10(x[0]); }, kFewSteps},
    {"log1p", 1, [](Reals x) { return std::log1p(x[0]); }, kFewSteps},
    {"pow", 2, [](Reals x) { return std::pow(x[0], x[1]); }, kManySteps},
    {"powi", 2, [](Reals x) { return std::pow(x[0], x[1]); }, 4 * kManySteps},
    {"sin", 1, [](Reals x) { return std::sin(x[0]); }, kFewSteps, {}, 1},
    {"cos", 1, [](Reals x) { return std::cos(x[0]); }, kFewSteps, {}, 1},
    {"sinpi", 1, [](Reals x) { return std::sin(pi * std::fmod(x[0], 2)); }, kFewSteps, kNearZero, pi},
    {"cospi", 1, [](Reals x) { return std::cos(pi * std::fmod(x[0], 2)); }, kFewSteps, kNearZero, pi},
    {"tan", 1, [](Reals x) { return std::tan(x[0]); }, kFewSteps},
    {"asin", 1, [](Reals x) { return std::asin(x[0]); }, kFewSteps},
    {"acos", 1, [](Reals x) { return std::acos(x[0]); }, kFewSteps},
    {"atan", 1, [](Reals x) { return std::atan(x[0]); }, kFewSteps},
    {"atan2", 2, [](Reals x) { return std::atan2(x[0], x[1]); }, kFewSteps},
    {"sinh", 1, [](Reals x) { return std::sinh(x[0]); }, kFewSteps},
    {"cosh", 1, [](Reals x) { return std::cosh(x[0]); }, kFewSteps},
    {"tanh", 1, [](Reals x) { return std::tanh(x[0]); }, kFewSteps, {}, 1},
    {"asinh", 1, [](Reals x) { return std::asinh(x[0]); }, kFewSteps},
    {"acosh", 1, [](Reals x) { return std::acosh(x[0]); }, kFewSteps},
    {"atanh", 1, [](Reals x) { return std::atanh(x[0]); }, kFewSteps},
    {"erf", 1, [](Reals x) { return std::erf(x[0]); }, kFewSteps, {}, 1.13},
    {"erfc", 1, [](Reals x) { return std::erfc(x[0]); }, kManySteps},
    {"erfcx", 1, [](Reals x) { return scaledErfc(x[0]); }, kManySteps},
    {"erfinv", 1, [](Reals x) { return inverseErf(x[0]); }, kManySteps},
    {"erfcinv", 1, [](Reals x) { return inverseErfc(x[0]); }, kManySteps},
    {"normcdf", 1,
     [](Reals x) { return static_cast<double>(std::erfc(-x[0] / std::numbers::sqrt2_v<long double>) / 2); },
     kManySteps},
    {"normcdfinv", 1, [](Reals x) { return -sqrt2 * inverseErfc(2 * x[0]); }, kManySteps},
    {"lgamma", 1, [](Reals x) { return logGamma(x[0]); }, kManySteps, {6e-6, 1e-14}},
    {"tgamma", 1, [](Reals x) { return std::tgamma(x[0]); }, kManySteps},
    {"j0", 1, [](Reals x) { return j0(x[0]); }, kManySteps, kOfBessel, 1},
    {"j1", 1, [](Reals x) { return j1(x[0]); }, kManySteps, kOfBessel, 1},
    {"y0", 1, [](Reals x) { return y0(x[0]); }, kManySteps, kOfBessel},
    {"y1", 1, [](Reals x) { return y1(x[0]); }, kManySteps, kOfBessel},
    {"cyl_bessel_i0", 1, [](Reals x) { return modifiedBessel(0, x[0]); }, 4 * kManySteps},
    {"cyl_bessel_i1", 1, [](Reals x) { return modifiedBessel(1, x[0]); }, 4 * kManySteps},

    // The special function unit's. Their errors grow with the argument, and these hold for ordinary ones.
    {"fast_fdivide", 2, [](Reals x) { return x[0] / (std::abs(x[1]) > 0x1p126 ? x[1] * INFINITY : x[1]); }, 3},
    {"fast_exp", 1, [](Reals x) { return std::exp(x[0]); }, 128},
    {"fast_exp10", 1, [](Reals x) { return std::pow(10, x[0]); }, 128},
    {"fast_pow", 2, [](Reals x) { return std::exp2(x[1] * std::log2(x[0])); }, 256},
    {"fast_log", 1, [](Reals x) { return std::log(x[0]); }, kFewSteps, kNearZero},
    {"fast_log2", 1, [](Reals x) { return std::log2(x[0]); }, kFewSteps, kNearZero},
    {"fast_log10", 1, [](Reals x) { return std::log10(x[0]); }, kFewSteps, kNearZero},
    {"fast_sin", 1, [](Reals x) { return std::sin(x[0]); }, kFewSteps, {2e-6}, 1},
    {"fast_cos", 1, [](Reals x) { return std::cos(x[0]); }, kFewSteps, {2e-6}, 1},
    {"fast_tan", 1, [](Reals x) { return std::tan(x[0]); }, kManySteps, {2e-6}},
    {"fast_tanh", 1, [](Reals x) { return std::tanh(x[0]); }, 4096, {}, 1},
});

std::uint64_t reversedBits(std::uint64_t number, int bits) {
    std::uint64_t reversed = 0;
    for (int bit = 0; bit < bits; ++bit) {
        reversed = reversed << 1U | (number >> bit & 1U);
    }
    return reversed;
}

template <triton::Op Kind>
std::uint64_t evaluated(Whole x, int bits) {
    return triton::evaluate(Kind, x[0], x[1], bits);
}

constexpr std::uint64_t low32(std::int64_t number) {
    return triton::asUnsigned(number, 32);
}

constexpr auto kIntegerFunctions = std::to_array<IntegerFunction>({
    {"abs", 1, evaluated<triton::Op::AbsI>},
    {"clz", 1, evaluated<triton::Op::CountLeadingZeros>},
    {"popc", 1, evaluated<triton::Op::CountOnes>},
    {"min", 2, evaluated<triton::Op::MinS>},
    {"max", 2, evaluated<triton::Op::MaxS>},
    {"umin", 2, evaluated<triton::Op::MinU>},
    {"umax", 2, evaluated<triton::Op::MaxU>},
    {"umulhi", 2, evaluated<triton::Op::MulHighU>},
    {"mulhi", 2, [](Whole x, int bits) { return static_cast<std::uint64_t>(__int128_t{x[0]} * x[1] >> bits); }},
    {"ffs", 1, [](Whole x, int) -> std::uint64_t { return __builtin_ffsll(x[0]); }},
    {"brev", 1, [](Whole x, int bits) { return reversedBits(x[0], bits); }},
    {"mul24", 2, [](Whole x, int) -> std::uint64_t { return triton::asSigned(x[0], 24) * triton::asSigned(x[1], 24); }},
    {"umul24", 2, [](Whole x, int) { return triton::asUnsigned(x[0], 24) * triton::asUnsigned(x[1], 24); }},
    {"hadd", 2, [](Whole x, int) { return static_cast<std::uint64_t>((__int128_t{x[0]} + x[1]) >> 1); }},
    {"rhadd", 2, [](Whole x, int) { return static_cast<std::uint64_t>((__int128_t{x[0]} + x[1] + 1) >> 1); }},
    {"uhadd", 2, [](Whole x, int) { return (low32(x[0]) + low32(x[1])) / 2; }},
    {"urhadd", 2, [](Whole x, int) { return (low32(x[0]) + low32(x[1]) + 1) / 2; }},
    {"sad", 3, [](Whole x, int) { return low32(std::max(x[0], x[1])) - low32(std::min(x[0], x[1])) + low32(x[2]); }},
    {"usad", 3,
     [](Whole x, int) {
         return std::max(low32(x[0]), low32(x[1])) - std::min(low32(x[0]), low32(x[1])) + low32(x[2]);
     }},
    {"byte_perm", 3, [](Whole x, int) -> std::uint64_t { return permutedBytes(x[0], x[1], x[2], false); }},
});

std::optional<RealFunction> listedFunction(std::string_view name) {
    const auto* const found = std::ranges::find(kRealFunctions, name, &RealFunction::name);
    return found != kRealFunctions.end() ? std::optional(*found) : std::nullopt;
}

/// Such as "fadd_rz", "dsqrt_rn" or "float2uint_rd".
std::optional<RealFunction> roundedFunction(std::string_view stem, char mode) {
    const std::size_t two = stem.find('2');
    if (two != std::string_view::npos && (stem.ends_with("int") || stem.ends_with("ll"))) {
        constexpr auto kRoundings = std::to_array<std::string_view>({"rint", "trunc", "ceil", "floor"});
        RealFunction function = *listedFunction(kRoundings.at(std::string_view("nzud").find(mode)));
        function.isUnsigned = stem[two + 1] == 'u';
        return function;
    }
    std::optional<RealFunction> function = listedFunction(stem.starts_with("fma") ? "fma" : stem.substr(1));
    if (two != std::string_view::npos && (stem.ends_with("float") || stem.ends_with("double"))) {
        function = listedFunction("convert");
        function->isUnsigned = stem.starts_with('u');
    }
    if (function) {
        function->rounding = mode;
        function->steps = mode == 'n' && !stem.starts_with("fma") && !stem.ends_with("rsqrt") ? 0 : 1;
    }
    return function;
}

} // namespace

std::optional<RealFunction> realFunctionNamed(std::string_view name) {
    if (name.size() > 4 && name.substr(name.size() - 3, 2) == "_r" && name.find_last_of("nzud") == name.size() - 1) {
        return roundedFunction(name.substr(0, name.size() - 3), name.back());
    }
    const std::optional<RealFunction> function = listedFunction(name);
    // A last letter may say "float" or "double".
    return !function && (name.ends_with('f') || name.ends_with('d')) ? listedFunction(name.substr(0, name.size() - 1))
                                                                     : function;
}

const IntegerFunction* integerFunctionNamed(std::string_view name) {
    std::string narrow(name);
    for (const std::string_view wide : {"ll", "64"}) {
        if (const std::size_t at = narrow.find(wide); at != std::string::npos) {
            narrow.erase(at, wide.size());
        }
    }
    const auto* const found = std::ranges::find(kIntegerFunctions, narrow, &IntegerFunction::name);
    return found != kIntegerFunctions.end() ? found : nullptr;
}

} // namespace kdbg::interpreter
