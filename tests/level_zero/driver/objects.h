#pragma once

#include "tests/level_zero/driver/device.h"

#include <level_zero/ze_api.h>

namespace kdbg::test_driver {

struct Allocation {
    std::vector<char> storage;
    char* base = nullptr;
    std::size_t size = 0;
    ze_memory_type_t type = ZE_MEMORY_TYPE_UNKNOWN;
    bool isFreed = false;
};
/// Null for memory that is not the driver's. The caller holds the device's mutex.
std::shared_ptr<Allocation> allocationAt(const void* address);

struct Kernel {
    /// The sizes of its parameters; 0 stands for local memory.
    std::vector<std::size_t> sizes;
    std::string name;
    std::vector<std::string> arguments;
    std::uint32_t groupSize = 1;
};
/// A launch of the kernel with its arguments as they are now.
Command launchOf(const Kernel& kernel, const ze_group_count_t* groups);

ze_result_t createCounterBasedEvent(ze_context_handle_t context, ze_device_handle_t owner, const void* description,
                                    ze_event_handle_t* event);

/// The hook runs at the start of each query of an event, so that a scene can make the driver slow to answer.
void setQueryHook(void (*hook)());

/// Lets the device run until `isDone`. A wait that is more than a query has it print.
ze_result_t waitUntil(const std::function<bool()>& isDone, std::uint64_t timeout);

} // namespace kdbg::test_driver
