#pragma once

#include <array>
#include <string_view>

// The stored names of the enumerations in host_work.h, in the order of their enumerators.
namespace kdbg::session {

constexpr auto kCodeOwners = std::to_array<std::string_view>({"user", "library", "framework", "generated"});
constexpr auto kHostOpKinds =
    std::to_array<std::string_view>({"torch", "autograd", "triton", "inductor", "hlo", "direct"});
constexpr auto kHostCallKinds =
    std::to_array<std::string_view>({"launch", "graph_launch", "copy", "blocking_copy", "pageable_copy", "memset",
                                     "sync", "allocate", "free", "load", "setup", "garbage_collection", "own"});
constexpr auto kCompilers = std::to_array<std::string_view>({"triton", "dynamo", "inductor", "xla"});

} // namespace kdbg::session
