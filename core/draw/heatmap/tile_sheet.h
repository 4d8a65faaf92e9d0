#pragma once

#include "core/analysis/values/tensor_series.h"
#include "core/draw/heatmap/color_scale.h"
#include "core/tensor/reinterpret.h"

#include <optional>
#include <vector>

namespace kdbg::draw {

/// A small picture of each tensor of a series.
struct TileSheet {
    struct Tile {
        TensorId tensor{};
        analysis::TensorSeries::Step step;
        Patch thumbnail;
    };

    std::vector<std::optional<Dim3>> programs;
    std::vector<std::optional<std::int64_t>> iterations;
    /// In the order of their steps.
    std::vector<Tile> tiles;
    /// Of the finite values of them all.
    Extent extent;
};

TileSheet makeTileSheet(const session::Session& session, const analysis::TensorSeries& series,
                        const tensor::Reinterpretation& as, const Progress& progress = {});

/// Programs down and iterations across where that fits; otherwise in reading order, and at worst only the page that
/// has `current`. Each tile is a hit, with its TensorId as the id.
DrawList drawTileSheet(const TileSheet& sheet, TensorId current, const ColorScale& scale, Size size,
                       const Theme& theme);

} // namespace kdbg::draw
