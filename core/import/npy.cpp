#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <cstring>

namespace kdbg::importer {
namespace {

using tensor::ElementType;
using tensor::Tensor;

constexpr std::string_view kMagic = "\x93NUMPY";

/// What follows a key of the header's dictionary.
std::string_view valueOf(std::string_view header, std::string_view key) {
    for (const char quote : {'\'', '"'}) {
        const std::size_t at = header.find(fmt::format("{0}{1}{0}", quote, key));
        if (const std::size_t colon = header.find(':', at); colon != std::string_view::npos) {
            return trim(header.substr(colon + 1));
        }
    }
    fail("its header has no '{}'", key);
}

tensor::Shape shapeOf(std::string_view header) {
    std::string_view text = valueOf(header, "shape");
    if (!text.starts_with('(') || text.find(')') == std::string_view::npos) {
        fail("its header's shape is not a tuple");
    }
    text = trim(text.substr(1, text.find(')') - 1));
    tensor::Shape shape;
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t comma = std::min(rest.find(','), rest.size());
        const std::string_view size = trim(rest.substr(0, comma));
        // Python 2 wrote 3L.
        shape.push_back(parseNumber<std::int64_t>(size.substr(0, size.find('L'))).value_or(-1));
        rest = trim(rest.substr(std::min(comma + 1, rest.size())));
    }
    if (!tensor::checkedCellCount(shape) || shape.size() > 64) {
        fail("its shape ({}) is not a possible one", printable(text.substr(0, 100)));
    }
    return shape;
}

struct Descr {
    bool bigEndian = false;
    char kind = 0;
    int bytes = 0;
    std::string_view text;
};

Descr descrOf(std::string_view header) {
    const std::string_view value = valueOf(header, "descr");
    if (!value.starts_with('\'') && !value.starts_with('"')) {
        throw UnsupportedType("it holds records with fields, not numbers");
    }
    Descr descr;
    descr.text = value.substr(1, value.find(value[0], 1) - 1);
    descr.bigEndian = descr.text.starts_with('>');
    const std::string_view rest = descr.text.substr(std::min(descr.text.find_first_not_of("<>|="), descr.text.size()));
    if (rest.starts_with('O')) {
        throw UnsupportedType("it holds pickled Python objects, which kdbg never loads");
    }
    if (rest.starts_with('U') || rest.starts_with('S')) {
        throw UnsupportedType("it holds text, not numbers");
    }
    if (!rest.empty()) {
        descr.kind = rest[0];
        descr.bytes = parseNumber<std::uint8_t>(rest.substr(1)).value_or(0);
    }
    return descr;
}

ElementType typeOf(const Descr& descr) {
    const auto named = [&](std::string_view prefix, int bits) {
        return tensor::elementTypeNamed(fmt::format("{}{}", prefix, bits));
    };
    std::optional<ElementType> type;
    if (descr.kind == 'b' && descr.bytes == 1) {
        type = ElementType::I1;
    } else if (descr.kind == 'f' && descr.bytes == 1) {
        type = ElementType::F8E5M2;
    } else if (descr.kind == 'V') {
        type = descr.bytes == 2 ? ElementType::BF16 : named("u", descr.bytes * 8);
    } else if (descr.kind == 'c') {
        type = named("f", descr.bytes * 4);
    } else if (descr.kind == 'i' || descr.kind == 'u' || descr.kind == 'f') {
        type = named({&descr.kind, 1}, descr.bytes * 8);
    }
    if (!type) {
        throw UnsupportedType(
            fmt::format("kdbg has no element type for its '{}'", printable(descr.text.substr(0, 40))));
    }
    return *type;
}

Bytes withBytesSwapped(const Bytes& data, std::size_t width) {
    std::string swapped(data.view());
    for (std::size_t at = 0; at < swapped.size(); at += width) {
        std::reverse(swapped.data() + at, swapped.data() + at + width);
    }
    return Bytes(std::move(swapped));
}

std::string_view takeHeader(Bytes& data) {
    const std::size_t lengthAt = kMagic.size() + 2;
    const int version = data.size() > kMagic.size() ? data.data()[kMagic.size()] : 1;
    if (version < 1 || version > 3) {
        fail("it is in version {} of the .npy format; kdbg knows 1 to 3", version);
    }
    const std::size_t start = lengthAt + (version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    if (data.size() >= start) {
        std::memcpy(&length, data.data() + lengthAt, start - lengthAt);
    }
    if (data.size() < start + length) {
        fail("it is cut short in its header");
    }
    const std::string_view header = data.view().substr(start, length);
    data = data.slice(start + length);
    return header;
}

Tensor takeArray(Bytes& data) {
    const std::string_view header = takeHeader(data);
    const Descr descr = descrOf(header);
    Tensor array;
    array.type = typeOf(descr);
    array.shape = shapeOf(header);
    if (valueOf(header, "fortran_order").starts_with("True")) {
        array.strides = tensor::rowMajorStrides({array.shape.rbegin(), array.shape.rend()});
        std::ranges::reverse(array.strides);
    }
    if (descr.kind == 'c') {
        addComplexAxis(array);
    } else if (descr.kind == 'V') {
        setFlag(array, tensor::kTypeGuessed);
        setFlag(array, tensor::kOnePerByte);
        addTypeNote(array, fmt::format("The file does not say what its {}-byte elements are; they are shown as {}.",
                                       descr.bytes, nameOf(array.type)));
    }
    const std::uint64_t size = tensor::cellCount(array.shape) * tensor::bytesOf(array.type);
    if (data.size() < size) {
        fail("it is cut short: {} needs {} bytes, but there are {}", typeText(array), size, data.size());
    }
    const Bytes values = data.slice(0, size);
    array.data = makeBlob(descr.bigEndian ? withBytesSwapped(values, tensor::bytesOf(array.type)) : values);
    data = data.slice(size);
    if (!data.empty() && !isNpy(data.view())) {
        fail("{} needs {} bytes, but there are {}", typeText(array), size, size + data.size());
    }
    return array;
}

} // namespace

bool isNpy(std::string_view data) {
    return data.starts_with(kMagic);
}

Bytes takeNpy(Bytes& data) {
    if (!isNpy(data.view())) {
        fail("{}", data.empty() ? "the file has no more arrays" : "it is not in the .npy format");
    }
    const Bytes whole = data;
    takeArray(data);
    return whole.slice(0, whole.size() - data.size());
}

std::vector<Tensor> readNpy(Bytes data, std::string_view name) {
    std::vector<Tensor> arrays;
    while (!data.empty()) {
        arrays.push_back(takeArray(data));
    }
    for (std::size_t at = 0; at < arrays.size(); ++at) {
        arrays[at].name = arrays.size() == 1 ? std::string(name) : fmt::format("{}.{}", name, at);
    }
    return arrays;
}

} // namespace kdbg::importer
