// level_zero_scenes MODULE SCENE [LIST [EVENT]]: what the tests capture. Gpu::event and Stream list the kinds.

#include "tests/level_zero/programs/gpu.h"

#include <array>
#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <semaphore>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace kdbg::test_program {
namespace {

constexpr std::size_t kBytes = kCount * sizeof(float);
constexpr std::uint64_t kMillisecond = 12'000;
constexpr int kRuns = 3;

struct Scene {
    Gpu& gpu;
    Stream& stream;
    std::string listKind;
    std::string eventKind;

    bool isCounterBased() const { return eventKind.starts_with("counter") || isStandalone(); }
    bool isStandalone() const { return eventKind == "standalone" || eventKind == "extension"; }
    bool isTimed() const { return eventKind.ends_with("timed") || eventKind == "mapped" || isStandalone(); }
    void run() const {
        stream.submit();
        require(stream.wait(), "the wait");
    }
};

void printClock() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    std::fprintf(stderr, "clock %jd%09ld\n", static_cast<std::intmax_t>(time.tv_sec), time.tv_nsec);
}

void printTicks(ze_event_handle_t event) {
    ze_kernel_timestamp_result_t stamps{};
    ZE(zeEventQueryKernelTimestamp, event, &stamps);
    std::printf("ticks %" PRIu32 "\n", static_cast<std::uint32_t>(stamps.global.kernelEnd - stamps.global.kernelStart));
}

// Three runs of: spin, copy in, fill, scale by 2, copy out. Each step waits for the last, by an event if there are any.
void chain(const Scene& scene) {
    Gpu& gpu = scene.gpu;
    const Stream& stream = scene.stream;
    float* host = gpu.floats(false);
    float* in = gpu.floats(true);
    float* out = gpu.floats(true);
    std::array<ze_event_handle_t, 5> events{};
    for (ze_event_handle_t& event : events) {
        event = gpu.event(scene.eventKind);
    }
    const std::uint32_t waits = events[0] ? 1 : 0;
    const auto after = [&](std::size_t step) {
        if (waits == 0) {
            stream.barrier();
        }
        return waits == 0 ? nullptr : &events[step];
    };
    std::iota(host, host + kCount, 0.0F);
    printClock();
    for (int run = 0; run < kRuns; ++run) {
        if (run == 0 || !stream.isRegular()) {
            constexpr float kFiller = -1;
            stream.launch(gpu.spin(kMillisecond), 1, events[0]);
            ZE(zeCommandListAppendMemoryCopy, stream.list, in, host, kBytes, events[1], waits, after(0));
            ZE(zeCommandListAppendMemoryFill, stream.list, out, &kFiller, sizeof kFiller, kBytes, events[2], waits,
               after(1));
            after(2);
            stream.launch(gpu.scale(in, out, 2), kCount / kGroupSize, events[3], events[2]);
            ZE(zeCommandListAppendMemoryCopy, stream.list, host, out, kBytes, events[4], waits, after(3));
        }
        scene.stream.submit();
        require(waits == 0 ? stream.wait() : ZE_TRY(zeEventHostSynchronize, events[4], UINT64_MAX), "the wait");
        std::printf("last %g\n", host[kCount - 1]);
        for (ze_event_handle_t event : events) {
            if (scene.isTimed()) {
                printTicks(event);
            }
            if (event && !scene.isCounterBased()) {
                ZE(zeEventHostReset, event);
            }
        }
    }
    require(stream.wait(), "the wait");
    printClock();
    if (ze_event_pool_flags_t flags = 0; !gpu.pools.empty()) {
        callLater("zeEventPoolGetFlags", gpu.pools[0], &flags);
        std::printf("flags %" PRIu32 "\n", flags);
    }
}

