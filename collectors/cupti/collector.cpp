#include "collectors/cupti/collector.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace kdbg::cupti {
namespace {

/// The launch that this thread is in the middle of.
struct OpenLaunch {
    LaunchCall call;
    Function* function = nullptr;
    bool isFirst = false;
    bool isIssued = false;
    bool isCaptured = false;
    /// The call that describes its arguments, if any.
    std::uint32_t described = 0;
    bool isPrinting = false;
    bool isInspected = false;
    bool isSampled = false;
};

struct KnownStream {
    std::uint32_t epoch = 0;
    CUcontext context = nullptr;
    CUstream handle = nullptr;
    std::uint32_t device = 0;
    std::uint32_t id = 0;
};

/// A function whose launches need nothing but an Issue.
struct PlainFunction {
    CUfunction handle = nullptr;
    std::uint32_t id = 0;
    std::uint32_t epoch = 0;
};

struct ThreadState {
    bool isInPlainLaunch = false;
    /// The last wait for a whole context that went well. All that was launched there before it has finished.
    CUcontext settledContext = nullptr;
    std::uint32_t settledCorrelation = 0;
    OpenLaunch launch;
    KnownStream stream;
    bool isAutotuning = false;
    bool isRecapturing = false;
    CUfunction original = nullptr;
    std::uint32_t standInFlags = 0;
    std::uint32_t standInCorrelation = 0;
};

thread_local ThreadState thisThread;
thread_local std::array<PlainFunction, 256> plainFunctions;

PlainFunction& slotOf(CUfunction handle) {
    return plainFunctions[reinterpret_cast<std::uintptr_t>(handle) * 0x9e37'79b9'7f4a'7c15 >> 56];
}

CUresult resultOf(const CUpti_CallbackData& data) {
    return *static_cast<const CUresult*>(data.functionReturnValue);
}

bool waitsForCurrentContext(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    if (id != CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2) {
        return id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize;
    }
    CUcontext named = static_cast<const cuCtxSynchronize_v2_params*>(data.functionParams)->ctx;
    return !named || named == data.context;
}

/// The correlation before which every launch is known to have finished well.
std::uint32_t settledBefore(const CUpti_CallbackData& data, const Recorder& recorder) {
    const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    if (blocking && std::string_view(blocking) == "1") {
        return recorder.correlationOf(data.correlationId);
    }
    return thisThread.settledContext == data.context ? thisThread.settledCorrelation : 0;
}

bool endsCapture(CUresult result) {
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

} // namespace

Collector::Collector(spool::Writer& spool, spool::Control& control, Cupti cupti)
    : m_recorder(spool, control, std::move(cupti)) {
    if (collector::purposeIs("check") || collector::purposeIs("profile")) {
        m_calls = std::make_unique<CallRecorder>(m_recorder, m_devices, collector::purposeIs("check"));
    }
}

void Collector::resume() {
    m_openCaptures = 0;
    ++m_handleEpoch;
    if (m_calls) {
        m_calls->storages().forgetAll();
    }
    isRecording();
    m_activities.resume();
}

void Collector::suspend() {
    if (m_openCaptures == 0) {
        m_recorder.cuda.cuCtxSynchronize();
    }
    m_sampler.disableAll();
    m_activities.suspend();
}

// Nearly every launch is a plain one. Between two of them the target's own code empties the caches, so their path
// touches as little as it can.
void Collector::onLaunchCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    ThreadState& thread = thisThread;
    if (data.callbackSite == CUPTI_API_ENTER) {
        const LaunchCall call = decodeLaunch(id, data, m_recorder.correlationOf(data.correlationId));
        const PlainFunction& known = slotOf(call.function);
        thread.isInPlainLaunch =
            known.handle == call.function && known.epoch == m_handleEpoch.load(std::memory_order_relaxed) &&
            thread.standInFlags == 0 && m_openCaptures.load(std::memory_order_relaxed) == 0 && isRecording();
        if (thread.isInPlainLaunch) {
            writeIssue(call, known.id, thread.isAutotuning ? spool::AutotuneTrial : 0U);
        } else {
            enterLaunch(call, data.symbolName);
        }
        m_recorder.lastLaunch.store(data.correlationId, std::memory_order_relaxed);
        if (m_calls) {
            recordCall(call, data.symbolName, thread.isInPlainLaunch ? known.id : 0);
        }
        return;
    }
    if (m_calls) {
        m_calls->afterLaunch(resultOf(data) == CUDA_SUCCESS, isFault(resultOf(data)));
        noteFailedWait();
    }
    if (!thread.isInPlainLaunch) {
        exitLaunch(resultOf(data) == CUDA_SUCCESS);
        noteResult(data);
        noteFailedWait();
    } else if (resultOf(data) != CUDA_SUCCESS) {
        m_recorder.flag(m_recorder.correlationOf(data.correlationId), spool::Refused);
        noteResult(data);
    }
}

void Collector::recordCall(const LaunchCall& call, const char* symbol, std::uint32_t plainFunction) {
    OpenLaunch& launch = thisThread.launch;
    const bool isPlain = plainFunction != 0;
    const std::uint32_t described =
        m_calls->beforeLaunch(call, {.symbol = symbol,
                                     .function = launch.function ? launch.function->id : plainFunction,
                                     .epoch = m_handleEpoch.load(std::memory_order_relaxed),
                                     .isRecorded = isPlain || launch.isIssued,
                                     .isTrial = thisThread.isAutotuning,
                                     .isCaptured = !isPlain && launch.isCaptured,
                                     .isAnyCaptured = isAnyCaptured()});
    launch.described = isPlain ? 0 : described;
}

CallRecorder::Wish Collector::announce(const char* announcement) {
    return m_calls->announce(announcement, thisThread.isAutotuning, isAnyCaptured());
}

void Collector::onDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const bool isEntry = data.callbackSite == CUPTI_API_ENTER;
    if (m_calls && isEntry && m_roles.transferOf(id) != Transfer::None) {
        m_calls->noteTransfer(m_roles.transferOf(id), data.functionParams);
    }
    switch (const CallRole role = m_roles.of(id)) {
    case CallRole::None:
    case CallRole::Timed: break;
    case CallRole::Launch: onLaunchCall(id, data); break;
    case CallRole::Module: onModuleCall(id, data); break;
    case CallRole::BeginCapture:
    case CallRole::BeginRecapture:
    case CallRole::EndCapture: onCaptureCall(role, data); break;
    case CallRole::Executable: m_graphs.onCall(id, data); break;
    case CallRole::Reset:
        if (isEntry) {
            m_activities.flush(false);
            m_devices.releaseSpares();
        }
        break;
    case CallRole::Wait:
        if (!isEntry && resultOf(data) != CUDA_SUCCESS) {
            noteResult(data);
        } else if (!isEntry && waitsForCurrentContext(id, data)) {
            thisThread.settledContext = data.context;
            thisThread.settledCorrelation = m_recorder.correlationOf(data.correlationId);
        }
        break;
    case CallRole::Node:
        if (!isEntry && resultOf(data) == CUDA_SUCCESS) {
            onNodeCall(decodeNodeCall(id, data.functionParams));
        }
        break;
    }
}

