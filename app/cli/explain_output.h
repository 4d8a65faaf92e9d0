#pragma once

#include "app/cli/output.h"
#include "core/explain/explanation.h"
#include "core/session/session.h"

namespace kdbg::cli {

/// Null where there is no cell to explain, which gives the same keys with nothing in them.
Json explanationJson(const session::Session& session, const session::Session* good,
                     const explain::Explanation* explanation);
/// `{source, message, step}`, or null.
Json differenceJson(const explain::Explanation& explanation);

/// Roughly, with the heading of the launch that a store begins.
std::size_t linesOfStep(const explain::Step& step);
/// The chain and its notes, without the cause and the difference.
void printExplanation(const session::Session& session, const explain::Explanation& explanation);

} // namespace kdbg::cli
