#pragma once

#include "collectors/cupti/node_call.h"
#include "collectors/cupti/recorder.h"

#include <map>
#include <optional>
#include <unordered_map>

namespace kdbg::cupti {

constexpr std::array kExecutableCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecChildGraphNodeSetParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy,
};

/// An executable graph has copies of its graph's nodes, and keeps their ids when an update gives them other kernels.
/// This follows those copies.
class GraphExecutables {
public:
    explicit GraphExecutables(Recorder& recorder) : m_recorder(recorder) {}

    void nodeCloned(CUgraphNode clone, CUgraphNode original);
    /// `id` is one of kExecutableCallbacks.
    void onCall(CUpti_CallbackId id, const CUpti_CallbackData& data);
    /// The id of the node whose kernel the call has set. Absent if that is unknown, or the kernel is the same as
    /// before.
    std::optional<std::uint64_t> changedNodeOf(const NodeCall& call);
    std::uint64_t idOf(CUgraphNode node) const;

    /// The nodes of a graph and of its child graphs, in an order that is the same for graphs that can update each
    /// other. Empty with a driver older than CUDA 12.3.
    std::vector<CUgraphNode> nodesOf(CUgraph graph) const;

private:
    struct Copy {
        std::uint64_t id = 0;
        /// What a call last gave it, if any did.
        CUfunction function = nullptr;
    };
    struct Executable {
        /// In the order of nodesOf().
        std::vector<Copy> nodes;
        /// By the id of the node that each is a copy of.
        std::unordered_map<std::uint64_t, std::size_t> places;
    };

    void instantiated(CUgraphExec executable, CUgraph graph);
    /// `child` is null if the whole of it was updated.
    void updated(CUgraphExec executable, CUgraphNode child, CUgraph graph);
    std::vector<CUgraphNode> dependenciesOf(CUgraphNode node) const;

    Recorder& m_recorder;
    std::mutex m_mutex;
    std::map<CUgraphExec, Executable> m_executables;
};

} // namespace kdbg::cupti
