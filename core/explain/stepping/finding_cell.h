#pragma once

#include "core/explain/explain.h"

namespace kdbg::explain::stepping {

/// Asks for the history that goes with a finding: that of the output cell which it names, or else of the first wrong
/// cell of its tensor or its launch. Absent if the session has no such tensor.
std::optional<Question> questionAbout(const session::Session& session, const Finding& finding);

} // namespace kdbg::explain::stepping
