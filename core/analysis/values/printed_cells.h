#pragma once

#include "core/import/print_table.h"

#include <vector>

namespace kdbg::analysis {

/// The tiles that hold a printed line's value at its index. A line does not name its iteration, so there are several
/// if the value repeats.
std::vector<TensorId> tilesHolding(const session::Session& session, const importer::PrintRow& row);

} // namespace kdbg::analysis
