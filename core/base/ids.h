#pragma once

#include "core/base/hash.h"

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace kdbg {

// Positions in a session's tables, one type each so that they cannot be mixed up.
enum class CallId : std::uint32_t {};
enum class DeviceId : std::uint32_t {};
enum class DocumentId : std::uint32_t {};
enum class KernelId : std::uint32_t {};
enum class LaunchId : std::uint32_t {};
enum class ProcessId : std::uint32_t {};
enum class SiteId : std::uint32_t {};
enum class TensorId : std::uint32_t {};

template <typename Id>
constexpr std::size_t indexOf(Id id) {
    return static_cast<std::size_t>(id);
}

/// An op, in any session: the hash of its document's text and the byte at which the op starts.
struct OpRef {
    Hash document;
    std::uint64_t offset = 0;

    auto operator<=>(const OpRef&) const = default;
};

/// A grid, a block, or one program's place in a grid.
using Dim3 = std::array<std::uint32_t, 3>;

/// Named facts that not every source can give. Readers must allow for any of them to be absent.
using Properties = std::map<std::string, std::string, std::less<>>;

} // namespace kdbg
