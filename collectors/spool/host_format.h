#pragma once

#include "collectors/spool/packing.h"

#include <optional>

/// The records that say what the host did, which are written under `kdbg profile` only. Each kind of thing is numbered
/// from 1 in the order of its records, and 0 stands for none.
namespace kdbg::spool {

/// As session::HostCallKind, as far as a function's name can tell.
enum class CallKind : std::uint8_t {
    Launch,
    GraphLaunch,
    Copy,
    BlockingCopy,
    Memset,
    Sync,
    Allocate,
    Free,
    Load,
    Setup
};

/// Of a function of CUDA's driver or runtime, or of HIP. Absent for those that take no time worth knowing.
std::optional<CallKind> callKindOf(std::string_view function);

/// The name under which the loading of a module inside a launch is recorded.
constexpr std::string_view kLazyLoading = "cuModuleLoad (lazy)";

struct HostStack {
    std::uint32_t frame;
    std::uint32_t caller;
};

/// The start of a HostOp record. The name follows, padded to whole words, and then a run of words for each argument.
struct HostOpHeader {
    std::uint32_t caller;
    std::uint16_t nameSize;
    std::uint16_t isAutograd;
};

/// The lowest byte of an argument's first word. The next byte is a tensor's c10::ScalarType, and the rest is a count.
enum class OperandTag : std::uint8_t {
    Unknown,
    None,
    /// Then its sizes and its strides, each as many as the count.
    Tensor,
    /// Then its value.
    Integer,
    /// The count is its value.
    Boolean,
    /// The count is its value, which is 0 or 1.
    Float,
    /// A number that is left out, since it would make each call of the op differ.
    Number,
    /// Then as many arguments as the count.
    List,
};

constexpr std::uint64_t operandWord(OperandTag tag, std::uint64_t count = 0, std::uint8_t type = 0) {
    return count << 16 | std::uint64_t{type} << 8 | static_cast<std::uint8_t>(tag);
}

/// Where Python was.
struct PythonPlace {
    std::uint32_t stack = 0;
    std::uint32_t module = 0;
};

enum OriginFlag : std::uint32_t { InBackward = 1U << 0, FollowUp = 1U << 1 };

/// Where a call came from.
struct HostOrigin {
    std::uint32_t op = 0;
    std::uint32_t flags = 0;
    /// In the backward pass, only the frames inside it.
    PythonPlace place;
    PythonPlace forward;
};

struct HostCall {
    std::uint64_t start;
    std::uint64_t end;
    std::uint32_t correlation;
    std::uint32_t function;
    std::uint32_t thread;
    std::uint32_t origin;
};

class HostCallCoder {
public:
    std::string_view pack(const HostCall& call);
    HostCall unpack(std::string_view& bytes);

private:
    RowCoder m_rows;
};

/// A node of a graph was captured at an origin, or is a copy of another node.
struct HostNode {
    std::uint64_t id;
    std::uint64_t original;
    std::uint64_t origin;
};

struct HostSample {
    std::uint64_t start;
    std::uint64_t end;
    std::uint32_t thread;
    std::uint32_t origin;
};

} // namespace kdbg::spool
