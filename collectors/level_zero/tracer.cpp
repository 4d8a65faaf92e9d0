#include "collectors/level_zero/tracer.h"

#include "collectors/level_zero/calls.h"
#include "collectors/level_zero/process.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <level_zero/layers/zel_tracing_ddi.h>

namespace kdbg::level_zero {
namespace {

constexpr const char* kLayerName = "libze_tracing_layer.so.1";

using Callback = void(void* arguments, ze_result_t result, void* user, void** state);
using Word = std::uintptr_t;
/// Can stand for any function that takes up to eight integers or pointers.
using AnyFunction = ze_result_t(Word, Word, Word, Word, Word, Word, Word, Word);
constexpr std::string_view kTakesStructures = "zeCommandListAppendLaunchKernelWithArguments";
constexpr std::string_view kTakesMore = "zeCommandListAppendMemoryCopyRegion";

void enter(const TracedCall& call, void* arguments, void** state) {
    *state = nullptr;
    if (call.enter) {
        Step::run([&](Collector& collector) { *state = call.enter(collector, Arguments(arguments)).release(); });
    }
}

void leave(const TracedCall& call, void* arguments, ze_result_t result, void* state) {
    if (call.enter && state) {
        Step::run([&](Collector&) { OpenCallPtr(static_cast<OpenCall*>(state))->finish(result); }, true);
    } else if (call.succeeded && result == ZE_RESULT_SUCCESS) {
        Step::run([&](Collector& collector) { call.succeeded(collector, Arguments(arguments)); });
    }
}

/// The layer does not say which function a callback is for, so each needs its own.
struct Callbacks {
    Callback* prologue;
    Callback* epilogue;
    /// Takes the place of a function that the target fetches from the driver, which would bypass the layer.
    AnyFunction* standIn;
};

std::array<std::atomic<AnyFunction*>, kMostTracedCalls> fetched{};

ze_result_t callFetched(std::size_t index, std::array<Word, 8> words) {
    std::array<void*, 8> pointers{};
    std::ranges::transform(words, pointers.begin(), [](Word& word) { return &word; });
    void* state = nullptr;
    enter(tracedCalls()[index], static_cast<void*>(pointers.data()), &state);
    const ze_result_t result = std::apply(fetched[index].load(), words);
    leave(tracedCalls()[index], static_cast<void*>(pointers.data()), result, state);
    return result;
}

template <std::size_t Index>
constexpr Callbacks kCallbacksFor = {
    [](void* arguments, ze_result_t, void*, void** state) { enter(tracedCalls()[Index], arguments, state); },
    [](void* arguments, ze_result_t result, void*, void** state) {
        leave(tracedCalls()[Index], arguments, result, *state);
    },
    [](Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
        return callFetched(Index, {a, b, c, d, e, f, g, h});
    }};

constexpr auto kCallbacks = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{kCallbacksFor<Index>...};
}(std::make_index_sequence<kMostTracedCalls>());

void onFunctionFetched(void* pointers, ze_result_t result, void* /*user*/, void** /*state*/) {
    if (result != ZE_RESULT_SUCCESS) {
        return;
    }
    const Arguments arguments(pointers);
    const std::string_view name = arguments.at<const char*>(1);
    auto*& function = arguments.result<AnyFunction*>(2);
    const auto calls = tracedCalls();
    const auto index = static_cast<std::size_t>(std::ranges::find(calls, name, &TracedCall::name) - calls.begin());
    if (function && index < calls.size() && name != kTakesStructures && name != kTakesMore) {
        if (AnyFunction* known = nullptr;
            fetched[index].compare_exchange_strong(known, function) || known == function) {
            function = kCallbacks[index].standIn;
            return;
        }
    }
    if (function && (index < calls.size() || name.find("AppendLaunch") != std::string_view::npos)) {
        Step::run([&](Collector& collector) {
            collector.recorder.warn(spool::kNotRecorded,
                                    "The program fetched " + std::string(name) +
                                        " from the driver. Any work that it submits that way is missing.");
        });
    }
}

// Unlike the functions of calls.cpp, zeDriverGetDefaultContext returns a handle in place of a status.
void onDefaultContext(void* pointers, ze_context_handle_t context, void* /*user*/, void** /*state*/) {
    if (context) {
        auto* driver = Arguments(pointers).at<ze_driver_handle_t>(0);
        Step::run([&](Collector& collector) { collector.lists.context(context, driver); });
    }
}

// An old loader asks whether to trace before it has loaded the layer, which lies beside it.
void* openLayer(void* loader) {
    const std::string path = libraryAt(dlsym(loader, "zeInit"));
    void* layer = dlopen(kLayerName, RTLD_LAZY | RTLD_NOLOAD);
    layer = layer ? layer : dlopen((path.substr(0, path.rfind('/') + 1) + kLayerName).c_str(), RTLD_LAZY);
    if (!layer) {
        throw std::runtime_error(std::string("Level Zero's tracing layer cannot be loaded: ") + dlerror());
    }
    return layer;
}

zel_tracer_dditable_t tracerFunctionsOf(void* layer) {
    auto* fill = symbolIn<decltype(zelGetTracerApiProcAddrTable)>(layer, "zelGetTracerApiProcAddrTable");
    // Layers differ in whether they take versions below their own or above it.
    constexpr int kMostMinorVersions = 100;
    zel_tracer_dditable_t functions{};
    for (int minor = 0; fill && minor < kMostMinorVersions; ++minor) {
        if (fill(static_cast<ze_api_version_t>(ZE_MAKE_VERSION(1, minor)), &functions) == 0 && functions.pfnCreate) {
            return functions;
        }
    }
    throw std::runtime_error("Level Zero's tracing layer is of an unknown version");
}

} // namespace

void checkTracingLayer(void* loader) {
    tracerFunctionsOf(openLayer(loader));
}

void startTracing(void* loader) {
    void* layer = openLayer(loader);
    const zel_tracer_dditable_t functions = tracerFunctionsOf(layer);
    const zel_tracer_desc_t description{.stype = ZEL_STRUCTURE_TYPE_TRACER_DESC, .pUserData = layer};
    zel_tracer_handle_t tracer = nullptr;
    check(functions.pfnCreate(&description, &tracer), "zelTracerCreate");

    const auto follow = [&]<typename Function>(std::string_view name, std::type_identity_t<Function>* prologue,
                                               Function* epilogue) {
        using Register = ze_result_t(zel_tracer_handle_t, int isEpilogue, Function*);
        // A layer that lacks a function belongs to a loader through which it cannot be called.
        if (auto* add = symbolIn<Register>(layer, "zelTracer" + std::string(name.substr(2)) + "RegisterCallback")) {
            add(tracer, 0, prologue);
            add(tracer, 1, epilogue);
        }
    };
    const auto calls = tracedCalls();
    for (std::size_t index = 0; index < calls.size(); ++index) {
        follow(calls[index].name, calls[index].enter ? kCallbacks[index].prologue : nullptr,
               kCallbacks[index].epilogue);
    }
    follow("zeDriverGetExtensionFunctionAddress", nullptr, onFunctionFetched);
    follow("zeDriverGetDefaultContext", nullptr, onDefaultContext);
    Step::prepare(loader);
    check(functions.pfnSetEnabled(tracer, 1), "zelTracerSetEnabled");
}

} // namespace kdbg::level_zero
