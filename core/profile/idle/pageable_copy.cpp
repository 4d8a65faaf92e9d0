#include "core/base/finding_kinds.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/idle/culprits.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

/// The copies from one line. The driver stages them through a buffer of its own, so they are slow themselves too.
struct PageableCopies {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::int64_t ns = 0;
    bool isToHost = false;
};

/// What a copy of pinned memory reaches: about four fifths of 16 lanes of PCIe 5 from Hopper on, and of PCIe 4 before.
double pinnedBytesPerNs(const session::Session& session, const GpuRun& run) {
    const std::string_view capability =
        run.device ? propertyOf(session[*run.device].properties, "compute_capability") : "";
    return parseNumber<double>(capability).value_or(0) >= 9 ? 50 : 25;
}

std::map<const SourcePlace*, PageableCopies> pageableCopiesByLine(const IdleEvidence& evidence) {
    const session::Session& session = evidence.recording.session;
    std::map<const SourcePlace*, PageableCopies> lines;
    for (const LaunchId id : evidence.run.launches) {
        const timeline::Setup& setup = session.launches.setupOf(id);
        const auto issuer = setup.kind == timeline::LaunchKind::Copy ? evidence.recording.issuerOf(id) : std::nullopt;
        const session::HostCall* call = issuer ? &session.host->calls[*issuer] : nullptr;
        if (call && (*session.host)[call->function].kind == session::HostCallKind::PageableCopy &&
            evidence.run.isSteady(session.launches[id].start)) {
            PageableCopies& copies = lines[evidence.recording.origins[call->site].source];
            ++copies.count;
            copies.bytes += setup.bytes.value_or(0);
            copies.ns += session.launches[id].duration;
            copies.isToHost = setup.direction == "device to host";
        }
    }
    return lines;
}

std::string_view remedyForCopies(const PageableCopies& copies) {
    constexpr std::uint64_t kLargestConstant = 4096;
    if (copies.isToHost) {
        return "Copy into a tensor made once with pin_memory=True, with non_blocking=True.";
    }
    return copies.bytes / copies.count <= kLargestConstant
               ? "Make so small a tensor on the GPU once, before the loop, or pass non_blocking=True."
               : "Keep the data in pinned memory, as with DataLoader(pin_memory=True), and copy it with "
                 "non_blocking=True.";
}

} // namespace

void findPageableCopies(const IdleEvidence& evidence, std::vector<Finding>& findings) {
    const std::vector<Culprit> lines = evidence.linesOf(IdleCause::PageableCopy);
    if (lines.empty()) {
        return;
    }
    const std::map<const SourcePlace*, PageableCopies> byLine = pageableCopiesByLine(evidence);
    const double pinnedRate = pinnedBytesPerNs(evidence.recording.session, evidence.run);
    for (const Culprit& line : lines) {
        const auto found = byLine.find(line.origin->source);
        if (found == byLine.end()) {
            continue;
        }
        const PageableCopies& copies = found->second;
        const auto pinnedNs = static_cast<std::int64_t>(static_cast<double>(copies.bytes) / pinnedRate);
        const std::int64_t gain = line.avoidableNs() + std::max<std::int64_t>(0, copies.ns - pinnedNs);
        Finding finding = makeFinding(
            FindingKind::PageableCopy,
            fmt::format("{} copies {} {} pageable memory {}. The host waits for each copy and for all work before it, "
                        "which costs {}.",
                        subjectOf(line), formatBytes(copies.bytes / copies.count), copies.isToHost ? "to" : "from",
                        evidence.describeFrequency(copies.count), evidence.describeCost(gain)),
            std::string(remedyForCopies(copies)));
        finding.evidence = {{"copies", std::to_string(copies.count)}, {"bytes", std::to_string(copies.bytes)}};
        evidence.report(std::move(finding), line, gain, findings);
    }
}

} // namespace kdbg::profile
