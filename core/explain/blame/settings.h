#pragma once

#include "core/explain/blame/judge.h"

namespace kdbg::explain {

constexpr std::string_view kSameSettings = "the same settings";
constexpr std::string_view kWithoutPtxasOptimisation = "DISABLE_PTXAS_OPT=1";

/// The kernel compiled again from that stage: first with the same settings, and then with each other setting that may
/// avoid a bug, the cheapest in speed first. Each is named after its setting. Those that act only after TTGIR are left
/// out unless `reachesBackend`.
std::vector<replay::Variant> variantsToTry(const Judge& judge, ir::Stage from, bool reachesBackend);

} // namespace kdbg::explain
