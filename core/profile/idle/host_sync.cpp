#include "core/base/finding_kinds.h"
#include "core/profile/idle/culprits.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

struct SyncWords {
    std::string_view op;
    std::string_view how;
    std::string_view remedy;
};

constexpr std::string_view kKeepOnGpu =
    "Keep the value on the GPU, and read it once after many steps. Replace a branch "
    "on it with torch.where.";
constexpr std::string_view kFixShapes = "Keep the shape fixed: use torch.where, or multiply by the mask.";

constexpr auto kSyncWords = std::to_array<SyncWords>({
    {"aten::_local_scalar_dense", " to read one value, as .item(), float() and `if tensor` do", kKeepOnGpu},
    {"aten::item", " to read one value, as .item(), float() and `if tensor` do", kKeepOnGpu},
    {"aten::equal", " to compare two tensors", kKeepOnGpu},
    {"aten::copy_", " to finish a copy, as .cpu(), .tolist() and .to() do",
     "Copy once after many steps, or use pinned memory with non_blocking=True."},
    {"aten::nonzero", " to learn the size of a result, as indexing with a mask does", kFixShapes},
    {"aten::masked_select", " to learn the size of a result", kFixShapes},
    {"aten::_unique2", " to learn the size of a result", kFixShapes},
});

constexpr SyncWords kOtherSync{"", "", "Wait once after many steps, and not in each. To time a step, use CUDA events."};

} // namespace

void findHostSyncs(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    using session::HostCallKind;
    for (const Culprit& culprit : evidence.culpritsOf(IdleCause::HostSync)) {
        const auto* const known = std::ranges::find(kSyncWords, culprit.origin->op, &SyncWords::op);
        const SyncWords& words = known == kSyncWords.end() ? kOtherSync : *known;
        std::size_t waits = 0;
        for (const HostCallKind kind : {HostCallKind::Sync, HostCallKind::BlockingCopy, HostCallKind::PageableCopy}) {
            waits = std::max(waits, evidence.callsOf(culprit, kind).size());
        }
        waits = waits == 0 ? culprit.gaps : waits;
        const std::int64_t gain = culprit.avoidableNs();
        Finding finding = makeFinding(
            FindingKind::HostSync,
            fmt::format("{} waits for the GPU {}{}. The host cannot work ahead, so the GPU is then idle for {}.",
                        subjectOf(culprit), evidence.describeFrequency(waits), words.how, evidence.describeCost(gain)),
            std::string(words.remedy));
        finding.evidence["waits"] = std::to_string(waits);
        evidence.report(std::move(finding), culprit, gain, findings);
    }
}

} // namespace kdbg::profile
