// The driver's modules and launches.

#include "collectors/cupti/calls/memory_kernel.h"
#include "collectors/cupti/nan_kernel.h"
#include "tests/collectors/stand_in/machine.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include <elf.h>

using namespace kdbg::stand_in;

namespace {

Function& functionOf(void* handle) {
    return *static_cast<Function*>(handle);
}

Module* newModule(const void* image) {
    const auto* header = static_cast<const Elf64_Ehdr*>(image);
    const auto* bytes = static_cast<const char*>(image);
    const std::size_t size = std::strncmp(bytes, ELFMAG, SELFMAG) != 0
                                 ? std::strlen(bytes)
                                 : std::max(header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr),
                                            header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    return new Module{static_cast<std::uint32_t>(++machine().handles), {bytes, size}};
}

void load(Module& module) {
    if (!std::exchange(module.isLoaded, true)) {
        CUpti_ModuleResourceData data{module.id, module.image.size(), module.image.data()};
        notifyResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
    }
}

template <typename Value>
Value* pointerTo(std::uint64_t address) {
    return reinterpret_cast<Value*>(address); // NOLINT(performance-no-int-to-ptr): device memory is host memory
}

/// What the collector's PTX does, for a device that cannot run PTX. tests/gpu checks the PTX itself.
void countNans(void** parameters) {
    const auto& query = *static_cast<const kdbg::cupti::NanQuery*>(parameters[0]);
    const auto pointer = pointerTo<char>;
    const auto isNan = [&](std::uint64_t bits) {
        return (bits & query.mask) >= query.low && (bits & query.mask) <= query.high;
    };
    auto& counts = *reinterpret_cast<kdbg::cupti::NanCounts*>(pointer(query.counts));
    for (std::uint64_t index = 0; index < query.elements; ++index) {
        std::uint64_t offset = 0;
        for (std::uint64_t axis = 0, rest = index; axis < query.rank; rest /= query.sizes[axis++]) {
            offset += rest % query.sizes[axis] * query.strides[axis];
        }
        std::uint64_t before = 0;
        std::uint64_t after = 0;
        if (query.before != 0) {
            std::memcpy(&before, pointer(query.before + offset), query.width);
        }
        std::memcpy(&after, pointer(query.after + offset), query.width);
        counts.before += isNan(before) ? 1 : 0;
        counts.after += isNan(after) ? 1 : 0;
        if (isNan(after) && after != before) {
            ++counts.written;
            counts.firstWritten = std::min(counts.firstWritten, index);
        }
    }
}

bool holdsNan(const kdbg::cupti::MemoryJobSpan& span) {
    return std::ranges::any_of(
        std::span(pointerTo<std::uint64_t>(span.source), 2 * span.pieces),
        [&](std::uint64_t word) { return (((word & span.mask) + span.addend) & ~span.mask) != 0; });
}

/// The same for the kernel that copies and searches memory under `kdbg check`.
void keepMemory(void** parameters) {
    using namespace kdbg::cupti;
    const auto& job = *static_cast<const MemoryJob*>(parameters[0]);
    const auto copyTo = [&](std::uint64_t target) {
        for (const MemoryJobSpan& span : std::span(job.spans).first(job.copyCount)) {
            std::memcpy(pointerTo<char>(target + span.offset), pointerTo<char>(span.source), span.pieces * kPieceBytes);
        }
    };
    if (job.slots == 0) {
        copyTo(job.target);
        std::memset(pointerTo<char>(job.target), 1, kMostCopyBlocks);
        return;
    }
    if (std::ranges::none_of(std::span(job.spans).first(job.spanCount), holdsNan)) {
        return;
    }
    static std::array<std::uint64_t, kMostNanSlots> taken{};
    std::uint64_t target = job.target;
    for (std::uint64_t& last : std::span(taken).subspan(job.firstSlot, job.slots)) {
        if (const std::uint64_t generation = pointerTo<NanSlot>(target)->generation; last < generation) {
            last = generation;
            copyTo(target);
            break;
        }
        target += job.slotBytes;
    }
    pointerTo<NanSlot>(target)->ticket = job.ticket;
}

} // namespace

