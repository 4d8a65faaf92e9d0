#pragma once

#include <string_view>

// Keys of the properties that `kdbg check` records. A flag is set by being there.
namespace kdbg::session {

// Of a Call.
/// The pytest id of the test that made its first launch.
constexpr std::string_view kTestProperty = "test";
/// Flag: it was captured into a graph, so no data of it is kept.
constexpr std::string_view kGraphProperty = "graph";
/// Flag: its tensors were copied only after it had written a NaN or a comparison had failed, so those that it may
/// write have no Before.
constexpr std::string_view kBeforeLostProperty = "before_lost";

// Of an Argument.
/// Flag: it held only zeros before the autotune trials that changed it.
constexpr std::string_view kWasZeroProperty = "was_zero";

// Of a Before tensor, or one side of a failed comparison. Each names a kernel that is not Triton's, or is "a copy" or
// "a memset".
/// The first to be given the storage after its allocation, unless a Triton launch wrote to it earlier.
constexpr std::string_view kMadeByProperty = "made_by";
/// The last to be given it since a Triton launch wrote to it. It may only have read it.
constexpr std::string_view kLastGivenToProperty = "last_given_to";

// Of a side of a failed comparison, which also has `address` if it was on the GPU.
/// Its strides there, in elements, such as "120,1".
constexpr std::string_view kGpuStridesProperty = "gpu_strides";
/// These three are the first side's. The last is a flag.
constexpr std::string_view kRtolProperty = "rtol";
constexpr std::string_view kAtolProperty = "atol";
constexpr std::string_view kEqualNanProperty = "equal_nan";

} // namespace kdbg::session
