#include "core/draw/debugger/variable_sheet.h"

#include "core/base/units.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using explain::stepping::CellState;
using explain::stepping::Variable;
using Card = VariableSheet::Card;

constexpr double kSheetGap = 4;
constexpr double kNarrowestCard = 100;
constexpr double kCardHeight = 80;
constexpr double kChipHeight = 18;
constexpr double kCardText = 11;
constexpr std::array<std::string_view, 3> kSideNames{"this run", "good", "difference"};
constexpr std::array<std::string_view, 4> kStateNames{"", "masked", "undefined", "unknown"};

bool differsFromGood(const Variable& variable) {
    return variable.contrast && variable.contrast->differs();
}

/// The counts of its unusual cells, the most alarming first.
std::vector<std::string> odditiesOf(const explain::stepping::Contents& contents) {
    std::vector<std::string> parts;
    if (contents.nans > 0) {
        parts.push_back(formatCount(contents.nans) + " NaN");
    }
    for (std::size_t state = kStateNames.size() - 1; state > 0; --state) {
        if (const std::uint64_t count = contents.counts.at(state); count > 0) {
            parts.push_back(fmt::format("{} {}", count == contents.cells.size() ? "all" : formatCount(count),
                                        kStateNames.at(state)));
        }
    }
    return parts;
}

/// How it compares with the good session's, where that is known; or else its shape.
std::string asideOf(const Variable& variable) {
    const std::optional<explain::stepping::Contrast>& contrast = variable.contrast;
    if (contrast && !contrast->difference) {
        return "another shape";
    }
    if (differsFromGood(variable)) {
        return formatCount(contrast->differing, "cell differs", "cells differ");
    }
    const bool isSame = contrast && contrast->difference->counts[indexOf(CellState::Unknown)] == 0;
    return isSame ? "same" : tensor::shapeText(variable.contents->tensor.shape);
}

void drawCardFrame(DrawList& picture, const Variable& variable, const Rect& rect, bool isFocused, const Theme& theme) {
    const Color tone = differsFromGood(variable) ? theme.danger : theme.accent;
    const bool standsOut = variable.isNew || differsFromGood(variable);
    picture.add(Box{rect.inset(0.5, 0.5),
                    variable.isNew ? mix(theme.background, theme.accent, 0.16) : theme.panel,
                    {standsOut ? tone : Color()},
                    3});
    if (isFocused) {
        picture.add(Box{rect.inset(-1, -1), {}, {theme.text, 1.5, true}, 4});
    }
}

void drawTileCard(DrawList& picture, const Card& card, std::size_t number, const Rect& rect, const PickedCell& picked,
                  const Theme& theme) {
    const Variable& variable = card.variable;
    const Rect inner = rect.inset(4, 1);
    const std::string aside = asideOf(variable);
    const bool hasRoom = textWidth(variable.name, kCardText) + textWidth(aside, 10) < inner.width;
    const Color asideColor = differsFromGood(variable) ? theme.danger : theme.mutedText;
    picture.add(
        Text{{inner.x, inner.y, inner.width, 15}, variable.name, theme.text, Align::Left, kCardText, true, true});
    if (hasRoom) {
        picture.add(Text{{inner.x, inner.y, inner.width, 15}, aside, asideColor, Align::Right, 10});
    }
    const auto count = static_cast<double>(card.thumbnails.size());
    const double width = std::floor((inner.width - kSheetGap * (count - 1)) / count);
    for (std::size_t side = 0; side < card.thumbnails.size(); ++side) {
        const Thumbnail& thumbnail = card.thumbnails[side];
        const Rect slot{inner.x + (width + kSheetGap) * static_cast<double>(side), inner.y + 16, width, 47};
        drawThumbnail(picture, thumbnail, slot, theme);
        if (picked.event == variable.event) {
            ringCell(picture, thumbnail, slot, picked.index);
        }
        const bool hasNan = thumbnail.contents->nans > 0;
        const std::vector<std::string> oddities = odditiesOf(*thumbnail.contents);
        std::string caption = thumbnail.contents->summary;
        caption = (hasNan || caption.empty()) && !oddities.empty() ? oddities.front() : caption;
        picture.add(Text{{slot.x, slot.bottom() + 1, slot.width, 13},
                         side > 0 ? fmt::format("{}: {}", kSideNames.at(side), caption) : caption,
                         hasNan ? theme.danger : theme.mutedText,
                         Align::Left,
                         10});
        picture.hits.push_back({slot, static_cast<int>(side) + 1, number});
    }
}