void Collector::onCaptureCall(CallRole role, const CUpti_CallbackData& data) {
    const bool isEntry = data.callbackSite == CUPTI_API_ENTER;
    if (role != CallRole::EndCapture) {
        if (isEntry) {
            ++m_openCaptures;
        } else if (resultOf(data) != CUDA_SUCCESS) {
            --m_openCaptures;
        } else {
            thisThread.isRecapturing = role == CallRole::BeginRecapture;
        }
        return;
    }
    if (isEntry || !endsCapture(resultOf(data)) || m_openCaptures == 0) {
        return;
    }
    --m_openCaptures;
    // No node was made meanwhile, so each is asked what it runs now.
    if (std::exchange(thisThread.isRecapturing, false) && resultOf(data) == CUDA_SUCCESS) {
        const CUgraph* graph = static_cast<const cuStreamEndCapture_params*>(data.functionParams)->phGraph;
        for (CUgraphNode node : m_graphs.nodesOf(graph ? *graph : nullptr)) {
            if (CUDA_KERNEL_NODE_PARAMS kernel{};
                m_recorder.cuda.cuGraphKernelNodeGetParams(node, &kernel) == CUDA_SUCCESS) {
                onNodeCall(nodeCallOf(node, kernel));
            }
        }
    }
}

void Collector::noteResult(const CUpti_CallbackData& data) {
    if (isFault(resultOf(data))) {
        noteFault(resultOf(data), settledBefore(data, m_recorder));
    }
}

