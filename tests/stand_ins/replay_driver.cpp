// A stand-in for libcuda.so.1, with host memory and made-up times, for the tests of replay.
//
// A kernel whose name starts with "add" takes (x, y, n) and does y[i] += x[i] on 32-bit integers. Any other adds 1 to
// the first byte behind its third parameter. What else it does is spelled in its name, or, for the Nth kernel that is
// loaded, in the Nth word of $KDBG_STAND_IN: "wrong", "fault", "hang", "varies", and "us" with its microseconds.
// One that "stores" sets the first 32 bits there to 0 instead, and one that is "idle" writes nothing.
// One that "records" leaves its parameters alone, and fills the buffer of its watches with 32-bit twos: two trips.

#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <span>
#include <string>

#include <unistd.h>

namespace {

struct Function {
    std::string behaviour;
    int launches = 0;

    bool does(const char* word) const { return behaviour.find(word) != std::string::npos; }
};

float lastMilliseconds = 0;
CUresult stickyError = CUDA_SUCCESS;
/// The first memory to be set since the last launch.
std::span<std::uint32_t> records;

void* hostPointer(CUdeviceptr address) {
    return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr): device memory is host memory here
}

template <typename Value>
Value parameter(void** parameters, int index) {
    Value value{};
    std::memcpy(static_cast<void*>(&value), parameters[index], sizeof value); // NOLINT(bugprone-sizeof-expression)
    return value;
}

template <typename Value, typename Given>
CUresult answer(Value* result, Given value) {
    *result = static_cast<Value>(value);
    return CUDA_SUCCESS;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter): the names are cuda.h's
CUresult cuInit(unsigned) {
    return std::getenv("KDBG_STAND_IN_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult error, const char** words) {
    return answer(words, error == CUDA_ERROR_NO_DEVICE ? "no device is detected" : "an illegal memory access");
}
CUresult cuDeviceGet(CUdevice* device, int) {
    return answer(device, 0);
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
    std::strncpy(name, "Stand-in", static_cast<std::size_t>(size));
    return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return answer(value, 0);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return answer(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, 227 * 1024);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    return answer(context, nullptr);
}
CUresult cuCtxSetCurrent(CUcontext) {
    return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() {
    return stickyError;
}
CUresult cuEventCreate(CUevent* event, unsigned) {
    return answer(event, nullptr);
}
CUresult cuEventRecord(CUevent, CUstream) {
    return CUDA_SUCCESS;
}
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) {
    return answer(milliseconds, lastMilliseconds);
}
CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
    return answer(address, reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (size + 255) / 256 * 256)));
}
CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, std::size_t size, CUstream) {
    std::memset(hostPointer(target), value, size);
    if (records.empty()) {
        records = {static_cast<std::uint32_t*>(hostPointer(target)), size / 4};
    }
    return stickyError;
}
CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, std::size_t size) {
    std::memcpy(hostPointer(target), source, size);
    return stickyError;
}
CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, std::size_t size) {
    std::memcpy(target, hostPointer(source), size);
    return stickyError;
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, std::size_t size, CUstream) {
    return cuMemcpyHtoD(target, hostPointer(source), size);
}
CUresult cuModuleLoadData(CUmodule* module, const void*) {
    return answer(module, nullptr);
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
    static std::deque<Function> functions;
    // No streams: they clash with the C++ runtime inside Triton.
    static std::string words = std::getenv("KDBG_STAND_IN") ? std::getenv("KDBG_STAND_IN") : "";
    const std::string word = words.substr(0, words.find(' '));
    words.erase(0, word.size() + 1);
    return answer(function, reinterpret_cast<CUfunction>(&functions.emplace_back(Function{name + word})));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return answer(value, 40);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return answer(value, 12);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return answer(value, 0);
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return answer(value, 1024);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute attribute, int) {
    return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache cache) {
    return cache == CU_FUNC_CACHE_PREFER_SHARED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** parameters, void**) {
    Function& function = *reinterpret_cast<Function*>(handle);
    const int error = (function.does("wrong") ? 1 : 0) + (function.does("varies") && function.launches > 0 ? 1 : 0);
    ++function.launches;
    if (const char* log = std::getenv("KDBG_STAND_IN_LOG")) {
        const bool isCluster = config->numAttrs > 0 && config->attrs[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        std::FILE* file = std::fopen(log, "a");
        std::fprintf(file, "%s grid %u,%u block %u shared %u cluster %u\n", function.behaviour.c_str(),
                     config->gridDimX, config->gridDimY, config->blockDimX, config->sharedMemBytes,
                     isCluster ? config->attrs[0].value.clusterDim.x : 1);
        std::fclose(file);
    }
    while (function.does("hang")) {
        pause();
    }
    if (function.does("fault")) {
        stickyError = CUDA_ERROR_ILLEGAL_ADDRESS;
    } else if (function.does("records")) {
        std::ranges::fill(records.first(std::min<std::size_t>(records.size(), 1 << 18)), 2);
    } else if (function.behaviour.starts_with("add")) {
        const auto* x = parameter<const std::int32_t*>(parameters, 0);
        auto* y = parameter<std::int32_t*>(parameters, 1);
        for (int index = 0; index < parameter<int>(parameters, 2); ++index) {
            y[index] += x[index] + (index == 1 ? error : 0);
        }
    } else if (function.does("stores")) {
        *parameter<std::int32_t*>(parameters, 2) = error;
    } else if (!function.does("idle")) {
        *parameter<std::uint8_t*>(parameters, 2) += static_cast<std::uint8_t>(1 + error);
    }
    records = {};
    const std::size_t time = function.behaviour.rfind("us");
    lastMilliseconds = time == std::string::npos ? 0.1F : std::stof(function.behaviour.substr(time + 2)) / 1000;
    return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
