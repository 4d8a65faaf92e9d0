#pragma once

#include "core/schedule/run/explore.h"
#include "core/schedule/run/planner.h"

namespace kdbg::schedule {

/// Sets Sighting::condition of each hazard that some inputs avoid for another reason than that the loops are short.
void findConditions(const ir::Module& module, const Program& program, Planner& planner, Exploration& exploration);

/// The inputs that matter, such as "%K = 384"; empty if none does.
std::string describeInputs(const Program& program, const Scenario& scenario);

} // namespace kdbg::schedule
