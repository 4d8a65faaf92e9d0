#include "collectors/cupti/host/torch_ops.h"

#include <memory>
#include <stdexcept>

#include <dlfcn.h>

namespace kdbg::cupti::host {
namespace {

using spool::OperandTag;
using spool::operandWord;

constexpr std::size_t kValueSize = 16;
constexpr std::size_t kTagOffset = 8;
/// A tensor of more dimensions keeps its sizes and strides elsewhere.
constexpr std::size_t kInlineRank = 5;
constexpr std::size_t kHighestRank = 64;
constexpr std::size_t kLongestList = 1 << 14;
constexpr std::uint16_t kHighestType = 255;

Torch::OnStart announceStart = nullptr;
Torch::OnEnd announceEnd = nullptr;

/// PyTorch expects a std::unique_ptr, and takes a null one as having nothing to free.
template <bool IsAutograd>
std::unique_ptr<char> onRecordStart(const void* record) {
    announceStart(record, IsAutograd);
    return nullptr;
}

void onRecordEnd(const void* record, void* /*context*/) {
    announceEnd(record);
}

template <typename Function>
void findInTorch(Function& function, void* library, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!function) {
        throw std::runtime_error(std::string("it does not export ") + symbol);
    }
}

void appendTensor(std::vector<std::uint64_t>& words, const TorchLayout& layout, Address tensor) {
    const std::size_t rank = load(tensor + layout.rank);
    const auto type = load<std::uint16_t>(tensor + layout.type);
    if (rank > kHighestRank || type > kHighestType) {
        words.push_back(operandWord(OperandTag::Unknown));
        return;
    }
    const Address storage = tensor + layout.rank + sizeof(std::uint64_t);
    const auto* sizes = static_cast<const std::uint64_t*>(pointerTo(rank <= kInlineRank ? storage : load(storage)));
    const std::uint64_t* strides = sizes + std::max(rank, kInlineRank);
    words.push_back(operandWord(OperandTag::Tensor, rank, static_cast<std::uint8_t>(type)));
    words.insert(words.end(), sizes, sizes + rank);
    words.insert(words.end(), strides, strides + rank);
}

void appendValue(std::vector<std::uint64_t>& words, const TorchLayout& layout, Address value, bool isInList) {
    const auto tag = load<std::uint32_t>(value + kTagOffset);
    const Address payload = load(value);
    if (tag == layout.tensorTag && payload != layout.undefinedTensor) {
        appendTensor(words, layout, payload);
    } else if (tag == layout.noneTag || tag == layout.tensorTag) {
        words.push_back(operandWord(OperandTag::None));
    } else if (tag == layout.integerTag) {
        words.insert(words.end(), {operandWord(OperandTag::Integer), payload});
    } else if (tag == layout.booleanTag) {
        words.push_back(operandWord(OperandTag::Boolean, load<std::uint8_t>(value)));
    } else if (tag == layout.floatTag) {
        const auto number = load<double>(value);
        words.push_back(number == 0 || number == 1 ? operandWord(OperandTag::Float, number == 1 ? 1 : 0)
                                                   : operandWord(OperandTag::Number));
    } else if (tag == layout.listTag && !isInList) {
        const Address items = load(payload + layout.items);
        const std::size_t count = (load(payload + layout.items + sizeof(Address)) - items) / kValueSize;
        words.push_back(count > kLongestList ? operandWord(OperandTag::Unknown) : operandWord(OperandTag::List, count));
        for (std::size_t index = 0; index < count && count <= kLongestList; ++index) {
            appendValue(words, layout, items + index * kValueSize, true);
        }
    } else {
        words.push_back(operandWord(OperandTag::Unknown));
    }
}

} // namespace

/// As at::RecordFunctionCallback. The zeros at its end leave room for fields of later releases.
struct Torch::Callback {
    std::unique_ptr<char> (*start)(const void*);
    void (*end)(const void*, void*);
    double probability = 1;
    std::array<bool, 10> scopes{};
    bool needsInputs = false;
    std::array<bool, 45> rest{};
};

Torch::Torch(const char* library) {
    void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        throw std::runtime_error(std::string(library) + " is not a library that is loaded");
    }
    findInTorch(m_addCallback, handle, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    findInTorch(nameOf, handle, "_ZNK2at14RecordFunction4nameEv");
    findInTorch(isAsync, handle, "_ZNK2at14RecordFunction7isAsyncEv");
    findInTorch(nextSequence, handle, "_ZN2at15sequence_number4peekEv");
    findInTorch(threadNumber, handle, "_ZN2at14RecordFunction15currentThreadIdEv");
    undefinedTensor = dlsym(handle, "_ZN3c1019UndefinedTensorImpl10_singletonE");
}

void Torch::listen(OnStart onStart, OnEnd onEnd) const {
    announceStart = onStart;
    announceEnd = onEnd;
    m_addCallback({.start = onRecordStart<false>, .end = onRecordEnd, .scopes = {true}, .needsInputs = true});
    m_addCallback({.start = onRecordStart<true>, .end = onRecordEnd, .scopes = {false, true}});
}

void appendInputs(std::vector<std::uint64_t>& words, const TorchLayout& layout, const void* record) {
    const Address values = load(addressOf(record) + layout.inputs);
    const std::size_t count = load(addressOf(record) + layout.inputs + sizeof(Address));
    for (std::size_t index = 0; index < count; ++index) {
        appendValue(words, layout, values + index * kValueSize, false);
    }
}

std::vector<std::uint64_t> withoutIntegers(std::span<const std::uint64_t> inputs) {
    std::vector<std::uint64_t> words;
    std::uint64_t itemsLeft = 0;
    while (!inputs.empty()) {
        const auto tag = static_cast<OperandTag>(inputs[0]);
        const std::uint64_t count = inputs[0] >> 16;
        const std::size_t size = 1 + (tag == OperandTag::Tensor ? 2 * count : 0) + (tag == OperandTag::Integer ? 1 : 0);
        if (tag == OperandTag::Integer && itemsLeft == 0) {
            words.push_back(operandWord(OperandTag::Number));
        } else {
            words.insert(words.end(), inputs.data(), inputs.data() + size);
        }
        itemsLeft = tag == OperandTag::List ? count : itemsLeft - std::min<std::uint64_t>(itemsLeft, 1);
        inputs = inputs.subspan(size);
    }
    return words;
}

} // namespace kdbg::cupti::host
