#include "tests/collectors/stand_in/stand_in.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

using kdbg::stand_in::Record;
using kdbg::stand_in::tracing;

namespace {

// Longer than any record, as a newer CUPTI's are, so a reader must step with cuptiActivityGetNextRecord.
constexpr std::size_t kRecordSize = 256;

CUpti_BuffersCallbackRequestFunc requestBuffer = nullptr;
CUpti_BuffersCallbackCompleteFunc completeBuffer = nullptr;

struct Buffer {
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
};
Buffer current;

/// Returns how many records the buffer held.
std::size_t handBack() {
    const Buffer full = std::exchange(current, {});
    if (full.bytes) {
        completeBuffer(nullptr, 0, full.bytes, full.size, full.used);
    }
    return full.used / kRecordSize;
}

CUptiResult subscribe(CUpti_CallbackFunc callback, void* user) {
    if (const char* error = std::getenv("STAND_IN_SUBSCRIBE_ERROR")) {
        return static_cast<CUptiResult>(std::strtol(error, nullptr, 10));
    }
    if (tracing().subscriber) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    tracing().subscriber = callback;
    tracing().user = user;
    return CUPTI_SUCCESS;
}

void setCallback(std::uint32_t enable, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (enable != 0) {
        tracing().callbacks.emplace(domain, id);
    } else {
        tracing().callbacks.erase({domain, id});
    }
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style
CUptiResult cuptiGetVersion(uint32_t* version) {
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
    *text = "CUPTI_ERROR_NOT_INITIALIZED";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback, void* user) {
    return subscribe(callback, user);
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback, void* user,
                              CUpti_SubscriberParams* /*parameters*/) {
    return subscribe(callback, user);
}

/// As in the real one, correlation ids start again.
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
    tracing().subscriber = nullptr;
    tracing().callbacks.clear();
    tracing().correlation = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
    const std::scoped_lock lock(tracing().mutex);
    tracing().kinds.clear();
    tracing().clock = nullptr;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    setCallback(enable, domain, id);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/, CUpti_CallbackDomain domain) {
    for (CUpti_CallbackId id = 0; id <= kdbg::stand_in::kRecaptureCallback; ++id) {
        setCallback(enable, domain, id);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize: *name = "cuCtxSynchronize"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds: *name = "cuMemcpyDtoH_v2_ptds"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2: *name = "cuStreamBeginCapture_v2"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture: *name = "cuStreamEndCapture"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: *name = "cuLaunchKernel"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx: *name = "cuLaunchKernelEx"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch: *name = "cuGraphLaunch"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData: *name = "cuModuleLoadData"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2: *name = "cuMemAlloc_v2"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync: *name = "cuMemcpyAsync"; break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async: *name = "cuMemsetD8Async"; break;
    case kdbg::stand_in::kRecaptureCallback: *name = "cuStreamBeginRecaptureToGraph"; break;
    default: return CUPTI_ERROR_INVALID_PARAMETER;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext /*context*/, uint32_t* device) {
    *device = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*perThread*/, uint32_t* id) {
    *id = kdbg::stand_in::idOf(stream);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
    *id = reinterpret_cast<std::uintptr_t>(node);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    tracing().clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    requestBuffer = request;
    completeBuffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    const std::scoped_lock lock(tracing().mutex);
    tracing().kinds.insert(kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    const std::scoped_lock lock(tracing().mutex);
    tracing().kinds.erase(kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    static auto* const turn = new std::mutex;
    const std::scoped_lock flushing(*turn);
    const bool isForced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    std::vector<Record> records;
    {
        const std::scoped_lock lock(tracing().mutex);
        records.swap(tracing().records);
    }
    // As in the real one, a record without times holds back its buffer, with the finished records that are in it.
    const auto isUnfinished = [](const Record& record) {
        return std::visit([](const auto& fields) { return fields.end == 0; }, record);
    };
    const auto held = isForced ? records.end() : std::ranges::find_if(records, isUnfinished);
    std::size_t delivered = 0;
    for (const Record& record : std::span(records.begin(), held)) {
        if (std::size_t mostRecords = 0; !current.bytes) {
            requestBuffer(&current.bytes, &current.size, &mostRecords);
        }
        std::visit([](const auto& fields) { std::memcpy(current.bytes + current.used, &fields, sizeof fields); },
                   record);
        current.used += kRecordSize;
        delivered += current.used == current.size ? handBack() : 0;
    }
    delivered += held == records.end() ? handBack() : 0;

    const std::scoped_lock lock(tracing().mutex);
    tracing().records.insert(tracing().records.begin(), held, records.end());
    tracing().undelivered -= delivered;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
    std::uint8_t* next = *record ? reinterpret_cast<std::uint8_t*>(*record) + kRecordSize : buffer;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
    const std::scoped_lock lock(tracing().mutex);
    *dropped = std::exchange(tracing().dropped, 0);
    return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
