#include "core/session/format_1.h"

#include "core/base/finding_kinds.h"
#include "core/base/names.h"
#include "core/base/properties.h"
#include "core/session/launch_resources.h"
#include "core/tensor/properties.h"

#include <algorithm>

namespace kdbg::session {
namespace {

struct Wording {
    std::string_view pattern;
    FindingKind kind;
};

// These are the words of the releases that wrote format 1, so they never change. Only the kinds that kdbg acts on are
// told apart.
constexpr std::array kWordings{
    Wording{"The GPU faulted in process *", FindingKind::GpuFault},
    Wording{"A check of IREE's failed: '*' differs from '*'.", FindingKind::FailedCheck},
    Wording{"Device print*", FindingKind::DoubtfulPrints},
    Wording{"Skipped *", FindingKind::SkippedFile},
    Wording{"* went unchecked for NaNs *", FindingKind::NanUnchecked},
    Wording{"* could not be snapshotted *", FindingKind::SnapshotMissed},
    Wording{"Under --sample, kernels run one at a time*", FindingKind::Disturbed},
};

void splitSubject(Finding& finding, std::size_t length) {
    finding.subject = finding.message.substr(0, length);
    finding.message.erase(0, length + std::string_view(": ").size());
}

Finding firstNanFromFormat1(const Session& session, std::string verdict) {
    Finding finding = makeFinding(FindingKind::FirstNan, std::move(verdict));
    const auto launches = session.launches.all();
    const auto offender =
        std::ranges::find_if(launches, [](const timeline::Launch& launch) { return launch.has(timeline::MadeNan); });
    if (offender != launches.end()) {
        finding.launch = static_cast<LaunchId>(offender - launches.begin());
        finding.kernel = session.launches.setupOf(*offender).kernel;
    }
    return finding;
}

} // namespace

Finding findingFromFormat1(const Session& session, std::string sentence) {
    if (!sentence.empty() && sentence == propertyOf(session.properties, "nan_check")) {
        return firstNanFromFormat1(session, std::move(sentence));
    }
    const auto* wording =
        std::ranges::find_if(kWordings, [&](const Wording& each) { return matchesGlob(each.pattern, sentence); });
    Finding finding = makeFinding(wording == kWordings.end() ? FindingKind::Session : wording->kind, sentence);
    if (finding.kind == FindingKind::FailedCheck) {
        const std::size_t begin = sentence.find(": '") + 3;
        finding.evidence["tensor"] = sentence.substr(begin, sentence.find("' differs", begin) - begin);
    } else if (finding.kind == FindingKind::DoubtfulPrints) {
        if (const std::size_t labelEnd = sentence.find("': "); labelEnd != std::string::npos) {
            splitSubject(finding, labelEnd + 1);
        }
    } else if (const auto kernel = std::ranges::find_if(
                   session.kernels, [&](const Kernel& each) { return sentence.starts_with(each.name + ": "); });
               kernel != session.kernels.end()) {
        splitSubject(finding, kernel->name.size());
        finding.kind = kernel->properties.contains("reduction") ? FindingKind::Reduction : finding.kind;
    }
    return finding;
}

void upgradeFromFormat1(Session& session) {
    settleLaunchResources(session);
    for (tensor::Tensor& tensor : session.tensors) {
        for (const std::string& note : tensor.notes) {
            if (note.ends_with("Give the type with --as.")) {
                tensor.properties.emplace(tensor::kTypeNote, note);
            }
        }
    }
}

} // namespace kdbg::session