// Spins of 1, 2, 3 and 4 ms that share one event. A gate holds them all back until the last is appended.
void reuse(const Scene& scene) {
    ze_event_handle_t gate = scene.gpu.event("plain");
    ze_event_handle_t event = scene.gpu.event(scene.eventKind);
    for (std::uint64_t index = 1; index <= 4; ++index) {
        scene.stream.launch(scene.gpu.spin(index * kMillisecond), 1, event, gate);
        scene.stream.barrier();
        if (!scene.isCounterBased()) {
            ZE(zeCommandListAppendEventReset, scene.stream.list, event);
            scene.stream.barrier();
        }
    }
    scene.stream.submit();
    ZE(zeEventHostSignal, gate);
    require(scene.stream.wait(), "the wait");
    if (scene.stream.isRegular()) {
        scene.run();
    }
}

// Launches whose event is never reset, so that it shows the last run's times while the next is held back.
void stale(const Scene& scene) {
    ze_event_handle_t gate = scene.gpu.event("plain");
    ze_event_handle_t event = scene.gpu.event(scene.eventKind);
    for (int run = 0; run < kRuns; ++run) {
        if (run == 0 || !scene.stream.isRegular()) {
            scene.stream.launch(scene.gpu.spin(kMillisecond), 1, event, gate);
        }
        scene.stream.submit();
        std::printf("status %d\n", ZE_TRY(zeEventQueryStatus, event));
        printClock();
        ZE(zeEventHostSignal, gate);
        require(scene.stream.wait(), "the wait");
        ZE(zeEventHostReset, gate);
    }
}

// A list that is submitted fifty times with no wait between.
void repeat(const Scene& scene) {
    scene.stream.launch(scene.gpu.spin(kMillisecond / 10), 1, scene.gpu.event(scene.eventKind));
    for (int run = 0; run < 50; ++run) {
        scene.stream.submit();
    }
    require(scene.stream.wait(), "the wait");
}

// Two runs behind a gate that opens only once both are submitted, then one more.
void overlap(const Scene& scene) {
    ze_event_handle_t gate = scene.gpu.event("plain");
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1, kNoEvent, gate);
    scene.stream.submit();
    scene.stream.submit();
    ZE(zeEventHostSignal, gate);
    require(scene.stream.wait(), "the wait");
    scene.run();
}

// The input is written only after the launch is appended, and its output is overwritten as soon as its event allows.
void lateInput(const Scene& scene) {
    float* in = scene.gpu.floats(false);
    float* out = scene.gpu.floats(false);
    ze_event_handle_t gate = scene.gpu.event("plain");
    ze_event_handle_t event = scene.gpu.event(scene.eventKind);
    scene.stream.launch(scene.gpu.scale(in, out, 3), kCount / kGroupSize, event, gate);
    scene.stream.submit();
    std::iota(in, in + kCount, 0.0F);
    ZE(zeEventHostSignal, gate);
    ZE(zeEventHostSynchronize, event, UINT64_MAX);
    std::fill_n(out, kCount, -1.0F);
    require(scene.stream.wait(), "the wait");
}

void withArguments(const Scene& scene) {
    float* in = scene.gpu.floats(false);
    float* out = scene.gpu.floats(false);
    std::iota(in, in + kCount, 0.0F);
    float factor = 5;
    std::uint32_t count = kCount;
    std::array<void*, 4> ofScale = {static_cast<void*>(&in), static_cast<void*>(&out), &factor, &count};
    std::uint64_t ticks = kMillisecond;
    std::size_t localBytes = 512;
    std::array<void*, 2> ofSpin = {&ticks, &localBytes};
    const auto launch = [&](ze_kernel_handle_t kernel, void** values) {
        callLater("zeCommandListAppendLaunchKernelWithArguments", scene.stream.list, kernel, ze_group_count_t{8, 2, 3},
                  ze_group_count_t{32, 1, 1}, values, static_cast<void*>(nullptr), kNoEvent, 0U, kNoWaits);
    };
    launch(scene.gpu.scale(nullptr, nullptr, 0), ofScale.data());
    launch(scene.gpu.spin(0), ofSpin.data());
    scene.run();
}

