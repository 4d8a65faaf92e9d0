#pragma once

#include "core/instrument/layout.h"

#include <string>
#include <vector>

namespace kdbg::instrument {

// Keys of Tensor::properties, which sessions store.

/// The time of the edited kernel over that of the original, less one: "0.012". Absent if it was not measured.
constexpr std::string_view kOverhead = "overhead";
/// Registers that the edit made a thread spill, beyond those of the original.
constexpr std::string_view kAddedSpills = "added_spills";
/// Both of those, and whether the result changed, in a sentence.
constexpr std::string_view kCost = "cost";
/// Flag: the interpreter computed the values, and no GPU recorded them.
constexpr std::string_view kComputed = "computed";
/// The induction variable of each enclosing loop, outermost first: "2,128".
constexpr std::string_view kLoopIndices = "loop_indices";
/// Of a probe's tensor; measuredLoop() reads them.
constexpr std::string_view kProbeSegments = "probe.segments";
constexpr std::string_view kProbeWarps = "probe.warps";
constexpr std::string_view kProbeLine = "probe.line";

struct Readings {
    /// A watch gives one for each program and logical iteration, a probe one for each program and loop. Of their
    /// origins, the kernel and the launch are left to the caller.
    std::vector<tensor::Tensor> tensors;
    /// What was asked for and is not there, a sentence each.
    std::vector<std::string> warnings;
};

/// `buffer` may leave out the rows that no program reached. Throws Error if it is shorter than that.
Readings decode(const Layout& layout, const Bytes& buffer);

} // namespace kdbg::instrument
