// A dot of f32 with IEEE precision runs on the CUDA cores.

#include "core/base/finding_kinds.h"
#include "core/profile/kernel/causes/subject.h"
#include "core/profile/kernel/summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile::causes {

std::optional<Finding> noTensorCores(const Subject& subject) {
    // Its operands come through shared memory one by one, so such a dot reaches little over half the peak.
    constexpr double kEfficiencyOnCores = 0.6;
    // Tiles of tf32 are large for the work in them.
    constexpr double kEfficiencyOfTf32 = 0.3;
    const Peaks& peaks = *subject.profile.peaks;
    const auto flopsOnCores = [&](const counting::DotOp& dot) {
        const bool isF32 = dot.arithmetic.unit == Unit::F32 && dot.arithmetic.operands == tensor::ElementType::F32;
        return isF32 ? dot.arithmetic.flops * subject.counts.blocks[dot.block].runs : 0;
    };
    double flops = 0;
    for (const counting::DotOp& dot : subject.model.dots) {
        flops += flopsOnCores(dot);
    }
    if (flops == 0 || !peaks[Unit::TensorTf32]) {
        return std::nullopt;
    }
    const auto nsOn = [&](Unit unit) {
        return subject.nsOfCycles(flops / *peaks[unit] * *peaks.clockHz * *peaks.multiprocessors);
    };
    Work mended = *subject.profile.work;
    mended[Unit::F32] -= flops;
    mended[Unit::TensorTf32] += flops;
    const double gain = std::min(subject.ns() - subject.attainableNs(mended),
                                 std::min(nsOn(Unit::F32) / kEfficiencyOnCores, subject.ns()) -
                                     nsOn(Unit::TensorTf32) / kEfficiencyOfTf32);
    if (!subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    Finding finding = subject.finding(
        FindingKind::NoTensorCores, gain, std::ranges::max(subject.model.dots, {}, flopsOnCores).op,
        fmt::format("This dot of f32 has IEEE precision, so it runs on the CUDA cores. Their peak is {}, and that of "
                    "the tensor cores is {}.",
                    formatScaled(*peaks[Unit::F32], "FLOP/s"), formatScaled(*peaks[Unit::TensorTf32], "FLOP/s")),
        "Pass input_precision=\"tf32\", which keeps 10 bits of each operand's mantissa, or \"tf32x3\", which keeps "
        "nearly "
        "all 23. Both are fastest where the operands are contiguous along K.");
    finding.evidence = {{"flops", fmt::format("{:.0f}", flops)}};
    return finding;
}

} // namespace kdbg::profile::causes
