#pragma once

#include "app/cli/output.h"
#include "core/session/session.h"

#include <span>

namespace kdbg::cli {

/// `{file, line}`, or null.
Json sourceJson(const std::optional<SourcePlace>& source);

/// A list with an object for each finding. They must have been through analysis::arrangeFindings().
Json findingsJson(const session::Session& session, std::span<const Finding> findings);

/// As a compiler would: the place and the message, the source line, the rest of the place, and what to do.
void printFindings(const session::Session& session, std::span<const Finding> findings);

/// What capture and the importers noticed, a line each on stderr.
void printRecordedFindings(const session::Session& session);

} // namespace kdbg::cli
