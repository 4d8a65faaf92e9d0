// The driver, its one device and its contexts.

#include "tests/level_zero/driver/objects.h"
#include "tests/level_zero/driver/tables.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace kdbg::test_driver {
namespace {

struct Opaque {
    int unused = 0;
};
Opaque theDriver;
Opaque theDevice;
Opaque theContext;

[[gnu::constructor]] void announce() {
    if (std::getenv("TEST_DRIVER_ANNOUNCE")) {
        const char* mask = std::getenv("ZE_AFFINITY_MASK");
        std::printf("driver loaded, with mask %s\n", mask ? mask : "unset");
    }
}

template <typename Handle>
ze_result_t giveOne(std::uint32_t* count, Handle* handles, Opaque& only) {
    *count = 1;
    return handles ? give(handles, &only) : ZE_RESULT_SUCCESS;
}

ze_result_t initDrivers(std::uint32_t* count, ze_driver_handle_t* drivers, void* /*description*/) {
    return giveOne(count, drivers, theDriver);
}

template <typename Handle, typename Item>
ze_result_t giveNone(Handle /*owner*/, std::uint32_t* count, Item* /*items*/) {
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t rootDevice(ze_device_handle_t /*device*/, ze_device_handle_t* root) {
    *root = nullptr;
    return ZE_RESULT_SUCCESS;
}

ze_result_t deviceProperties(ze_device_handle_t /*device*/, ze_device_properties_t* properties) {
    const bool isInHertz = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    *properties = {.stype = properties->stype,
                   .pNext = properties->pNext,
                   .type = ZE_DEVICE_TYPE_GPU,
                   .vendorId = 0x8086,
                   .maxMemAllocSize = std::uint64_t{1} << 32,
                   .numThreadsPerEU = 8,
                   .physicalEUSimdWidth = 16,
                   .numEUsPerSubslice = 8,
                   .numSubslicesPerSlice = 4,
                   .numSlices = 1,
                   .timerResolution = isInHertz ? kTicksPerSecond : 1'000'000'000 / kTicksPerSecond,
                   .timestampValidBits = kClockBits,
                   .kernelTimestampValidBits = kKernelStampBits,
                   .uuid = {{1}}};
    std::strcpy(properties->name, "kdbg test driver (CPU)");
    return ZE_RESULT_SUCCESS;
}

ze_result_t computeProperties(ze_device_handle_t /*device*/, ze_device_compute_properties_t* properties) {
    *properties = {properties->stype, properties->pNext, 1024,       1024,    1024, 1024,
                   UINT32_MAX,        UINT32_MAX,        UINT32_MAX, 1 << 16, 1,    {32}};
    return ZE_RESULT_SUCCESS;
}

ze_result_t accessProperties(ze_device_handle_t /*device*/, ze_device_memory_access_properties_t* properties) {
    properties->hostAllocCapabilities = properties->deviceAllocCapabilities =
        properties->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    return ZE_RESULT_SUCCESS;
}

ze_result_t queueGroups(ze_device_handle_t /*device*/, std::uint32_t* count,
                        ze_command_queue_group_properties_t* groups) {
    *count = 1;
    if (groups) {
        groups->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        groups->maxMemoryFillPatternSize = 128;
        groups->numQueues = 1;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t globalTimestamps(ze_device_handle_t /*device*/, std::uint64_t* host, std::uint64_t* ticks) {
    const std::scoped_lock lock(device().mutex);
    *host = hostNow();
    *ticks = device().ticksAt(*host) % (std::uint64_t{1} << kClockBits);
    return device().isLost || std::getenv("TEST_DRIVER_NO_CLOCK") ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

ze_result_t extensionFunction(ze_driver_handle_t /*driver*/, const char* name, void** function) {
    *function = nullptr;
    if (std::strcmp(name, "zexCounterBasedEventCreate2") == 0) {
        *function = reinterpret_cast<void*>(createCounterBasedEvent);
    } else if (std::strcmp(name, "setQueryHook") == 0) {
        *function = reinterpret_cast<void*>(setQueryHook);
    }
    return *function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ze_context_handle_t defaultContext(ze_driver_handle_t /*driver*/) {
    return reinterpret_cast<ze_context_handle_t>(&theContext);
}

} // namespace
} // namespace kdbg::test_driver

using namespace kdbg::test_driver;

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t* pDdiTable) {
    pDdiTable->pfnInit = succeed;
    fillLater(pDdiTable, version, 10, 1, initDrivers);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t* pDdiTable) {
    pDdiTable->pfnGet = [](auto* count, auto* drivers) { return giveOne(count, drivers, theDriver); };
    pDdiTable->pfnGetApiVersion = [](auto, auto* result) {
        const int claimed = ZE_MAKE_VERSION(1, 13);
        std::memcpy(result, &claimed, sizeof claimed);
        return ZE_RESULT_SUCCESS;
    };
    pDdiTable->pfnGetProperties = [](auto, auto* properties) {
        properties->driverVersion = 1U << 24 | 6U << 16 | 40000U;
        return ZE_RESULT_SUCCESS;
    };
    pDdiTable->pfnGetExtensionProperties = giveNone;
    pDdiTable->pfnGetExtensionFunctionAddress = extensionFunction;
    fillLater(pDdiTable, version, 14, 8, defaultContext);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t* pDdiTable) {
    pDdiTable->pfnGet = [](auto, auto* count, auto* devices) { return giveOne(count, devices, theDevice); };
    pDdiTable->pfnGetSubDevices = giveNone;
    pDdiTable->pfnGetProperties = deviceProperties;
    pDdiTable->pfnGetComputeProperties = computeProperties;
    pDdiTable->pfnGetModuleProperties = succeed;
    pDdiTable->pfnGetCommandQueueGroupProperties = queueGroups;
    pDdiTable->pfnGetMemoryProperties = giveNone;
    pDdiTable->pfnGetMemoryAccessProperties = accessProperties;
    pDdiTable->pfnGetCacheProperties = giveNone;
    pDdiTable->pfnGetImageProperties = succeed;
    pDdiTable->pfnGetGlobalTimestamps = globalTimestamps;
    pDdiTable->pfnPciGetPropertiesExt = succeed;
    fillLater(pDdiTable, version, 7, 18, rootDevice);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t /*version*/, ze_context_dditable_t* pDdiTable) {
    pDdiTable->pfnCreate = [](auto, auto, auto* context) { return give(context, new Opaque); };
    pDdiTable->pfnDestroy = destroy<Opaque>;
    pDdiTable->pfnGetStatus = succeed;
    pDdiTable->pfnMakeMemoryResident = succeed;
    return ZE_RESULT_SUCCESS;
}
