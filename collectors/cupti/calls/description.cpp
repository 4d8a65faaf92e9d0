#include "collectors/cupti/calls/description.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include <dlfcn.h>

namespace kdbg::cupti {
namespace {

/// The widest access that alignment can allow.
constexpr std::uint64_t kCallAlignment = 16;

constexpr std::array kNanPatterns = {
    NanPattern{"f64", INT64_MAX, 0x7ff0'0000'0000'0001, 0x7ff8'0000'0000'0000},
    NanPattern{"f32", INT32_MAX, 0x7f80'0001, INT32_MAX},
    NanPattern{"f16", 0x7fff, 0x7c01, 0x7fff},
    NanPattern{"bf16", 0x7fff, 0x7f81, 0x7fff},
    NanPattern{"f8E5M2", 0x7f, 0x7d, 0x7f},
    NanPattern{"f8E4M3FN", 0x7f, 0x7f, 0x7f},
};

/// A part of PyTorch's stable C interface. Each function takes the address of a pointer to a TensorImpl.
struct TorchFunctions {
    template <typename Result>
    using Getter = std::int32_t (*)(const void* tensor, Result* result);

    Getter<std::uint64_t> address = nullptr;
    Getter<std::int64_t> rank = nullptr;
    Getter<const std::int64_t*> shape = nullptr;
    Getter<const std::int64_t*> strides = nullptr;
    Getter<std::int64_t> storageBytes = nullptr;
    Getter<std::int64_t> storageOffset = nullptr;
};

TorchFunctions torchFunctions;

class WordReader {
public:
    explicit WordReader(const char* words) : m_next(words) {}

    template <typename Word = std::uint64_t>
    Word take() {
        Word word{};
        std::memcpy(static_cast<void*>(&word), m_next, sizeof(std::uint64_t));
        m_next += sizeof(std::uint64_t);
        return word;
    }

private:
    const char* m_next;
};

void readTorchTensor(std::uint64_t handle, std::uint32_t width, Value& value, std::vector<std::int64_t>& sizes) {
    const TorchFunctions& get = torchFunctions;
    std::int64_t rank = 0;
    std::int64_t bytes = 0;
    std::int64_t offset = 0;
    const std::int64_t* shape = nullptr;
    const std::int64_t* strides = nullptr;
    value.hasShape = get.address(&handle, &value.word) == 0 && get.rank(&handle, &rank) == 0 &&
                     get.shape(&handle, &shape) == 0 && get.strides(&handle, &strides) == 0 &&
                     get.storageBytes(&handle, &bytes) == 0 && get.storageOffset(&handle, &offset) == 0;
    if (!value.hasShape) {
        return;
    }
    value.rank = static_cast<std::uint32_t>(rank);
    sizes.insert(sizes.end(), shape, shape + rank);
    sizes.insert(sizes.end(), strides, strides + rank);
    // A tensor with no elements has no address.
    if (value.word != 0) {
        value.storage = value.word - static_cast<std::uint64_t>(offset) * width;
        value.storageBytes = static_cast<std::uint64_t>(bytes);
    }
}

void readListedTensor(WordReader& words, Value& value, std::vector<std::int64_t>& sizes) {
    value.word = words.take();
    value.storage = words.take();
    value.storageBytes = words.take();
    const auto rank = words.take<std::int64_t>();
    value.hasShape = rank >= 0;
    value.rank = value.hasShape ? static_cast<std::uint32_t>(rank) : 0;
    for (std::uint32_t count = 0; count < 2 * value.rank; ++count) {
        sizes.push_back(words.take<std::int64_t>());
    }
}

std::uint64_t extentOf(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
    std::int64_t elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 0) {
            return 0;
        }
        elements += (shape[axis] - 1) * strides[axis];
    }
    return static_cast<std::uint64_t>(elements);
}

KernelParameter declaredParameter(const spool::Fields& fields) {
    KernelParameter parameter{.name = fields.text("name"),
                              .type = fields.text("type"),
                              .position = static_cast<std::uint32_t>(fields.number("position")),
                              .width = static_cast<std::uint32_t>(fields.number("width")),
                              .isPointer = fields.find("pointer").has_value(),
                              .isSteering = fields.find("steering").has_value(),
                              .isRead = fields.find("read").has_value(),
                              .isWritten = fields.find("written").has_value(),
                              .padding = fields.text("padding"),
                              .descriptor = fields.text("descriptor")};
    const auto* pattern = std::ranges::find(kNanPatterns, parameter.type, &NanPattern::type);
    parameter.nans = parameter.isPointer && pattern != kNanPatterns.end() ? pattern : nullptr;
    return parameter;
}

spool::FieldWriter argumentFields(const Description& launch, std::size_t at) {
    const Value& value = launch.values[at];
    const Argument argument = launch.argument(at);
    spool::FieldWriter fields;
    fields.add("name", argument.name).add("position", *argument.position).add("type", argument.type);
    fields.add(argument.address ? "address" : "bits", value.word);
    if (value.hasShape) {
        fields.add("shape", argument.shape).add("strides", argument.strides);
    }
    if (value.storage != 0) {
        fields.add("storage", value.storage).add("storage_bytes", value.storageBytes);
    }
    if (!argument.padding.empty()) {
        fields.add("padding", argument.padding);
    }
    if (!argument.descriptor.empty()) {
        fields.add("descriptor", argument.descriptor);
    }
    if (value.isFresh) {
        std::vector<std::int64_t> uses;
        for (const EarlierWrite& write : launch.history) {
            if (write.value == at) {
                uses.insert(uses.end(), {write.correlation, write.position});
            }
        }
        fields.add("uses", uses);
    }
    return fields;
}

} // namespace

