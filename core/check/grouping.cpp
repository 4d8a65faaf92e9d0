#include "core/check/grouping.h"

#include "core/analysis/finding_list.h"
#include "core/base/finding_kinds.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::check {
namespace {

bool silences(std::string line, FindingKind kind) {
    constexpr std::string_view kRequest = "kdbg:ignore";
    std::erase_if(line, [](char letter) { return letter == ' ' || letter == '\t'; });
    const std::size_t request = line.find(kRequest, std::min(line.find('#'), line.size()));
    if (request == std::string::npos) {
        return false;
    }
    const std::string rest = line.substr(request + kRequest.size());
    return !rest.starts_with('[') ||
           fmt::format(",{},", rest.substr(1, rest.find(']') - 1)).find(fmt::format(",{},", nameOf(kind))) !=
               std::string::npos;
}

} // namespace

std::vector<Finding> groupedByLine(const session::Session& session, std::vector<Finding> findings) {
    using Likeness =
        std::tuple<FindingKind, std::optional<SourcePlace>, std::optional<std::uint32_t>, std::string_view>;
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    std::map<Likeness, std::size_t> places;
    std::vector<Finding> groups;
    for (Finding& finding : findings) {
        const Likeness likeness(finding.kind, finding.source, finding.source ? std::nullopt : finding.line,
                                session[*finding.kernel].name);
        const auto [place, isNew] = places.try_emplace(likeness, groups.size());
        if (isNew) {
            groups.push_back(std::move(finding));
        } else if (groups[place->second].severity == finding.severity) {
            groups[place->second].count += finding.count;
        }
    }
    return groups;
}

bool isSilenced(const session::Session& session, const Finding& finding) {
    const auto says = [&](const SourcePlace& place) {
        return silences(analysis::wholeLineAt(session, place), finding.kind);
    };
    return (finding.source && says(*finding.source)) ||
           (finding.kind == FindingKind::Race && std::ranges::any_of(finding.related, says));
}

} // namespace kdbg::check
