#pragma once

#include "core/analysis/code/ir_index.h"
#include "views/ir/code_text.h"
#include "views/ir/place.h"

class QPainter;
class QRect;

namespace kdbg::views {

/// Fills in CodeText::stalls from the kernel's PC samples, if it has any. It reads documents.
void addStalls(CodeText& text, const analysis::IrIndex& index, KernelId kernel, const Place& place);

/// The characters that the label of a StallMark can take.
constexpr int kStallLabelWidth = 4;

/// "12%", or "≤12%" where other lines may have a claim to the same samples.
QString labelOf(const StallMark& mark);
void paintStallBar(QPainter& painter, const QRect& cell, const StallMark& mark);

} // namespace kdbg::views
