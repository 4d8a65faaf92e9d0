#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// What each function of libdevice computes for one cell, and how accurately.
namespace kdbg::interpreter {

using RealArguments = std::array<double, 4>;

struct RealFunction {
    std::string_view name;
    std::size_t arity = 1;
    double (*compute)(const RealArguments&) = nullptr;
    /// The GPU's error, in steps of the result. 0 means that it rounds correctly.
    double steps = 0;
    /// Its further error where the result is near zero, in f32 and in f64.
    std::array<double, 2> absolute{};
    /// The largest slope of a function that is not monotonic.
    double steepest = 0;
    /// Of an integer that it takes or gives.
    bool isUnsigned = false;
    /// To the `n`earest, toward `z`ero, `u`p or `d`own.
    char rounding = 'n';
};

struct IntegerFunction {
    std::string_view name;
    std::size_t arity = 1;
    std::uint64_t (*compute)(const std::array<std::int64_t, 4>&, int bits) = nullptr;
};

/// Names are libdevice's without `__nv_`, for any width: "tanhf", "float2int_rn", "clzll".
std::optional<RealFunction> realFunctionNamed(std::string_view name);
const IntegerFunction* integerFunctionNamed(std::string_view name);

} // namespace kdbg::interpreter
