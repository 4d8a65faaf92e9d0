#pragma once

#include "core/interpreter/memory.h"
#include "core/interpreter/values/handle.h"

#include <optional>
#include <span>

namespace kdbg::interpreter {

/// What is known of one of a kernel's parameters.
struct Input {
    /// A scalar's code, or a pointer that points to nothing recorded.
    std::optional<std::uint64_t> bits;
    /// What a pointer or a descriptor points to before the launch. Its `data` is null if only its shape is known.
    std::optional<tensor::Tensor> tensor;
    /// Where that was on the GPU. Inputs that overlapped there overlap here.
    std::optional<std::uint64_t> address;
    /// Of a descriptor.
    bool roundsToTf32 = false;
    /// The run will not make the changes to the tensor that the launch made, so what it reads there is unknown.
    bool isStale = false;
};

/// What every program of a launch starts from.
struct Launch {
    struct Parameter {
        /// A scalar's code, or an address.
        Number number;
        ElementType element = ElementType::I64;
        bool isAddress = false;
        std::optional<Window> window;
    };

    std::optional<Dim3> grid;
    /// Intel's subgroup-level IR computes offsets from it.
    std::int64_t subgroup = 0;
    std::vector<Parameter> parameters;
    std::vector<Region> regions;
};

/// `inputs` are in the order of the function's parameters; those that are left out are unknown. A pointer with no
/// address gets one that is far from all others.
Launch bindLaunch(const ir::Module& module, ir::OpId function, std::span<const Input> inputs, std::optional<Dim3> grid);

} // namespace kdbg::interpreter