/// Fills rows from the left.
class SheetFlow {
public:
    explicit SheetFlow(double width) : m_width(width) {}

    Rect place(double width, double height) {
        width = std::min(width, m_width - 2 * kSheetGap);
        if (m_x + width > m_width - kSheetGap + 0.5 || height != m_height) {
            m_y += m_height + (m_height > 0 ? kSheetGap : 0);
            m_x = kSheetGap;
        }
        m_height = height;
        return {std::exchange(m_x, m_x + width + kSheetGap), m_y, width, height};
    }
    double bottom() const { return m_y + m_height + kSheetGap; }

private:
    double m_width;
    double m_x = kSheetGap;
    double m_y = kSheetGap;
    double m_height = 0;
};

Card cardOf(const explain::stepping::DebuggedProgram& program, const Variable& variable) {
    Card card{variable};
    card.origin = variable.kind == Variable::Kind::Parameter ? "A parameter"
                                                             : "From " + program.describe(variable.assigned, false);
    if (!variable.contents->isTile()) {
        return card;
    }
    card.thumbnails.push_back(thumbnailOf(variable.contents));
    if (variable.contrast && variable.contrast->good->isTile() &&
        (variable.contrast->differs() || !variable.contrast->difference)) {
        card.thumbnails.push_back(thumbnailOf(variable.contrast->good));
        shareScale(card.thumbnails[0], card.thumbnails[1]);
    }
    if (differsFromGood(variable) && variable.contrast->difference) {
        card.thumbnails.push_back(thumbnailOf(variable.contrast->difference, true));
    }
    return card;
}

} // namespace

std::string scalarText(const Variable& variable) {
    const std::string text = fmt::format("{} = {}", variable.name, variable.contents->summary);
    return differsFromGood(variable) ? fmt::format("{} (good: {})", text, variable.contrast->good->summary) : text;
}

VariableSheet sheetOf(const explain::stepping::DebuggedProgram& program, const explain::stepping::State& state) {
    VariableSheet sheet;
    for (const Variable& variable : state.variables) {
        sheet.cards.push_back(cardOf(program, variable));
    }
    const auto isKernelParameter = [&](const Card& card) {
        return card.variable.kind == Variable::Kind::Parameter && !program.outline().calls[card.variable.call].caller;
    };
    // A call comes after its caller in the outline, and before it here.
    std::ranges::stable_sort(sheet.cards, {}, [&](const Card& card) {
        return std::tuple(~card.variable.call, isKernelParameter(card), card.thumbnails.empty());
    });
    const std::uint32_t innermost = program.outline().stops[state.stop].call;
    for (std::size_t at = 0; at < sheet.cards.size(); ++at) {
        Card& card = sheet.cards[at];
        if (isKernelParameter(card) && (at == 0 || !isKernelParameter(sheet.cards[at - 1]))) {
            card.heading = "Parameters";
        } else if (card.variable.call != (at == 0 ? innermost : sheet.cards[at - 1].variable.call)) {
            const std::string& function = program.outline().calls[card.variable.call].function;
            card.heading = function.empty() ? "In the caller" : "In " + function;
        }
    }
    return sheet;
}

DrawList drawVariableSheet(const VariableSheet& sheet, std::optional<std::size_t> focused, const PickedCell& picked,
                           double width, const Theme& theme) {
    DrawList picture{{width, 0}, theme.background};
    const double columns = std::max(1.0, std::floor((width - kSheetGap) / (kNarrowestCard + kSheetGap)));
    const double pitch = std::floor((width - kSheetGap) / columns);
    SheetFlow flow(width);
    for (std::size_t number = 0; number < sheet.cards.size(); ++number) {
        const Card& card = sheet.cards[number];
        if (!card.heading.empty()) {
            picture.add(Text{flow.place(width, 14), card.heading, theme.mutedText, Align::Left, kCardText});
        }
        const std::string text = card.thumbnails.empty() ? scalarText(card.variable) : std::string();
        const double span = std::min(columns, static_cast<double>(card.thumbnails.size()));
        const Rect rect = text.empty() ? flow.place(pitch * span - kSheetGap, kCardHeight)
                                       : flow.place(std::ceil(textWidth(text, kCardText)) + 12, kChipHeight);
        drawCardFrame(picture, card.variable, rect, focused == number, theme);
        picture.hits.push_back({rect, 0, number});
        if (text.empty()) {
            drawTileCard(picture, card, number, rect, picked, theme);
        } else {
            const bool isUnknown = card.variable.contents->counts[indexOf(CellState::Unknown)] > 0;
            picture.add(Text{rect.inset(4, 0), text, isUnknown ? theme.mutedText : theme.text, Align::Left, kCardText,
                             false, true});
        }
    }
    picture.size.height = flow.bottom();
    return picture;
}

