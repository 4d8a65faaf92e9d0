// Lanes want different words of one bank of shared memory, and take turns.

#include "core/base/finding_kinds.h"
#include "core/profile/kernel/causes/subject.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile::causes {
namespace {

/// The compiler's own layouts often have two ways, which nothing in the source would change.
constexpr double kLeastConflictWays = 3;

double excessWavefronts(const Subject& subject, const counting::SharedOp& op) {
    return op.conflictWays >= kLeastConflictWays
               ? op.idealWavefronts.value_or(0) * (*op.conflictWays - 1) * subject.counts.blocks[op.block].runs
               : 0;
}

/// Empty where the compiler chose the layout, and the source has no say in it.
std::string_view remedyForConflicts(const Subject& subject, ir::OpId op) {
    if (subject.feedsDot(op)) {
        return subject.usesTensorCores()
                   ? "Lay both operands of the dot out so that they are contiguous along K, as with b.T.contiguous().T."
                   : "Lay the dot's second operand out so that it is contiguous along N, or use the tensor cores.";
    }
    // A Gluon kernel states its own layouts, and so has no TTIR.
    const bool isByHand = !subject.session.documentOf(subject.call.kernel, ir::Stage::Ttir) &&
                          triton::roleOf(subject.model.module(), op) != triton::Role::Convert;
    return isByHand ? "Swizzle the buffer, as with a larger max_phase in its SwizzledSharedLayout." : "";
}

} // namespace

std::optional<Finding> bankConflicts(const Subject& subject) {
    const auto excessOf = [&](const counting::SharedOp& op) { return excessWavefronts(subject, op); };
    double excess = 0;
    double rest = 0;
    for (const counting::SharedOp& op : subject.model.sharedOps) {
        excess += excessOf(op);
        rest += op.idealWavefronts.value_or(0) * subject.counts.blocks[op.block].runs;
    }
    // A wavefront takes a cycle.
    const double gain = subject.gainOfRelieving(subject.nsOfCycles(rest + excess), subject.nsOfCycles(rest));
    if (excess == 0 || !subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    const counting::SharedOp& worst = *std::ranges::max_element(subject.model.sharedOps, {}, excessOf);
    const std::string_view remedy = remedyForConflicts(subject, worst.op);
    Finding finding = subject.finding(FindingKind::BankConflicts, gain, worst.op,
                                      fmt::format("This line's {} shared memory has {:.3g}-way bank conflicts.",
                                                  worst.isStore ? "store to" : "load from", *worst.conflictWays),
                                      std::string(remedy));
    finding.severity = remedy.empty() ? Severity::Advice : Severity::Warning;
    finding.evidence = {{"conflict_ways", fmt::format("{:.3g}", *worst.conflictWays)}};
    return finding;
}

} // namespace kdbg::profile::causes
