#pragma once

#include <cstddef>
#include <functional>

namespace kdbg {

/// The processors that this process may run on.
std::size_t workerCount();

/// While one lives, workerCount() is 1 on its thread. It is for small jobs, of which several already run at once.
class OneProcessor {
public:
    OneProcessor();
    OneProcessor(const OneProcessor&) = delete;
    OneProcessor& operator=(const OneProcessor&) = delete;
    ~OneProcessor();
};

/// Calls `work` for each of 0 to count - 1, on all processors. Stops at the first exception and throws it here.
void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work);

} // namespace kdbg
