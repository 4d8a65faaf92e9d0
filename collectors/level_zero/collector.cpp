#include "collectors/level_zero/collector.h"

#include <algorithm>

namespace kdbg::level_zero {
namespace {

constexpr std::uint64_t kPatienceAtExit = 200'000'000;
constexpr const char* kUnknownList = "Work is missing from a queue or a list that was made in a way that kdbg does not "
                                     "follow.";

// A plain pointer, since a launch may come from a destructor after the thread's own objects have gone.
thread_local std::string* launchDescription = nullptr;
thread_local bool isAside = false;

class Execution final : public OpenCall {
public:
    Execution(Collector& collector, const LanePtr& lane, std::function<ze_result_t(std::uint64_t)> wait,
              OpenCallPtr signal)
        : submission(collector.recorder, collector.timeline, collector.flights, lane), m_wait(std::move(wait)),
          m_signal(std::move(signal)) {}

    void finish(ze_result_t result) override {
        if (result == ZE_RESULT_SUCCESS) {
            submission.commit();
        } else {
            submission.cancel();
        }
        if (m_signal) {
            m_signal->finish(result);
        }
        if (submission.isPrinting()) {
            submission.endPrinting(m_wait);
        }
    }

    Submission submission;

private:
    std::function<ze_result_t(std::uint64_t)> m_wait;
    OpenCallPtr m_signal;
};

class PoolCreation final : public OpenCall {
public:
    PoolCreation(Events& events, const ze_event_pool_desc_t& asked, const ze_event_pool_handle_t* pool)
        : given(asked), m_events(events), m_asked(asked), m_pool(pool) {}

    void finish(ze_result_t result) override {
        if (result == ZE_RESULT_SUCCESS) {
            m_events.poolCreated(*m_pool, m_asked, given.flags != m_asked.flags);
        }
    }

