#pragma once

#include "core/interpreter/machine.h"
#include "core/interpreter/ops/site.h"

// A handler reads an op's text and returns what runs it. Each of these has those of one family, and returns nothing
// for the other kinds of op.
namespace kdbg::interpreter {

Action controlAction(const Site& site);
Action constantAction(const Site& site);
Action elementwiseAction(const Site& site);
Action inlineAsmAction(const Site& site);
Action shapeAction(const Site& site);
Action reductionAction(const Site& site);
Action dotAction(const Site& site);
Action pointerAction(const Site& site);
Action windowAction(const Site& site);
Action sharedMemoryAction(const Site& site);
Action barrierAction(const Site& site);
Action xlaAction(const Site& site);

/// Empty if no family has the op. Throws Error if its handler cannot make sense of it.
Action actionFor(const Site& site);
/// Makes the op's results unknown, and all memory that it may write.
Action actionForUnsupported(const Site& site);

} // namespace kdbg::interpreter
