#pragma once

#include "core/tensor/element_type.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kdbg::profile {

/// The parts of a GPU that do arithmetic, each with a peak rate of its own.
enum class Unit : std::uint8_t {
    /// Tensor cores. TensorF16 covers bf16 too.
    TensorF4,
    TensorF8,
    TensorI8,
    TensorF16,
    TensorTf32,
    TensorF64,
    /// CUDA cores.
    F16,
    F32,
    F64,
    /// exp2, log2, rsqrt and the like.
    Special,
};
constexpr std::size_t kUnitCount = 10;

/// Stable, as in JSON: "tensor_f16", "f32".
std::string_view nameOf(Unit unit);
/// For people: "f16 tensor cores", "f32 cores".
std::string_view describe(Unit unit);
/// The tensor cores that multiply such elements; for f32, TensorTf32. Absent if there are none.
std::optional<Unit> tensorUnitOf(tensor::ElementType operands);
/// The CUDA cores that compute with such elements. Absent for integers.
std::optional<Unit> coreUnitOf(tensor::ElementType operands);

/// What one launch has to do.
struct Work {
    /// By Unit. A multiply-add is two.
    std::array<double, kUnitCount> flopsByUnit{};
    /// Distinct bytes of global memory.
    std::uint64_t bytesRead = 0;
    std::uint64_t bytesWritten = 0;

    double& operator[](Unit unit) { return flopsByUnit[static_cast<std::size_t>(unit)]; }
    double operator[](Unit unit) const { return flopsByUnit[static_cast<std::size_t>(unit)]; }
    double flops() const;
    std::uint64_t bytes() const { return bytesRead + bytesWritten; }
};

} // namespace kdbg::profile
