#pragma once

#include "collectors/cupti/calls/copier.h"

// Questions about copies of a launch's tensors. They look only at a view's own cells, and not between them.
namespace kdbg::cupti {

/// Whether the launch wrote a NaN although the tensors that it reads held none. Where `before` lacks a tensor that the
/// launch writes, a NaN counts if it has the bits that arithmetic gives, and such NaNs outnumber the others, which are
/// what old bytes look like.
bool wroteNewNan(const Description& launch, const Contents& before, const Contents& after);

/// Both may be only the start of the tensor.
bool cellsDiffer(const Description& launch, std::size_t value, std::string_view one, std::string_view other);

/// Equal where the tensors that pass the test have equal cells.
std::uint64_t keyOfCells(const Description& launch, const Contents& contents, bool (*isWanted)(const KernelParameter&));

} // namespace kdbg::cupti
