#include "core/analysis/values/window_values.h"

#include "core/tensor/cells.h"
#include "core/tensor/codes.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::analysis {
namespace {

using instrument::Window;
using tensor::Shape;

constexpr std::uint64_t kLargestTile = 1 << 22;
/// Keeps products of offsets and strides, and their sums, within 64 bits.
constexpr std::int64_t kLargestField = std::int64_t{1} << 40;

/// A parent tensor's memory, as a window addresses it.
class Memory {
public:
    Memory(const tensor::Tensor& parent, const Window& window, tensor::ElementType type)
        : m_cells(flattened(parent, type)), m_window(window) {}

    /// Absent for an index that leads outside the tensor's memory, or to a cell that is missing.
    std::optional<std::uint64_t> codeAt(const Shape& index) const {
        long double element = *m_window.origin;
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            element += static_cast<long double>(index[axis]) * *m_window.strides[axis];
        }
        if (element < 0 || element >= m_cells.count() || !m_cells.isKnown(static_cast<std::uint64_t>(element))) {
            return std::nullopt;
        }
        return m_cells.code(static_cast<std::uint64_t>(element));
    }

private:
    static tensor::Tensor flattened(const tensor::Tensor& parent, tensor::ElementType type) {
        tensor::Tensor flat{.type = type, .data = makeBlob(parent.data->readAll())};
        flat.shape = {parent.packed ? 0 : static_cast<std::int64_t>(parent.data->size() / tensor::bytesOf(type))};
        if (parent.known && tensor::isRowMajor(parent) && !parent.packed) {
            flat.shape = {static_cast<std::int64_t>(tensor::cellCount(parent.shape))};
            flat.known = parent.known;
            flat.missing = parent.missing;
        }
        return flat;
    }

    tensor::Cells m_cells;
    const Window& m_window;
};

bool areKnown(const std::vector<std::optional<std::int64_t>>& numbers) {
    return std::ranges::all_of(numbers, [](const std::optional<std::int64_t>& number) {
        return number && *number > -kLargestField && *number < kLargestField;
    });
}

bool isLocated(const Window& window) {
    return window.origin && areKnown(window.strides) && areKnown(window.offsets);
}

std::int64_t lengthFromEnd(const Shape& shape, std::size_t axis) {
    return axis < shape.size() ? shape[shape.size() - 1 - axis] : 1;
}

/// Calls `read(row, column)` for each sample of a plane of that size.
template <typename Read>
void fill(Samples& samples, std::int64_t rows, std::int64_t columns, const Read& read) {
    auto value = samples.values.begin();
    for (std::int64_t row = 0; row < samples.rows; ++row) {
        for (std::int64_t column = 0; column < samples.columns; ++column, ++value) {
            *value = read(row * rows / samples.rows, column * columns / samples.columns);
        }
    }
}

Samples emptySamples(const Shape& shape, std::int64_t most) {
    Samples samples{std::clamp<std::int64_t>(lengthFromEnd(shape, 1), 0, most),
                    std::clamp<std::int64_t>(lengthFromEnd(shape, 0), 0, most)};
    samples.values.resize(static_cast<std::size_t>(samples.rows * samples.columns));
    return samples;
}

Shape valuesOf(const std::vector<std::optional<std::int64_t>>& numbers) {
    Shape values;
    std::ranges::transform(numbers, std::back_inserter(values), [](const auto& number) { return number.value_or(0); });
    return values;
}

/// Paints the tiles that lie in the step's plane of the same tensor.
void addRecordedTiles(const session::Session& session, const WindowTrack& track, const Window& shown,
                      Samples& samples) {
    const Shape shape = valuesOf(shown.shape);
    const std::size_t leading = shape.size() - std::min<std::size_t>(shape.size(), 2);
    for (std::size_t step = 0; step < track.tiles.size(); ++step) {
        const Window& window = track.path.steps[step].window;
        if (window.base != shown.base || window.strides != shown.strides || !areKnown(window.offsets) ||
            !std::ranges::equal(std::span(window.offsets).first(leading), std::span(shown.offsets).first(leading))) {
            continue;
        }
        const tensor::Cells tile(session[track.tiles[step]]);
        const Shape offsets = valuesOf(window.offsets);
        const std::int64_t top = offsets.size() > 1 ? lengthFromEnd(offsets, 1) : 0;
        const std::int64_t width = lengthFromEnd(tile.shape(), 0);
        for (std::int64_t row = 0; row < samples.rows; ++row) {
            const std::int64_t y = row * lengthFromEnd(shape, 1) / samples.rows - top;
            for (std::int64_t column = 0; y >= 0 && y < lengthFromEnd(tile.shape(), 1) && column < samples.columns;
                 ++column) {
                if (const std::int64_t x = column * shape.back() / samples.columns - offsets.back();
                    x >= 0 && x < width) {
                    samples.values[static_cast<std::size_t>(row * samples.columns + column)] =
                        static_cast<float>(tile.value(static_cast<std::uint64_t>(y * width + x)));
                }
            }
        }
    }
}

} // namespace

