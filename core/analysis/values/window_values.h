#pragma once

#include "core/analysis/values/windows.h"

namespace kdbg::analysis {

/// What went through the window at one step: as a watch recorded it, or else read from the parent tensor as the access
/// would. Absent without either, or where the window's place is unknown.
std::optional<tensor::Tensor> tileOf(const session::Session& session, const WindowTrack& track, std::size_t step);

/// Evenly spaced cells of a plane, in rows.
struct Samples {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::vector<std::optional<float>> values;
};

/// The tensor as the window's own shape and strides describe it: its last two axes, at the step's offsets along the
/// others. Without a parent tensor, it has what the recorded tiles cover. At most `most` samples lie along each axis.
Samples sampleParent(const session::Session& session, const WindowTrack& track, std::size_t step, std::int64_t most);

/// The first plane of a tile.
Samples sampleTile(const tensor::Tensor& tile, std::int64_t most);

} // namespace kdbg::analysis
