// The functions that the CUDA driver, CUPTI and the Python hook call. No exception may leave one, and nothing made
// here is ever destroyed, since callbacks can come while the process exits.

#include "collectors/cupti/active_collector.h"
#include "collectors/cupti/calls/calls_entry.h"
#include "collectors/cupti/guest.h"
#include "collectors/cupti/host/host_recorder.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>

namespace kdbg::cupti {
namespace {

constexpr std::chrono::milliseconds kFlushPeriod(100);

/// Outlives `active`, since CUPTI must always get its buffers.
Activities* buffers = nullptr;
/// Outlives it too, so that the program's profiler does not suffer from a failure of ours.
std::atomic<Guest*> guest = nullptr;
/// Null except under `kdbg profile`. It is set before `active`.
host::HostRecorder* hostRecorder = nullptr;

/// The copy of CUPTI to which the program's calls are redirected.
const Cupti* chosenCupti = nullptr;
std::recursive_mutex startMutex;
std::atomic<bool> hasStarted = false;
/// Under the flush turn.
bool isExiting = false;

// What kdbg does around a call must not fall inside the time that the program's profiler measures.
void onCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    const Guest* profiler = guest.load(std::memory_order_acquire);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        withCollector([&](Collector& it) {
            it.onResource(id, *static_cast<const CUpti_ResourceData*>(data));
            if (hostRecorder) {
                hostRecorder->onResource(id, *static_cast<const CUpti_ResourceData*>(data));
            }
        });
    } else if (isInside) {
        return;
    } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const auto& call = *static_cast<const CUpti_CallbackData*>(data);
        if (profiler && call.callbackSite == CUPTI_API_EXIT) {
            std::exchange(profiler, nullptr)->tell(domain, id, data);
        }
        withCollector([&](Collector& it) {
            if (hostRecorder) {
                hostRecorder->onDriverCall(id, call);
            }
            it.onDriverCall(id, call);
        });
    }
    if (profiler) {
        profiler->tell(domain, id, data);
    }
}

void onBufferWanted(std::uint8_t** buffer, std::size_t* size, std::size_t* mostRecords) {
    *mostRecords = 0;
    buffers->lendBuffer(buffer, size);
}

void onBufferFilled(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
                    std::size_t used) {
    if (!buffers->hasLent(buffer)) {
        return; // A profiler that had CUPTI to itself has left it behind.
    }
    if (Guest* profiler = guest) {
        profiler->records().copyFrom(buffer, used);
    }
    withCollector([&](Collector& collector) { collector.activities().takeBuffer(buffer, used); });
}

// Exit handlers do not run after a crash, a kill or _exit(), so little may be left waiting in CUPTI.
void flushRegularly() {
    while (active) {
        std::this_thread::sleep_for(kFlushPeriod);
        const std::scoped_lock lock(buffers->flushTurn());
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
        const std::scoped_lock lock(buffers->flushTurn());
        isExiting = true;
        guest.load()->records().processEnding();
        guest.load()->subscription().endGap();
        collector.finish();
    });
}

/// Throws std::runtime_error, saying what the user can do, if no copy of CUPTI will have us.
std::pair<Cupti, CUpti_SubscriberHandle> subscribe() {
    std::string refusal;
    for (const std::string& candidate : chosenCupti ? std::vector{chosenCupti->path} : cuptiCandidates()) {
        CUptiResult result = CUPTI_SUCCESS;
        try {
            Cupti cupti = chosenCupti ? *chosenCupti : Cupti(candidate);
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

void startOnce();

void shareWithProgram() {
    try {
        shareCupti(*chosenCupti, startOnce);
    } catch (const std::system_error& error) {
        withCollector([&](Collector& collector) {
            collector.recorder().warn(
                spool::kDisturbed, std::string(error.what()) +
                                       ". If the program runs a profiler of its own, it or kdbg will miss GPU work.");
        });
    }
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
        static auto* const subscription =
            new Subscription(*collector, subscriber, {onCallback, onBufferWanted, onBufferFilled});
        subscription->begin();

        std::uint32_t version = 0;
        cupti.cuptiGetVersion(&version);
        writer->append(spool::RecordType::Process, process.add("cupti", cupti.path).add("cupti_version", version));
        guest = new Guest(*collector, *subscription);
        hostRecorder = host::startHostRecorder(*collector);
        active = collector;
        chosenCupti = &cupti;
        shareWithProgram();
        // A forked child has neither CUDA nor our thread, and shares the spool's mapping.
        pthread_atfork(nullptr, nullptr, [] {
            active = nullptr;
            guest = nullptr;
        });
        Ranges::ofProcess().attach(*writer, isRecording);
        kdbg::collector::startThread(flushRegularly);
        if (collector->calls()) {
            kdbg::collector::startThread(storeCopiesRegularly);
        }
        std::atexit(flushAtExit);
    } catch (const std::exception& error) {
        writer->append(spool::RecordType::Process, process);
        writer->append(spool::RecordType::Warning,
                       spool::warningFields(spool::kCollectorFailed,
                                            std::string("GPU work was not recorded: ") + error.what() + '.'));
        writer->append(spool::RecordType::End, {""});
    }
}

// The driver starts the collector, unless the program's profiler calls CUPTI first.
void startOnce() {
    const char* folder = hasStarted ? nullptr : std::getenv(spool::kFolderVariable);
    if (!folder || hasStarted.exchange(true)) {
        return;
    }
    const std::scoped_lock lock(startMutex);
    try {
        start(folder);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "kdbg: this process is not being recorded: %s\n", error.what());
    }
}

/// Redirects the copies of CUPTI that are loaded now, without starting anything.
void shareLoadedCupti() {
    const std::scoped_lock lock(startMutex);
    if (hasStarted ? !guest : loadedCupti().empty()) {
        return;
    }
    try {
        chosenCupti = chosenCupti ? chosenCupti : new Cupti(cuptiCandidates().front());
        shareWithProgram();
    } catch (const std::runtime_error&) {
        return; // start() will meet the same error, and report it.
    }
}

// A tool that links CUPTI becomes kdbg's guest. One that has a CUPTI built in, as Nsight does, goes first and keeps it.
void injectUsersLibrary() {
    const char* path = std::getenv(spool::kNextCudaInjectionVariable);
    if (!path) {
        return;
    }
    void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (const auto initialize =
            reinterpret_cast<int (*)()>(library ? dlsym(library, "InitializeInjection") : nullptr)) {
        shareLoadedCupti();
        initialize();
    } else {
        std::fprintf(stderr, "kdbg: the library that CUDA_INJECTION64_PATH names cannot be used: %s\n", dlerror());
    }
}

} // namespace

Guest* currentGuest() {
    return guest;
}

} // namespace kdbg::cupti

using kdbg::cupti::Collector;
using kdbg::cupti::withCollector;

#pragma GCC visibility push(default)
extern "C" {

/// The driver calls this during cuInit, because CUDA_INJECTION64_PATH names this library.
int InitializeInjection() { // NOLINT(readability-identifier-naming): NVIDIA's name
    static std::atomic<bool> wasCalled = false;
    if (!wasCalled.exchange(true)) {
        kdbg::cupti::injectUsersLibrary();
        kdbg::cupti::startOnce();
    }
    return 1;
}

/// For a profiler that is about to start, and may do so before CUDA has, or with a copy of CUPTI of its own.
void kdbgShareCupti() {
    kdbg::cupti::shareLoadedCupti();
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
