#pragma once

#include "collectors/cupti/host/memory.h"
#include "collectors/spool/host_format.h"

#include <span>
#include <vector>

// Hears of PyTorch's ops through the callbacks of at::RecordFunction, which its own profiler uses too.
namespace kdbg::cupti::host {

/// Offsets and tags that kdbg/_torch_layout.py has found by running ops with known arguments.
struct TorchLayout {
    // In an at::RecordFunction.
    std::uint64_t inputs;
    std::uint64_t sequence;
    std::uint64_t forwardThread;
    // In a c10::TensorImpl.
    std::uint64_t rank;
    std::uint64_t type;
    /// In a c10::detail::ListImpl.
    std::uint64_t items;
    // Of a c10::IValue.
    std::uint64_t noneTag;
    std::uint64_t tensorTag;
    std::uint64_t floatTag;
    std::uint64_t integerTag;
    std::uint64_t booleanTag;
    std::uint64_t listTag;
    /// As in Torch. The hook leaves it 0.
    std::uint64_t undefinedTensor;
};

/// The functions of the target's own PyTorch.
class Torch {
public:
    using OnStart = void (*)(const void* record, bool isAutograd);
    using OnEnd = void (*)(const void* record);

    /// `library` is PyTorch's extension module, which is loaded. Throws std::runtime_error.
    explicit Torch(const char* library);

    /// From now on, each op and each node of a backward pass is announced. One Torch in a process may do this.
    void listen(OnStart onStart, OnEnd onEnd) const;

    const char* (*nameOf)(const void* record);
    /// Such an op may end on another thread.
    bool (*isAsync)(const void* record);
    /// The number that this thread's next autograd node will get.
    std::uint64_t (*nextSequence)();
    std::uint64_t (*threadNumber)();
    /// The one TensorImpl of all tensors that are absent, as an optional bias may be.
    const void* undefinedTensor;

private:
    struct Callback;
    std::uint64_t (*m_addCallback)(Callback);
};

/// Appends an op's arguments, as spool::OperandTag describes them.
void appendInputs(std::vector<std::uint64_t>& words, const TorchLayout& layout, const void* record);
/// The same words with a Number in the place of each Integer that is an argument by itself.
std::vector<std::uint64_t> withoutIntegers(std::span<const std::uint64_t> inputs);

} // namespace kdbg::cupti::host