    ze_event_pool_desc_t given;

private:
    Events& m_events;
    ze_event_pool_desc_t m_asked;
    const ze_event_pool_handle_t* m_pool;
};

} // namespace

OpenCallPtr Collector::appendLaunch(const AppendCall& call, ze_kernel_handle_t handle, const ze_group_count_t* groups) {
    if (isAside) {
        return appendOther(call);
    }
    const Kernel& kernel = kernels.launching(handle);
    Work work{{.work = spool::Work::Kernel,
               .name = timeline.nameOf(kernel.symbol),
               .block = kernel.groupSize,
               .registers = kernel.function->notes.registers,
               .sharedBytes = kernel.sharedBytes(),
               .localBytes = kernel.properties.spillMemSize},
              kernel.function};
    if (groups) {
        work.shape.grid = {groups->groupCountX, groups->groupCountY, groups->groupCountZ};
    }
    return append(call, work, &kernel);
}

OpenCallPtr Collector::appendCopy(const AppendCall& call, const void* to, const void* from, std::uint64_t bytes) {
    const List* list = lists.find(call.list);
    const auto placeOf = [&](const void* address) {
        return address && list ? list->context->placeOf(address) : "image";
    };
    const std::uint32_t direction = timeline.nameOf(std::string(placeOf(from)).append(" to ").append(placeOf(to)));
    return append(call, Work{{.bytes = bytes, .work = spool::Work::Copy, .name = direction}}, nullptr);
}

OpenCallPtr Collector::appendFill(const AppendCall& call, std::uint64_t bytes) {
    return append(call, Work{{.bytes = bytes, .work = spool::Work::Memset, .name = timeline.nameOf("")}}, nullptr);
}

OpenCallPtr Collector::appendUnseen(const AppendCall& call, const std::string& sentence) {
    timeline.lose(sentence);
    return appendOther(call);
}

OpenCallPtr Collector::append(const AppendCall& call, const std::optional<Work>& work, const Kernel* kernel) {
    List* list = lists.find(call.list);
    if (!list) {
        if (work) {
            timeline.lose(kUnknownList);
        }
        return nullptr;
    }
    const bool mayBeCaptured = list->lane && m_openCaptures > 0;
    // A regular list may be run after a pause has ended.
    const bool isRecorded = work && !isAside && !mayBeCaptured && (!list->lane || recorder.isRecording());
    EventPtr event = *call.event ? events.find(*call.event) : nullptr;
    if (work && mayBeCaptured) {
        recorder.warn(spool::kNotRecorded,
                      "Work that was appended to any immediate list while a graph was being captured is missing.");
    }
    if (!isRecorded && !(event && event->canBeBorrowed())) {
        return nullptr;
    }

    auto open = std::make_unique<Append>(recorder, timeline, flights, *list, call, std::move(event));
    if (!list->isLeftAlone && !mayBeCaptured) {
        open->saveEarlierTimes();
    }
    if (isRecorded) {
        open->record(*work);
        if (list->isLeftAlone) {
            recorder.warn(spool::kNoTimes,
                          "Work has no times in a command list that can be cloned or changed, or that is not a GPU's.");
        } else if (list->lane && Flights::isFull(*list->lane)) {
            recorder.warn(spool::kNoTimes, "Some work has no times, since too much was in flight at once.");
        } else {
            if (kernel && kernel->function->launchCount) {
                open->takeSnapshot(*kernel, launchDescription ? std::string_view(*launchDescription) : "");
            }
            open->time();
        }
    }
    open->begin();
    return open;
}

OpenCallPtr Collector::submit(const LanePtr& lane, ListHandles handles, std::function<ze_result_t(std::uint64_t)> wait,
                              OpenCallPtr signal) {
    if (!lane) {
        timeline.lose(kUnknownList);
        return signal;
    }
    auto execution = std::make_unique<Execution>(*this, lane, std::move(wait), std::move(signal));
    for (ze_command_list_handle_t handle : handles) {
        if (List* list = lists.find(handle)) {
            execution->submission.add(*list);
        } else {
            timeline.lose(kUnknownList);
        }
    }
    execution->submission.begin();
    return execution;
}

OpenCallPtr Collector::execute(ze_command_queue_handle_t queue, ListHandles handles, ze_fence_handle_t fence) {
    const LanePtr lane = lists.queue(queue);
    if (lane) {
        lane->lastFence = fence;
    }
    const auto wait = [this, queue](std::uint64_t timeout) {
        return recorder.api.zeCommandQueueSynchronize(queue, timeout);
    };
    return submit(lane, handles, wait, nullptr);
}

OpenCallPtr Collector::executeOnList(const AppendCall& call, ListHandles handles) {
    if (m_openCaptures > 0) {
        return appendUnseen(call, "Command lists that were submitted while a graph was being captured are missing.");
    }
    const List* list = lists.find(call.list);
    const auto wait = [this, handle = call.list](std::uint64_t timeout) {
        return recorder.api.zeCommandListHostSynchronize(handle, timeout);
    };
    return submit(list ? list->lane : nullptr, handles, wait, appendOther(call));
}

OpenCallPtr Collector::createPool(ze_context_handle_t context, const ze_event_pool_desc_t*& description,
                                  const ze_event_pool_handle_t* pool) {
    auto creation = std::make_unique<PoolCreation>(events, *description, pool);
    if (Events::canUpgrade(*description) && lists.isOnGpus(context)) {
        creation->given.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
        description = &creation->given;
    }
    return creation;
}

void Collector::eventRecycling(ze_event_handle_t handle) {
    const EventPtr event = events.find(handle);
    if (Flight* flight = flights.flightOf(event)) {
        flights.settle(*flight, true);
    }
    event->isClear = true;
}

void Collector::drained(const LanePtr& lane) {
    if (lane) {
        ++lane->drains;
    }
    flights.catchUp();
}

void Collector::describeLaunches(std::string_view description) {
    delete launchDescription;
    launchDescription = description.empty() ? nullptr : new std::string(description);
}

void Collector::setAside(bool aside) {
    isAside = aside;
}

void Collector::finish() {
    if (!recorder.api.isTornDown()) {
        const auto any = [](const Flight&) { return true; };
        flights.await(any, std::min(recorder.patience, kPatienceAtExit));
        flights.settleAll(any);
    }
    recorder.spool.append(spool::RecordType::End, {""});
}

} // namespace kdbg::level_zero
