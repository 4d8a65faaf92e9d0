#include "core/base/finding.h"

#include "core/base/finding_kinds.h"

#include <algorithm>

namespace kdbg {
namespace {

struct KindRow {
    std::string_view name;
    Severity severity;
    bool isSessionDoubt;
};

#define KDBG_DOUBT_ROW(kind, name, severity) KindRow{name, Severity::severity, true},
#define KDBG_OTHER_ROW(kind, name, severity) KindRow{name, Severity::severity, false},
constexpr std::array kKindRows{KDBG_SESSION_DOUBTS(KDBG_DOUBT_ROW) KDBG_PROGRAM_FINDINGS(KDBG_OTHER_ROW)};
#undef KDBG_DOUBT_ROW
#undef KDBG_OTHER_ROW

constexpr auto kSeverityNames = std::to_array<std::string_view>({"error", "warning", "advice"});

const KindRow& rowOf(FindingKind kind) {
    return kKindRows.at(indexOf(kind));
}

} // namespace

Finding makeFinding(FindingKind kind, std::string message, std::string remedy) {
    return {kind, rowOf(kind).severity, std::move(message), std::move(remedy)};
}

std::string sentenceOf(const Finding& finding) {
    return (finding.subject.empty() ? "" : finding.subject + ": ") + finding.message +
           (finding.remedy.empty() ? "" : " " + finding.remedy);
}

std::string_view nameOf(Severity severity) {
    return kSeverityNames.at(indexOf(severity));
}

std::string_view nameOf(FindingKind kind) {
    return rowOf(kind).name;
}

std::optional<Severity> severityNamed(std::string_view name) {
    const auto* found = std::ranges::find(kSeverityNames, name);
    return found == kSeverityNames.end() ? std::nullopt
                                         : std::optional(static_cast<Severity>(found - kSeverityNames.begin()));
}

FindingKind findingKindNamed(std::string_view name) {
    const auto* found = std::ranges::find(kKindRows, name, &KindRow::name);
    return found == kKindRows.end() ? FindingKind::Session : static_cast<FindingKind>(found - kKindRows.begin());
}

bool isSessionDoubt(FindingKind kind) {
    return rowOf(kind).isSessionDoubt;
}

} // namespace kdbg
