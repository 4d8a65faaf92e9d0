#pragma once

#include "core/base/finding.h"
#include "core/tensor/tensor.h"

// The arguments of Triton launches, without their data.
namespace kdbg::session {

/// Bytes of a GPU's memory.
struct MemorySpan {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;

    bool operator==(const MemorySpan&) const = default;
};

/// A call, and the position of its parameter that pointed into some storage.
struct StorageUse {
    CallId call{};
    std::uint32_t position = 0;

    bool operator==(const StorageUse&) const = default;
};

struct Argument {
    std::string name;
    /// Among the compiled function's parameters.
    std::uint32_t position = 0;
    tensor::ElementType type = tensor::ElementType::U8;
    /// A scalar's code.
    std::optional<std::uint64_t> bits;

    /// Of a pointer's or a descriptor's first element.
    std::optional<std::uint64_t> address;
    /// False for a bare address, whose tensor is unknown.
    bool hasShape = false;
    tensor::Shape shape;
    /// In elements.
    tensor::Shape strides;
    /// What the tensor is a view of.
    std::optional<MemorySpan> storage;

    /// Present only if the storage was allocated without values, as by `torch.empty`, and nothing but these earlier
    /// calls, and autotune trials, can have written to it since. Their own `storage` may be another that is like it.
    std::optional<std::vector<StorageUse>> usesSinceAllocation;
    /// For such a storage: the op or copy that was next to read the whole tensor, if that was not one of the calls, and
    /// if nothing else had written to the storage by then.
    std::string nextReader;
    /// Autotune trials changed the tensor, and nothing put it back before this call.
    bool isChangedByTrials = false;
    /// As on a snapshot, such as `padding` and `descriptor`.
    Properties properties;

    bool operator==(const Argument&) const = default;
};

/// Another tensor that was alive near a call's arguments.
struct Neighbour {
    /// The user's variable, or else how the tensor was made.
    std::string name;
    MemorySpan span;

    bool operator==(const Neighbour&) const = default;
};

/// Triton launches that are alike: the same variant, grid, shapes, strides, alignment, overlap and history of
/// arguments, and the same scalars and indices of those that can steer the kernel. The addresses and the other scalars
/// are those of the first. Whatever data was kept is in the session's tensors of that launch.
struct Call {
    KernelId kernel{};
    /// In programs: a cluster of blocks is one.
    Dim3 grid{};
    std::vector<Argument> arguments;
    /// The first of them. Absent if it was not timed or never ran.
    std::optional<LaunchId> launch;
    std::uint64_t count = 1;
    /// The line of the user's Python that launched the first.
    std::optional<SourcePlace> source;
    /// The `@triton.autotune` line, if the kernel has one.
    std::optional<SourcePlace> autotuner;
    std::vector<Neighbour> neighbours;
    Properties properties;

    bool operator==(const Call&) const = default;
};

struct Calls {
    /// By CallId, in the order in which they were first made.
    std::vector<Call> all;

    const Call& operator[](CallId id) const { return all[indexOf(id)]; }
};

} // namespace kdbg::session
