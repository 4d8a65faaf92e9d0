#pragma once

#include "core/analysis/calls/recorded_calls.h"
#include "core/explain/blame/judge.h"

namespace kdbg::explain {

/// For a launch whose outputs are not what its source computes. `blame` has the cell already, which `expectation`
/// describes too, and any finding that could explain it. That stands unless a stage of the IR is wrong, since the
/// checker reads the compiler's IR too. A launch that faulted has neither cell nor expectation.
void narrowDown(const session::Session& session, const analysis::RecordedCall& call, const Judge& judge,
                const std::optional<replay::Expectation>& expectation, const BlameRequest& request, Blame& blame);

} // namespace kdbg::explain