void kdbg::stand_in::execute(const cuLaunchKernel_params& launch, std::uint32_t correlation, CUgraphNode node) {
    const Function& function = functionOf(launch.f);
    const std::uint64_t start = now();
    if (function.body && !node) {
        function.body(launch.kernelParams);
    }
    CUpti_ActivityKernel9 kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .registersPerThread = 32};
    if (!machine().hasFaulted && !machine().losesTimes) {
        kernel.start = start;
        kernel.end = start + std::uint64_t{1000} * launch.gridDimX * launch.gridDimY * launch.gridDimZ;
    }
    kernel.streamId = idOf(launch.hStream);
    kernel.gridX = static_cast<int>(launch.gridDimX);
    kernel.gridY = static_cast<int>(launch.gridDimY);
    kernel.gridZ = static_cast<int>(launch.gridDimZ);
    kernel.blockX = static_cast<int>(launch.blockDimX);
    kernel.blockY = kernel.blockZ = 1;
    kernel.staticSharedMemory = 16;
    kernel.dynamicSharedMemory = static_cast<int>(launch.sharedMemBytes);
    kernel.correlationId = correlation;
    kernel.name = function.name.c_str();
    kernel.graphNodeId = reinterpret_cast<std::uintptr_t>(node);
    record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kernel);
    kernel.kind = CUPTI_ACTIVITY_KIND_KERNEL;
    record(kernel.kind, kernel);
    tracing().sampled.push_back(kernel.name);
}

namespace {

CUresult launchOrCapture(const cuLaunchKernel_params& launch, std::uint32_t correlation) {
    if (machine().hasFaulted || launch.gridDimX == 0) {
        return machine().hasFaulted ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_INVALID_VALUE;
    }
    load(*functionOf(launch.f).module);
    if (launch.hStream && launch.hStream == machine().capturing) {
        capture(launch);
    } else {
        execute(launch, correlation, nullptr);
    }
    return CUDA_SUCCESS;
}

CUresult describeParameter(const Function& function, std::size_t index, std::size_t* offset, std::size_t* size) {
    if (index >= function.parameterSizes.size()) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *offset = std::reduce(function.parameterSizes.data(), function.parameterSizes.data() + index);
    *size = function.parameterSizes[index];
    return CUDA_SUCCESS;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style
CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
    const cuModuleLoadData_params parameters{handle, image};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, &parameters);
    Module* module = newModule(image);
    load(*module);
    *handle = reinterpret_cast<CUmodule>(module);
    return call.finish(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
    const cuModuleGetFunction_params parameters{handle, module, name};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, &parameters);
    auto* function = new Function{reinterpret_cast<Module*>(module), name};
    function->body = function->name == kdbg::cupti::kNanKernelName ? countNans : nullptr;
    function->body = function->name == kdbg::cupti::kMemoryKernelName ? keepMemory : function->body;
    *handle = reinterpret_cast<CUfunction>(function);
    return call.finish(CUDA_SUCCESS);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
    load(*functionOf(kernel).module);
    *function = reinterpret_cast<CUfunction>(kernel);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
    return functionOf(function).isLazy ? CUDA_ERROR_INVALID_HANDLE
                                       : describeParameter(functionOf(function), index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
    return describeParameter(functionOf(kernel), index, offset, size);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned shared, CUstream stream, void** arguments,
                        void** extra) {
    const cuLaunchKernel_params launch{function, gridX,  gridY,  gridZ,     blockX, blockY,
                                       blockZ,   shared, stream, arguments, extra};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &launch, functionOf(function).name.c_str());
    return call.finish(launchOrCapture(launch, call.correlation()));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
    const cuLaunchKernelEx_params parameters{config, function, arguments, extra};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &parameters, functionOf(function).name.c_str());
    return call.finish(
        launchOrCapture({function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX, 1, 1,
                         config->sharedMemBytes, config->hStream, arguments, extra},
                        call.correlation()));
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
    return functionOf(function).isLazy ? CUDA_ERROR_INVALID_HANDLE
                                       : cuKernelGetName(name, reinterpret_cast<CUkernel>(function));
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
    *name = functionOf(kernel).name.c_str();
    return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

extern "C" {

void* standInLazyKernel(const void* image, const char* name) {
    return new Function{.module = newModule(image), .name = name, .isLazy = true};
}

void standInDefineKernel(void* function, void (*body)(void**), const std::size_t* sizes, std::size_t count) {
    functionOf(function).body = body;
    functionOf(function).parameterSizes.assign(sizes, sizes + count);
}
}
