#include "core/replay/cpu/verdict.h"

#include "core/base/units.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::replay {
namespace {

/// Adds the reasons for which a GPU may rightly give other outputs. Returns whether there are any.
bool explainFreedoms(const interpreter::Kernel& kernel, const interpreter::Outcome& outcome, CpuRun& run) {
    const std::size_t before = run.causes.size();
    if (kernel.communicates()) {
        run.causes.emplace_back("The programs see each other's work through atomics, so the outputs may depend on the "
                                "order in which they ran. Here they ran in the order of their numbers.");
    }
    for (const interpreter::Remark& remark : outcome.remarks) {
        if (remark.kind == interpreter::Remark::Kind::Borderline) {
            run.causes.push_back(fmt::format("Rounding can change an address, a mask or a condition of {}.",
                                             kernel.describe(remark.op)));
        } else if (remark.kind == interpreter::Remark::Kind::AnyOrder) {
            run.causes.push_back(
                fmt::format("The order of the cells of {} is left to the compiler.", kernel.describe(remark.op)));
        }
    }
    return run.causes.size() > before;
}

/// Returns whether every cell could be judged.
bool explainOutput(const interpreter::Kernel& kernel, const CpuRun::Output& output, std::string_view reference,
                   std::vector<std::string>& causes) {
    const interpreter::Agreement& agreement = output.agreement;
    if (const std::optional<tensor::CellPair>& first = agreement.comparison.first) {
        causes.push_back(
            fmt::format("{}{} is {} in {}, but the IR computes {}{}.", output.argument, tensor::indexText(first->index),
                        first->bText, reference, first->aText,
                        agreement.allowed > 0 ? fmt::format(", give or take {:.2g}", agreement.allowed) : " exactly"));
    }
    if (!output.storedBy.empty()) {
        causes.push_back(output.storedBy);
    }
    const std::size_t before = causes.size();
    const auto cellsOf = [&](std::uint64_t count) {
        return fmt::format("{} of {}", formatCount(count, "cell"), output.argument);
    };
    if (agreement.comparison.unknown > 0 && agreement.whyUnknown == interpreter::Mark::None) {
        causes.push_back(fmt::format("{} could not be compared, being unknown or undefined in {}.",
                                     cellsOf(agreement.comparison.unknown), reference));
    } else if (agreement.comparison.unknown > 0) {
        causes.push_back(fmt::format("{} could not be computed, because of {}.", cellsOf(agreement.comparison.unknown),
                                     kernel.describe(agreement.whyUnknown)));
    }
    if (agreement.undefined > 0) {
        causes.push_back(fmt::format("{} may hold anything, because of {}, and {} has other values there.",
                                     cellsOf(agreement.undefined), kernel.describe(agreement.whyUndefined), reference));
    }
    if (agreement.unjudged > 0) {
        causes.push_back(fmt::format("{} could not be judged: the difference is wide, but kdbg cannot rule out "
                                     "rounding, as after a near tie, a sort or a long recurrence.",
                                     cellsOf(agreement.unjudged)));
    }
    return causes.size() == before;
}

} // namespace

void judgeOnCpu(const interpreter::Kernel& kernel, const interpreter::Outcome& outcome, std::string_view reference,
                CpuRun& run, VariantResult& variant) {
    bool isJudged = !reference.empty() && !run.outputs.empty();
    bool isIdentical = true;
    for (const CpuRun::Output& output : run.outputs) {
        isJudged = explainOutput(kernel, output, reference, run.causes) && isJudged;
        isIdentical = isIdentical && output.agreement.unequal == 0;
        if (output.agreement.comparison.mismatches > 0) {
            variant.differences.push_back({output.argument, output.agreement.comparison});
        }
    }
    for (const interpreter::Remark& remark : outcome.remarks) {
        if (remark.kind == interpreter::Remark::Kind::StrayStore) {
            run.causes.push_back(fmt::format("{} writes outside the launch's tensors. Those cells were left out.",
                                             kernel.describe(remark.op)));
        } else if (remark.kind == interpreter::Remark::Kind::FailedAssertion) {
            run.causes.push_back(
                fmt::format("{} fails, which would end the launch on a GPU.", kernel.describe(remark.op)));
            isJudged = false;
        }
    }
    if (run.outputs.empty()) {
        run.causes.emplace_back("Nothing was stored, so there is no output to compare.");
    }
    if (!variant.differences.empty()) {
        variant.identical = false;
        variant.matches = explainFreedoms(kernel, outcome, run) ? std::nullopt : std::optional(false);
    } else if (isJudged) {
        variant.identical = isIdentical;
        variant.matches = true;
    }
}

} // namespace kdbg::replay
