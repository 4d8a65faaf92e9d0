#include "collectors/level_zero/process.h"

#include "collectors/spool/level_zero.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <pthread.h>

namespace kdbg::level_zero {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod(100);
constexpr std::uint64_t kDefaultPatienceMilliseconds = 5000;

void* targetLoader = nullptr;
std::once_flag started;
/// Null before the start, and in a forked child.
std::atomic<Collector*> instance = nullptr;
std::atomic<bool> hasFailed = false;
std::atomic<bool> isExiting = false;

/// The collector's own calls are not the target's.
thread_local bool isInside = false;

std::uint64_t patience() {
    const char* text = std::getenv("KDBG_LEVEL_ZERO_PATIENCE_MS");
    const std::uint64_t asked = text ? std::strtoull(text, nullptr, 10) : 0;
    return (asked > 0 && asked <= UINT32_MAX ? asked : kDefaultPatienceMilliseconds) * 1'000'000;
}

// The target may never wait, or be killed; and a stamp must be read before the timer wraps.
void sweepRegularly() {
    while (!isExiting && !hasFailed) {
        std::this_thread::sleep_for(kSweepPeriod);
        Step::run([](Collector& collector) {
            if (!isExiting && !collector.recorder.api.isTornDown()) {
                collector.flights.sweep();
            }
        });
    }
}

void warnOfCudaOptions(Recorder& recorder) {
    if (recorder.control.nanSearch != spool::NanSearch::Off) {
        recorder.warn(spool::kNanUnchecked,
                      "--check-nan works only with CUDA, so no launch through Level Zero was checked.");
    }
    if (!collector::listIn(spool::kSampleVariable, '\n').empty()) {
        recorder.warn(spool::kOptionUnmet,
                      "--sample works only with CUDA, so no launch through Level Zero was sampled.");
    }
    if (!collector::listIn(spool::kRangeVariable, '\n').empty()) {
        recorder.warn(spool::kOptionUnmet,
                      "--range works only with CUDA, so all work through Level Zero was recorded.");
    }
}

void start() {
    const char* folder = std::getenv(spool::kFolderVariable);
    try {
        static const auto* const control = new std::shared_ptr(spool::mapControl(folder ? folder : "", false));
        static const auto* const api = new Api(targetLoader);
        static auto* const writer = new spool::Writer(folder, spool::kLevelZeroRole);
        writer->append(spool::RecordType::Process,
                       collector::describeProcess().add("level_zero", libraryAt(reinterpret_cast<void*>(api->zeInit))));
        instance = new Collector(*writer, **control, *api, patience());
        warnOfCudaOptions(instance.load()->recorder);
        // A forked child has neither the driver nor our thread, and shares the spool's mapping.
        pthread_atfork(nullptr, nullptr, [] { instance = nullptr; });
        collector::startThread(sweepRegularly);
        // The driver is running by now, so this comes before its own destructors.
        std::atexit(Step::finishProcess);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "kdbg: this process is not being recorded: %s\n", error.what());
    }
}

} // namespace

void Step::prepare(void* loader) {
    targetLoader = loader;
}

void Step::finishProcess() {
    if (instance && !isExiting.exchange(true)) {
        run([](Collector& collector) { collector.finish(); });
    }
}

Step::Step(bool isClosing) {
    if (isInside || (hasFailed.load(std::memory_order_relaxed) && !isClosing)) {
        return;
    }
    if (!instance.load(std::memory_order_acquire)) {
        std::call_once(started, start);
    }
    m_collector = instance.load(std::memory_order_acquire);
    if (m_collector) {
        isInside = true;
        m_collector->recorder.mutex.lock();
    }
}

Step::~Step() {
    if (m_collector) {
        m_collector->recorder.mutex.unlock();
        isInside = false;
    }
}

void Step::fail(const std::exception& error) const {
    hasFailed = true;
    m_collector->recorder.spool.append(
        spool::RecordType::Warning,
        spool::warningFields(spool::kCollectorFailed,
                             std::string("The collector stopped early in one process: ") + error.what() + '.'));
}

} // namespace kdbg::level_zero
