#pragma once

#include "collectors/cupti/collector.h"

#include <utility>

namespace kdbg::cupti {

/// Null before the start, in a forked child, and after a failure.
inline std::atomic<Collector*> active = nullptr;

/// Set while this thread is inside the collector, whose own CUDA calls are not the target's.
inline thread_local bool isInside = false;

template <typename Work>
void withCollector(const Work& work) noexcept {
    Collector* collector = active.load(std::memory_order_acquire);
    if (!collector) {
        return;
    }
    const bool wasInside = std::exchange(isInside, true);
    try {
        work(*collector);
    } catch (const std::exception& error) {
        active = nullptr;
        collector->recorder().spool.append(
            spool::RecordType::Warning,
            spool::warningFields(spool::kCollectorFailed,
                                 std::string("The collector stopped early in one process: ") + error.what() + '.'));
    }
    isInside = wasInside;
}

} // namespace kdbg::cupti
