#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/json_errors.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

namespace kdbg::importer {
namespace {

using tensor::ElementType;

constexpr std::uint64_t kLargestHeader = 100'000'000;
constexpr std::size_t kLengthBytes = 8;

ElementType typeNamed(std::string_view name) {
    constexpr auto kOwnNames = std::to_array<std::pair<std::string_view, ElementType>>({
        {"BOOL", ElementType::I1},
        {"U8", ElementType::U8},
        {"U16", ElementType::U16},
        {"U32", ElementType::U32},
        {"U64", ElementType::U64},
        {"C64", ElementType::F32},
        {"F8_E4M3", ElementType::F8E4M3FN},
        {"F8_E5M2", ElementType::F8E5M2},
        {"F8_E4M3FNUZ", ElementType::F8E4M3FNUZ},
        {"F8_E5M2FNUZ", ElementType::F8E5M2FNUZ},
        {"F8_E8M0", ElementType::F8E8M0FNU},
        {"F6_E2M3", ElementType::F6E2M3FN},
        {"F6_E3M2", ElementType::F6E3M2FN},
        {"F4", ElementType::F4E2M1FN},
    });
    const auto* own = std::ranges::find(kOwnNames, name, [](const auto& entry) { return entry.first; });
    const auto type = own == kOwnNames.end() ? tensor::elementTypeNamed(name) : own->second;
    if (!type) {
        throw UnsupportedType(fmt::format("kdbg has no element type for its {}", printable(name)));
    }
    return *type;
}

/// With where its data begins.
std::pair<std::uint64_t, tensor::Tensor> readEntry(simdjson::dom::element entry, const Bytes& values) {
    tensor::Tensor result;
    const std::string_view dtype = entry["dtype"];
    result.type = typeNamed(dtype);
    result.packed = result.type != ElementType::I1 && bitsOf(result.type) < 8;
    for (const std::int64_t size : simdjson::dom::array(entry["shape"])) {
        result.shape.push_back(size);
    }
    if (!tensor::checkedCellCount(result.shape)) {
        fail("its shape is not a possible one");
    }
    if (dtype == "C64") {
        addComplexAxis(result);
    } else if (bitsOf(result.type) == 6) {
        result.notes.emplace_back(
            "The format does not define the order of 6-bit elements; lowest bits first is assumed.");
    }
    const std::uint64_t begin = entry["data_offsets"].at(0);
    const std::uint64_t end = entry["data_offsets"].at(1);
    const std::uint64_t needed = storedBytes(result.type, result.packed, tensor::cellCount(result.shape));
    if (end < begin || end - begin != needed) {
        fail("{} needs {} bytes, but it is given {}", typeText(result), needed, static_cast<std::int64_t>(end - begin));
    }
    if (end > values.size()) {
        fail("the file is cut short: it needs {} bytes of data, but there are {}", end, values.size());
    }
    result.data = makeBlob(values.slice(begin, needed));
    return {begin, std::move(result)};
}

} // namespace

bool isSafetensors(std::string_view data) {
    return data.size() >= kLengthBytes + 2 && tensor::loadCode(ElementType::U64, &data.front(), 0) <= kLargestHeader &&
           data[kLengthBytes] == '{' &&
           std::string_view("\"} \r\n").find(data[kLengthBytes + 1]) != std::string_view::npos;
}

ArchiveTensors readSafetensors(const Bytes& data) {
    const std::uint64_t length = tensor::loadCode(ElementType::U64, data.data(), 0);
    if (length > data.size() - kLengthBytes) {
        fail("it is cut short in its header");
    }
    simdjson::dom::parser parser;
    simdjson::dom::object header;
    if (const simdjson::error_code error = parser.parse(data.data() + kLengthBytes, length).get(header)) {
        throwIfOutOfMemory(error);
        fail("its safetensors header is not valid JSON");
    }
    ArchiveTensors archive;
    std::vector<std::pair<std::uint64_t, tensor::Tensor>> entries;
    for (const auto [name, entry] : header) {
        if (name == "__metadata__") {
            continue;
        }
        try {
            entries.push_back(readEntry(entry, data.slice(kLengthBytes + length)));
            entries.back().second.name = name;
        } catch (const simdjson::simdjson_error&) {
            fail("tensor '{}': its entry lacks a dtype, a shape or data_offsets", printable(name));
        } catch (const UnsupportedType& reason) {
            archive.skipped.emplace_back(name, reason.what());
        } catch (const Error& error) {
            fail("tensor '{}': {}", printable(name), error.what());
        }
    }
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
    archive.tensors.reserve(entries.size());
    for (auto& entry : entries) {
        archive.tensors.push_back(std::move(entry.second));
    }
    return archive;
}

} // namespace kdbg::importer
