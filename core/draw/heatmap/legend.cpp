#include "core/draw/heatmap/legend.h"

#include "core/base/units.h"
#include "core/draw/round_step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

constexpr double kBarWidth = 11;
constexpr double kLegendTextSize = 10;
constexpr double kHandleRoom = 6;

Image gradient(const Palette& palette, const Rect& rect, bool isMarked) {
    auto pixels = std::make_shared<std::vector<Color>>();
    for (std::size_t step = Palette::kSteps; step-- > 0;) {
        pixels->push_back(palette.at((static_cast<double>(step) + 0.5) / Palette::kSteps, isMarked));
    }
    return {rect, 1, Palette::kSteps, std::move(pixels)};
}

void drawMaskKey(DrawList& picture, const Palette& palette, const Rect& bar, const Theme& theme) {
    double y = bar.y;
    for (const auto& [fraction, label] : {std::pair(1.0, "true"), std::pair(0.0, "false"), std::pair(0.5, "both")}) {
        picture.add(Box{{bar.x, y, kBarWidth, kBarWidth}, palette.at(fraction), {theme.grid}});
        picture.add(Text{{bar.right() + 4, y - 1, 44, 13}, label, theme.mutedText, Align::Left, 11});
        y += 18;
    }
}

struct Chip {
    std::uint8_t flag = 0;
    std::uint64_t count = 0;
    std::string_view name;
};

std::string_view wordFor(Reduction reduction) {
    constexpr std::array<std::string_view, 3> kWords{"most extreme", "greatest", "least"};
    return kWords[static_cast<std::size_t>(reduction)];
}

} // namespace

std::vector<double> roundTicks(double low, double high, int count) {
    const double rough = (high / 2 - low / 2) / std::max(count, 1) * 2;
    if (!std::isnormal(rough) || rough < std::max(std::abs(low), std::abs(high)) * 1e-12) {
        return {};
    }
    const double step = roundStep(rough);
    std::vector<double> ticks;
    for (auto multiple = static_cast<std::int64_t>(std::ceil(low / step)); static_cast<double>(multiple) * step <= high;
         ++multiple) {
        ticks.push_back(static_cast<double>(multiple) * step);
    }
    return ticks;
}

void drawColorBar(DrawList& picture, const Pane& pane, const Rect& rect, const Theme& theme) {
    const ColorScale& scale = pane.scale;
    const Palette palette(scale, theme);
    const Rect bar{rect.x + 8, rect.y, kBarWidth, rect.height};
    if (scale.map == ColorMap::Mask) {
        drawMaskKey(picture, palette, bar, theme);
        return;
    }
    if (pane.statistics.finite == 0 && scale.low == scale.high) {
        return;
    }
    picture.add(gradient(palette, bar, true));
    if (scale.map == ColorMap::Heat) {
        picture.add(gradient(palette, {bar.x, bar.y, pane.mismatches > 0 ? 4 : bar.width, bar.height}, false));
    }
    const auto label = [&](double y, const std::string& text, Color color) {
        picture.add(Box{{bar.right(), std::min(std::floor(y), bar.bottom() - 1), 3, 1}, theme.mutedText});
        const double top = std::min(std::max(y - 6, bar.y - 3), bar.bottom() - 9);
        picture.add(Text{
            {bar.right() + 5, top, rect.right() - bar.right() - 5, 12}, text, color, Align::Left, kLegendTextSize});
    };
    if (scale.low == scale.high) {
        label(scale.map == ColorMap::Heat ? bar.bottom() : bar.centre().y, shortNumber(scale.low), theme.text);
        return;
    }
    // A range that is narrow beside its values, as of addresses, is told from its low end.
    const bool isNarrow = scale.high - scale.low < std::abs(scale.low) * 1e-3;
    const double origin = isNarrow ? scale.low : 0;
    const std::string plus = isNarrow ? "+" : "";
    const std::string above = pane.statistics.maximum > scale.high ? "≥" : "";
    const std::string below = pane.statistics.minimum && *pane.statistics.minimum < scale.low ? "≤" : "";
    label(bar.y, above + plus + shortNumber(scale.high - origin, 6), theme.text);
    label(bar.bottom(), below + shortNumber(scale.low, 6), theme.text);
    for (const double tick : roundTicks(scale.low - origin, scale.high - origin, static_cast<int>(bar.height / 30))) {
        const double y = bar.bottom() - scale.fractionOf(tick + origin) * bar.height;
        if (y > bar.y + 16 && y < bar.bottom() - 16) {
            label(y, plus + shortNumber(tick), theme.mutedText);
        }
    }
}

