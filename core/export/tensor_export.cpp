#include "core/export/tensor_export.h"

#include "core/base/output_file.h"
#include "core/base/units.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace kdbg::exporter {
namespace {

using tensor::Cells;
using tensor::ElementType;

constexpr std::uint64_t kCellsAtATime = 1 << 20;

ElementType numpyTypeFor(const tensor::Tensor& source) {
    const ElementType type = source.type;
    if (isFloat(type)) {
        return type == ElementType::F16 || type == ElementType::F64 ? type : ElementType::F32;
    }
    if (source.missing > 0) {
        return ElementType::F64;
    }
    if (bitsOf(type) >= 8 || type == ElementType::I1) {
        return type;
    }
    return isSignedInteger(type) ? ElementType::I8 : ElementType::U8;
}

std::string npyHeader(ElementType type, const tensor::Shape& shape) {
    char kind = isSignedInteger(type) ? 'i' : 'u';
    if (isFloat(type) || type == ElementType::I1) {
        kind = isFloat(type) ? 'f' : 'b';
    }
    const std::size_t width = bytesOf(type);
    std::string text =
        fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", width == 1 ? '|' : '<', kind,
                    width, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    constexpr std::string_view kStart("\x93NUMPY\x01\x00", 8);
    text.append(63 - (kStart.size() + 2 + text.size()) % 64, ' ');
    text += '\n';
    return fmt::format("{}{}{}{}", kStart, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256),
                       text);
}

template <typename Number>
void widenInto(const Cells& cells, std::uint64_t first, std::string& out) {
    std::vector<Number> values(out.size() / sizeof(Number));
    cells.read(first, values);
    std::copy_n(reinterpret_cast<const char*>(values.data()), out.size(), out.data());
}

std::string convertedRun(const Cells& cells, ElementType type, std::uint64_t first, std::uint64_t count) {
    std::string out(count * bytesOf(type), '\0');
    if (type == cells.type() && type != ElementType::I1) {
        out = cells.unpacked(first, count).view();
    } else if (type == ElementType::F32) {
        widenInto<float>(cells, first, out);
    } else if (type == ElementType::F64) {
        widenInto<double>(cells, first, out);
    } else {
        const auto values = valuesByByte(cells.type());
        std::ranges::transform(cells.unpacked(first, count).view(), out.begin(), [&](char code) {
            return static_cast<char>(static_cast<int>(values[static_cast<std::uint8_t>(code)]));
        });
    }
    for (std::uint64_t at = 0; cells.hasMissing() && at < count; ++at) {
        if (!cells.isKnown(first + at) && isFloat(type)) {
            storeCode(type, out.data(), at, *encodeFloat(type, std::nan("")));
        }
    }
    return out;
}

} // namespace

std::vector<std::string> writeNpy(const tensor::Tensor& tensor, const std::filesystem::path& path,
                                  const Progress& progress) {
    const Cells cells(tensor);
    const ElementType type = numpyTypeFor(tensor);
    OutputFile file(path, FileKind::Npy);
    file.write(npyHeader(type, tensor.shape));
    for (std::uint64_t first = 0; first < cells.count(); first += kCellsAtATime) {
        progress.report("Writing", static_cast<double>(first) / static_cast<double>(cells.count()));
        file.write(convertedRun(cells, type, first, std::min(kCellsAtATime, cells.count() - first)));
    }
    file.commit();

    std::vector<std::string> changes;
    if (tensor.missing > 0) {
        changes.push_back(
            fmt::format("{} missing, and written as NaN.", formatCount(tensor.missing, "cell is", "cells are")));
    }
    if (tensor.missing > 0 && !isFloat(tensor.type)) {
        changes.push_back(fmt::format("To hold NaN, the integers are written as f64{}.",
                                      bitsOf(tensor.type) == 64 ? ", which rounds those beyond 2^53" : ""));
    }
    return changes;
}

void writeCsv(const tensor::Tensor& tensor, const std::filesystem::path& path, const Progress& progress) {
    const Cells cells(tensor);
    const auto rowLength = static_cast<std::uint64_t>(tensor.shape.empty() ? 1 : tensor.shape.back());
    OutputFile file(path, FileKind::Csv);
    std::vector<std::uint64_t> codes;
    for (std::uint64_t first = 0; first < cells.count(); first += kCellsAtATime) {
        progress.report("Writing", static_cast<double>(first) / static_cast<double>(cells.count()));
        codes.resize(std::min(kCellsAtATime, cells.count() - first));
        cells.readCodes(first, codes);
        std::string text;
        for (std::uint64_t cell = first; const std::uint64_t code : codes) {
            text += cells.isKnown(cell) ? valueText(tensor.type, code) : "";
            text += ++cell % rowLength == 0 ? '\n' : ',';
        }
        file.write(text);
    }
    file.commit();
}

} // namespace kdbg::exporter
