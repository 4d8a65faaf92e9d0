// The functions through which the Python hook and PyTorch's allocator reach the CallRecorder. No exception leaves one.

#include "collectors/cupti/calls/calls_entry.h"

#include "collectors/cupti/active_collector.h"
#include "collectors/cupti/redirect.h"

#include <chrono>
#include <thread>

#include <dlfcn.h>

namespace kdbg::cupti {
namespace {

constexpr std::chrono::milliseconds kStorePeriod(4);

/// c10::reportMemoryUsageToProfiler, which the allocator calls for each block. The name vouches for the parameters.
constexpr const char* kAllocationReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
struct TorchDevice {
    std::int8_t type;
    std::int8_t index;
};
using AllocationReport = void (*)(void* block, std::int64_t bytes, std::size_t used, std::size_t held, TorchDevice);
AllocationReport reportToTorch = nullptr;

template <typename Work>
void withCalls(const Work& work) noexcept {
    withCollector([&](Collector& collector) {
        if (collector.calls()) {
            work(*collector.calls());
        }
    });
}

void reportAllocation(void* block, std::int64_t bytes, std::size_t used, std::size_t held, TorchDevice device) {
    withCollector([&](Collector& collector) {
        collector.calls()->storages().noteAllocation(reinterpret_cast<std::uintptr_t>(block), bytes,
                                                     collector.isAnyCaptured());
    });
    reportToTorch(block, bytes, used, held, device);
}

} // namespace

void storeCopiesRegularly() {
    while (active) {
        std::this_thread::sleep_for(kStorePeriod);
        withCalls([](CallRecorder& calls) { calls.update(); });
    }
}

} // namespace kdbg::cupti

namespace cupti = kdbg::cupti;

#pragma GCC visibility push(default)
extern "C" {

/// Returns what announcements of the kernel's launches begin with, or null if nothing is being recorded.
const void* kdbgDeclareKernel(const char* fields, std::size_t size) {
    const cupti::Signature* signature = nullptr;
    cupti::withCalls([&](auto&) { signature = new cupti::Signature(kdbg::spool::Fields({fields, size})); });
    return signature;
}

/// Returns a CallRecorder::Wish.
int kdbgAnnounce(const char* announcement) {
    auto wish = cupti::CallRecorder::Wish::Nothing;
    cupti::withCollector([&](cupti::Collector& collector) { wish = collector.announce(announcement); });
    return static_cast<int>(wish);
}

void kdbgAddContext(const char* fields, std::size_t size) {
    cupti::withCalls([&](auto&) { cupti::CallRecorder::addContext(kdbg::spool::Fields({fields, size})); });
}

/// Whether announcements may give PyTorch's tensors by their handles.
int kdbgReadsTorchTensors() {
    return cupti::findTorchFunctions("libtorch_cpu.so") ? 1 : 0;
}

void kdbgFollowTorchAllocator() {
    void* library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    cupti::reportToTorch =
        reinterpret_cast<cupti::AllocationReport>(library ? dlsym(library, cupti::kAllocationReport) : nullptr);
    try {
        if (cupti::reportToTorch) {
            cupti::redirectImport("libc10_cuda.so", cupti::kAllocationReport,
                                  reinterpret_cast<void*>(cupti::reportAllocation));
        }
    } catch (const std::exception&) {
        return; // No storage will be known to be fresh.
    }
}

void kdbgExpectTests() {
    cupti::CallRecorder::expectTests();
}

/// Returns whether Triton has launched anything, without which a failed comparison is not recorded.
int kdbgNoteComparison() {
    bool isOfInterest = false;
    cupti::withCalls([&](cupti::CallRecorder& calls) { isOfInterest = calls.noteComparison(); });
    return isOfInterest ? 1 : 0;
}

int kdbgHasRoomFor(std::size_t bytes) {
    bool hasRoom = false;
    cupti::withCalls([&](cupti::CallRecorder& calls) { hasRoom = calls.comparisons().hasRoomFor(bytes); });
    return hasRoom ? 1 : 0;
}

/// It is stored by the next call of kdbgSettleComparisons, or not at all.
void kdbgAddFailedComparison(const char* fields, std::size_t size) {
    cupti::withCalls([&](cupti::CallRecorder& calls) {
        calls.comparisons().add({fields, size}, calls.currentTest(), calls.lastCorrelation());
    });
}

void kdbgSettleComparisons(int areWanted) {
    cupti::withCollector([&](cupti::Collector& collector) {
        cupti::CallRecorder& calls = *collector.calls();
        if (areWanted != 0) {
            calls.update();
            calls.comparisons().store(!collector.isAnyCaptured());
        }
        calls.comparisons().forget();
    });
}
}
#pragma GCC visibility pop
