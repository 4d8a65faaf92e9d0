#pragma once

#include "core/draw/debugger/thumbnail.h"
#include "core/explain/stepping/debugged_program.h"

namespace kdbg::draw {

/// The variables of one stop, in the order in which they are drawn.
struct VariableSheet {
    struct Card {
        explain::stepping::Variable variable;
        /// Starts a new group, such as the variables of a caller.
        std::string heading;
        /// Where it was assigned.
        std::string origin;
        /// None for a scalar. A tile that differs from the good session's has three: it, that, and their difference.
        std::vector<Thumbnail> thumbnails;
    };

    std::vector<Card> cards;
};

VariableSheet sheetOf(const explain::stepping::DebuggedProgram& program, const explain::stepping::State& state);

/// A cell of the value of one event.
struct PickedCell {
    explain::EventId event = explain::EventId::None;
    tensor::Shape index;
};

/// As high as it needs to be. A hit's id is a card's number; its kind is 0 for the card, and from 1 a thumbnail's
/// number.
DrawList drawVariableSheet(const VariableSheet& sheet, std::optional<std::size_t> focused, const PickedCell& picked,
                           double width, const Theme& theme);

/// One variable at a larger size, with all that is known of it.
DrawList drawVariableCard(const VariableSheet::Card& card, const Theme& theme);

/// Names the patterns of masked, undefined and unknown cells, and the colour of NaN.
DrawList drawCellKey(Size size, const Theme& theme);

/// "i = 3", or "i = 3 (good: 4)".
std::string scalarText(const explain::stepping::Variable& variable);

} // namespace kdbg::draw
