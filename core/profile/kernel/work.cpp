#include "core/profile/kernel/work.h"

#include <numeric>

namespace kdbg::profile {
namespace {

struct UnitWords {
    std::string_view name;
    std::string_view description;
};

constexpr std::array<UnitWords, kUnitCount> kUnitWords{{{"tensor_f4", "fp4 tensor cores"},
                                                        {"tensor_f8", "fp8 tensor cores"},
                                                        {"tensor_i8", "int8 tensor cores"},
                                                        {"tensor_f16", "f16 tensor cores"},
                                                        {"tensor_tf32", "tf32 tensor cores"},
                                                        {"tensor_f64", "f64 tensor cores"},
                                                        {"f16", "f16 CUDA cores"},
                                                        {"f32", "f32 CUDA cores"},
                                                        {"f64", "f64 CUDA cores"},
                                                        {"special", "special function units"}}};

} // namespace

std::string_view nameOf(Unit unit) {
    return kUnitWords.at(static_cast<std::size_t>(unit)).name;
}

std::string_view describe(Unit unit) {
    return kUnitWords.at(static_cast<std::size_t>(unit)).description;
}

std::optional<Unit> tensorUnitOf(tensor::ElementType operands) {
    const int bits = tensor::bitsOf(operands);
    if (!tensor::isFloat(operands)) {
        return bits == 8 ? std::optional(Unit::TensorI8) : std::nullopt;
    }
    switch (bits) {
    case 4: return Unit::TensorF4;
    case 16: return Unit::TensorF16;
    case 32: return Unit::TensorTf32;
    case 64: return Unit::TensorF64;
    default: return Unit::TensorF8;
    }
}

std::optional<Unit> coreUnitOf(tensor::ElementType operands) {
    if (!tensor::isFloat(operands)) {
        return std::nullopt;
    }
    switch (tensor::bitsOf(operands)) {
    case 32: return Unit::F32;
    case 64: return Unit::F64;
    default: return Unit::F16;
    }
}

double Work::flops() const {
    return std::reduce(flopsByUnit.begin(), flopsByUnit.end());
}

} // namespace kdbg::profile
