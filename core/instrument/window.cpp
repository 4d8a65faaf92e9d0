#include "core/instrument/window.h"

#include "core/base/text.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::instrument {

using Numbers = std::vector<std::optional<std::int64_t>>;

std::string joinNumbers(const Numbers& numbers, std::string_view separator) {
    std::vector<std::string> items;
    for (const auto& number : numbers) {
        items.push_back(number ? fmt::to_string(*number) : "?");
    }
    return fmt::to_string(fmt::join(items, separator));
}

Numbers parseNumbers(std::string_view list) {
    Numbers numbers;
    while (!list.empty()) {
        const std::size_t comma = std::min(list.find(','), list.size());
        numbers.push_back(parseNumber<std::int64_t>(list.substr(0, comma)));
        list.remove_prefix(std::min(comma + 1, list.size()));
    }
    return numbers;
}

std::optional<Window> windowOf(const tensor::Tensor& tile) {
    if (!hasFlag(tile, kWindowOffsets)) {
        return std::nullopt;
    }
    const auto list = [&](std::string_view key) {
        Numbers numbers = parseNumbers(propertyOf(tile, key));
        numbers.resize(tile.shape.size());
        return numbers;
    };
    return Window{.argument = std::string(propertyOf(tile, kWindowArgument)),
                  .base = parseNumber<std::uint64_t>(propertyOf(tile, kWindowBase)),
                  .origin = parseNumber<std::int64_t>(propertyOf(tile, kWindowOrigin)),
                  .shape = list(kWindowShape),
                  .strides = list(kWindowStrides),
                  .offsets = list(kWindowOffsets)};
}

void setWindow(tensor::Tensor& tile, const Window& window) {
    if (!window.argument.empty()) {
        tile.properties.emplace(kWindowArgument, window.argument);
    }
    if (window.base) {
        tile.properties.emplace(kWindowBase, std::to_string(*window.base));
    }
    if (window.origin) {
        tile.properties.emplace(kWindowOrigin, std::to_string(*window.origin));
    }
    tile.properties.emplace(kWindowShape, joinNumbers(window.shape, ","));
    tile.properties.emplace(kWindowStrides, joinNumbers(window.strides, ","));
    tile.properties.emplace(kWindowOffsets, joinNumbers(window.offsets, ","));
    tile.notes.push_back(fmt::format("Through {}.", describe(*windowOf(tile))));
}

std::optional<std::int64_t> cellsOutside(const Window& window, std::span<const std::int64_t> block) {
    std::int64_t all = 1;
    std::int64_t inside = 1;
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
        if (!window.offsets.at(axis) || !window.shape.at(axis)) {
            return std::nullopt;
        }
        const auto offset = static_cast<long double>(*window.offsets[axis]);
        const long double length =
            std::min<long double>(offset + block[axis], *window.shape[axis]) - std::max(offset, 0.0L);
        inside *= static_cast<std::int64_t>(std::max(length, 0.0L));
        all *= block[axis];
    }
    return all - inside;
}

std::string listText(const Numbers& numbers) {
    return fmt::format("[{}]", joinNumbers(numbers, ", "));
}

std::string baseText(const Window& window) {
    if (!window.argument.empty() && window.origin) {
        return *window.origin == 0 ? window.argument : fmt::format("{}{:+}", window.argument, *window.origin);
    }
    if (window.base) {
        return fmt::format("{:#x}", *window.base);
    }
    return window.argument.empty() ? "?" : window.argument + "+?";
}

std::string describe(const Window& window) {
    return fmt::format("base {}, shape {}, strides {}, offsets {}", baseText(window), listText(window.shape),
                       listText(window.strides), listText(window.offsets));
}

} // namespace kdbg::instrument
