#include "core/analysis/values/printed_cells.h"

#include "core/tensor/cells.h"
#include "core/tensor/codes.h"

#include <algorithm>
#include <cmath>

namespace kdbg::analysis {
namespace {

bool holds(const tensor::Tensor& tile, const tensor::Shape& index, std::string_view printed) {
    if (index.size() != tile.shape.size() || !std::ranges::equal(index, tile.shape, std::less())) {
        return false;
    }
    const tensor::Cells cells(tile);
    const std::uint64_t cell = tensor::cellNumber(tile.shape, index);
    if (!cells.isKnown(cell)) {
        return false;
    }
    // Hexadecimal prints, and those of 8-bit floats, show the bits.
    const bool showsBits = printed.starts_with("0x") || printed.find_first_of(".n") == std::string_view::npos;
    if (const auto bits = showsBits ? tensor::parseCode(tensor::ElementType::I64, printed) : std::nullopt) {
        return (*bits & tensor::codeMask(tile.type)) == cells.code(cell);
    }
    const std::optional<double> value = tensor::parseFloat(printed);
    return value && (std::isnan(*value) ? std::isnan(cells.value(cell))
                                        : tensor::parseCode(tile.type, printed) == cells.code(cell));
}

} // namespace

std::vector<TensorId> tilesHolding(const session::Session& session, const importer::PrintRow& row) {
    std::vector<TensorId> tiles;
    for (std::uint32_t id = 0; row.isPrint && id < session.tensors.size(); ++id) {
        const tensor::Tensor& tile = session.tensors[id];
        if (tile.origin.source == tensor::Source::Print && tile.origin.program == row.program &&
            tile.origin.launch == row.launch && tile.name == row.label &&
            holds(tile, row.index.value_or(tensor::Shape()), row.value)) {
            tiles.push_back(TensorId{id});
        }
    }
    return tiles;
}

} // namespace kdbg::analysis
