// A profiler that a program runs itself. It links CUPTI and uses it in the ways that PyTorch's Kineto does.

#include <cupti.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <vector>

namespace {

// Small, so that a few launches fill several.
constexpr std::size_t kBufferSize = 600;
constexpr std::uint64_t kTicksPerNanosecond = 3;
constexpr CUpti_ActivityKind kKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

std::mutex mutex;
std::vector<std::pair<std::uint8_t*, std::size_t>> filled;
std::atomic<int> buffersOut = 0;
CUpti_SubscriberHandle subscriber = nullptr;
int calls = 0;
std::uint64_t started = 0;
bool isDestroyed = false;

std::uint64_t ticks() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec) * kTicksPerNanosecond + 12'345;
}

void lend(std::uint8_t** buffer, std::size_t* size, std::size_t* mostRecords) {
    if (isDestroyed) {
        std::abort();
    }
    *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferSize));
    *size = kBufferSize;
    *mostRecords = 0;
    ++buffersOut;
}

void take(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
          std::size_t used) {
    const std::scoped_lock lock(mutex);
    filled.emplace_back(buffer, used);
    --buffersOut;
}

void countCall(void* counter, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data) {
    *static_cast<int*>(counter) += static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_EXIT ? 1 : 0;
}

} // namespace

extern "C" {

/// Kineto subscribed up to PyTorch 2.11 at least, and in 2.16 only registers its buffers.
int profilerStart(int subscribes) {
    calls = 0;
    started = ticks();
    if (subscribes != 0) {
        if (const CUptiResult result = cuptiSubscribe(&subscriber, countCall, &calls); result != CUPTI_SUCCESS) {
            return result;
        }
        cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    }
    cuptiActivityRegisterTimestampCallback(ticks);
    cuptiActivityRegisterCallbacks(lend, take);
    return cuptiActivityEnable(kKind);
}

/// Prints the calls that it saw, then for each kernel its name and its time in microseconds.
void profilerStop(int tearsDown) {
    cuptiActivityDisable(kKind);
    if (buffersOut > 0) {
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    if (tearsDown != 0) {
        cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
        cuptiUnsubscribe(subscriber);
        cuptiFinalize();
    }
    const std::scoped_lock lock(mutex);
    std::printf("%d calls", calls);
    for (const auto& [buffer, used] : filled) {
        for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
            const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
            if (record->kind == kKind && kernel.start >= started && kernel.start <= ticks()) {
                const std::uint64_t nanoseconds = (kernel.end - kernel.start) / kTicksPerNanosecond;
                std::printf(", %s %" PRIu64, kernel.name, (nanoseconds + 500) / 1000);
            } else {
                std::printf(", a stray record");
            }
        }
        std::free(buffer);
    }
    filled.clear();
    std::printf("\n");
    std::fflush(stdout);
}

/// As when its static objects are destroyed while it is still on.
void profilerDestroy() {
    isDestroyed = true;
}

/// For CUDA_INJECTION64_PATH.
int InitializeInjection() { // NOLINT(readability-identifier-naming): NVIDIA's name
    std::atexit([] { profilerStop(0); });
    return profilerStart(1) == CUPTI_SUCCESS ? 1 : 0;
}

/// For NVTX_INJECTION64_PATH. It prints what it is told of pushed ranges, and has handles of its own for domains.
int InitializeInjectionNvtx2(const void* (*tableOf)(std::uint32_t)) { // NOLINT(readability-identifier-naming)
    using Slot = void (*)();
    struct Table {
        std::size_t size;
        int (*slotsOf)(int module, Slot*** slots, unsigned* count);
    };
    const auto fill = [&](int module, unsigned index, auto* function) {
        Slot** slots = nullptr;
        unsigned count = 0;
        static_cast<const Table*>(tableOf(1))->slotsOf(module, &slots, &count);
        *slots[index] = reinterpret_cast<Slot>(function);
    };
    fill(1, 6, +[](const wchar_t* /*text*/) { return std::uint64_t{77}; });
    fill(1, 7, +[](std::uint64_t id) { std::printf("end %" PRIu64 "\n", id); });
    fill(1, 9, +[](const char* text) { return std::printf("push %s\n", text); });
    fill(5, 5, +[](std::uintptr_t domain) { return std::printf("pop in %" PRIuPTR "\n", domain); });
    fill(5, 12, +[](const char* /*name*/) { return std::uintptr_t{42}; });
    return 1;
}
}
