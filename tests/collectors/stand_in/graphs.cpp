// The driver's graphs. Each node depends on the one before it.

#include "tests/collectors/stand_in/machine.h"

#include <algorithm>
#include <optional>

using namespace kdbg::stand_in;

namespace {

using Graph = std::vector<CUgraphNode>;

struct Node {
    cuLaunchKernel_params launch{};
    CUgraphNode dependency = nullptr;
    CUgraphNode original = nullptr;
};

std::map<CUgraphNode, Node> nodes;
Graph* capturedGraph = nullptr;
/// While a graph is captured again: the place of the node that the next launch goes into.
std::optional<std::size_t> recaptured;

Graph& graphOf(void* handle) {
    return *static_cast<Graph*>(handle);
}

CUgraphNode addNode(Graph& graph, const cuLaunchKernel_params& launch) {
    auto* node = newHandle<CUgraphNode>();
    nodes[node] = {launch, graph.empty() ? nullptr : graph.back()};
    return graph.emplace_back(node);
}

} // namespace

void kdbg::stand_in::capture(const cuLaunchKernel_params& launch) {
    if (recaptured) {
        nodes[capturedGraph->at((*recaptured)++)].launch = launch;
    } else {
        CUpti_GraphData created{.node = addNode(*capturedGraph, launch)};
        notifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &created);
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    *status = stream && stream == machine().capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    const cuStreamBeginCapture_v2_params parameters{stream, mode};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, &parameters);
    machine().capturing = stream;
    capturedGraph = new Graph;
    recaptured.reset();
    return call.finish(CUDA_SUCCESS);
}

extern "C" CUresult cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode /*mode*/, CUgraph graph) {
    Call call(kRecaptureCallback, nullptr);
    machine().capturing = stream;
    capturedGraph = &graphOf(graph);
    recaptured = 0;
    return call.finish(CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    const cuStreamEndCapture_params parameters{stream, graph};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, &parameters);
    machine().capturing = nullptr;
    *graph = reinterpret_cast<CUgraph>(capturedGraph);
    return call.finish(machine().isCaptureSpoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
    *graph = reinterpret_cast<CUgraph>(new Graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
    const cuGraphAddKernelNode_v2_params parameters{node, graph, dependencies, count, kernel};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2, &parameters);
    *node = addNode(graphOf(graph), {kernel->func, kernel->gridDimX, 1, 1});
    return call.finish(CUDA_SUCCESS);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* list, size_t* count) {
    *count = graphOf(graph).size();
    if (list) {
        std::ranges::copy(graphOf(graph), list);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* list, CUgraphEdgeData* /*edges*/, size_t* count) {
    *count = nodes.at(node).dependency ? 1 : 0;
    if (list) {
        *list = nodes.at(node).dependency;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode /*node*/, CUgraphNodeType* type) {
    *type = CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode /*node*/, CUgraph* /*child*/) {
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* kernel) {
    *kernel = {.func = nodes.at(node).launch.f};
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
    const cuGraphInstantiateWithFlags_params parameters{executable, graph, flags};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters);
    auto* copies = new Graph;
    for (CUgraphNode node : graphOf(graph)) {
        CUpti_GraphData cloned{.node = addNode(*copies, nodes[node].launch), .originalNode = node};
        nodes[cloned.node].original = node;
        notifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &cloned);
    }
    *executable = reinterpret_cast<CUgraphExec>(copies);
    return call.finish(CUDA_SUCCESS);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
    const cuGraphExecUpdate_v2_params parameters{executable, graph, result};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, &parameters);
    for (std::size_t index = 0; index < graphOf(graph).size(); ++index) {
        nodes[graphOf(executable).at(index)].launch = nodes[graphOf(graph)[index]].launch;
    }
    return call.finish(CUDA_SUCCESS);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
    const cuGraphExecKernelNodeSetParams_v2_params parameters{executable, node, kernel};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2, &parameters);
    for (CUgraphNode copy : graphOf(executable)) {
        if (nodes[copy].original == node) {
            nodes[copy].launch = {kernel->func, kernel->gridDimX, 1, 1};
        }
    }
    return call.finish(CUDA_SUCCESS);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    const cuGraphLaunch_params parameters{executable, stream};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters);
    for (CUgraphNode node : graphOf(executable)) {
        execute(nodes[node].launch, call.correlation(), node);
    }
    return call.finish(CUDA_SUCCESS);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
