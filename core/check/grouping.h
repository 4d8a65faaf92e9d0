#pragma once

#include "core/session/session.h"

namespace kdbg::check {

/// Joins findings of one kind, line and kernel into the first of the gravest, whatever their numbers.
std::vector<Finding> groupedByLine(const session::Session& session, std::vector<Finding> findings);

/// Whether its line, or the other line of a race, has `# kdbg: ignore`, or `# kdbg: ignore[KIND, ...]` with its kind.
bool isSilenced(const session::Session& session, const Finding& finding);

} // namespace kdbg::check
