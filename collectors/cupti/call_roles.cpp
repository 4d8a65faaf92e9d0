#include "collectors/cupti/call_roles.h"

#include "collectors/cupti/graph_executables.h"
#include "collectors/cupti/launch_call.h"
#include "collectors/cupti/node_call.h"
#include "collectors/spool/host_format.h"

#include <algorithm>

namespace kdbg::cupti {
namespace {

constexpr std::array kModuleCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuModuleLoad,        CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
    CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx,  CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary,
    CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
};
constexpr std::array kResourceCallbacks = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,         CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,  CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
};

struct Family {
    std::string_view prefix;
    CallRole role;
};

// The first that matches counts.
constexpr auto kFamilies = std::to_array<Family>({
    {"cuStreamBeginCapture", CallRole::BeginCapture},
    {"cuStreamBeginRecapture", CallRole::BeginRecapture},
    {"cuStreamEndCapture", CallRole::EndCapture},
    {"cuCtxDestroy", CallRole::Reset},
    {"cuDevicePrimaryCtxReset", CallRole::Reset},
    {"cuCtxSynchronize", CallRole::Wait},
    {"cuEventQuery", CallRole::Wait},
    {"cuEventSynchronize", CallRole::Wait},
    {"cuStreamQuery", CallRole::Wait},
    {"cuStreamSynchronize", CallRole::Wait},
    {"cuMemcpyHtoDAsync", CallRole::None},
    {"cuMemcpyDtoDAsync", CallRole::None},
    {"cuMemcpy", CallRole::Wait},
});

Transfer transferNamed(std::string_view name) {
    const auto beginsWith = [name](std::initializer_list<std::string_view> prefixes) {
        return std::ranges::any_of(prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
    };
    // Without "_v2", most of these take addresses of 32 bits.
    if (name == "cuMemcpy" || name == "cuMemcpyAsync" ||
        beginsWith({"cuMemcpy_pt", "cuMemcpyAsync_pt", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2", "cuMemcpyDtoD_v2",
                    "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2"})) {
        return Transfer::Copy;
    }
    if (name.starts_with("cuMemset")) {
        return name.find("Async") != std::string_view::npos || name.find("_v2") != std::string_view::npos
                   ? Transfer::Memset
                   : Transfer::Other;
    }
    if (beginsWith({"cuMemcpy", "cuStreamWriteValue", "cuStreamBatchMemOp", "cuMemBatchDecompress", "cuLaunchGrid",
                    "cuLaunchCooperativeKernelMultiDevice"})) {
        return Transfer::Other;
    }
    return name.starts_with("cuIpcGetMemHandle") ? Transfer::Export : Transfer::None;
}

} // namespace

CallRoles::CallRoles(const Cupti& cupti) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
        const char* name = nullptr;
        if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name) {
            const auto* family = std::ranges::find_if(
                kFamilies, [name](const Family& it) { return std::string_view(name).starts_with(it.prefix); });
            m_roles[id] = family == kFamilies.end() ? CallRole::None : family->role;
            if (m_roles[id] == CallRole::None && spool::callKindOf(name) && collector::purposeIs("profile")) {
                m_roles[id] = CallRole::Timed;
            }
            m_transfers[id] = collector::purposeIs("check") ? transferNamed(name) : Transfer::None;
        }
    }
    // The parameters of these are read, so each must be known by itself.
    const auto assign = [this](const auto& ids, CallRole role) {
        for (const auto id : ids) {
            m_roles[id] = role;
        }
    };
    assign(kLaunchCallbacks, CallRole::Launch);
    assign(kModuleCallbacks, CallRole::Module);
    assign(kNodeCallbacks, CallRole::Node);
    assign(kExecutableCallbacks, CallRole::Executable);
}

bool CallRoles::needs(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        return std::ranges::any_of(kResourceCallbacks, [id](CUpti_CallbackId it) { return it == id; });
    }
    return domain == CUPTI_CB_DOMAIN_DRIVER_API && (of(id) != CallRole::None || transferOf(id) != Transfer::None);
}

} // namespace kdbg::cupti
