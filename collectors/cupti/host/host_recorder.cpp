#include "collectors/cupti/host/host_recorder.h"

#include "collectors/cupti/collector.h"

#include <algorithm>

#include <sys/syscall.h>

namespace kdbg::cupti::host {
namespace {

using spool::CallKind;

constexpr std::uint64_t kSamplePeriod = 1'000'000;
/// In a long pause, samples thin out to this.
constexpr std::uint64_t kLongestSamplePeriod = 50'000'000;
/// A shorter pause is the ordinary work between two launches.
constexpr std::uint64_t kShortestPause = 100'000;

/// The call that this thread is in the middle of. The driver's calls to itself are part of it.
struct OpenCall {
    std::uint32_t depth = 0;
    /// This changes when kdbg gives way to another profiler, and so may miss the end of a call.
    std::uint32_t correlationBase = 0;
    CUpti_CallbackId id = 0;
    std::uint32_t origin = 0;
    std::uint64_t start = 0;
    /// When it last finished loading a module, or 0.
    std::uint64_t loaded = 0;
    std::uint32_t thread = 0;
};

thread_local OpenCall openCall;

std::uint32_t threadId(OpenCall& call) {
    if (call.thread == 0) {
        call.thread = static_cast<std::uint32_t>(syscall(SYS_gettid));
    }
    return call.thread;
}

std::string_view functionName(const Cupti& cupti, CUpti_CallbackId id) {
    const char* name = nullptr;
    return cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name ? name : "";
}

bool givesWork(CallKind kind) {
    return kind <= CallKind::Memset;
}

} // namespace

HostRecorder::HostRecorder(Collector& collector, const Target& target)
    : m_collector(collector), m_recorder(collector.recorder()), m_target(target), m_origins(m_recorder, target) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
        m_kinds[id] = spool::callKindOf(functionName(m_recorder.cupti, id));
    }
}

void HostRecorder::onDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    if (id >= kCallbackIdLimit || !m_kinds[id]) {
        return;
    }
    OpenCall& call = openCall;
    if (const std::uint32_t base = m_recorder.correlationOf(0); std::exchange(call.correlationBase, base) != base) {
        call.depth = 0;
    }
    if (data.callbackSite == CUPTI_API_ENTER) {
        if (call.depth++ == 0) {
            enter(id);
        }
    } else if (call.depth > 0) {
        --call.depth;
        if (call.depth == 0) {
            leave(data);
        }
    }
}

void HostRecorder::enter(CUpti_CallbackId id) {
    OpenCall& call = openCall;
    const CallKind kind = *m_kinds[id];
    const std::uint32_t thread = threadId(call);
    if (m_driverThread.load(std::memory_order_relaxed) == thread) {
        m_quietSince.store(spool::kLatestTime, std::memory_order_relaxed);
    }
    const Origins::Found found = m_origins.here(givesWork(kind));
    const std::uint32_t driver = m_driverThread.load(std::memory_order_relaxed);
    if (driver != thread && found.isInProgram && (kind <= CallKind::GraphLaunch || driver == 0)) {
        m_driverState = addressOf(m_target.python.load()->PyGILState_GetThisThreadState());
        m_driverThread = thread;
        m_quietSince = spool::kLatestTime;
    }
    call.id = id;
    call.origin = found.origin;
    call.loaded = 0;
    call.start = now();
}

void HostRecorder::leave(const CUpti_CallbackData& data) {
    const OpenCall& call = openCall;
    const std::uint64_t end = now();
    const CallKind kind = *m_kinds[call.id];
    if (m_driverThread.load(std::memory_order_relaxed) == call.thread ||
        (givesWork(kind) && m_quietSince.load(std::memory_order_relaxed) != spool::kLatestTime)) {
        m_quietSince.store(end, std::memory_order_relaxed);
    }
    if (!m_collector.isRecording()) {
        return;
    }
    const bool hasLoaded = call.loaded != 0 && givesWork(kind);
    if (hasLoaded) {
        write({call.start, call.loaded, 0, 0, call.thread, call.origin}, 0);
    }
    write({hasLoaded ? call.loaded : call.start, end, m_recorder.correlationOf(data.correlationId), 0, call.thread,
           call.origin},
          call.id);
}

void HostRecorder::write(spool::HostCall call, CUpti_CallbackId id) {
    const std::scoped_lock lock(m_mutex);
    std::uint32_t& function = m_functions[id];
    if (function == 0) {
        function = ++m_functionCount;
        m_recorder.spool.append(spool::RecordType::HostFunction,
                                {id == 0 ? spool::kLazyLoading : functionName(m_recorder.cupti, id)});
    }
    call.function = function;
    m_recorder.spool.append(spool::RecordType::HostCall, {m_coder.pack(call)});
}

void HostRecorder::onResource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
    OpenCall& call = openCall;
    const auto* graph = static_cast<const CUpti_GraphData*>(data.resourceDescriptor);
    spool::HostNode node{};
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        call.loaded = now();
        return;
    }
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
        m_recorder.cupti.cuptiGetGraphNodeId(graph->originalNode, &node.original);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && call.depth > 0 && givesWork(*m_kinds[call.id])) {
        node.origin = call.origin;
    } else {
        return;
    }
    m_recorder.cupti.cuptiGetGraphNodeId(graph->node, &node.id);
    m_recorder.spool.append(spool::RecordType::HostNode, {spool::bytesOf(node)});
}

void HostRecorder::addEvent(std::uint64_t start, std::string_view fields) {
    const std::uint64_t end = now();
    if (m_driverThread == threadId(openCall) && openCall.depth == 0) {
        m_quietSince = end;
    }
    if (!m_collector.isRecording()) {
        return;
    }
    spool::FieldWriter place;
    place.add("start", start).add("end", end).add("thread", std::uint64_t{openCall.thread});
    place.add("origin", std::uint64_t{m_origins.here(false).origin});
    m_recorder.spool.append(spool::RecordType::HostEvent, {place.bytes(), fields});
}

std::uint64_t HostRecorder::sample() {
    const std::uint64_t time = now();
    const std::uint64_t quietSince = m_quietSince;
    const std::uint64_t start = std::max(std::exchange(m_lastSample, time), quietSince);
    if (quietSince + kShortestPause > time || m_target.compilations > 0 || !m_collector.isRecording()) {
        return kSamplePeriod;
    }
    spool::HostSample sample{start, time, m_driverThread, m_origins.sample(m_driverState)};
    if (sample.origin == 0) {
        sample.thread = static_cast<std::uint32_t>(getpid());
        sample.origin = m_origins.sample(m_target.mainThreadState);
    }
    // If a call has come meanwhile, the stack may be that call's.
    if (sample.origin != 0 && m_quietSince == quietSince) {
        m_recorder.spool.append(spool::RecordType::HostSample, {spool::bytesOf(sample)});
    }
    return std::clamp((time - quietSince) / 32, kSamplePeriod, kLongestSamplePeriod);
}

} // namespace kdbg::cupti::host
