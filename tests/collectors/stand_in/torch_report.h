#pragma once

#include <cstddef>
#include <cstdint>

/// The one function of PyTorch's libc10.so that the collector follows.
namespace c10 {

struct Device {
    std::int8_t type;
    std::int8_t index;
};

void reportMemoryUsageToProfiler(void* block, std::int64_t bytes, std::size_t used, std::size_t held, Device device);

} // namespace c10
