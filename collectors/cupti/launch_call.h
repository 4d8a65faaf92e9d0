#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>

namespace kdbg::cupti {

/// One call that launches a kernel or a graph, whichever of the driver's functions it came through.
struct LaunchCall {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    /// Null for a graph.
    CUfunction function = nullptr;
    std::array<std::uint32_t, 3> grid{};
    void** parameters = nullptr;
    void** extra = nullptr;
    std::uint32_t correlation = 0;
};

constexpr std::array kLaunchCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
};

/// `id` is one of kLaunchCallbacks.
LaunchCall decodeLaunch(CUpti_CallbackId id, const CUpti_CallbackData& data, std::uint32_t correlation);

} // namespace kdbg::cupti