// A launch that is refused, a cooperative one, an indirect one, and some that only the device can count.
void unusual(const Scene& scene) {
    ze_kernel_handle_t kernel = scene.gpu.spin(kMillisecond);
    ze_command_list_handle_t list = scene.stream.list;
    static constexpr ze_group_count_t kNone{0, 1, 1};
    static constexpr ze_group_count_t kSome{7, 1, 1};
    static constexpr std::uint32_t kOne = 1;
    std::printf("%#x\n", ZE_TRY(zeCommandListAppendLaunchKernel, list, kernel, &kNone, nullptr, 0, nullptr));
    std::printf("%#x\n", ZE_TRY(zeCommandListAppendLaunchKernel, list, nullptr, &kSome, nullptr, 0, nullptr));
    ZE(zeCommandListAppendLaunchCooperativeKernel, list, kernel, &kSome, nullptr, 0, nullptr);
    ZE(zeCommandListAppendLaunchKernelIndirect, list, kernel, &kSome, nullptr, 0, nullptr);
    ZE(zeCommandListAppendLaunchMultipleKernelsIndirect, list, 1, &kernel, &kOne, &kSome, nullptr, 0, nullptr);
    scene.run();
}

void cloned(const Scene& scene) {
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1);
    scene.run();
    ze_command_list_handle_t original = scene.stream.list;
    callLater("zeCommandListCreateCloneExp", original, &scene.stream.list);
    scene.run();
    ZE(zeCommandListDestroy, original);
}

void prints(const Scene& scene) {
    for (const int value : {100, 200}) {
        Stream stream(scene.gpu, scene.listKind);
        std::printf("host line\n");
        stream.launch(scene.gpu.say(value), 2);
        stream.launch(scene.gpu.spin(1), 1);
        stream.submit();
        require(stream.wait(), "the wait");
    }
}

void gatedPrint(const Scene& scene) {
    ze_event_handle_t gate = scene.gpu.event("plain");
    scene.stream.launch(scene.gpu.say(100), 1, kNoEvent, gate);
    scene.stream.submit();
    ZE(zeEventHostSignal, gate);
    require(scene.stream.wait(), "the wait");
}

void fault(const Scene& scene) {
    float* data = scene.gpu.floats(false);
    std::iota(data, data + kCount, 0.0F);
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1);
    scene.run();
    scene.stream.launch(scene.gpu.fault(data), 1);
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1);
    std::printf("%#x\n", scene.stream.wait());
}

// One launch ends; another is still held back when the process leaves.
template <bool IsKilled>
void leave(const Scene& scene) {
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1);
    scene.run();
    scene.stream.launch(scene.gpu.spin(kMillisecond), 2, kNoEvent, scene.gpu.event("plain"));
    if (IsKilled) {
        std::raise(SIGKILL);
    }
    std::exit(0);
}

// The host waits for one launch while the next is held back, which only the host can change.
void waitBeforeGate(const Scene& scene) {
    ze_event_handle_t first = scene.gpu.event("plain");
    ze_event_handle_t gate = scene.gpu.event("plain");
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1, first);
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1, scene.gpu.event(scene.eventKind), gate);
    scene.stream.submit();
    ZE(zeEventHostSynchronize, first, UINT64_MAX);
    ZE(zeEventHostSignal, gate);
    require(scene.stream.wait(), "the wait");
}

// The driver does not answer the collector's thread until the program has launched elsewhere. Then the program
// resets the event that is being asked about, which must wait for the answer.
void slowQuery(const Scene& scene) {
    static const auto program = std::this_thread::get_id();
    static std::binary_semaphore asked(0);
    static std::binary_semaphore launched(0);
    static std::atomic<bool> isFirst = true;
    static std::atomic<bool> isAnswered = false;
    void* setHook = nullptr;
    ZE(zeDriverGetExtensionFunctionAddress, scene.gpu.driver, "setQueryHook", &setHook);
    reinterpret_cast<void (*)(void (*)())>(setHook)([] {
        if (std::this_thread::get_id() != program && isFirst.exchange(false)) {
            asked.release();
            std::printf("%s\n", launched.try_acquire_for(std::chrono::seconds(30)) ? "launched" : "blocked");
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            isAnswered = true;
        }
    });
    const Stream other(scene.gpu, "in_order");
    ze_event_handle_t event = scene.gpu.event("plain");
    scene.stream.launch(scene.gpu.spin(kMillisecond), 1, event);
    asked.acquire();
    other.launch(scene.gpu.spin(kMillisecond), 1);
    launched.release();
    ZE(zeEventHostReset, event);
    std::printf("%s\n", isAnswered ? "reset after the answer" : "reset during the query");
    require(other.wait(), "the wait");
}

