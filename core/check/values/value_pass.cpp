#include "core/check/values/value_pass.h"

#include "core/analysis/stores/cell_stores.h"
#include "core/base/units.h"
#include "core/check/values/infinities.h"
#include "core/check/values/nans.h"
#include "core/check/values/precision.h"
#include "core/check/values/undefined.h"
#include "core/interpreter/agreement.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <numeric>

namespace kdbg::check {
namespace {

Finding mismatchIn(const Subject& subject, const TensorView& view, const tensor::Tensor& after,
                   const interpreter::Agreement& agreement) {
    const tensor::CellPair& first = *agreement.comparison.first;
    const analysis::StoreSearch search = analysis::findStores(subject.session, after, first.index);
    const ir::OpId store = search.stores.empty() ? ir::OpId::None : subject.module.find(search.stores.front().op);
    Finding finding = subject.findingAt(
        FindingKind::GpuMismatch, store == ir::OpId::None ? subject.code.function : store,
        fmt::format("The GPU's {} is not what the kernel's IR computes. {}{} is {} on the GPU, but should be {}{}. {} "
                    "of {} differ, and no check explains it.",
                    view.text(), view.argument().name, tensor::indexText(first.index), first.bText, first.aText,
                    agreement.allowed > 0 ? fmt::format(", give or take {:.2g}", agreement.allowed) : "",
                    formatCount(agreement.comparison.mismatches), formatCount(agreement.comparison.cells, "element")),
        "kdbg explain on this session looks for the compiler's stage at which the result changes.");
    if (store != ir::OpId::None) {
        finding.program = search.stores.front().program;
        finding.iteration = search.stores.front().iteration;
    }
    const tensor::Shape strides = tensor::stridesOf(after);
    finding.evidence["cell"] = tensor::indexText(first.index);
    finding.evidence["elements"] = std::to_string(agreement.comparison.mismatches);
    subject.pointAt(finding, view,
                    view.span().begin +
                        std::inner_product(strides.begin(), strides.end(), first.index.begin(), std::int64_t{0}) *
                            view.width());
    return finding;
}

/// `isExplained` says that the GPU may rightly have other outputs.
void compareWithGpu(const Subject& subject, const interpreter::Kernel& kernel, const interpreter::Memory& memory,
                    bool isExplained, ValueVerdict& verdict) {
    for (const TensorView& view : subject.views()) {
        const tensor::Tensor* const after = subject.afterOf(view);
        if (!after || view.span().isEmpty() || !memory.isTouched(view.span().begin)) {
            continue;
        }
        const interpreter::Agreement agreement = compareMemory(memory, view.span().begin, *after);
        if (agreement.comparison.mismatches > 0 && !isExplained) {
            verdict.findings.push_back(mismatchIn(subject, view, *after, agreement));
            return;
        }
        if (agreement.whyUnknown != interpreter::Mark::None) {
            verdict.gap =
                fmt::format("'{}' depends on {}", view.argument().name, subject.describe(kernel, agreement.whyUnknown));
        } else if (agreement.comparison.mismatches > 0) {
            verdict.gap =
                fmt::format("'{}' differs from the GPU's, which the order of programs or a near tie may explain",
                            view.argument().name);
        } else if (agreement.unjudged > 0) {
            verdict.gap =
                fmt::format("'{}' differs from the GPU's, but rounding cannot be ruled out", view.argument().name);
        }
    }
}

bool isError(const Finding& finding) {
    return finding.severity == Severity::Error;
}

} // namespace

ValueVerdict checkValues(const Subject& subject, const AddressVerdict& addresses, const std::vector<Dim3>& programs) {
    interpreter::Demand demand{.effects = true};
    UndefinedCheck undefined(subject, demand);
    NanCheck nans(subject, demand);
    InfinityCheck infinities(subject, demand);
    const interpreter::Kernel kernel = subject.kernelFor(demand);
    Together all({&undefined, &nans, &infinities});
    interpreter::Memory memory(subject.launch().regions);
    const bool isPartial = !programs.empty() && !kernel.communicates();
    const interpreter::Outcome outcome = subject.run(kernel, all, memory, isPartial ? programs : std::vector<Dim3>());

    ValueVerdict verdict{undefined.findings()};
    const auto add = [&](std::optional<Finding> finding) {
        if (finding) {
            verdict.findings.push_back(std::move(*finding));
        }
    };
    add(infinities.finding());
    add(nans.finding(kernel));
    if (!outcome.isOutOfBudget && std::ranges::none_of(verdict.findings, isError)) {
        add(findLostPrecision(subject));
    }
    verdict.gap = subject.whyStopped(outcome);
    const bool hasFault =
        std::ranges::any_of(addresses.findings, isError) || std::ranges::any_of(verdict.findings, isError);
    const bool isFree = std::ranges::any_of(outcome.remarks, [](const interpreter::Remark& remark) {
        return remark.kind == interpreter::Remark::Kind::Borderline ||
               remark.kind == interpreter::Remark::Kind::AnyOrder;
    });
    if (!isPartial && verdict.gap.empty() && !hasFault) {
        compareWithGpu(subject, kernel, memory, isFree || addresses.dependsOnOrder || kernel.communicates(), verdict);
    }
    return verdict;
}

} // namespace kdbg::check
