#pragma once

#include "core/interpreter/agreement.h"
#include "core/interpreter/run.h"

namespace kdbg::test {

/// A whole launch of the first kernel in some IR.
struct Interpreted {
    Interpreted(std::string text, std::vector<interpreter::Input> given, Dim3 grid = {1, 1, 1},
                const interpreter::RunOptions& options = {})
        : module(std::move(text)), inputs(std::move(given)),
          kernel(module, triton::kernelFunction(module), {.effects = true}),
          launch(bindLaunch(module, kernel.function(), inputs, grid)), memory(launch.regions),
          outcome(interpreter::run(kernel, launch, memory, options)) {}

    std::uint64_t addressOf(std::size_t position) const { return launch.parameters.at(position).number.value; }
    tensor::Tensor argument(std::size_t position) const {
        return tensorAt(memory, addressOf(position), *inputs.at(position).tensor);
    }
    interpreter::Agreement compare(std::size_t position, const tensor::Tensor& reference) const {
        return compareMemory(memory, addressOf(position), reference);
    }

    ir::Module module;
    std::vector<interpreter::Input> inputs;
    interpreter::Kernel kernel;
    interpreter::Launch launch;
    interpreter::Memory memory;
    interpreter::Outcome outcome;
};

} // namespace kdbg::test
