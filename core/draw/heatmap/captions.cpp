#include "core/draw/heatmap/captions.h"

#include "core/base/units.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::draw {
namespace {

std::string argmaxText(const tensor::ArgmaxCheck& check, std::uint64_t cell, const tensor::Shape& index) {
    const auto listed = std::ranges::find(check.rows, index, &tensor::ArgmaxRow::row);
    const std::string_view name = tensor::nameOf(check.classes[cell]);
    return listed == check.rows.end() ? std::string(name) : fmt::format("{}: {}", name, listed->reason);
}

std::string countText(const tensor::Comparison& comparison) {
    const std::uint64_t compared = comparison.cells - comparison.unknown;
    const std::string unknown =
        comparison.unknown > 0 ? fmt::format("; {} missing and not compared", formatCount(comparison.unknown)) : "";
    if (comparison.mismatches > 0) {
        return fmt::format("{} of {} {}{}.", formatCount(comparison.mismatches), formatCount(compared, "cell"),
                           comparison.mismatches == 1 ? "differs" : "differ", unknown);
    }
    return fmt::format("No mismatch in {}{}.", formatCount(compared, "cell"), unknown);
}

} // namespace

CellCaption captionOf(const Scene& scene, std::uint64_t cell) {
    const Surface& a = scene.main();
    const tensor::Cells& cells = a.layer.cells;
    CellCaption caption{tensor::cellIndex(cells.shape(), cell), cells.text(cell)};
    caption.lines = {tensor::indexText(caption.index), caption.value};
    std::string bits;
    if (cells.isKnown(cell)) {
        bits = tensor::hexText(cells.type(), cells.code(cell));
        if (!scene.comparison && tensor::bitsOf(cells.type()) > 1) {
            bits += "   " + tensor::bitsText(cells.type(), cells.code(cell));
        }
    }
    if (const Surface* b = scene.reference()) {
        caption.lines[1] = "A " + caption.value;
        caption.lines.push_back("B " + b->layer.cells.text(cell));
        // How far apart two indices lie says nothing.
        if (!scene.argmax && cells.isKnown(cell) && b->layer.cells.isKnown(cell)) {
            const tensor::CellPair pair = tensor::pairAt(a.tensor, b->tensor, cell);
            caption.lines.push_back(fmt::format("abs {}  rel {}  ULPs {}", shortNumber(pair.absolute),
                                                shortNumber(pair.relative), shortNumber(pair.ulps)));
            bits += " / " + tensor::hexText(b->tensor.type, b->layer.cells.code(cell));
        }
    }
    if (scene.keptCells() != nullptr && !scene.keptCells()->contains(cell)) {
        caption.lines.emplace_back("masked out");
    }
    if (scene.argmax) {
        caption.lines.push_back(argmaxText(*scene.argmax, cell, caption.index));
    }
    caption.text = fmt::format("{}   {}", fmt::join(caption.lines, "   "), bits);
    return caption;
}

std::string statisticsText(const Surface& surface) {
    const tensor::Statistics& statistics = surface.statistics;
    if (surface.tensor.type == tensor::ElementType::I1) {
        return fmt::format("{} true, {} false", formatCount(statistics.finite - statistics.zeros),
                           formatCount(statistics.zeros));
    }
    if (!statistics.minimum) {
        return "no finite values";
    }
    return fmt::format("min {}, max {}, mean {}{}", shortNumber(*statistics.minimum, 6),
                       shortNumber(*statistics.maximum, 6), shortNumber(*statistics.mean, 6),
                       statistics.zeros > 0 ? ", " + formatCount(statistics.zeros, "zero") : "");
}

std::vector<std::string> verdictOf(const Scene& scene) {
    using tensor::RowClass;
    std::vector<std::string> sentences;
    if (const auto& check = scene.argmax) {
        const std::uint64_t unknown = check->count(RowClass::Unknown);
        sentences.push_back(fmt::format("Rows: {} right, {}, {} wrong{}.", formatCount(check->count(RowClass::Right)),
                                        formatCount(check->count(RowClass::Tie), "tie"),
                                        formatCount(check->count(RowClass::Wrong)),
                                        unknown > 0 ? ", " + formatCount(unknown) + " unknown" : ""));
        if (check->wrongReferences > 0) {
            sentences.push_back(
                fmt::format("B is not at a maximum in {}.", formatCount(check->wrongReferences, "row")));
        }
    } else if (scene.comparison) {
        sentences.push_back(countText(*scene.comparison));
        for (const tensor::Pattern& pattern : scene.patterns) {
            sentences.push_back("Pattern: " + pattern.description + (pattern.description.ends_with('.') ? "" : "."));
        }
    } else if (const tensor::CellSet* kept = scene.keptCells()) {
        const std::uint64_t cells = scene.main().layer.cells.count();
        sentences.push_back(fmt::format("The mask keeps {} of {}; the others are grey.",
                                        formatCount(kept->count(0, cells)), formatCount(cells, "cell")));
    }
    return sentences;
}

} // namespace kdbg::draw
