#include "app/cli/findings_output.h"

#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"

namespace kdbg::cli {
namespace {

void printSourceLine(const session::Session& session, const SourcePlace& place) {
    constexpr std::size_t kLongestLine = 160;
    const auto file = session.sources.find(place.file);
    if (file == session.sources.end()) {
        return;
    }
    const Bytes text = file->second->readAll();
    std::string_view rest = text.view();
    for (std::uint32_t line = 1; line < place.line && !rest.empty(); ++line) {
        takeLine(rest);
    }
    if (!rest.empty()) {
        fmt::print("{:>7} | {}\n", place.line, printable(shortened(trim(takeLine(rest)), kLongestLine)));
    }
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
        const std::string lead = places.lead(finding);
        fmt::print("{}{}: {}{}\n", lead.empty() ? "" : printable(lead) + ": ", nameOf(finding.severity),
                   printable(finding.message),
                   finding.count > 1 ? fmt::format(" [{} times]", formatCount(finding.count)) : "");
        if (finding.source) {
            printSourceLine(session, *finding.source);
        }
        if (const std::string details = places.details(finding); !details.empty()) {
            fmt::print("    {} {}\n", finding.count > 1 ? "First in" : "In", printable(details));
        }
        for (const SourcePlace& other : finding.related) {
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

} // namespace kdbg::cli
