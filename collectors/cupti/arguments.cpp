#include "collectors/cupti/arguments.h"

#include <stdexcept>

namespace kdbg::cupti {
namespace {

/// Where the memory that is mapped at an address ends, or 0 if none is.
CUdeviceptr endOfMapping(CUdeviceptr address, const Driver& cuda) {
    CUdeviceptr base = 0;
    std::size_t size = 0;
    return cuda.cuMemGetAddressRange(&base, &size, address) == CUDA_SUCCESS && address < base + size ? base + size : 0;
}

CUdeviceptr reservationOf(CUdeviceptr address, const Driver& cuda) {
    CUdeviceptr start = 0;
    cuda.cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
    return start;
}

// PyTorch's expandable segments are many small mappings in one reserved range, and a tensor crosses from one to the
// next.
collector::BytesFrom allocationsOf(const Driver& cuda) {
    return [&cuda](std::uint64_t address) -> std::uint64_t {
        CUdeviceptr end = endOfMapping(address, cuda);
        const CUdeviceptr reservation = end != 0 ? reservationOf(address, cuda) : 0;
        while (reservation != 0 && end - address < collector::kLargestRawBuffer &&
               reservationOf(end, cuda) == reservation) {
            const CUdeviceptr next = endOfMapping(end, cuda);
            if (next == 0) {
                break;
            }
            end = next;
        }
        return end != 0 ? end - address : 0;
    };
}

} // namespace

std::vector<ParameterPlace> parametersOf(CUfunction function, const Driver& cuda) {
    if (!cuda.cuFuncGetParamInfo || !cuda.cuKernelGetParamInfo) {
        throw std::runtime_error("only a driver for CUDA 12.4 or later describes a kernel's parameters");
    }
    std::vector<ParameterPlace> parameters;
    ParameterPlace next;
    while (cuda.cuFuncGetParamInfo(function, parameters.size(), &next.offset, &next.size) == CUDA_SUCCESS) {
        parameters.push_back(next);
    }
    if (parameters.empty()) {
        // The runtime launches CUkernel handles in place of functions.
        auto* kernel = reinterpret_cast<CUkernel>(function);
        while (cuda.cuKernelGetParamInfo(kernel, parameters.size(), &next.offset, &next.size) == CUDA_SUCCESS) {
            parameters.push_back(next);
        }
    }
    return parameters;
}

std::string_view packedParameters(void** extra) {
    const char* buffer = nullptr;
    std::size_t size = 0;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            buffer = static_cast<const char*>(extra[1]);
        } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
            size = *static_cast<const std::size_t*>(extra[1]);
        }
    }
    return buffer ? std::string_view(buffer, size) : std::string_view();
}

std::vector<Argument> describedArguments(const spool::Fields& description, const Driver& cuda) {
    return collector::describedArguments(description, allocationsOf(cuda));
}

std::vector<Argument> rawArguments(const LaunchCall& call, const Driver& cuda) {
    const std::vector<ParameterPlace> parameters = parametersOf(call.function, cuda);
    const std::string_view packed = packedParameters(call.extra);
    std::vector<Argument> arguments;
    for (std::size_t position = 0; position < parameters.size(); ++position) {
        const auto [offset, size] = parameters[position];
        if (call.parameters) {
            addRawParameter(position, {static_cast<const char*>(call.parameters[position]), size}, allocationsOf(cuda),
                            arguments);
        } else if (offset < packed.size()) {
            addRawParameter(position, packed.substr(offset, size), allocationsOf(cuda), arguments);
        }
    }
    return arguments;
}

} // namespace kdbg::cupti
