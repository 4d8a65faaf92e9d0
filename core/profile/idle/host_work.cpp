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
    case IdleDetail::Framework:
        return {fmt::format("the host is in {} that this line calls",
                            culprit.origin->op.empty() ? "the library code" : culprit.origin->op),
                "A library prepares anew for each shape that it has not seen, so keep shapes fixed. If they are, "
                "capture the step as a CUDA graph, which skips the library's code."};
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
        const auto [doing, remedy] = wordsForWork(culprit);
        evidence.report(makeFinding(FindingKind::HostWork,
                                    fmt::format("The GPU is idle for {} while {}{}.", evidence.describeCost(culprit.ns),
                                                doing, culprit.others.empty() ? "" : ", or on other lines"),
                                    std::string(remedy)),
                        culprit, culprit.ns, findings);
    }
}

} // namespace kdbg::profile