void drawHeading(DrawList& picture, const Pane& pane, std::size_t paneNumber, Level level, const Rect& rect,
                 const Theme& theme) {
    const Palette palette(pane.scale, theme);
    const tensor::Statistics& counts = pane.statistics;
    std::vector<Chip> chips{{HasMissing, counts.missing, "missing"},
                            {HasNegativeInfinity, counts.negativeInfinities, "-Inf"},
                            {HasPositiveInfinity, counts.positiveInfinities, "+Inf"},
                            {HasNan, counts.nans, "NaN"},
                            {HasMark, pane.mismatches, pane.classes.empty() ? "differ" : "wrong"}};
    std::erase_if(chips, [](const Chip& chip) { return chip.count == 0; });
    const auto widthOf = [](const std::string& text) { return 0.9 * textWidth(text, 11) + 4; };
    const auto textOf = [](const Chip& chip, bool counted) {
        return counted ? fmt::format("{} {}", formatCount(chip.count), chip.name) : std::string(chip.name);
    };
    double needed = 40;
    for (const Chip& chip : chips) {
        needed += widthOf(textOf(chip, true)) + 18;
    }
    double right = rect.right();
    for (const Chip& chip : chips) {
        const std::string text = textOf(chip, needed <= rect.width);
        const double left = right - widthOf(text) - 13;
        if (left < rect.x + 12) {
            break;
        }
        picture.add(Box{{left, rect.centre().y - 5, 10, 10},
                        palette.ofFlags(chip.flag),
                        {},
                        2,
                        chip.flag == HasMissing ? theme.background.withAlpha(170) : Color()});
        picture.add(Text{{left + 13, rect.y, widthOf(text) + 4, rect.height}, text, theme.text, Align::Left, 11});
        picture.hits.push_back({{left, rect.y, right - left, rect.height}, chip.flag, paneNumber});
        right = left - 5;
    }
    picture.add(Text{{rect.x, rect.y, right - rect.x, rect.height}, pane.title, theme.text, Align::Left, 12, true});
    const double used = 0.92 * textWidth(pane.title) + 12;
    if (level != Level() && pane.scale.map != ColorMap::Mask && right - rect.x - used > 120) {
        picture.add(Text{{rect.x + used, rect.y, right - rect.x - used - 6, rect.height},
                         fmt::format("a dot is the {} of {} × {} cells", wordFor(pane.scale.reduction),
                                     std::int64_t{1} << level.rows, std::int64_t{1} << level.columns),
                         theme.mutedText,
                         Align::Right,
                         11});
    }
}

double histogramValueAt(const tensor::Histogram& histogram, Size size, double x) {
    return std::lerp(histogram.low, histogram.high,
                     std::clamp((x - kHandleRoom) / std::max(1.0, size.width - 2 * kHandleRoom), 0.0, 1.0));
}

double histogramPlaceOf(const tensor::Histogram& histogram, Size size, double value) {
    const ColorScale domain{.low = histogram.low, .high = histogram.high};
    return kHandleRoom + std::clamp(domain.fractionOf(value), 0.0, 1.0) * (size.width - 2 * kHandleRoom);
}

DrawList drawHistogram(const tensor::Histogram& histogram, const ColorScale& scale, Size size, const Theme& theme) {
    DrawList picture{size, theme.background};
    if (histogram.bins.empty()) {
        return picture;
    }
    const Palette palette(scale, theme);
    const double base = size.height - 9;
    const auto bins = static_cast<double>(histogram.bins.size());
    // The root keeps a few outliers in sight beside the bulk.
    const double tallest = std::sqrt(static_cast<double>(std::max<std::uint64_t>(std::ranges::max(histogram.bins), 1)));
    const auto edge = [&](double bin) { return std::round(kHandleRoom + bin / bins * (size.width - 2 * kHandleRoom)); };
    for (std::size_t bin = 0; bin < histogram.bins.size(); ++bin) {
        const auto at = static_cast<double>(bin);
        const double fraction = scale.fractionOf(std::lerp(histogram.low, histogram.high, (at + 0.5) / bins));
        const double width = edge(at + 1) - edge(at);
        if (histogram.bins[bin] > 0) {
            const double height =
                std::max(2.0, std::round(std::sqrt(static_cast<double>(histogram.bins[bin])) / tallest * (base - 3)));
            const bool isInside = fraction >= 0 && fraction <= 1;
            picture.add(Box{{edge(at), base - height, width, height}, theme.mutedText.withAlpha(isInside ? 170 : 70)});
        }
        picture.add(Box{{edge(at), base + 1, width, 6}, palette.at(fraction)});
    }
    for (const double end : {scale.low, scale.high}) {
        const double x = std::round(histogramPlaceOf(histogram, size, end));
        picture.add(Box{{x - 0.5, 1, 1, base}, theme.accent});
        picture.add(Box{{x - 3.5, base - 3.5, 7, 11}, theme.background, {theme.accent, 1.5}, 2});
    }
    return picture;
}

} // namespace kdbg::draw