DrawList drawVariableCard(const Card& card, const Theme& theme) {
    constexpr double kMargin = 8;
    constexpr double kLine = 17;
    const Variable& variable = card.variable;
    const explain::stepping::Contents& contents = *variable.contents;
    std::vector<std::string> lines{fmt::format("{}. {}.", contents.type, card.origin)};
    if (const std::vector<std::string> oddities = odditiesOf(contents); contents.isTile() && !oddities.empty()) {
        lines.push_back(
            fmt::format("Of {}: {}.", formatCount(contents.cells.size(), "cell"), fmt::join(oddities, ", ")));
    }
    std::ranges::copy(contents.tensor.notes, std::back_inserter(lines));
    if (variable.contrast && variable.contrast->difference) {
        lines.push_back(differsFromGood(variable)
                            ? formatCount(variable.contrast->differing, "cell differs", "cells differ") +
                                  " from the good session's."
                            : "No known cell differs from the good session's by more than rounding explains.");
    }
    const std::string title = card.thumbnails.empty() ? scalarText(variable) : variable.name;
    const Size side{card.thumbnails.size() > 1 ? 192.0 : 256.0, 128};
    double width =
        std::max(textWidth(title), (side.width + kMargin) * static_cast<double>(card.thumbnails.size()) - kMargin);
    for (const std::string& line : lines) {
        width = std::max(width, std::min(textWidth(line, 12) * 0.85, 720.0));
    }
    DrawList picture{{}, theme.background};
    picture.add(Text{{kMargin, 4, width + 4, kLine}, title, theme.text, Align::Left, 12, true, true});
    double y = 4 + kLine;
    for (std::size_t at = 0; at < card.thumbnails.size(); ++at) {
        const Rect slot{kMargin + (side.width + kMargin) * static_cast<double>(at), y + 2, side.width, side.height};
        drawThumbnail(picture, card.thumbnails[at], slot, theme);
        const std::string& range = card.thumbnails[at].contents->summary;
        picture.add(Text{{slot.x, slot.bottom() + 1, slot.width, kLine},
                         card.thumbnails.size() > 1 ? fmt::format("{}: {}", kSideNames.at(at), range) : range,
                         theme.text});
    }
    y += card.thumbnails.empty() ? 0 : side.height + kLine + 4;
    for (const std::string& line : lines) {
        picture.add(Text{{kMargin, std::exchange(y, y + kLine), width + 4, kLine}, line, theme.mutedText});
    }
    picture.size = {std::ceil(width) + 2 * kMargin, y + 6};
    picture.add(Box{{0, 0, picture.size.width - 1, picture.size.height - 1}, {}, {theme.mutedText}});
    return picture;
}

DrawList drawCellKey(Size size, const Theme& theme) {
    DrawList picture{size, theme.background};
    const double top = std::round((size.height - kSwatchSide) / 2);
    double x = kSheetGap + 2;
    const auto label = [&](std::string_view word) {
        const double width = std::ceil(textWidth(word, 10));
        picture.add(Box{{x, top, kSwatchSide, kSwatchSide}, {}, {theme.grid}});
        picture.add(Text{
            {x + kSwatchSide + 3, 0, width + 4, size.height}, std::string(word), theme.mutedText, Align::Left, 10});
        x += kSwatchSide + width + 7;
    };
    for (const CellState state : {CellState::Masked, CellState::Undefined, CellState::Unknown}) {
        picture.add(swatchOf(state, {x, top}, theme));
        label(kStateNames.at(indexOf(state)));
    }
    const Palette palette({}, theme);
    for (const auto& [flag, word] :
         {std::pair(HasNan, "NaN"), {HasPositiveInfinity, "+Inf"}, {HasNegativeInfinity, "-Inf"}}) {
        picture.add(Box{{x, top, kSwatchSide, kSwatchSide}, palette.ofFlags(flag)});
        label(word);
    }
    return picture;
}

} // namespace kdbg::draw
