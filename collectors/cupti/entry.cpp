// The functions that the CUDA driver, CUPTI and the Python hook call. No exception may leave one, and nothing made
// here is ever destroyed, since callbacks can come while the process exits.

#include "collectors/cupti/collector.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <pthread.h>

namespace kdbg::cupti {
namespace {

constexpr std::chrono::milliseconds kFlushPeriod(100);

/// Null before the start, in a forked child, and after a failure.
std::atomic<Collector*> active = nullptr;
/// Outlives `active`, since CUPTI must always get its buffers.
Activities* buffers = nullptr;

std::mutex flushMutex;
bool isExiting = false;

/// Set while this thread is inside the collector, whose own CUDA calls are not the target's.
thread_local bool isInside = false;

template <typename Work>
void withCollector(const Work& work) noexcept {
    Collector* collector = active.load(std::memory_order_acquire);
    if (!collector) {
        return;
    }
    const bool wasInside = std::exchange(isInside, true);
    try {
        work(*collector);
    } catch (const std::exception& error) {
        active = nullptr;
        collector->recorder().spool.append(
            spool::RecordType::Warning,
            spool::warningFields(spool::kCollectorFailed,
                                 std::string("The collector stopped early in one process: ") + error.what() + '.'));
    }
    isInside = wasInside;
}

void onCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        withCollector([&](Collector& it) { it.onResource(id, *static_cast<const CUpti_ResourceData*>(data)); });
    } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !isInside) {
        withCollector([&](Collector& it) { it.onDriverCall(id, *static_cast<const CUpti_CallbackData*>(data)); });
    }
}

void onBufferWanted(std::uint8_t** buffer, std::size_t* size, std::size_t* mostRecords) {
    *mostRecords = 0;
    buffers->lendBuffer(buffer, size);
}

void onBufferFilled(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
                    std::size_t used) {
    withCollector([&](Collector& collector) { collector.activities().takeBuffer(buffer, used); });
}

// Exit handlers do not run after a crash, a kill or _exit(), so little may be left waiting in CUPTI.
void flushRegularly() {
    while (active) {
        std::this_thread::sleep_for(kFlushPeriod);
        const std::scoped_lock lock(flushMutex);
        if (isExiting) {
            return;
        }
        withCollector([](Collector& collector) {
            collector.isRecording();
            collector.activities().flush(false);
            collector.activities().glimpseOverdue();
        });
    }
}

bool isRecording() {
    bool recording = false;
    withCollector([&](Collector& collector) { recording = collector.isRecording(); });
    return recording;
}

void flushAtExit() {
    withCollector([](Collector& collector) {
        const std::scoped_lock lock(flushMutex);
        isExiting = true;
        collector.finish();
    });
}

/// Throws std::runtime_error, saying what the user can do, if no copy of CUPTI will have us.
std::pair<Cupti, CUpti_SubscriberHandle> subscribe() {
    std::string refusal;
    for (const std::string& candidate : cuptiCandidates()) {
        CUptiResult result = CUPTI_SUCCESS;
        try {
            Cupti cupti(candidate);
            CUpti_SubscriberHandle subscriber = nullptr;
            result = cupti.cuptiSubscribe(&subscriber, onCallback, nullptr);
            cupti.check(result);
            return {std::move(cupti), subscriber};
        } catch (const std::runtime_error& error) {
            if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
                throw std::runtime_error("another profiler or debugger has taken CUPTI, which serves one at a time");
            }
            const bool exists = result != CUPTI_SUCCESS || candidate.find('/') != std::string::npos;
            if (refusal.empty() && exists) {
                refusal = candidate + " cannot be used (" + error.what() + ")";
            }
        }
    }
    throw std::runtime_error((refusal.empty() ? "no CUPTI was found" : refusal) +
                             ". Install the CUDA toolkit or the nvidia-cuda-cupti package, no newer than the driver, "
                             "or set " +
                             spool::kCuptiVariable + " to the path of libcupti.so");
}

void start(const std::string& folder) {
    static const auto* const control = new std::shared_ptr(spool::mapControl(folder, false));
    static auto* const writer = new spool::Writer(folder, spool::kCollectorRole);
    spool::FieldWriter process = collector::describeProcess();
    try {
        auto [library, subscriber] = subscribe();
        static auto* const collector = new Collector(*writer, **control, std::move(library));
        const Cupti& cupti = collector->recorder().cupti;
        buffers = &collector->activities();
        cupti.check(cupti.cuptiActivityRegisterTimestampCallback(now));
        cupti.check(cupti.cuptiActivityRegisterCallbacks(onBufferWanted, onBufferFilled));
        collector->enableCallbacks(subscriber);
        collector->isRecording();

        std::uint32_t version = 0;
        cupti.cuptiGetVersion(&version);
        writer->append(spool::RecordType::Process, process.add("cupti", cupti.path).add("cupti_version", version));
        active = collector;
        // A forked child has neither CUDA nor our thread, and shares the spool's mapping.
        pthread_atfork(nullptr, nullptr, [] { active = nullptr; });
        Ranges::ofProcess().attach(*writer, isRecording);
        kdbg::collector::startThread(flushRegularly);
        std::atexit(flushAtExit);
    } catch (const std::exception& error) {
        writer->append(spool::RecordType::Process, process);
        writer->append(spool::RecordType::Warning,
                       spool::warningFields(spool::kCollectorFailed,
                                            std::string("GPU work was not recorded: ") + error.what() + '.'));
        writer->append(spool::RecordType::End, {""});
    }
}

} // namespace
} // namespace kdbg::cupti

using kdbg::cupti::Collector;
using kdbg::cupti::withCollector;

#pragma GCC visibility push(default)
extern "C" {

/// The driver calls this during cuInit, because CUDA_INJECTION64_PATH names this library.
int InitializeInjection() { // NOLINT(readability-identifier-naming): NVIDIA's name
    static std::atomic<bool> started = false;
    const char* folder = std::getenv(kdbg::spool::kFolderVariable);
    if (folder && !started.exchange(true)) {
        try {
            kdbg::cupti::start(folder);
        } catch (const std::exception& error) {
            std::fprintf(stderr, "kdbg: this process is not being recorded: %s\n", error.what());
        }
    }
    return 1;
}

void kdbgBeginOperation(const char* description, std::size_t size) {
    withCollector([&](Collector& collector) { collector.beginOperation({description, size}); });
}

void kdbgEndOperation(const char* results, std::size_t size) {
    withCollector([&](Collector& collector) { collector.endOperation({results, size}); });
}

void kdbgSetAutotuning(int autotuning) {
    Collector::setAutotuning(autotuning != 0);
}

CUstream kdbgStreamForInstruments(CUcontext context) {
    CUstream stream = nullptr;
    withCollector([&](Collector& collector) { stream = collector.streamForInstruments(context); });
    return stream;
}

/// Until told otherwise, this thread's CUDA calls are kdbg's own.
void kdbgSetAside(int aside) {
    kdbg::cupti::isInside = aside != 0;
}

void kdbgStandIn(CUfunction original, std::uint32_t flags) {
    Collector::standIn(original, flags);
}

int kdbgAddReadings(const char* fields, std::size_t size) {
    bool fitted = true;
    withCollector([&](Collector& collector) { fitted = collector.addReadings({fields, size}); });
    return fitted ? 1 : 0;
}

/// For a process that is about to leave without running its exit handlers.
void kdbgFlushAtExit() {
    kdbg::cupti::flushAtExit();
}
}
#pragma GCC visibility pop
