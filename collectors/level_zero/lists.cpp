#include "collectors/level_zero/lists.h"

#include <algorithm>

namespace kdbg::level_zero {

const std::shared_ptr<Context>& Lists::context(ze_context_handle_t handle, ze_driver_handle_t driver) {
    KnownContext& known = m_contexts[handle];
    if (!known.context) {
        // SYCL has a front end of its own to the loader, which leaves the one that we call unset. The driver is
        // already running by now.
        const Api& api = m_recorder.api;
        if (api.zeContextGetStatus(handle) == ZE_RESULT_ERROR_UNINITIALIZED) {
            check(api.zeInit(ZE_INIT_FLAG_GPU_ONLY), "zeInit");
        }
        known.context = std::make_shared<Context>(api, handle);
    }
    known.driver = driver ? driver : known.driver;
    return known.context;
}

bool Lists::isOnGpus(ze_context_handle_t handle) {
    context(handle);
    ze_driver_handle_t driver = m_contexts[handle].driver;
    const auto isGpu = [this](ze_device_handle_t it) {
        return propertiesOf(m_recorder.api, it).type == ZE_DEVICE_TYPE_GPU;
    };
    return !driver || std::ranges::all_of(devicesOf(m_recorder.api, driver), isGpu);
}

void Lists::contextEnding(ze_context_handle_t handle) {
    const auto known = m_contexts.find(handle);
    if (known == m_contexts.end()) {
        return;
    }
    const std::shared_ptr<Context> ending = known->second.context;
    m_contexts.erase(known);
    m_flights.settleAll([&](const Flight& flight) { return flight.lane->context == ending; });
    std::erase_if(m_lists, [&](const auto& entry) { return entry.second.context == ending; });
    std::erase_if(m_queues, [&](const auto& entry) { return entry.second->context == ending; });
    ending->release();
}

Device& Lists::device(ze_device_handle_t handle, ze_context_handle_t context) {
    if (const auto known = m_devices.find(handle); known != m_devices.end()) {
        return known->second;
    }
    this->context(context);
    ze_driver_handle_t driver = m_contexts[context].driver;
    const auto ordinal = static_cast<std::uint32_t>(m_devices.size());
    return m_devices.try_emplace(handle, m_recorder, handle, ordinal, driver ? versionOf(m_recorder.api, driver) : "")
        .first->second;
}

LanePtr Lists::makeLane(ze_context_handle_t context, ze_device_handle_t device) {
    return std::make_shared<Lane>(this->context(context), &this->device(device, context), ++m_streams);
}

void Lists::queueCreated(ze_command_queue_handle_t handle, ze_context_handle_t context, ze_device_handle_t device) {
    m_queues[handle] = makeLane(context, device);
}

LanePtr Lists::queue(ze_command_queue_handle_t handle) const {
    const auto known = m_queues.find(handle);
    return known == m_queues.end() ? nullptr : known->second;
}

void Lists::fenceSignalled(ze_fence_handle_t fence) {
    for (const auto& [handle, lane] : m_queues) {
        lane->drains += lane->lastFence == fence ? 1 : 0;
    }
}

List& Lists::add(ze_command_list_handle_t handle, ze_context_handle_t context, ze_device_handle_t device,
                 std::uint32_t queueGroup) {
    destroying(handle);
    const Device& owner = this->device(device, context);
    List& list = m_lists[handle];
    list.handle = handle;
    list.context = this->context(context);
    list.computes = owner.computesIn(queueGroup);
    list.isLeftAlone = !owner.canBeTimed();
    list.recording = ++m_recordings;
    return list;
}

void Lists::regularCreated(ze_command_list_handle_t handle, ze_context_handle_t context, ze_device_handle_t device,
                           const ze_command_list_desc_t& description) {
    List& list = add(handle, context, device, description.commandQueueGroupOrdinal);
    list.isInOrder = (description.flags & later::kInOrderList) != 0;
    list.isLeftAlone = list.isLeftAlone || (description.flags & later::kCloneableList) != 0 ||
                       findExtension(description.pNext, later::kMutableListDescription);
}

void Lists::immediateCreated(ze_command_list_handle_t handle, ze_context_handle_t context, ze_device_handle_t device,
                             const ze_command_queue_desc_t& description) {
    List& list = add(handle, context, device, description.ordinal);
    list.lane = makeLane(context, device);
    list.isInOrder = list.lane->isInOrder = (description.flags & later::kInOrderQueue) != 0;
}

void Lists::cloned(ze_command_list_handle_t clone, ze_command_list_handle_t original) {
    if (const List* list = find(original); list && list->isLeftAlone) {
        (m_lists[clone] = *list).handle = clone;
    }
}

void Lists::resetting(ze_command_list_handle_t handle) {
    if (List* list = find(handle)) {
        m_flights.retire(*list);
        list->commands.clear();
        list->end.reset();
        list->overlapLane.reset();
        list->recording = ++m_recordings;
    }
}

void Lists::destroying(ze_command_list_handle_t handle) {
    resetting(handle);
    m_lists.erase(handle);
}

List* Lists::find(ze_command_list_handle_t handle) {
    const auto known = m_lists.find(handle);
    return known == m_lists.end() ? nullptr : &known->second;
}

} // namespace kdbg::level_zero
