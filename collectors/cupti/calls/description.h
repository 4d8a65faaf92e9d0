#pragma once

#include "collectors/cupti/arguments.h"

#include <span>

namespace kdbg::cupti {

/// How NaNs look in one type of float.
struct NanPattern {
    std::string_view type;
    /// The bits of one element, less its sign.
    std::uint64_t magnitude;
    /// The lowest magnitude that is a NaN, and the lowest of those that a GPU's arithmetic gives.
    std::uint64_t lowest;
    std::uint64_t lowestComputed;
};

/// One parameter of a compiled Triton kernel, and what its IR may do with it.
struct KernelParameter {
    std::string name;
    std::string type;
    std::uint32_t position = 0;
    /// Bytes in an element.
    std::uint32_t width = 0;
    bool isPointer = false;
    /// Addresses, masks or control flow may depend on the scalar, or on the integers that the pointer leads to.
    bool isSteering = false;
    bool isRead = false;
    bool isWritten = false;
    /// Null unless it points to floats.
    const NanPattern* nans = nullptr;
    std::string padding;
    std::string descriptor;

    bool isIndex() const { return isPointer && isSteering; }
};

/// A compiled Triton kernel, as the Python hook declares it before its first launch. It is never destroyed.
struct Signature {
    explicit Signature(const spool::Fields& fields);

    std::string symbol;
    std::vector<KernelParameter> parameters;
    /// The fields of its `@triton.autotune` line, if it has one.
    std::string autotuner;
    /// It may write through pointers that are no arguments.
    bool writesElsewhere = false;
    bool hasIndices = false;
    bool writesFloats = false;
};

/// What a launch was given for one parameter.
struct Value {
    /// An address, or a scalar's code.
    std::uint64_t word = 0;
    /// From the address to the end of the last element.
    std::uint64_t bytes = 0;
    std::uint64_t storage = 0;
    std::uint64_t storageBytes = 0;
    /// Its shape begins here in Description::sizes, and its strides follow.
    std::uint32_t firstSize = 0;
    std::uint32_t rank = 0;
    bool hasShape = false;

    // What Storages knows of it.
    bool isFresh = false;
    /// Tells apart allocations at one address. 0 if unknown.
    std::uint64_t allocation = 0;
    const std::string* madeBy = nullptr;
    const std::string* lastGivenTo = nullptr;

    bool overlaps(const Value& other) const {
        return std::max(word, other.word) < std::min(word + bytes, other.word + other.bytes);
    }
};

/// A launch that may have written to the fresh storage of one of the values.
struct EarlierWrite {
    std::uint32_t value = 0;
    std::uint32_t correlation = 0;
    std::uint32_t position = 0;
};

struct NamedSpan {
    std::string name;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
};

/// One Triton launch.
struct Description {
    /// Reads what _announcer.py has packed, and forgets the launch that this described before.
    void read(const char* announcement);

    const KernelParameter& parameter(std::size_t at) const { return signature->parameters[at]; }
    std::span<const std::int64_t> shapeOf(const Value& value) const {
        return std::span(sizes).subspan(value.firstSize, value.rank);
    }
    std::span<const std::int64_t> stridesOf(const Value& value) const {
        return std::span(sizes).subspan(value.firstSize + value.rank, value.rank);
    }
    /// Whether the launch may write to the value's memory, through its own parameter or another.
    bool mayChange(const Value& value) const;
    std::uint64_t elementsOf(const Value& value) const;
    /// In the form in which snapshots are stored.
    Argument argument(std::size_t at) const;
    /// The payload of a Call record.
    spool::FieldWriter fields(std::uint32_t call) const;

    /// Equal for launches of one variant with the same shapes and strides.
    std::uint64_t shapeKey() const;
    /// Also covers the grid, the scalars that steer, and the alignment and overlap of the tensors.
    std::uint64_t geometryKey(std::uint64_t shapes) const;

    const Signature* signature = nullptr;
    std::array<std::uint64_t, 3> grid{};
    std::vector<Value> values;
    std::vector<std::int64_t> sizes;
    std::vector<EarlierWrite> history;

    /// The fields of the line that launched it. Null where the hook was not asked.
    std::shared_ptr<const std::string> source;
    std::shared_ptr<const std::string> test;
    std::vector<NamedSpan> neighbours;
    std::uint64_t time = 0;
    /// Its place among all the work that Storages has followed.
    std::uint64_t step = 0;
    std::uint32_t correlation = 0;
    std::uint32_t function = 0;
};

inline std::uint64_t mixKey(std::uint64_t key, std::uint64_t word) {
    key = (key ^ word) * 0x9e37'79b9'7f4a'7c15;
    key = (key ^ key >> 32) * 0xd6e8'feb8'6659'fd93;
    return (key ^ key >> 29) + 1;
}

/// Finds the functions with which PyTorch describes a tensor, in the library that `path` names. False if it lacks them.
bool findTorchFunctions(const char* path);

} // namespace kdbg::cupti
