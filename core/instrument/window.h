#pragma once

#include "core/tensor/tensor.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kdbg::instrument {

// Keys of Tensor::properties, which sessions store. Lists are separated by commas, with "?" for what is unknown.
constexpr std::string_view kWindowArgument = "window.argument";
constexpr std::string_view kWindowBase = "window.base";
constexpr std::string_view kWindowOrigin = "window.origin";
constexpr std::string_view kWindowShape = "window.shape";
constexpr std::string_view kWindowStrides = "window.strides";
constexpr std::string_view kWindowOffsets = "window.offsets";

/// A block pointer or a descriptor, as it was when a watched tile went through it. What is unknown is absent.
struct Window {
    /// The kernel's parameter that it points into; may be empty.
    std::string argument;
    std::optional<std::uint64_t> base;
    /// Elements from the parameter's address to the base.
    std::optional<std::int64_t> origin;
    /// In elements, one for each axis of the tile.
    std::vector<std::optional<std::int64_t>> shape;
    std::vector<std::optional<std::int64_t>> strides;
    std::vector<std::optional<std::int64_t>> offsets;
};

/// Absent unless the tensor is the tile of a watched block pointer or descriptor.
std::optional<Window> windowOf(const tensor::Tensor& tile);
void setWindow(tensor::Tensor& tile, const Window& window);

/// How many of a block's cells lie outside the window's shape. Absent if that is not known.
std::optional<std::int64_t> cellsOutside(const Window& window, std::span<const std::int64_t> block);

/// "[64, ?]".
std::string listText(const std::vector<std::optional<std::int64_t>>& numbers);
/// "k+4096", an address, or "?".
std::string baseText(const Window& window);

/// To and from the lists above.
std::string joinNumbers(const std::vector<std::optional<std::int64_t>>& numbers, std::string_view separator);
std::vector<std::optional<std::int64_t>> parseNumbers(std::string_view list);

/// "base k+4096, shape [64, 1024], strides [1, 64], offsets [0, 128]".
std::string describe(const Window& window);

} // namespace kdbg::instrument