bool findTorchFunctions(const char* path) {
    void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    const auto find = [library]<typename Getter>(Getter& getter, const char* name) {
        getter = reinterpret_cast<Getter>(dlsym(library, name));
        return getter != nullptr;
    };
    TorchFunctions& get = torchFunctions;
    return library && find(get.address, "aoti_torch_get_data_ptr") && find(get.rank, "aoti_torch_get_dim") &&
           find(get.shape, "aoti_torch_get_sizes") && find(get.strides, "aoti_torch_get_strides") &&
           find(get.storageBytes, "aoti_torch_get_storage_size") &&
           find(get.storageOffset, "aoti_torch_get_storage_offset");
}

Signature::Signature(const spool::Fields& fields)
    : symbol(fields.text("kernel")), autotuner(fields.text("autotuner")),
      writesElsewhere(fields.find("writes_elsewhere").has_value()) {
    for (const auto& [name, value] : fields.all()) {
        if (name == "parameter") {
            const KernelParameter& parameter = parameters.emplace_back(declaredParameter(spool::Fields(value)));
            hasIndices = hasIndices || parameter.isIndex();
            writesFloats = writesFloats || (parameter.isWritten && parameter.nans);
        }
    }
}

void Description::read(const char* announcement) {
    WordReader words(announcement);
    signature = words.take<const Signature*>();
    const bool areHandles = words.take() != 0;
    grid = {words.take(), words.take(), words.take()};
    values.assign(signature->parameters.size(), {});
    sizes.clear();
    history.clear();
    neighbours.clear();
    source.reset();
    for (std::size_t at = 0; at < values.size(); ++at) {
        Value& value = values[at];
        value.firstSize = static_cast<std::uint32_t>(sizes.size());
        if (!parameter(at).isPointer) {
            value.word = words.take();
        } else if (areHandles) {
            readTorchTensor(words.take(), parameter(at).width, value, sizes);
        } else {
            readListedTensor(words, value, sizes);
        }
        value.bytes = value.hasShape ? extentOf(shapeOf(value), stridesOf(value)) * parameter(at).width : 0;
    }
}

bool Description::mayChange(const Value& value) const {
    for (std::size_t at = 0; at < values.size(); ++at) {
        if (parameter(at).isWritten && (&values[at] == &value || values[at].overlaps(value))) {
            return true;
        }
    }
    return signature->writesElsewhere;
}

std::uint64_t Description::elementsOf(const Value& value) const {
    std::uint64_t elements = 1;
    for (const std::int64_t length : shapeOf(value)) {
        elements *= static_cast<std::uint64_t>(length);
    }
    return elements;
}

Argument Description::argument(std::size_t at) const {
    const Value& value = values[at];
    const KernelParameter& declared = parameter(at);
    const auto shape = shapeOf(value);
    const auto strides = stridesOf(value);
    return {.name = declared.name,
            .position = declared.position,
            .type = declared.type,
            .address = declared.isPointer ? std::optional(value.word) : std::nullopt,
            .value = std::string(spool::bytesOf(value.word).substr(0, declared.isPointer ? 0 : declared.width)),
            .shape = {shape.begin(), shape.end()},
            .strides = {strides.begin(), strides.end()},
            .bytes = value.bytes,
            .padding = declared.padding,
            .descriptor = declared.descriptor};
}

spool::FieldWriter Description::fields(std::uint32_t call) const {
    spool::FieldWriter record;
    record.add("id", call).add("correlation", correlation).add("function", function).add("time", time);
    record.add("grid", std::vector<std::int64_t>(grid.begin(), grid.end()));
    if (source && !source->empty()) {
        record.add("source", *source);
    }
    if (!signature->autotuner.empty()) {
        record.add("autotuner", signature->autotuner);
    }
    if (test) {
        record.add("property.test", *test);
    }
    for (std::size_t at = 0; at < values.size(); ++at) {
        record.add("argument", argumentFields(*this, at).bytes());
    }
    for (const auto& [name, address, bytes] : neighbours) {
        record.add("neighbour",
                   spool::FieldWriter().add("name", name).add("address", address).add("bytes", bytes).bytes());
    }
    return record;
}

std::uint64_t Description::shapeKey() const {
    std::uint64_t key = mixKey(0, reinterpret_cast<std::uintptr_t>(signature));
    for (const Value& value : values) {
        key = value.hasShape ? mixKey(key, value.rank) : key + 1;
    }
    for (const std::int64_t size : sizes) {
        key = mixKey(key, static_cast<std::uint64_t>(size));
    }
    return key;
}

std::uint64_t Description::geometryKey(std::uint64_t shapes) const {
    std::uint64_t key = mixKey(mixKey(mixKey(shapes, grid[0]), grid[1]), grid[2]);
    for (std::size_t at = 0; at < values.size(); ++at) {
        const Value& value = values[at];
        if (!parameter(at).isPointer) {
            key = parameter(at).isSteering ? mixKey(key, value.word) : key;
            continue;
        }
        // Its place in its storage is left out, or else each batch that is cut from a data set would be a new call.
        key = mixKey(key, value.word % kCallAlignment + (value.bytes < value.storageBytes ? kCallAlignment : 0));
        for (std::size_t earlier = 0; earlier < at; ++earlier) {
            const Value& other = values[earlier];
            if (value.overlaps(other)) {
                key = mixKey(mixKey(key, earlier), value.word - other.word);
            }
        }
    }
    return key;
}

} // namespace kdbg::cupti
