#pragma once

#include <cupti.h>

#include <mutex>
#include <set>
#include <variant>
#include <vector>

/// A CUDA driver and a CUPTI that need no GPU, for testing the real collector. Device memory is host memory, and a
/// kernel runs at once, as a function of the test's. A kernel is said to take 1,000 ns for each block in its grid.
namespace kdbg::stand_in {

using Record = std::variant<CUpti_ActivityKernel9, CUpti_ActivityMemcpy5, CUpti_ActivityMemset4>;

/// A function that is newer than the headers, and that the collector can know only by its name.
constexpr CUpti_CallbackId kRecaptureCallback = 1000;

/// What the driver and CUPTI share.
struct Tracing {
    CUpti_CallbackFunc subscriber = nullptr;
    void* user = nullptr;
    CUpti_TimestampCallbackFunc clock = nullptr;
    std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
    std::uint32_t correlation = 0;

    std::mutex mutex;
    std::set<CUpti_ActivityKind> kinds;
    std::vector<Record> records;
    std::size_t dropped = 0;
    /// Records that are not yet back in the subscriber's hands.
    std::size_t undelivered = 0;
    /// The kernels that have run since sampling last started.
    std::vector<const char*> sampled;
};

Tracing& tracing();

/// Streams and graph nodes are numbers in the guise of pointers.
inline std::uint32_t idOf(CUstream stream) {
    return stream ? static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(stream)) : 7;
}

} // namespace kdbg::stand_in
