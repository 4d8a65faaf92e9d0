#include "collectors/cupti/graph_executables.h"

#include <memory>
#include <unordered_set>
#include <utility>

namespace kdbg::cupti {
namespace {

/// While this thread instantiates a graph: the id of each node's copy. A plain pointer, as calls may come during exit.
using CloneIds = std::unordered_map<std::uint64_t, std::uint64_t>;
thread_local CloneIds* clonesDuringCall = nullptr;

} // namespace

std::uint64_t GraphExecutables::idOf(CUgraphNode node) const {
    std::uint64_t id = 0;
    m_recorder.cupti.cuptiGetGraphNodeId(node, &id);
    return id;
}

void GraphExecutables::nodeCloned(CUgraphNode clone, CUgraphNode original) {
    const spool::Node node{.id = idOf(clone), .original = idOf(original)};
    m_recorder.spool.append(spool::RecordType::Node, {spool::bytesOf(node)});
    if (clonesDuringCall) {
        (*clonesDuringCall)[node.original] = node.id;
    }
}

void GraphExecutables::onCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const bool isEntry = data.callbackSite == CUPTI_API_ENTER;
    const bool succeeded = !isEntry && *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
    // The versions of each function begin with the same parameters.
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2:
        if (const auto* call = static_cast<const cuGraphExecUpdate_v2_params*>(data.functionParams); succeeded) {
            updated(call->hGraphExec, nullptr, call->hGraph);
        }
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecChildGraphNodeSetParams:
        if (const auto* call = static_cast<const cuGraphExecChildGraphNodeSetParams_params*>(data.functionParams);
            succeeded) {
            updated(call->hGraphExec, call->hNode, call->childGraph);
        }
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy:
        if (isEntry) {
            const std::scoped_lock lock(m_mutex);
            m_executables.erase(static_cast<const cuGraphExecDestroy_params*>(data.functionParams)->hGraphExec);
        }
        break;
    default:
        if (const auto* call = static_cast<const cuGraphInstantiateWithFlags_params*>(data.functionParams);
            succeeded && clonesDuringCall) {
            instantiated(*call->phGraphExec, call->hGraph);
        }
        delete std::exchange(clonesDuringCall, isEntry ? new CloneIds : nullptr);
        break;
    }
}

void GraphExecutables::instantiated(CUgraphExec executable, CUgraph graph) {
    Executable copies;
    for (CUgraphNode node : nodesOf(graph)) {
        const std::uint64_t original = idOf(node);
        copies.places[original] = copies.nodes.size();
        // A child graph's nodes may be copied more than once on their way into the executable.
        Copy& copy = copies.nodes.emplace_back(Copy{original});
        while (auto clone = clonesDuringCall->extract(copy.id)) {
            copy.id = clone.mapped();
        }
    }
    const std::scoped_lock lock(m_mutex);
    m_executables[executable] = std::move(copies);
}

void GraphExecutables::updated(CUgraphExec executable, CUgraphNode child, CUgraph graph) {
    std::vector<std::uint64_t> sources;
    for (CUgraphNode node : nodesOf(graph)) {
        sources.push_back(idOf(node));
    }
    const std::uint64_t childId = child ? idOf(child) : 0;

    const std::scoped_lock lock(m_mutex);
    Executable& copies = m_executables[executable];
    const auto parent = copies.places.find(childId);
    const std::size_t first = parent == copies.places.end() ? 0 : parent->second + 1;
    const bool isPaired =
        child ? first > 0 && first + sources.size() <= copies.nodes.size() : sources.size() == copies.nodes.size();
    // Nodes that cannot be paired lose their functions, since no IR is better than that of another kernel.
    for (std::size_t index = first; index < (isPaired ? first + sources.size() : copies.nodes.size()); ++index) {
        copies.nodes[index].function = nullptr;
        const spool::Node node{.id = copies.nodes[index].id, .original = isPaired ? sources[index - first] : 0};
        m_recorder.spool.append(spool::RecordType::Node, {spool::bytesOf(node)});
    }
}

std::optional<std::uint64_t> GraphExecutables::changedNodeOf(const NodeCall& call) {
    const std::uint64_t id = idOf(call.node);
    if (!call.executable) {
        return id;
    }
    const std::scoped_lock lock(m_mutex);
    Executable& copies = m_executables[call.executable];
    const auto place = copies.places.find(id);
    if (place == copies.places.end()) {
        return std::nullopt;
    }
    Copy& copy = copies.nodes[place->second];
    return std::exchange(copy.function, call.function) == call.function ? std::nullopt : std::optional(copy.id);
}

std::vector<CUgraphNode> GraphExecutables::dependenciesOf(CUgraphNode node) const {
    std::size_t count = 0;
    m_recorder.cuda.cuGraphNodeGetDependencies(node, nullptr, nullptr, &count);
    std::vector<CUgraphNode> nodes(count);
    std::vector<CUgraphEdgeData> edges(count);
    if (count > 0) {
        m_recorder.cuda.cuGraphNodeGetDependencies(node, nodes.data(), edges.data(), &count);
    }
    return nodes;
}

// The driver pairs the nodes that nothing depends on in the order of their creation, and from there goes by the order
// of each node's dependencies.
std::vector<CUgraphNode> GraphExecutables::nodesOf(CUgraph graph) const {
    const Driver& cuda = m_recorder.cuda;
    std::size_t count = 0;
    if (!cuda.cuGraphNodeGetDependencies || cuda.cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS ||
        count == 0) {
        return {};
    }
    std::vector<CUgraphNode> pending(count);
    cuda.cuGraphGetNodes(graph, pending.data(), &count);
    std::unordered_map<CUgraphNode, std::vector<CUgraphNode>> dependencies;
    std::unordered_set<CUgraphNode> awaited;
    for (CUgraphNode node : pending) {
        const std::vector<CUgraphNode>& earlier = dependencies[node] = dependenciesOf(node);
        awaited.insert(earlier.begin(), earlier.end());
    }
    std::erase_if(pending, [&](CUgraphNode node) { return awaited.contains(node); });

    std::vector<CUgraphNode> order;
    while (!pending.empty()) {
        const auto unvisited = dependencies.extract(pending.back());
        pending.pop_back();
        if (!unvisited) {
            continue;
        }
        CUgraphNode node = order.emplace_back(unvisited.key());
        pending.insert(pending.end(), unvisited.mapped().begin(), unvisited.mapped().end());
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
        cuda.cuGraphNodeGetType(node, &type);
        if (CUgraph child = nullptr;
            type == CU_GRAPH_NODE_TYPE_GRAPH && cuda.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS) {
            const std::vector<CUgraphNode> inner = nodesOf(child);
            order.insert(order.end(), inner.begin(), inner.end());
        }
    }
    return order;
}

} // namespace kdbg::cupti
