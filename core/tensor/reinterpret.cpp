#include "core/tensor/reinterpret.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <algorithm>

namespace kdbg::tensor {
namespace {

[[noreturn]] void refuse(const Tensor& tensor, std::string_view cause) {
    const std::string_view file = propertyOf(tensor, kFile);
    fail("{}{}tensor '{}': {}", file, file.empty() ? "" : ": ", printable(tensor.name), cause);
}

bool choosePacking(const Tensor& tensor, const Reinterpretation& how, ElementType type, std::uint64_t bytes) {
    if (bitsOf(type) >= 8 || how.packed) {
        return bitsOf(type) < 8 && *how.packed;
    }
    if (type == tensor.type) {
        return tensor.packed;
    }
    if (type == ElementType::I1) {
        return false;
    }
    if (how.shape) {
        return cellCount(*how.shape) != bytes;
    }
    // NumPy gives each narrow element a byte of its own, and no type.
    return !hasFlag(tensor, kOnePerByte);
}

/// The printed numbers, in another type.
Tensor converted(const Tensor& tensor, ElementType type) {
    const Cells cells(tensor);
    std::string data(cells.count() * bytesOf(type), '\0');
    for (std::uint64_t cell = 0; cell < cells.count(); ++cell) {
        if (!cells.isKnown(cell)) {
            continue;
        }
        std::optional<std::uint64_t> code;
        if (isFloat(tensor.type)) {
            code = isFloat(type) ? encodeFloat(type, cells.value(cell)) : std::nullopt;
        } else if (const long double value = decodeExactly(tensor.type, cells.code(cell));
                   value <= codeMask(type) && -value <= (std::uint64_t{1} << (bitsOf(type) - 1))) {
            code = (value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                              : static_cast<std::uint64_t>(value)) &
                   codeMask(type);
        }
        if (!code) {
            refuse(tensor, fmt::format("the printed {} is no {}", cells.text(cell), nameOf(type)));
        }
        storeCode(type, data.data(), cell, *code);
    }
    Tensor result = tensor;
    result.type = type;
    result.packed = false;
    result.strides.clear();
    result.data = makeBlob(std::move(data));
    return result;
}

std::optional<std::string> misfit(const Tensor& result, std::uint64_t bytes) {
    const std::uint64_t cells = cellCount(result.shape);
    const std::uint64_t needed = storedBytes(result.type, result.packed, cells);
    // A snapshot of unknown shape runs on to the end of its allocation.
    if (needed == bytes || (needed < bytes && hasFlag(result, kOpenEnded))) {
        return std::nullopt;
    }
    const bool packingFits = !result.packed && storedBytes(result.type, true, cells) == bytes;
    return fmt::format("{}{} needs {} bytes, but there are {}{}", result.packed ? "packed " : "", typeText(result),
                       needed, bytes, packingFits ? "; they would fit packed (--packed)" : "");
}

Shape stretched(const Tensor& tensor, int fromBits, int toBits) {
    Shape shape = tensor.shape.empty() ? Shape{1} : tensor.shape;
    const std::int64_t rowBits = shape.back() * fromBits;
    if (rowBits % toBits != 0 && !hasFlag(tensor, kOpenEnded)) {
        refuse(tensor, fmt::format("a row of {} bytes does not divide into elements of {} {}", rowBits / 8.0,
                                   toBits % 8 == 0 ? toBits / 8 : toBits, toBits % 8 == 0 ? "bytes" : "bits"));
    }
    shape.back() = rowBits / toBits;
    return shape;
}

Tensor withBytesReread(const Tensor& tensor, const Reinterpretation& how) {
    const int fromBits = storedBits(tensor.type, tensor.packed);
    const std::uint64_t cells = cellCount(tensor.shape);
    const std::uint64_t bytes = storedBytes(tensor.type, tensor.packed, cells);
    const ElementType type = how.type.value_or(tensor.type);
    const bool packed = choosePacking(tensor, how, type, bytes);
    const int toBits = storedBits(type, packed);
    const bool keepsCells = fromBits == toBits && how.shape.value_or(tensor.shape) == tensor.shape;
    if (!keepsCells && !isRowMajor(tensor) && tensor.packed) {
        refuse(tensor, "packed elements with strides cannot take another shape");
    }
    Tensor result = keepsCells || isRowMajor(tensor) ? tensor : compacted(tensor);
    result.type = type;
    result.packed = packed;
    if (keepsCells) {
        return result;
    }
    result.strides.clear();
    result.shape = how.shape ? *how.shape : stretched(tensor, fromBits, toBits);
    if (const auto cause = misfit(result, bytes)) {
        refuse(tensor, *cause);
    }
    if (tensor.known && (fromBits != toBits || cellCount(result.shape) != cells)) {
        refuse(tensor, "it has missing cells, so its elements must keep their size");
    }
    return result;
}

/// Lower is likelier to be what the user wants to reinterpret.
int likelihoodRank(const Tensor& tensor) {
    if (hasFlag(tensor, kTypeGuessed) || hasFlag(tensor, kOpenEnded)) {
        return 0;
    }
    return !isFloat(tensor.type) && tensor.type != ElementType::I1 ? 1 : 2;
}

} // namespace

bool Reinterpretation::covers(std::string_view name) const {
    return names.empty() || matchesGlob(names, name);
}

Reinterpretation parseReinterpretation(std::string_view text) {
    Reinterpretation how;
    std::string_view rest = trim(text);
    if (const std::size_t equals = rest.rfind('='); equals != std::string_view::npos) {
        how.names = rest.substr(0, equals);
        rest.remove_prefix(equals + 1);
    }
    if (rest.starts_with("tensor<") && rest.ends_with('>')) {
        rest = rest.substr(7, rest.size() - 8);
    }
    Shape shape;
    while (!rest.empty() && rest[0] >= '0' && rest[0] <= '9') {
        const std::size_t end = std::min(rest.find('x'), rest.size());
        shape.push_back(parseNumber<std::int64_t>(rest.substr(0, end)).value_or(-1));
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    if (!checkedCellCount(shape)) {
        fail("'{}' has no possible shape; write one like 4x8xf32", printable(text));
    }
    if (!shape.empty()) {
        how.shape = std::move(shape);
    }
    how.type = elementTypeNamed(rest);
    if (!how.type && (!rest.empty() || !how.shape)) {
        std::vector<std::string> names;
        for (const ElementType type : allElementTypes()) {
            names.emplace_back(nameOf(type));
        }
        fail("'{}' is not a shape and type like 4x8xf32: {}", printable(text),
             describeNoMatch("element type", rest, std::move(names)));
    }
    return how;
}

Tensor reinterpret(const Tensor& tensor, const Reinterpretation& how) {
    const bool convert = how.type && tensor.origin.source == Source::Print && hasFlag(tensor, kTypeGuessed);
    Tensor result = withBytesReread(convert ? converted(tensor, *how.type) : tensor, how);
    if (how.type && result.properties.erase(std::string(kTypeGuessed)) > 0) {
        std::erase(result.notes, propertyOf(result, kTypeNote));
        result.properties.erase(std::string(kTypeNote));
    }
    return result;
}

void reinterpretLikeliest(std::span<Tensor* const> tensors, const Reinterpretation& how) {
    if (how.empty() || tensors.empty()) {
        return;
    }
    std::vector<Tensor*> meant;
    std::ranges::copy_if(tensors, std::back_inserter(meant), [&](const Tensor* one) { return how.covers(one->name); });
    if (meant.empty()) {
        std::vector<std::string> names;
        std::ranges::transform(tensors, std::back_inserter(names), &Tensor::name);
        throw Error(describeNoMatch("tensor", how.names, std::move(names)));
    }
    const auto rankOf = [](const Tensor* tensor) { return likelihoodRank(*tensor); };
    const int best = rankOf(std::ranges::min(meant, {}, rankOf));
    std::erase_if(meant, [&](const Tensor* tensor) { return rankOf(tensor) > best; });

    std::optional<std::string> refusal;
    bool anyFits = false;
    for (Tensor* tensor : meant) {
        try {
            *tensor = reinterpret(*tensor, how);
            anyFits = true;
        } catch (const Error& error) {
            // Bytes that nothing else describes are useless as they are.
            if (hasFlag(*tensor, kTypeGuessed) && tensor->origin.source == Source::File && tensor->shape.size() == 1 &&
                !hasFlag(*tensor, kOnePerByte)) {
                throw;
            }
            refusal = refusal.value_or(error.what());
        }
    }
    if (!anyFits) {
        throw Error(*refusal);
    }
}

Tensor compacted(const Tensor& tensor) {
    const Cells cells(tensor);
    Tensor result = tensor;
    result.packed = false;
    result.strides.clear();
    result.data = makeBlob(cells.unpacked(0, cells.count()));
    return result;
}

Tensor transposed(const Tensor& tensor) {
    const std::size_t rank = tensor.shape.size();
    if (rank < 2) {
        return tensor;
    }
    const auto swapAxes = [&](Tensor view) {
        view.strides = stridesOf(view);
        std::swap(view.shape[rank - 2], view.shape[rank - 1]);
        std::swap(view.strides[rank - 2], view.strides[rank - 1]);
        return view;
    };
    Tensor result = swapAxes(tensor);
    if (tensor.known) {
        Tensor mask;
        mask.type = ElementType::I1;
        mask.packed = true;
        mask.shape = tensor.shape;
        mask.data = tensor.known;
        const Cells known(swapAxes(mask));
        result.known = packMask(known.unpacked(0, known.count()).view());
    }
    return result;
}

} // namespace kdbg::tensor