std::optional<tensor::Tensor> tileOf(const session::Session& session, const WindowTrack& track, std::size_t step) {
    if (track.isRecorded()) {
        return session[track.tiles[step]];
    }
    const instrument::WindowPath& path = track.path;
    const Window& window = path.steps[step].window;
    const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(path.element);
    const std::uint64_t count = tensor::checkedCellCount(path.block).value_or(kLargestTile + 1);
    if (!track.parent || !type || !isLocated(window) || count > kLargestTile) {
        return std::nullopt;
    }
    const Memory memory(session[*track.parent], window, *type);
    const bool isPadding = path.padding != instrument::Padding::Undefined && path.access != instrument::Access::Store;
    const std::optional<std::uint64_t> padding =
        isPadding ? tensor::parseCode(*type, path.padding == instrument::Padding::Nan ? "nan" : "0") : std::nullopt;
    tensor::Tensor tile{.name = path.name, .type = *type, .shape = path.block};
    std::string data(count * tensor::bytesOf(*type), '\0');
    std::string known(count, '\0');
    for (std::uint64_t cell = 0; cell < count; ++cell) {
        Shape index = tensor::cellIndex(path.block, cell);
        bool isPadded = false;
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            index[axis] += *window.offsets[axis];
            if (path.checked[axis] && !window.shape[axis]) {
                return std::nullopt;
            }
            isPadded = isPadded || (path.checked[axis] && (index[axis] < 0 || index[axis] >= *window.shape[axis]));
        }
        const std::optional<std::uint64_t> code = isPadded ? padding : memory.codeAt(index);
        tensor::storeCode(*type, data.data(), cell, code.value_or(0));
        known[cell] = code ? 1 : 0;
        tile.missing += code ? 0 : 1;
    }
    tile.data = makeBlob(std::move(data));
    tile.known = tile.missing > 0 ? tensor::packMask(known) : nullptr;
    tile.origin = {
        .launch = track.launch, .op = track.op, .program = track.program, .iteration = path.steps[step].iteration};
    tile.notes = {fmt::format("Not recorded: read from {} through {}.", session[*track.parent].name, describe(window))};
    return tile;
}

Samples sampleParent(const session::Session& session, const WindowTrack& track, std::size_t step, std::int64_t most) {
    const Window& window = track.path.steps[step].window;
    const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(track.path.element);
    if (!type || window.shape.empty() || !areKnown(window.shape)) {
        return {};
    }
    const Shape shape = valuesOf(window.shape);
    Samples samples = emptySamples(shape, most);
    if (!track.parent || !isLocated(window)) {
        addRecordedTiles(session, track, window, samples);
        return samples;
    }
    const Memory memory(session[*track.parent], window, *type);
    Shape index = valuesOf(window.offsets);
    fill(samples, lengthFromEnd(shape, 1), shape.back(), [&](std::int64_t row, std::int64_t column) {
        index[index.size() - std::min<std::size_t>(index.size(), 2)] = row;
        index.back() = column;
        const std::optional<std::uint64_t> code = memory.codeAt(index);
        return code ? std::optional(static_cast<float>(tensor::decode(*type, *code))) : std::nullopt;
    });
    return samples;
}

Samples sampleTile(const tensor::Tensor& tile, std::int64_t most) {
    const tensor::Cells cells(tile);
    Samples samples = cells.count() > 0 ? emptySamples(tile.shape, most) : Samples();
    const std::int64_t width = lengthFromEnd(tile.shape, 0);
    fill(samples, lengthFromEnd(tile.shape, 1), width, [&](std::int64_t row, std::int64_t column) {
        const auto cell = static_cast<std::uint64_t>(row * width + column);
        return cells.isKnown(cell) ? std::optional(static_cast<float>(cells.value(cell))) : std::nullopt;
    });
    return samples;
}

} // namespace kdbg::analysis
