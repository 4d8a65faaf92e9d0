#include "app/cli/findings_output.h"

#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

void printSourceLine(const session::Session& session, const SourcePlace& place) {
    if (const std::string text = analysis::sourceTextAt(session, place); !text.empty()) {
        fmt::print("{:>7} | {}\n", place.line, printable(text));
    }
}

std::string headlineOf(const analysis::FindingPlaces& places, const Finding& finding, std::string_view message) {
    const std::string lead = places.lead(finding);
    return fmt::format("{}{}: {}{}", lead.empty() ? "" : lead + ": ", nameOf(finding.severity), message,
                       finding.count > 1 ? fmt::format(" [{} like this]", formatCount(finding.count)) : "");
}

} // namespace

Json sourceJson(const std::optional<SourcePlace>& source) {
    return source ? Json{{"file", source->file}, {"line", source->line}} : Json();
}

Json findingsJson(const session::Session& session, std::span<const Finding> findings) {
    const analysis::FindingPlaces places(session);
    Json list = Json::array();
    for (const Finding& finding : findings) {
        Json related = Json::array();
        std::ranges::transform(finding.related, std::back_inserter(related), sourceJson);
        const bool isDoubt = isSessionDoubt(finding.kind);
        list.push_back({{"severity", nameOf(finding.severity)},
                        {"kind", isDoubt ? "session" : nameOf(finding.kind)},
                        {"subkind", isDoubt ? Json(nameOf(finding.kind)) : Json()},
                        {"message", finding.message},
                        {"remedy", textOrNull(finding.remedy)},
                        {"source", sourceJson(finding.source)},
                        {"related", related},
                        {"count", finding.count},
                        {"gain_ns", orNull(finding.gainNs)},
                        {"kernel", finding.kernel ? Json(session[*finding.kernel].name) : Json()},
                        {"variant", textOrNull(places.variant(finding))},
                        {"launch", orNull(places.launchNumber(finding))},
                        {"program", orNull(finding.program)},
                        {"file", finding.document ? Json(session[*finding.document].name) : Json()},
                        {"line", orNull(finding.line)},
                        {"iteration", orNull(finding.iteration)},
                        {"tensor", finding.tensor ? Json(indexOf(*finding.tensor)) : Json()},
                        {"evidence", finding.evidence}});
    }
    return list;
}

void printFindings(const session::Session& session, std::span<const Finding> findings) {
    const analysis::FindingPlaces places(session);
    for (const Finding& finding : findings) {
        // The first sentence says what is wrong, and the rest follows the line that it is about.
        const std::string_view message = finding.message;
        const std::size_t end = finding.source ? message.find(". ") : std::string_view::npos;
        fmt::print("{}\n", printable(headlineOf(places, finding,
                                                end == std::string_view::npos ? message : message.substr(0, end + 1))));
        if (finding.source) {
            printSourceLine(session, *finding.source);
        }
        if (end != std::string_view::npos) {
            fmt::print("    {}\n", printable(message.substr(end + 2)));
        }
        if (const std::string details = places.details(finding); !details.empty()) {
            fmt::print("    In {}\n", printable(details));
        }
        for (const SourcePlace& other : finding.related) {
            if (other == finding.source) {
                continue;
            }
            fmt::print("    See also {}:{}\n", printable(ir::baseName(other.file)), other.line);
            printSourceLine(session, other);
        }
        if (!finding.remedy.empty()) {
            fmt::print("    {}\n", printable(finding.remedy));
        }
        if (finding.gainNs) {
            fmt::print("    A fix would save about {}.\n", formatDuration(static_cast<double>(*finding.gainNs)));
        }
    }
}

void printRecordedFindings(const session::Session& session) {
    if (session.findings.empty()) {
        return;
    }
    const analysis::FindingPlaces places(session);
    for (const Finding& finding : analysis::arrangeFindings(session, session.findings)) {
        const std::string details = places.details(finding);
        printMessage(headlineOf(places, finding, finding.message) +
                     (finding.remedy.empty() ? "" : " " + finding.remedy) +
                     (details.empty() ? "" : fmt::format(" (In {}.)", details)));
    }
}

} // namespace kdbg::cli
