// Allocations and events.

#include "tests/level_zero/driver/objects.h"
#include "tests/level_zero/driver/tables.h"

#include <atomic>
#include <map>
#include <thread>

namespace kdbg::test_driver {
namespace {

constexpr ze_event_pool_flags_t kMappedTimestamps = 1U << 3;
/// As long as Intel's driver waits for the timestamps of an event that is not signalled.
constexpr std::uint64_t kTimestampWait = 5'000'000'000;

std::map<const void*, std::shared_ptr<Allocation>>& allocations() {
    static auto* const all = new std::map<const void*, std::shared_ptr<Allocation>>;
    return *all;
}

ze_result_t allocate(ze_memory_type_t type, std::size_t size, std::size_t alignment, void** address) {
    alignment = std::max<std::size_t>(alignment, 64);
    const auto allocation = std::make_shared<Allocation>(std::vector<char>(size + alignment), nullptr, size, type);
    *address = allocation->storage.data();
    std::size_t room = allocation->storage.size();
    allocation->base = static_cast<char*>(std::align(alignment, size, *address, room));
    const std::scoped_lock lock(device().mutex);
    allocations()[*address] = allocation;
    return ZE_RESULT_SUCCESS;
}

ze_result_t freeMemory(ze_context_handle_t /*context*/, void* address) {
    const std::scoped_lock lock(device().mutex);
    const auto node = allocations().extract(address);
    if (node.empty()) {
        reportMisuse("memory was freed twice");
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    node.mapped()->isFreed = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t allocationProperties(ze_context_handle_t /*context*/, const void* address,
                                 ze_memory_allocation_properties_t* properties, ze_device_handle_t* owner) {
    const std::scoped_lock lock(device().mutex);
    const auto allocation = allocationAt(address);
    properties->type = allocation ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
    if (owner) {
        *owner = nullptr;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t addressRange(ze_context_handle_t /*context*/, const void* address, void** base, std::size_t* size) {
    const std::scoped_lock lock(device().mutex);
    const auto allocation = allocationAt(address);
    if (allocation && base) {
        *base = allocation->base;
    }
    if (allocation && size) {
        *size = allocation->size;
    }
    return allocation ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNKNOWN;
}

struct Pool {
    ze_event_pool_flags_t flags = 0;
    bool isCounterBased = false;
};

ze_result_t createPool(ze_context_handle_t /*context*/, const ze_event_pool_desc_t* description,
                       std::uint32_t /*deviceCount*/, ze_device_handle_t* /*devices*/, ze_event_pool_handle_t* pool) {
    if ((description->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) && (description->flags & kMappedTimestamps)) {
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    return give(pool, new Pool{description->flags, description->pNext != nullptr});
}

ze_result_t poolFlags(ze_event_pool_handle_t pool, ze_event_pool_flags_t* flags) {
    *flags = as<Pool>(pool).flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t createEvent(ze_event_pool_handle_t handle, const ze_event_desc_t* /*description*/,
                        ze_event_handle_t* event) {
    const Pool& pool = as<Pool>(handle);
    return give(event, new Event{(pool.flags & (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | kMappedTimestamps)) != 0,
                                 pool.isCounterBased});
}

ze_result_t setFromHost(ze_event_handle_t handle, bool isSet) {
    const std::scoped_lock lock(device().mutex);
    device().advance();
    const Event& event = as<Event>(handle);
    if (event.isCounterBased || (event.signal->setters > 0 && !device().isLost)) {
        reportMisuse("the host changed an event that is counter-based or in use");
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    const std::uint64_t now = isSet ? device().ticks() : 0;
    *event.signal = {isSet, now, now};
    return ZE_RESULT_SUCCESS;
}

ze_result_t waitForEvent(ze_event_handle_t event, std::uint64_t timeout) {
    return waitUntil([&] { return as<Event>(event).signal->isSet; }, timeout);
}

std::atomic<void (*)()> queryHook = nullptr;

void callQueryHook() {
    if (const auto hook = queryHook.load()) {
        hook();
    }
}

ze_result_t queryEventTimestamps(ze_event_handle_t handle, ze_kernel_timestamp_result_t* result) {
    const Event& event = as<Event>(handle);
    if (!event.hasTimestamps) {
        reportMisuse("timestamps were asked of an event that has none");
    }
    callQueryHook();
    if (waitForEvent(handle, 0) == ZE_RESULT_NOT_READY) {
        reportMisuse("timestamps were asked of an event that is not signalled, which blocks");
    }
    return waitUntil(
        [&] {
            if (event.signal->isSet) {
                result->global = result->context = {static_cast<std::uint32_t>(event.signal->start),
                                                    static_cast<std::uint32_t>(event.signal->end)};
            }
            return event.signal->isSet;
        },
        kTimestampWait);
}

ze_result_t queryStatus(ze_event_handle_t event) {
    callQueryHook();
    return waitForEvent(event, 0);
}

} // namespace

std::shared_ptr<Allocation> allocationAt(const void* address) {
    const auto after = allocations().upper_bound(address);
    const auto allocation = after == allocations().begin() ? nullptr : std::prev(after)->second;
    return allocation && std::less<>()(address, allocation->base + allocation->size) ? allocation : nullptr;
}

ze_result_t createCounterBasedEvent(ze_context_handle_t /*context*/, ze_device_handle_t /*owner*/,
                                    const void* description, ze_event_handle_t* event) {
    // Its flags lie where those of a pool's description do.
    constexpr std::uint32_t kTimestamps = 1U << 4;
    return give(event,
                new Event{(static_cast<const ze_event_pool_desc_t*>(description)->flags & kTimestamps) != 0, true});
}

void setQueryHook(void (*hook)()) {
    queryHook = hook;
}

ze_result_t waitUntil(const std::function<bool()>& isDone, std::uint64_t timeout) {
    const std::uint64_t start = timeout > 0 ? hostNow() : 0;
    for (int attempt = 0;; ++attempt) {
        {
            const std::scoped_lock lock(device().mutex);
            device().advance();
            if (isDone()) {
                if (timeout > 0 && timeout != kTimestampWait) {
                    device().print();
                }
                return ZE_RESULT_SUCCESS;
            }
            if (device().isLost || timeout == 0 || hostNow() - start >= timeout) {
                return device().isLost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_NOT_READY;
            }
        }
        if (attempt > 100) {
            std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
    }
}

} // namespace kdbg::test_driver

using namespace kdbg::test_driver;

ze_result_t zeGetMemProcAddrTable(ze_api_version_t /*version*/, ze_mem_dditable_t* pDdiTable) {
    pDdiTable->pfnAllocHost = [](auto, auto, auto size, auto alignment, auto* address) {
        return allocate(ZE_MEMORY_TYPE_HOST, size, alignment, address);
    };
    pDdiTable->pfnAllocDevice = [](auto, auto, auto size, auto alignment, auto, auto* address) {
        return allocate(ZE_MEMORY_TYPE_DEVICE, size, alignment, address);
    };
    pDdiTable->pfnAllocShared = [](auto, auto, auto, auto size, auto alignment, auto, auto* address) {
        return allocate(ZE_MEMORY_TYPE_SHARED, size, alignment, address);
    };
    pDdiTable->pfnFree = freeMemory;
    pDdiTable->pfnGetAllocProperties = allocationProperties;
    pDdiTable->pfnGetAddressRange = addressRange;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetVirtualMemProcAddrTable(ze_api_version_t /*version*/, ze_virtual_mem_dditable_t* pDdiTable) {
    pDdiTable->pfnQueryPageSize = [](auto, auto, auto, auto* size) {
        *size = 1 << 16;
        return ZE_RESULT_SUCCESS;
    };
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version, ze_event_pool_dditable_t* pDdiTable) {
    pDdiTable->pfnCreate = createPool;
    pDdiTable->pfnDestroy = destroy<Pool>;
    fillLater(pDdiTable, version, 9, 7, poolFlags);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t* pDdiTable) {
    pDdiTable->pfnCreate = createEvent;
    pDdiTable->pfnDestroy = destroy<Event>;
    pDdiTable->pfnHostSignal = [](auto event) { return setFromHost(event, true); };
    pDdiTable->pfnHostReset = [](auto event) { return setFromHost(event, false); };
    pDdiTable->pfnHostSynchronize = waitForEvent;
    pDdiTable->pfnQueryStatus = queryStatus;
    pDdiTable->pfnQueryKernelTimestamp = queryEventTimestamps;
    fillLater(pDdiTable, version, 15, 11, createCounterBasedEvent);
    return ZE_RESULT_SUCCESS;
}