// Where kdbg waits for a launch it is the first to hear of a fault, and the program may never ask.
void Collector::noteFailedWait() {
    if (m_recorder.failedWait.load(std::memory_order_relaxed) != CUDA_SUCCESS) {
        noteFault(m_recorder.failedWait.exchange(CUDA_SUCCESS), 0);
    }
}

// CUPTI holds back a buffer until all of its launches finish, which now they never will, and many programs abort next.
void Collector::noteFault(CUresult result, std::uint32_t settled) {
    if (!isFault(result) || m_hasFaulted.exchange(true)) {
        return;
    }
    const char* name = nullptr;
    m_recorder.cuda.cuGetErrorName(result, &name);
    m_recorder.spool.append(
        spool::RecordType::Fault,
        spool::FieldWriter().add("error", name ? name : "an unknown error").add("settled", settled));
    if (m_calls) {
        m_calls->noteFault();
    }
    m_activities.flush(true);
}

void Collector::endOperation(std::string_view results) {
    m_inspector.endOperation(results, m_openCaptures == 0);
    noteFailedWait();
}

void Collector::onModuleCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    if (data.callbackSite == CUPTI_API_ENTER) {
        Functions::beginModuleCall();
    } else if (resultOf(data) != CUDA_SUCCESS) {
        return;
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction) {
        const auto& parameters = *static_cast<const cuModuleGetFunction_params*>(data.functionParams);
        m_functions.endModuleCall(parameters.hmod, *parameters.hfunc);
    } else {
        // Every way of loading a module has the same first parameter.
        m_functions.endModuleCall(*static_cast<const cuModuleLoadData_params*>(data.functionParams)->module, nullptr);
    }
}

void Collector::onResource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
    const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    const auto* graph = static_cast<const CUpti_GraphData*>(data.resourceDescriptor);
    switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED: m_devices.contextCreated(data.context); break;
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        if (m_calls) {
            m_calls->contextEnding(data.context);
        }
        m_devices.contextEnding(data.context);
        m_prints.forget(data.context);
        m_sampler.contextEnding(data.context);
        ++m_handleEpoch;
        break;
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING: ++m_handleEpoch; break;
    case CUPTI_CBID_RESOURCE_MODULE_LOADED: m_functions.moduleLoaded(*module); break;
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        m_functions.moduleUnloading(module->moduleId);
        ++m_handleEpoch;
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        // A replayed node's record names only a symbol. The launch that made the node says which variant it is.
        if (const Function* function = thisThread.launch.function) {
            writeNode(m_graphs.idOf(graph->node), function, thisThread.launch.described);
        }
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED: m_graphs.nodeCloned(graph->node, graph->originalNode); break;
    default: break;
    }
}

