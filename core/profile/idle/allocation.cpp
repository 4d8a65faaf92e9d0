#include "core/base/finding_kinds.h"
#include "core/profile/idle/culprits.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {

void findAllocation(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    std::vector<Culprit> lines = evidence.linesOf(IdleCause::Allocation);
    if (lines.empty()) {
        return;
    }
    // The line that gives memory back is the cause of the allocations that follow.
    const Culprit everywhere = joined(lines);
    const std::vector<const session::HostCall*> frees = evidence.callsOf(everywhere, session::HostCallKind::Free);
    const std::vector<const session::HostCall*> allocations =
        evidence.callsOf(everywhere, session::HostCallKind::Allocate);
    if (!frees.empty()) {
        const SourcePlace* freeing = evidence.recording.origins[frees[frees.size() / 2]->site].source;
        std::ranges::stable_partition(lines, [&](const Culprit& line) { return line.origin->source == freeing; });
    }
    const Culprit all = joined(lines);
    const bool isPinned = !allocations.empty() &&
                          (*evidence.recording.session.host)[allocations[allocations.size() / 2]->function].name.find(
                              "Host") != std::string::npos;
    std::string_view remedy = "Allocate the largest size once and reuse it, or set "
                              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True where sizes keep growing.";
    if (isPinned) {
        remedy = "Allocate the pinned buffer once, and reuse it.";
    } else if (!frees.empty()) {
        remedy = "Keep the memory for the next step: do not call torch.cuda.empty_cache() in the loop. If you do not "
                 "call it, memory is nearly full and the allocator frees its cache itself.";
    }
    const std::int64_t gain = all.avoidableNs();
    Finding finding =
        makeFinding(FindingKind::Allocation,
                    fmt::format("The program gets {}memory from the driver {}{}, which leaves the GPU idle for {}.",
                                isPinned ? "pinned " : "", evidence.describeFrequency(allocations.size()),
                                frees.empty() ? "" : " and gives it back " + evidence.describeFrequency(frees.size()),
                                evidence.describeCost(gain)),
                    std::string(remedy));
    finding.evidence = {{"allocations", std::to_string(allocations.size())}, {"frees", std::to_string(frees.size())}};
    evidence.report(std::move(finding), all, gain, findings);
}

} // namespace kdbg::profile
