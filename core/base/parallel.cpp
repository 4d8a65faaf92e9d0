#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include <sched.h>

namespace kdbg {

namespace {

thread_local int processorLimits = 0;

} // namespace

OneProcessor::OneProcessor() {
    ++processorLimits;
}

OneProcessor::~OneProcessor() {
    --processorLimits;
}

std::size_t workerCount() {
    if (processorLimits > 0) {
        return 1;
    }
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return static_cast<std::size_t>(CPU_COUNT(&allowed));
    }
    return std::max(1U, std::thread::hardware_concurrency());
}

void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::exception_ptr failure;
    std::once_flag failed;
    const auto drain = [&] {
        try {
            for (std::size_t item = next++; item < count; item = next++) {
                work(item);
            }
        } catch (...) {
            next = count;
            std::call_once(failed, [&] { failure = std::current_exception(); });
        }
    };
    {
        std::vector<std::jthread> helpers;
        const std::size_t threads = count > 1 ? std::min(count, workerCount()) : 1;
        try {
            while (helpers.size() + 1 < threads) {
                helpers.emplace_back(drain);
            }
        } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): under a cap, fewer threads do the work
        }
        drain();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace kdbg