void Collector::onNodeCall(const NodeCall& call) {
    const std::optional<std::uint64_t> node = call.function ? m_graphs.changedNodeOf(call) : std::nullopt;
    if (!node) {
        return;
    }
    const Driver& cuda = m_recorder.cuda;
    const char* symbol = nullptr;
    const bool isNamed = cuda.cuFuncGetName && cuda.cuKernelGetName &&
                         (cuda.cuFuncGetName(&symbol, call.function) == CUDA_SUCCESS ||
                          cuda.cuKernelGetName(&symbol, reinterpret_cast<CUkernel>(call.function)) == CUDA_SUCCESS);
    writeNode(*node, isNamed ? &identify(call.function, symbol).function : nullptr);
}

void Collector::writeNode(std::uint64_t node, const Function* function, std::uint32_t call) {
    const spool::Node record{.id = node, .function = function ? function->id : 0, .call = call};
    m_recorder.spool.append(spool::RecordType::Node, {spool::bytesOf(record)});
    if (function && function->prints) {
        m_prints.expectPrintingGraphs();
    }
}

bool Collector::shouldRecord() const {
    const spool::Control& control = m_recorder.control;
    return !control.paused.load(std::memory_order_relaxed) && !control.finished.load(std::memory_order_relaxed) &&
           m_ranges.allowsRecording();
}

bool Collector::isRecording() {
    const bool recording = shouldRecord() && !m_recorder.spool.hasFailed();
    m_activities.setEnabled(recording);
    return recording;
}

void Collector::finish() {
    if (m_calls) {
        m_calls->finish();
    }
    m_sampler.disableAll();
    m_activities.flush(true);
    m_recorder.spool.append(spool::RecordType::End, {""});
}

void Collector::setAutotuning(bool autotuning) {
    thisThread.isAutotuning = autotuning;
}

CUstream Collector::streamForInstruments(CUcontext context) {
    const bool mayRun = !thisThread.isAutotuning && m_openCaptures == 0 && !m_activities.isSuspended() && isRecording();
    return mayRun ? m_devices.workspaceOf(context)->stream() : nullptr;
}

void Collector::standIn(CUfunction original, std::uint32_t flags) {
    thisThread.original = original;
    thisThread.standInFlags = flags;
}

bool Collector::addReadings(std::string_view fields) {
    if (!m_recorder.control.spend(fields.size())) {
        return false;
    }
    spool::FieldWriter launch;
    launch.add("correlation", std::uint64_t{thisThread.standInCorrelation});
    m_recorder.spool.append(spool::RecordType::Readings, {launch.bytes(), fields});
    return true;
}

void Collector::enterLaunch(LaunchCall call, const char* symbol) {
    const std::uint32_t standInFlags = std::exchange(thisThread.standInFlags, 0);
    if (standInFlags != 0) {
        call.function = thisThread.original;
        thisThread.standInCorrelation = call.correlation;
    }
    OpenLaunch& launch = thisThread.launch;
    launch = {.call = call};
    const bool mayWait = m_openCaptures.load(std::memory_order_relaxed) == 0;
    const bool captured = !mayWait && isCaptured(call.stream);
    launch.isCaptured = captured;
    if (call.function) {
        const auto [found, isNew] = identify(call.function, symbol);
        launch.function = &found;
        launch.isFirst = isNew;
    }
    Function* function = launch.function;

    // Also while paused: once a kernel has printed, the buffer's size is fixed.
    const bool prints = function && m_prints.isWorthWaitingFor(*function);
    if (mayWait && m_prints.needsRoom(function)) {
        m_prints.enlargeBuffer(call.context);
    }
    if (captured || !isRecording()) {
        if (!captured && m_recorder.spool.hasFailed() && shouldRecord()) {
            m_recorder.spool.countDroppedLaunch();
        }
        return;
    }

    const bool isSearching = m_inspector.seeksNans();
    // A check would distort the times by which an autotuner chooses, and it may cache that choice.
    const bool seeksNans = isSearching && !thisThread.isAutotuning;
    if (isSearching && function && thisThread.isAutotuning) {
        m_inspector.beforeTrial(call, *function, mayWait);
    }
    if (function && !launch.isFirst && !prints && !function->launchCount && !isSearching) {
        slotOf(call.function) = {call.function, function->id, m_handleEpoch.load(std::memory_order_relaxed)};
    }
    const bool isChosen = function && countLaunch(*function);
    launch.isInspected = isChosen || (function && seeksNans);
    const bool isWatched = launch.isInspected || prints || launch.isFirst || standInFlags != 0;
    writeIssue(call, function ? function->id : 0,
               standInFlags | (function ? 0U : spool::Graph) | (isWatched ? spool::Watched : 0U) |
                   (seeksNans ? spool::NanWanted : 0U) | (thisThread.isAutotuning ? spool::AutotuneTrial : 0U));
    launch.isIssued = true;
    if (launch.isInspected) {
        m_inspector.beforeLaunch(call, *function, isChosen && function->wantsSnapshots, mayWait);
    }
    if (prints) {
        beginPrinting();
    }
    launch.isSampled = isChosen && function->wantsSamples && standInFlags == 0 && mayWait && m_sampler.begin(call);
}

