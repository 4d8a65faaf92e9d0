#pragma once

#include "core/tensor/element_type.h"

#include <cstdint>
#include <string>

namespace kdbg::explain {

/// One cell of a tile or of a tensor.
struct Value {
    enum class State : std::uint8_t {
        Known,
        /// The IR allows any value. It holds what NVIDIA's GPUs give in practice.
        Undefined,
        /// The numbers mean nothing.
        Unknown,
    };

    State state = State::Unknown;
    /// An address is an i64.
    tensor::ElementType type = tensor::ElementType::F32;
    /// Of any type.
    double real = 0;
    /// Exact, for an integer.
    std::int64_t integer = 0;
    /// How far the GPU's value may legally lie from it.
    double error = 0;

    bool isKnown() const { return state != State::Unknown; }
};

/// From a bit pattern, as core/tensor/codes.h has it.
Value valueOfCode(tensor::ElementType type, std::uint64_t code);

/// "0.3333", "-7", "true", "nan", "0 (undefined)" or "unknown". A float gets at most `digits` significant digits.
std::string textOf(const Value& value, int digits = 5);

/// Whether both are known, and further apart than rounding explains.
bool differ(const Value& first, const Value& second);

} // namespace kdbg::explain
