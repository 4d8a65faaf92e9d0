#include "collectors/cupti/launch_call.h"

namespace kdbg::cupti {
namespace {

template <typename Parameters>
const Parameters& callParameters(const CUpti_CallbackData& data) {
    return *static_cast<const Parameters*>(data.functionParams);
}

template <typename Config>
void readConfig(const Config& config, LaunchCall& call) {
    call.stream = config.hStream;
    call.grid = {config.gridDimX, config.gridDimY, config.gridDimZ};
}

template <typename Parameters>
void readKernel(const Parameters& parameters, LaunchCall& call) {
    call.function = parameters.f;
    call.parameters = parameters.kernelParams;
    if constexpr (requires { parameters.extra; }) {
        call.extra = parameters.extra;
    }
    if constexpr (requires { parameters.config; }) {
        if (parameters.config) {
            readConfig(*parameters.config, call);
        }
    } else {
        readConfig(parameters, call);
    }
}

} // namespace

LaunchCall decodeLaunch(CUpti_CallbackId id, const CUpti_CallbackData& data, std::uint32_t correlation) {
    LaunchCall call{.context = data.context, .correlation = correlation};
    // Each _ptsz twin has the same parameters, but takes a null stream to mean the thread's own.
    bool perThread = false;
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: perThread = true; [[fallthrough]];
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: readKernel(callParameters<cuLaunchKernel_params>(data), call); break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: perThread = true; [[fallthrough]];
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
        readKernel(callParameters<cuLaunchKernelEx_params>(data), call);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz: perThread = true; [[fallthrough]];
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
        readKernel(callParameters<cuLaunchCooperativeKernel_params>(data), call);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz: perThread = true; [[fallthrough]];
    default: call.stream = callParameters<cuGraphLaunch_params>(data).hStream; break;
    }
    if (perThread && !call.stream) {
        call.stream = CU_STREAM_PER_THREAD;
    }
    return call;
}

} // namespace kdbg::cupti
