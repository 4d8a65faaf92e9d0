#pragma once

#include "core/explain/blame/judge.h"

namespace kdbg::explain {

/// Writes the judge's launch with these variants, the first of which is wrong, and with what the cell should hold. It
/// is cut down to `program` unless that would change the result. Returns why it is not, if it is not.
std::string_view writeCutReproducer(const Judge& judge, std::vector<replay::Variant> variants,
                                    const std::optional<replay::Expectation>& expectation,
                                    const std::optional<Dim3>& program, const BlameRequest& request);

} // namespace kdbg::explain
