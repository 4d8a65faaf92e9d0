// Where each function of the specification has the arguments that the collector needs. Going by position, and not by
// the headers' structures, lets it follow functions that are newer than the headers.

#include "collectors/level_zero/calls.h"

namespace kdbg::level_zero {
namespace {

using ContextHandle = ze_context_handle_t;
using DeviceHandle = ze_device_handle_t;
using EventHandle = ze_event_handle_t;
using KernelHandle = ze_kernel_handle_t;
using ListHandle = ze_command_list_handle_t;
using PoolHandle = ze_event_pool_handle_t;
using QueueHandle = ze_command_queue_handle_t;

/// Nearly every append ends with the event to signal, the number of events to wait for, and those events.
AppendCall appendWithEventAt(std::size_t position, Arguments call) {
    return {call.at<ListHandle>(0), &call.at<EventHandle>(position), &call.at<std::uint32_t>(position + 1),
            &call.at<EventHandle*>(position + 2)};
}

template <std::size_t EventAt>
OpenCallPtr launch(Collector& collector, Arguments call) {
    auto* kernel = call.at<KernelHandle>(1);
    const auto* groups = call.at<const ze_group_count_t*>(2);
    return kernel && groups ? collector.appendLaunch(appendWithEventAt(EventAt, call), kernel, groups) : nullptr;
}

OpenCallPtr launchIndirect(Collector& collector, Arguments call) {
    auto* kernel = call.at<KernelHandle>(1);
    return kernel ? collector.appendLaunch(appendWithEventAt(3, call), kernel, nullptr) : nullptr;
}

OpenCallPtr launchWithArguments(Collector& collector, Arguments call) {
    auto* kernel = call.at<KernelHandle>(1);
    if (!kernel) {
        return nullptr;
    }
    collector.kernels.setGroupSize(kernel, call.at<std::array<std::uint32_t, 3>>(3));
    collector.kernels.setArguments(kernel, call.at<void**>(4));
    return collector.appendLaunch(appendWithEventAt(6, call), kernel, &call.at<ze_group_count_t>(2));
}

OpenCallPtr launchSeveralIndirect(Collector& collector, Arguments call) {
    return collector.appendUnseen(appendWithEventAt(5, call),
                                  "The kernels of zeCommandListAppendLaunchMultipleKernelsIndirect "
                                  "are missing, since only the device knows which of them ran.");
}

OpenCallPtr launchGraph(Collector& collector, Arguments call) {
    return collector.appendUnseen(appendWithEventAt(3, call), "The work inside Level Zero graphs is missing.");
}

template <std::size_t From, std::size_t Size, std::size_t EventAt>
OpenCallPtr copy(Collector& collector, Arguments call) {
    return collector.appendCopy(appendWithEventAt(EventAt, call), call.at<void*>(1), call.at<void*>(From),
                                call.at<std::size_t>(Size));
}

OpenCallPtr copyRegion(Collector& collector, Arguments call) {
    const auto* region = call.at<const ze_copy_region_t*>(2);
    const std::uint64_t bytes =
        region ? std::uint64_t{region->width} * region->height * std::max(region->depth, 1U) : 0;
    return collector.appendCopy(appendWithEventAt(9, call), call.at<void*>(1), call.at<void*>(5), bytes);
}

template <bool ToMemory, bool FromMemory, std::size_t EventAt>
OpenCallPtr copyImage(Collector& collector, Arguments call) {
    return collector.appendCopy(appendWithEventAt(EventAt, call), ToMemory ? call.at<void*>(1) : nullptr,
                                FromMemory ? call.at<void*>(2) : nullptr, 0);
}

template <std::size_t EventAt>
OpenCallPtr fill(Collector& collector, Arguments call) {
    return collector.appendFill(appendWithEventAt(EventAt, call), call.at<std::size_t>(4));
}

template <std::size_t EventAt, bool IsReset = false>
OpenCallPtr changeEvent(Collector& collector, Arguments call) {
    return collector.appendOther(
        {.list = call.at<ListHandle>(0), .event = &call.at<EventHandle>(EventAt), .isReset = IsReset});
}

Collector::ListHandles listsOf(Arguments call) {
    const auto* handles = call.at<const ListHandle*>(2);
    return {handles, handles ? call.at<std::uint32_t>(1) : 0};
}

OpenCallPtr execute(Collector& collector, Arguments call) {
    return collector.execute(call.at<QueueHandle>(0), listsOf(call), call.at<ze_fence_handle_t>(3));
}

template <std::size_t EventAt>
OpenCallPtr executeOnList(Collector& collector, Arguments call) {
    return collector.executeOnList(appendWithEventAt(EventAt, call), listsOf(call));
}

OpenCallPtr createPool(Collector& collector, Arguments call) {
    auto*& description = call.at<const ze_event_pool_desc_t*>(1);
    auto* context = call.at<ContextHandle>(0);
    return context && description ? collector.createPool(context, description, call.at<PoolHandle*>(4)) : nullptr;
}

/// For a step before the call that leaves nothing to do after it.
template <void (*Step)(Collector&, Arguments)>
OpenCallPtr before(Collector& collector, Arguments call) {
    Step(collector, call);
    return nullptr;
}

template <std::size_t ResultAt>
void contextCreated(Collector& collector, Arguments call) {
    collector.lists.context(call.result<ContextHandle>(ResultAt), call.at<ze_driver_handle_t>(0));
}

void contextEnding(Collector& collector, Arguments call) {
    collector.lists.contextEnding(call.at<ContextHandle>(0));
}

void queueCreated(Collector& collector, Arguments call) {
    collector.lists.queueCreated(call.result<QueueHandle>(3), call.at<ContextHandle>(0), call.at<DeviceHandle>(1));
}

void queueEnding(Collector& collector, Arguments call) {
    collector.flights.sweep();
    collector.lists.queueDestroyed(call.at<QueueHandle>(0));
}

void queueDrained(Collector& collector, Arguments call) {
    collector.drained(collector.lists.queue(call.at<QueueHandle>(0)));
}

void regularListCreated(Collector& collector, Arguments call) {
    collector.lists.regularCreated(call.result<ListHandle>(3), call.at<ContextHandle>(0), call.at<DeviceHandle>(1),
                                   *call.at<const ze_command_list_desc_t*>(2));
}

void immediateListCreated(Collector& collector, Arguments call) {
    collector.lists.immediateCreated(call.result<ListHandle>(3), call.at<ContextHandle>(0), call.at<DeviceHandle>(1),
                                     *call.at<const ze_command_queue_desc_t*>(2));
}

void listCloned(Collector& collector, Arguments call) {
    collector.lists.cloned(call.result<ListHandle>(1), call.at<ListHandle>(0));
}

void listClosing(Collector& collector, Arguments call) {
    if (List* list = collector.lists.find(call.at<ListHandle>(0))) {
        appendEnd(collector.recorder.api, *list);
    }
}

void listResetting(Collector& collector, Arguments call) {
    collector.lists.resetting(call.at<ListHandle>(0));
}

void listEnding(Collector& collector, Arguments call) {
    collector.lists.destroying(call.at<ListHandle>(0));
}

void listDrained(Collector& collector, Arguments call) {
    const List* list = collector.lists.find(call.at<ListHandle>(0));
    collector.drained(list ? list->lane : nullptr);
}

void listChanged(Collector& collector, Arguments /*call*/) {
    collector.recorder.warn(spool::kNotRecorded,
                            "The program changed commands within a list. Their kernels and sizes are shown as they "
                            "were first appended.");
}

void captureBegun(Collector& collector, Arguments /*call*/) {
    collector.captureBegun();
}

void captureEnded(Collector& collector, Arguments /*call*/) {
    collector.captureEnded();
}

void waited(Collector& collector, Arguments /*call*/) {
    collector.flights.catchUp();
}

void fenceSignalled(Collector& collector, Arguments call) {
    collector.lists.fenceSignalled(call.at<ze_fence_handle_t>(0));
    collector.flights.catchUp();
}

void poolEnding(Collector& collector, Arguments call) {
    collector.events.poolDestroyed(call.at<PoolHandle>(0));
}

void poolFlagsRead(Collector& collector, Arguments call) {
    collector.events.hideUpgrade(call.at<PoolHandle>(0), call.result<ze_event_pool_flags_t>(1));
}

void eventCreated(Collector& collector, Arguments call) {
    collector.events.created(call.result<EventHandle>(2), call.at<PoolHandle>(0));
}

void counterBasedEventCreated(Collector& collector, Arguments call) {
    collector.events.createdCounterBased(call.result<EventHandle>(3),
                                         call.at<const later::CounterBasedEventDescription*>(2));
}

void eventResetting(Collector& collector, Arguments call) {
    collector.eventRecycling(call.at<EventHandle>(0));
}

void eventEnding(Collector& collector, Arguments call) {
    collector.eventRecycling(call.at<EventHandle>(0));
    collector.events.destroyed(call.at<EventHandle>(0));
}

void moduleCreated(Collector& collector, Arguments call) {
    collector.lists.context(call.at<ContextHandle>(0));
    collector.kernels.moduleCreated(call.result<ze_module_handle_t>(3), *call.at<const ze_module_desc_t*>(2));
}

void moduleEnding(Collector& collector, Arguments call) {
    collector.kernels.moduleDestroyed(call.at<ze_module_handle_t>(0));
}

void kernelCreated(Collector& collector, Arguments call) {
    collector.kernels.kernelCreated(call.result<KernelHandle>(2), call.at<ze_module_handle_t>(0),
                                    call.at<const ze_kernel_desc_t*>(1)->pKernelName);
}

void kernelEnding(Collector& collector, Arguments call) {
    collector.kernels.kernelDestroyed(call.at<KernelHandle>(0));
}

void groupSizeSet(Collector& collector, Arguments call) {
    collector.kernels.setGroupSize(call.at<KernelHandle>(0),
                                   {call.at<std::uint32_t>(1), call.at<std::uint32_t>(2), call.at<std::uint32_t>(3)});
}

void argumentSet(Collector& collector, Arguments call) {
    collector.kernels.setArgument(call.at<KernelHandle>(0), call.at<std::uint32_t>(1), call.at<std::size_t>(2),
                                  call.at<const void*>(3));
}

constexpr auto kCalls = std::to_array<TracedCall>({
    {"zeCommandListAppendLaunchKernel", launch<3>},
    {"zeCommandListAppendLaunchCooperativeKernel", launch<3>},
    {"zeCommandListAppendLaunchKernelWithParameters", launch<4>},
    {"zeCommandListAppendLaunchKernelWithArguments", launchWithArguments},
    {"zeCommandListAppendLaunchKernelIndirect", launchIndirect},
    {"zeCommandListAppendLaunchMultipleKernelsIndirect", launchSeveralIndirect},
    {"zeCommandListAppendGraphExt", launchGraph},
    {"zeCommandListAppendGraphExp", launchGraph},

    {"zeCommandListAppendMemoryCopy", copy<2, 3, 4>},
    {"zeCommandListAppendMemoryCopyWithParameters", copy<2, 3, 5>},
    {"zeCommandListAppendMemoryCopyFromContext", copy<3, 4, 5>},
    {"zeCommandListAppendMemoryCopyRegion", copyRegion},
    {"zeCommandListAppendImageCopy", copyImage<false, false, 3>},
    {"zeCommandListAppendImageCopyRegion", copyImage<false, false, 5>},
    {"zeCommandListAppendImageCopyToMemory", copyImage<true, false, 4>},
    {"zeCommandListAppendImageCopyToMemoryExt", copyImage<true, false, 6>},
    {"zeCommandListAppendImageCopyFromMemory", copyImage<false, true, 4>},
    {"zeCommandListAppendImageCopyFromMemoryExt", copyImage<false, true, 6>},
    {"zeCommandListAppendMemoryFill", fill<5>},
    {"zeCommandListAppendMemoryFillWithParameters", fill<6>},

    {"zeCommandListAppendEventReset", changeEvent<1, true>},
    {"zeCommandListAppendSignalEvent", changeEvent<1>},
    {"zeCommandListAppendBarrier", changeEvent<1>},
    {"zeCommandListAppendMemoryRangesBarrier", changeEvent<4>},
    {"zeCommandListAppendWriteGlobalTimestamp", changeEvent<2>},
    {"zeCommandListAppendQueryKernelTimestamps", changeEvent<5>},
    {"zeCommandListAppendHostFunction", changeEvent<4>},

    {"zeCommandQueueExecuteCommandLists", execute},
    {"zeCommandListImmediateAppendCommandListsExp", executeOnList<3>},
    {"zeCommandListImmediateAppendCommandListsWithParameters", executeOnList<4>},

    {"zeContextCreate", nullptr, contextCreated<2>},
    {"zeContextCreateEx", nullptr, contextCreated<4>},
    {"zeContextDestroy", before<contextEnding>},
    {"zeCommandQueueCreate", nullptr, queueCreated},
    {"zeCommandQueueDestroy", before<queueEnding>},
    {"zeCommandListCreate", nullptr, regularListCreated},
    {"zeCommandListCreateImmediate", nullptr, immediateListCreated},
    {"zeCommandListCreateCloneExp", nullptr, listCloned},
    {"zeCommandListClose", before<listClosing>},
    {"zeCommandListReset", before<listResetting>},
    {"zeCommandListDestroy", before<listEnding>},
    {"zeCommandListUpdateMutableCommandsExp", nullptr, listChanged},
    {"zeCommandListUpdateMutableCommandKernelsExp", nullptr, listChanged},
    {"zeCommandListBeginGraphCaptureExt", nullptr, captureBegun},
    {"zeCommandListBeginGraphCaptureExp", nullptr, captureBegun},
    {"zeCommandListBeginCaptureIntoGraphExt", nullptr, captureBegun},
    {"zeCommandListBeginCaptureIntoGraphExp", nullptr, captureBegun},
    {"zeCommandListEndGraphCaptureExt", nullptr, captureEnded},
    {"zeCommandListEndGraphCaptureExp", nullptr, captureEnded},

    {"zeCommandQueueSynchronize", nullptr, queueDrained},
    {"zeCommandListHostSynchronize", nullptr, listDrained},
    {"zeFenceHostSynchronize", nullptr, fenceSignalled},
    {"zeFenceQueryStatus", nullptr, fenceSignalled},
    {"zeEventHostSynchronize", nullptr, waited},
    {"zeEventQueryStatus", nullptr, waited},
    {"zeDeviceSynchronize", nullptr, waited},

    {"zeEventPoolCreate", createPool},
    {"zeEventPoolDestroy", before<poolEnding>},
    {"zeEventPoolGetFlags", nullptr, poolFlagsRead},
    {"zeEventCreate", nullptr, eventCreated},
    {"zeEventCounterBasedCreate", nullptr, counterBasedEventCreated},
    {"zexCounterBasedEventCreate2", nullptr, counterBasedEventCreated},
    {"zeEventHostReset", before<eventResetting>},
    {"zeEventDestroy", before<eventEnding>},

    {"zeModuleCreate", nullptr, moduleCreated},
    {"zeModuleDestroy", before<moduleEnding>},
    {"zeKernelCreate", nullptr, kernelCreated},
    {"zeKernelDestroy", before<kernelEnding>},
    {"zeKernelSetGroupSize", nullptr, groupSizeSet},
    {"zeKernelSetArgumentValue", nullptr, argumentSet},
});
static_assert(kCalls.size() <= kMostTracedCalls);

} // namespace

std::span<const TracedCall> tracedCalls() {
    return kCalls;
}

} // namespace kdbg::level_zero