// Returns whether this launch is among those that --launches chooses.
bool Collector::countLaunch(Function& function) const {
    if (!function.launchCount || thisThread.isAutotuning) {
        return false;
    }
    const std::uint64_t number = function.launchCount->fetch_add(1);
    return number >= m_recorder.control.firstLaunch && number < m_recorder.control.endLaunch;
}

void Collector::exitLaunch(bool ran) {
    OpenLaunch& launch = thisThread.launch;
    if (launch.isFirst && !launch.function->hasBinary) {
        m_functions.seekBinary(launch.call.function, *launch.function);
        if (launch.isIssued && ran && launch.function->prints) {
            beginPrinting();
        }
    }
    if (launch.isIssued && !ran) {
        m_recorder.flag(launch.call.correlation, spool::Refused);
    }
    if (launch.isSampled) {
        m_sampler.end(launch.call, *launch.function);
    }
    if (launch.isPrinting) {
        m_prints.end(launch.call, *launch.function);
        m_recorder.flag(launch.call.correlation, spool::Synchronised);
    }
    if (launch.isInspected) {
        m_inspector.afterLaunch(launch.call, ran);
    }
    launch = {};
}

Functions::Found Collector::identify(CUfunction handle, const char* symbol) {
    const auto [function, isNew] = m_functions.find(handle, symbol);
    if (isNew && !m_functions.knowsModuleOf(handle) && m_recorder.cuda.cuKernelGetFunction && m_openCaptures == 0) {
        // The launch is about to load the module. Doing so now shows whether the kernel prints while there is still
        // time to make room.
        CUfunction loaded = nullptr;
        m_recorder.cuda.cuKernelGetFunction(&loaded, reinterpret_cast<CUkernel>(handle));
        m_functions.seekBinary(handle, function);
    }
    return {function, isNew};
}

void Collector::beginPrinting() {
    OpenLaunch& launch = thisThread.launch;
    launch.isPrinting = m_openCaptures == 0 && m_prints.begin(launch.call, !m_functions.hasCollectives());
}

bool Collector::isCaptured(CUstream stream) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return m_recorder.cuda.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Collector::writeIssue(const LaunchCall& call, std::uint32_t function, std::uint32_t flags) {
    KnownStream& stream = thisThread.stream;
    const std::uint32_t epoch = m_handleEpoch.load(std::memory_order_relaxed);
    if (stream.epoch != epoch || stream.context != call.context || stream.handle != call.stream) {
        stream = {epoch, call.context, call.stream};
        const bool perThread = call.stream == CU_STREAM_PER_THREAD;
        m_recorder.cupti.cuptiGetDeviceId(call.context, &stream.device);
        m_recorder.cupti.cuptiGetStreamIdEx(call.context, call.stream, perThread ? 1 : 0, &stream.id);
    }
    m_recorder.spool.append(
        spool::Issue{now(), call.correlation, function, flags, stream.device, stream.id, call.grid});
}

} // namespace kdbg::cupti
