#include "core/explain/chain/launches.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/tensor/codes.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::explain {

Launches::Launches(const session::Session& session, const Progress& progress)
    : m_session(session), m_progress(progress), m_order(session.launches), m_calls(analysis::recordedCalls(session)) {
    std::erase_if(m_calls, [](const analysis::RecordedCall& call) { return !call.launch; });
    for (const tensor::Tensor& tensor : session.tensors) {
        const bool isArgument =
            tensor.origin.source == tensor::Source::Before || tensor.origin.source == tensor::Source::After;
        if (isArgument && tensor.origin.launch && analysis::addressOf(tensor)) {
            m_snapshots[*tensor.origin.launch].push_back(&tensor);
        }
    }
    std::ranges::transform(m_snapshots, std::back_inserter(m_snapshotted), [](const auto& it) { return it.first; });
    std::ranges::sort(m_snapshotted, [&](LaunchId later, LaunchId earlier) { return isEarlier(earlier, later); });
}

bool Launches::isEarlier(LaunchId first, LaunchId second) const {
    return std::pair(m_session.launches[first].start, first) < std::pair(m_session.launches[second].start, second);
}

bool Launches::shareMemory(LaunchId first, LaunchId second) const {
    const timeline::LaunchTable& table = m_session.launches;
    return table.trackOf(table[first]).process == table.trackOf(table[second]).process;
}

const analysis::RecordedCall* Launches::callOf(LaunchId launch) {
    const auto call = std::ranges::find(m_calls, launch, &analysis::RecordedCall::launch);
    if (call == m_calls.end()) {
        return nullptr;
    }
    if (!m_kernels.contains(call->kernel)) {
        m_kernels[call->kernel] = TracedKernel::read(m_session, call->kernel);
    }
    return m_kernels[call->kernel] ? &*call : nullptr;
}

std::shared_ptr<const TracedKernel> Launches::kernelOf(LaunchId launch) {
    return m_kernels.at(callOf(launch)->kernel);
}

FlowPtr Launches::trace(LaunchId launch, const Dim3& program) {
    if (const auto known = m_flows.find({launch, program}); known != m_flows.end()) {
        return known->second;
    }
    return std::make_shared<CellFlow>(
        std::make_shared<ProgramTrace>(kernelOf(launch), *callOf(launch), program, m_progress));
}

FlowPtr Launches::flowOf(LaunchId launch, const Dim3& program) {
    return m_flows.emplace(std::pair(launch, program), trace(launch, program)).first->second;
}

TensorId Launches::idOf(const tensor::Tensor& tensor) const {
    return static_cast<TensorId>(&tensor - m_session.tensors.data());
}

std::string Launches::shortName(std::string_view kernel) {
    constexpr std::size_t kLongestName = 80;
    return shortened(analysis::withoutScope(kernel), kLongestName);
}

std::string Launches::describe(LaunchId launch) const {
    const std::string name = analysis::nameOf(m_session, m_session.launches.setupOf(launch));
    const std::optional<std::size_t> number = m_order.numberOf(launch);
    return number ? fmt::format("launch {} ({})", *number, shortName(name)) : "a " + name;
}

std::optional<Location> Launches::snapshotAt(LaunchId launch, tensor::Source side, std::uint64_t address,
                                             std::size_t width) const {
    if (const auto snapshots = m_snapshots.find(launch); snapshots != m_snapshots.end()) {
        for (const tensor::Tensor* snapshot : snapshots->second) {
            if (const auto location = locationAt(snapshot, address, width);
                location && snapshot->origin.source == side) {
                return location;
            }
        }
    }
    return std::nullopt;
}

std::optional<Location> Launches::lastSeen(LaunchId last, std::uint64_t address, std::size_t width) const {
    for (const LaunchId launch : m_snapshotted) {
        if (!isEarlier(last, launch) && shareMemory(launch, last)) {
            if (const auto location = snapshotAt(launch, tensor::Source::After, address, width)) {
                return location;
            }
        }
    }
    return std::nullopt;
}

std::optional<Location> Launches::locationOfLoad(const CellFlow& flow, Cell lane) const {
    const Lane load = flow.laneOf(lane);
    const analysis::RecordedCall& call = flow.trace().call();
    if (load.isMasked || !load.address) {
        return std::nullopt;
    }
    const std::size_t width = tensor::bytesOf(load.element);
    const std::optional<std::size_t> argument = load.origin > 0 ? call.argumentAt(load.origin - 1) : std::nullopt;
    const std::optional<Location> own = locationAt(argument ? call.before[*argument] : nullptr, *load.address, width);
    return own ? own : snapshotAt(*call.launch, tensor::Source::Before, *load.address, width);
}

} // namespace kdbg::explain