// One SPIR-V, built for two sizes of register file, and then for the first again.
void rebuilt(const Scene& scene) {
    for (const int registers : {128, 256, 128}) {
        scene.gpu.build(("-cl-intel-" + std::to_string(registers) + "-GRF-per-thread").c_str());
        ze_kernel_handle_t kernel = scene.gpu.spin(registers == 128 ? kMillisecond : kMillisecond / 4);
        for (int run = 0; run < kRuns; ++run) {
            scene.stream.launch(kernel, 1);
        }
    }
    scene.run();
}

// Each thread waits for, and resets, an event of its own, while all of them read each other's.
void threadsWithEvents(const Scene& scene) {
    std::vector<std::jthread> threads;
    for (std::uint32_t index = 1; index <= 4; ++index) {
        threads.emplace_back([&scene, kernel = scene.gpu.spin(12UL * index), event = scene.gpu.event("plain")] {
            const Stream stream(scene.gpu, "in_order");
            for (int launch = 0; launch < 500; ++launch) {
                stream.launch(kernel, 1, event);
                ZE(zeEventHostSynchronize, event, UINT64_MAX);
                ZE(zeEventHostReset, event);
            }
        });
    }
}

void threadsAndFork(const Scene& scene) {
    std::vector<std::jthread> threads;
    for (std::uint32_t index = 1; index <= 4; ++index) {
        threads.emplace_back([&scene, index, kernel = scene.gpu.spin(12UL * index)] {
            const Stream stream(scene.gpu, "in_order");
            for (int launch = 0; launch < 500; ++launch) {
                stream.launch(kernel, index);
            }
            require(stream.wait(), "the wait");
        });
    }
    threads.clear();
    if (fork() == 0) {
        std::exit(0);
    }
    wait(nullptr);
}

} // namespace
} // namespace kdbg::test_program

int main(int argc, char** argv) {
    using namespace kdbg::test_program;
    const std::map<std::string, void (*)(const Scene&)> scenes = {{"chain", chain},
                                                                  {"reuse", reuse},
                                                                  {"stale", stale},
                                                                  {"repeat", repeat},
                                                                  {"overlap", overlap},
                                                                  {"late", lateInput},
                                                                  {"arguments", withArguments},
                                                                  {"unusual", unusual},
                                                                  {"cloned", cloned},
                                                                  {"prints", prints},
                                                                  {"gated_print", gatedPrint},
                                                                  {"fault", fault},
                                                                  {"exit", leave<false>},
                                                                  {"kill", leave<true>},
                                                                  {"wait_before_gate", waitBeforeGate},
                                                                  {"slow_query", slowQuery},
                                                                  {"rebuilt", rebuilt},
                                                                  {"default_context", chain},
                                                                  {"thread_events", threadsWithEvents},
                                                                  {"threads", threadsAndFork}};
    if (argc < 3 || !scenes.contains(argv[2])) {
        std::fputs("usage: level_zero_scenes MODULE SCENE [LIST [EVENT]]\n", stderr);
        return 2;
    }
    const std::string listKind = argc > 3 ? argv[3] : "in_order";
    Gpu gpu(argv[1], argv[2] == std::string("default_context"));
    Stream stream(gpu, listKind);
    scenes.at(argv[2])({gpu, stream, listKind, argc > 4 ? argv[4] : "none"});
}
