#pragma once

#include <cupti.h>

#include <array>

namespace kdbg::cupti {

/// One call that gives a graph's node its kernel, other than by capturing a launch.
struct NodeCall {
    CUgraphNode node = nullptr;
    /// Null for a node of another kind.
    CUfunction function = nullptr;
    /// Set if only this executable's copy of the node gets it.
    CUgraphExec executable = nullptr;
};

constexpr std::array kNodeCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode,
    CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode,
    CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams,
};

/// `id` is one of kNodeCallbacks, and the call has succeeded.
NodeCall decodeNodeCall(CUpti_CallbackId id, const void* parameters);
NodeCall nodeCallOf(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& kernel);

} // namespace kdbg::cupti
