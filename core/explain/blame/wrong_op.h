#pragma once

#include "core/explain/blame/traces.h"

namespace kdbg::explain {

/// The first value of the right IR that the wrong IR never computes, and that reaches a store to the parameter at that
/// position. Its op is the wrong IR's. If all values agree, it is such a store. Absent if the IR has no locations.
std::optional<WrongOp> firstWrongOp(const PlacedTrace& right, const PlacedTrace& wrong, std::size_t parameter);

/// The first instruction in which recorded PTX differs from what Triton makes now. Absent if there is none.
std::optional<WrongOp> firstOtherInstruction(const Bytes& recorded, const Bytes& again);

} // namespace kdbg::explain
