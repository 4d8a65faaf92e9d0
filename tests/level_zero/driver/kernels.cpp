// Modules and kernels. A kernel is known by its name, and does here what tests/data/level_zero/kernels.cl says.

#include "tests/level_zero/driver/objects.h"
#include "tests/level_zero/driver/tables.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace kdbg::test_driver {
namespace {

constexpr std::uint64_t kScaleTicks = 1200;
constexpr std::uint64_t kSayTicks = 240;

struct Module {
    std::string native;
};

void doubleRegisters(std::string& zebin) {
    for (std::size_t at = zebin.find("grf_count:"); at != std::string::npos; at = zebin.find("grf_count:", at + 1)) {
        zebin.replace(zebin.find("128", at), 3, "256");
    }
}

// It cannot compile, so it is told what Intel's compiler made of the SPIR-V.
ze_result_t createModule(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/,
                         const ze_module_desc_t* description, ze_module_handle_t* handle,
                         ze_module_build_log_handle_t* log) {
    auto* module = new Module;
    if (description->format == ZE_MODULE_FORMAT_NATIVE) {
        module->native.assign(reinterpret_cast<const char*>(description->pInputModule), description->inputSize);
    } else if (const char* path = std::getenv("TEST_DRIVER_NATIVE_BINARY")) {
        std::ifstream file(path, std::ios::binary);
        module->native.assign(std::istreambuf_iterator<char>(file), {});
        if (description->pBuildFlags && std::strstr(description->pBuildFlags, "-256-GRF-")) {
            doubleRegisters(module->native);
        }
    }
    if (log) {
        give(log, module);
    }
    return give(handle, module);
}

ze_result_t nativeBinary(ze_module_handle_t module, std::size_t* size, std::uint8_t* bytes) {
    const std::string& native = as<Module>(module).native;
    *size = native.size();
    if (bytes) {
        std::ranges::copy(native, bytes);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t createKernel(ze_module_handle_t /*module*/, const ze_kernel_desc_t* description,
                         ze_kernel_handle_t* kernel) {
    const std::array<Kernel, 4> known = {{{{8, 8, 4, 4}, "scale"}, {{8, 0}, "spin"}, {{4}, "say"}, {{8}, "fault"}}};
    for (const Kernel& candidate : known) {
        // SYCL's names are mangled, and begin with a capital.
        if (strcasestr(description->pKernelName, candidate.name.c_str())) {
            return give(kernel, new Kernel(candidate));
        }
    }
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
}

ze_result_t setArgument(ze_kernel_handle_t kernel, std::uint32_t index, std::size_t size, const void* value) {
    std::vector<std::string>& arguments = as<Kernel>(kernel).arguments;
    arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
    arguments[index].assign(value ? static_cast<const char*>(value) : "", value ? size : 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t kernelProperties(ze_kernel_handle_t handle, ze_kernel_properties_t* properties) {
    const Kernel& kernel = as<Kernel>(handle);
    *properties = {.stype = properties->stype,
                   .pNext = properties->pNext,
                   .numKernelArgs = static_cast<std::uint32_t>(kernel.sizes.size()),
                   .maxSubgroupSize = 32,
                   .localMemSize = kernel.name == "spin" ? 16U : 0U,
                   .spillMemSize = kernel.name == "spin" ? 192U : 0U};
    return ZE_RESULT_SUCCESS;
}

/// SYCL may pass a kernel's arguments one by one, or as one structure.
template <typename Structure>
Structure argumentsOf(const Kernel& kernel) {
    Structure structure{};
    std::size_t offset = 0;
    for (const std::string& argument : kernel.arguments) {
        offset += argument.copy(reinterpret_cast<char*>(&structure) + offset, sizeof structure - offset);
    }
    return structure;
}

Command scale(const Kernel& kernel, const ze_group_count_t* groups) {
    struct Arguments {
        const float* in;
        float* out;
        float factor;
        std::uint32_t count;
    };
    return {kScaleTicks, false,
            [it = argumentsOf<Arguments>(kernel), threads = kernel.groupSize * groups->groupCountX](Signal*) {
                for (std::uint32_t index = 0; index < std::min(it.count, threads); ++index) {
                    it.out[index] = it.in[index] * it.factor;
                }
                return std::string();
            }};
}

Command say(const Kernel& kernel, const ze_group_count_t* groups) {
    std::string lines;
    for (std::uint32_t group = 0; group < groups->groupCountX; ++group) {
        for (std::uint32_t item = 0; item < kernel.groupSize; ++item) {
            lines += "pid (" + std::to_string(group) + ", 0, 0) idx (" + std::to_string(item) +
                     ") value: " + std::to_string(argumentsOf<std::uint32_t>(kernel) + item) + '\n';
        }
    }
    return {kSayTicks, false, [lines](Signal*) { return lines; }};
}

} // namespace

Command launchOf(const Kernel& kernel, const ze_group_count_t* groups) {
    if (kernel.name == "spin") {
        return {argumentsOf<std::uint64_t>(kernel)};
    }
    if (kernel.name == "fault") {
        return {kSayTicks, false, [](Signal*) {
                    device().isLost = true;
                    return std::string();
                }};
    }
    return kernel.name == "scale" ? scale(kernel, groups) : say(kernel, groups);
}

} // namespace kdbg::test_driver

using namespace kdbg::test_driver;

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t /*version*/, ze_module_dditable_t* pDdiTable) {
    pDdiTable->pfnCreate = createModule;
    pDdiTable->pfnDestroy = destroy<Module>;
    pDdiTable->pfnGetNativeBinary = nativeBinary;
    pDdiTable->pfnGetProperties = [](auto, auto* properties) {
        properties->flags = 0;
        return ZE_RESULT_SUCCESS;
    };
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t /*version*/, ze_module_build_log_dditable_t* pDdiTable) {
    pDdiTable->pfnDestroy = succeed;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t /*version*/, ze_kernel_dditable_t* pDdiTable) {
    pDdiTable->pfnCreate = createKernel;
    pDdiTable->pfnDestroy = destroy<Kernel>;
    pDdiTable->pfnSetArgumentValue = setArgument;
    pDdiTable->pfnSetGroupSize = [](auto kernel, auto x, auto, auto) {
        as<Kernel>(kernel).groupSize = x;
        return ZE_RESULT_SUCCESS;
    };
    pDdiTable->pfnGetProperties = kernelProperties;
    pDdiTable->pfnGetName = [](auto kernel, auto* size, auto* name) {
        const std::string& own = as<Kernel>(kernel).name;
        *size = own.size() + 1;
        if (name) {
            std::memcpy(name, own.c_str(), *size);
        }
        return ZE_RESULT_SUCCESS;
    };
    pDdiTable->pfnSetIndirectAccess = succeed;
    pDdiTable->pfnSetCacheConfig = succeed;
    return ZE_RESULT_SUCCESS;
}
