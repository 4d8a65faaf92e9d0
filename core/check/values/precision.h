#pragma once

#include "core/check/run/subject.h"

namespace kdbg::check {

/// Runs a few programs again in f64. If what they store is much further from that than its types explain, finds the op
/// at which the accuracy was lost.
std::optional<Finding> findLostPrecision(const Subject& subject);

} // namespace kdbg::check
