// The functions that Python, PyTorch and the hook call for `kdbg profile`. No exception may leave one.

#include "collectors/cupti/host/host_recorder.h"

#include <chrono>
#include <thread>

#include <pthread.h>

namespace kdbg::cupti::host {
namespace {

constexpr std::size_t kDeallocatorOffset = 48;
/// A shorter collection is lost among the launches around it.
constexpr std::uint64_t kShortestCollection = 500'000;

Target learnt;
/// Null before CUDA starts, in a forked child, and after a failure.
std::atomic<HostRecorder*> running = nullptr;
void (*deallocateCode)(Object) = nullptr;
/// While the hook learns PyTorch's layout, it is shown the ops of its own thread.
thread_local void (*showOp)(const void* record, const char* name) = nullptr;

template <typename Work>
void withRecorder(const Work& work) noexcept {
    HostRecorder* recorder = running.load(std::memory_order_acquire);
    if (!recorder) {
        return;
    }
    try {
        work(*recorder);
    } catch (const std::exception& error) {
        running = nullptr;
        learnt.frames = nullptr;
        recorder->recorder().warn(spool::kCollectorFailed,
                                  std::string("Later launches have no op or line: ") + error.what() + '.');
    }
}

/// Returns null, or why `work` failed.
template <typename Work>
const char* failureOf(const Work& work) noexcept {
    try {
        work();
        return nullptr;
    } catch (const std::exception& error) {
        return strdup(error.what());
    }
}

void onCodeFreed(Object code) {
    withRecorder([&](HostRecorder& recorder) { recorder.origins().forgetCode(addressOf(code)); });
    deallocateCode(code);
}

void onOpStart(const void* record, bool isAutograd) {
    if (showOp) {
        showOp(record, learnt.torch.load()->nameOf(record));
    }
    withRecorder([&](HostRecorder& recorder) { recorder.origins().beginOp(record, isAutograd); });
}

void onOpEnd(const void* record) {
    withRecorder([&](HostRecorder& recorder) { recorder.origins().endOp(record); });
}

/// For gc.callbacks, which calls it at the start and at the end of a collection.
Object onCollection(Object /*self*/, Object /*arguments*/) {
    static std::uint64_t start = 0;
    if (const std::uint64_t began = std::exchange(start, start == 0 ? now() : 0);
        began != 0 && now() - began >= kShortestCollection) {
        withRecorder([&](HostRecorder& recorder) {
            recorder.addEvent(began, spool::FieldWriter().add("kind", "garbage_collection").bytes());
        });
    }
    const PythonApi& python = *learnt.python;
    python.Py_IncRef(python.None);
    return python.None;
}

void sampleRegularly() {
    for (std::uint64_t pause = 0; running;) {
        std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
        withRecorder([&](HostRecorder& recorder) { pause = recorder.sample(); });
        if (!learnt.frames) {
            return;
        }
    }
}

} // namespace

HostRecorder* startHostRecorder(Collector& collector) {
    if (!collector::purposeIs("profile")) {
        return nullptr;
    }
    running = new HostRecorder(collector, learnt);
    pthread_atfork(nullptr, nullptr, [] { running = nullptr; });
    collector::startThread(sampleRegularly);
    return running;
}

#pragma GCC visibility push(default)
extern "C" {

/// See PythonFrames. Returns null, or why the frames cannot be read.
const char* kdbgLearnPython(Object marker) {
    return failureOf([&] {
        learnt.python = new PythonApi;
        const PythonApi& python = *learnt.python;
        auto frames = std::make_unique<PythonFrames>(python, marker);
        // Stacks are known by the addresses of their code, so kdbg must hear when one of those is free again.
        auto* deallocator =
            static_cast<void (**)(Object)>(pointerTo(addressOf(python.PyCode_Type) + kDeallocatorOffset));
        deallocateCode = std::exchange(*deallocator, onCodeFreed);
        learnt.mainThreadState = addressOf(python.PyGILState_GetThisThreadState());
        learnt.frames = frames.release();
    });
}

/// A new reference. Being native, the function is neither seen by Dynamo nor slow.
Object kdbgCollectionCallback() {
    static constexpr PythonMethod kMethod{"kdbg_time_collection", onCollection, 1, nullptr};
    return learnt.python.load()->PyCFunction_NewEx(&kMethod, nullptr, nullptr);
}

void kdbgLeavePython() {
    learnt.frames = nullptr;
    withRecorder([](HostRecorder& recorder) { recorder.origins().leavePython(); });
}

/// Returns null, or why PyTorch's ops cannot be followed.
const char* kdbgFollowTorch(const char* library, Object moduleCall) {
    return failureOf([&] {
        if (PythonFrames* frames = learnt.frames) {
            frames->setModuleCall(moduleCall);
        }
        if (!learnt.torch) {
            learnt.torch = new Torch(library);
            learnt.torch.load()->listen(onOpStart, onOpEnd);
        }
    });
}

void kdbgShowOps(void (*show)(const void* record, const char* name)) {
    showOp = show;
}

void kdbgTorchNumbers(std::uint64_t* nextSequence, std::uint64_t* thread) {
    *nextSequence = learnt.torch.load()->nextSequence();
    *thread = learnt.torch.load()->threadNumber();
}

std::size_t kdbgPeek(Address address, void* bytes, std::size_t size) {
    return peek(address, bytes, size);
}

void kdbgSetTorchLayout(TorchLayout* layout) {
    layout->undefinedTensor = addressOf(learnt.torch.load()->undefinedTensor);
    failureOf([&] { learnt.torchLayout = new TorchLayout(*layout); });
}

void kdbgCountCompilations(int change) {
    learnt.compilations += change;
}

void kdbgAddHostEvent(std::uint64_t start, const char* fields, std::size_t size) {
    withRecorder([&](HostRecorder& recorder) { recorder.addEvent(start, {fields, size}); });
}
}
#pragma GCC visibility pop

} // namespace kdbg::cupti::host
