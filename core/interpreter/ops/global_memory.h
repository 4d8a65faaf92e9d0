#pragma once

#include "core/interpreter/ops/handlers.h"

// What all ops on global memory do once they have their addresses, whether from pointers, block pointers or
// descriptors. None of these tells the observer.
namespace kdbg::interpreter {

/// Masked cells are `other`'s.
Tile loadCells(Machine& machine, const Access& access, const Tile& other);
void storeCells(Machine& machine, const Access& access, const Tile& cells);
/// Applies an atomic update to one cell after another. If asked, returns what each held before.
Tile updateCells(Machine& machine, const Access& access, triton::Update update, const Tile& operand, bool needsOld);

} // namespace kdbg::interpreter
