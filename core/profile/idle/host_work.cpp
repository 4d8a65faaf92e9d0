#include "core/base/finding_kinds.h"
#include "core/profile/idle/culprits.h"

#include <fmt/format.h>

namespace kdbg::profile {
namespace {

constexpr std::string_view kMoveWork = "Do that work once before the loop, do it on the GPU, or prepare it ahead of "
                                       "time in another process.";

/// What the host does, and the remedy.
std::pair<std::string, std::string_view> wordsForWork(const Culprit& culprit) {
    switch (culprit.worst.blame.detail) {
    case IdleDetail::DataLoader:
        return {"the DataLoader prepares the next batch",
                "Raise the DataLoader's num_workers, so that other processes prepare batches while the GPU works."};
    case IdleDetail::GarbageCollection:
        return {"Python collects garbage",
                "Call gc.freeze() after start-up, or gc.disable() with gc.collect() after many steps."};
    case IdleDetail::Planning:
        return {fmt::format("cuDNN prepares {}", culprit.origin->op),
                culprit.origin->op.find("attention") == std::string_view::npos
                    ? "It does so for each shape that it has not seen. Pad the inputs to a few fixed shapes."
                    : "It does so for each length that it has not seen. Call "
                      "torch.backends.cuda.enable_cudnn_sdp(False), or keep the lengths fixed with a static cache."};
    case IdleDetail::Framework: return {"the host is in a library that this line calls", kMoveWork};
    case IdleDetail::Unsampled:
        return {culprit.origin->source ? "the host works on its way to this line's launch" : "the host works",
                kMoveWork};
    default:
        return {culprit.origin->op.empty() ? "the host works on this line"
                                           : fmt::format("the host works in {}", culprit.origin->op),
                kMoveWork};
    }
}

} // namespace

void findHostWork(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    for (const Culprit& culprit : evidence.culpritsOf(IdleCause::HostWork)) {
        // A busy machine takes the processor away for a few milliseconds now and then, on whatever line.
        constexpr std::int64_t kLongestTimeSlice = 10'000'000;
        constexpr std::uint64_t kMostChancePauses = 20;
        if (5 * culprit.gaps < 4 * evidence.run.steadySteps() && culprit.gaps <= kMostChancePauses &&
            culprit.ns < kLongestTimeSlice * static_cast<std::int64_t>(culprit.gaps)) {
            continue;
        }
        // Without steps, one long pause, such as an import, is sampled on many lines of a library.
        if (evidence.run.loops.empty() && !evidence.severityOf(culprit.ns, culprit.worst.gaps)) {
            continue;
        }
        const auto [doing, remedy] = wordsForWork(culprit);
        evidence.report(makeFinding(FindingKind::HostWork,
                                    fmt::format("The GPU is idle for {} while {}{}.", evidence.describeCost(culprit.ns),
                                                doing, culprit.others.empty() ? "" : ", or on other lines"),
                                    std::string(remedy)),
                        culprit, culprit.ns, findings);
    }
}

} // namespace kdbg::profile
