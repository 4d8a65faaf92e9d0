#include "collectors/cupti/node_call.h"

namespace kdbg::cupti {
namespace {

template <typename Kernel>
CUfunction functionOf(const Kernel& kernel) {
    if constexpr (requires { kernel.kern; }) {
        return kernel.func ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern);
    } else {
        return kernel.func;
    }
}

CUfunction functionOf(const CUgraphNodeParams& node) {
    return node.type == CU_GRAPH_NODE_TYPE_KERNEL ? functionOf(node.kernel) : nullptr;
}

template <typename Parameters>
NodeCall read(const void* untyped) {
    const auto& parameters = *static_cast<const Parameters*>(untyped);
    if constexpr (requires { parameters.hGraphExec; }) {
        return {parameters.hNode, functionOf(*parameters.nodeParams), parameters.hGraphExec};
    } else if constexpr (requires { parameters.hNode; }) {
        return {parameters.hNode, functionOf(*parameters.nodeParams)};
    } else {
        return {*parameters.phGraphNode, functionOf(*parameters.nodeParams)};
    }
}

} // namespace

NodeCall nodeCallOf(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& kernel) {
    return {node, functionOf(kernel)};
}

NodeCall decodeNodeCall(CUpti_CallbackId id, const void* parameters) {
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode: return read<cuGraphAddKernelNode_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2: return read<cuGraphAddKernelNode_v2_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams: return read<cuGraphKernelNodeSetParams_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphKernelNodeSetParams_v2:
        return read<cuGraphKernelNodeSetParams_v2_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode: return read<cuGraphAddNode_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2: return read<cuGraphAddNode_v2_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams:
        return read<cuGraphExecKernelNodeSetParams_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2:
        return read<cuGraphExecKernelNodeSetParams_v2_params>(parameters);
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams: return read<cuGraphExecNodeSetParams_params>(parameters);
    default: return read<cuGraphNodeSetParams_params>(parameters);
    }
}

} // namespace kdbg::cupti
