#pragma once

#include "core/analysis/values/window_values.h"
#include "core/draw/theme.h"

namespace kdbg::draw {

/// One step of a block pointer or a descriptor, with the values that there are.
struct WindowScene {
    std::shared_ptr<const analysis::WindowTrack> track;
    std::size_t step = 0;
    analysis::Samples parent;
    std::optional<tensor::Tensor> tile;
    analysis::Samples tileSamples;
};

/// Reads tensors, so it does not belong on a UI thread.
WindowScene loadWindowScene(const session::Session& session, std::shared_ptr<const analysis::WindowTrack> track,
                            std::size_t step);

enum WindowHit : std::uint8_t {
    /// The id is the step.
    WindowOfStep,
    WindowTile,
};

/// The window and its trail over the parent tensor, what is out of bounds, and the tile beside them.
DrawList drawWindow(const WindowScene& scene, Size viewport, const Theme& theme);

} // namespace kdbg::draw
