#include "core/import/spool_verdicts.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/finding_kinds.h"
#include "core/base/units.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::importer {
namespace {

constexpr std::size_t kMostKernelsListed = 12;
constexpr std::size_t kMostLaunchesListed = 4;

std::string countLaunches(std::size_t count) {
    return formatCount(count, "launch", "launches");
}

/// Speaks of launches by the numbers that users know them by.
class LaunchNames {
public:
    explicit LaunchNames(const session::Session& session) : m_session(session), m_order(session.launches) {}

    std::string one(std::optional<LaunchId> id) const {
        return id ? fmt::format("Launch {} ({})", numberOf(*id), kernelOf(*id)) : "A launch that was not recorded";
    }

    /// Such as "add (launches 2, 5), scale (launch 3)".
    std::string list(std::vector<LaunchId> ids) const {
        std::ranges::sort(ids, {}, [this](LaunchId id) { return numberOf(id); });
        std::vector<std::string_view> kernels;
        std::map<std::string_view, std::vector<std::size_t>> numbers;
        for (const LaunchId id : ids) {
            std::vector<std::size_t>& ofKernel = numbers[kernelOf(id)];
            if (ofKernel.empty()) {
                kernels.push_back(kernelOf(id));
            }
            ofKernel.push_back(numberOf(id));
        }
        std::vector<std::string> parts;
        for (const std::string_view kernel : std::span(kernels).first(std::min(kernels.size(), kMostKernelsListed))) {
            const std::span all(numbers[kernel]);
            const std::span shown = all.first(std::min(all.size(), kMostLaunchesListed));
            parts.push_back(fmt::format(
                "{} ({} {}{})", kernel, all.size() == 1 ? "launch" : "launches", fmt::join(shown, ", "),
                all.size() > shown.size() ? fmt::format(" and {} more", formatCount(all.size() - shown.size())) : ""));
        }
        if (kernels.size() > parts.size()) {
            parts.push_back("and " + formatCount(kernels.size() - parts.size(), "more kernel"));
        }
        return fmt::to_string(fmt::join(parts, ", "));
    }

private:
    std::size_t numberOf(LaunchId id) const { return m_order.numberOf(id).value_or(0); }
    std::string_view kernelOf(LaunchId id) const {
        return spool::bareName(m_session[*m_session.launches.setupOf(id).kernel].name);
    }

    const session::Session& m_session;
    timeline::LaunchOrder m_order;
};

using LaunchesByReason = std::map<std::string_view, std::vector<LaunchId>>;

void warnOf(session::Session& session, FindingKind kind, const LaunchNames& names, std::string_view what,
            const LaunchesByReason& groups) {
    for (const auto& [reason, ids] : groups) {
        session.warn(kind, fmt::format("{} {} {}: {}.", countLaunches(ids.size()), what, reason, names.list(ids)));
    }
}

std::string_view whyUnchecked(std::uint32_t flags) {
    if (flags & spool::Graph) {
        return "inside graphs";
    }
    if (flags & spool::NanDeliberate) {
        return "because the program asked for NaNs there";
    }
    return (flags & spool::NanCheckFailed) ? "because the arguments could not be read at that moment"
                                           : "because the types of the arguments are unknown";
}

std::string describeReport(const LaunchNames& names, const NanReport& report) {
    const spool::Fields fields(report.fields);
    std::vector<std::string> written;
    std::vector<std::string> untouched;
    for (const auto& [name, value] : fields.all()) {
        if (name != "tensor") {
            continue;
        }
        const spool::Fields tensor(value);
        const std::uint64_t before = tensor.number("before");
        if (tensor.number("written") == 0) {
            untouched.push_back(fmt::format("{} in {}", formatCount(before), tensor.text("name")));
            continue;
        }
        written.push_back(
            fmt::format("{} in {}, the first at [{}]{}", formatCount(tensor.number("written")), tensor.text("name"),
                        fmt::join(tensor.numbers("index"), ", "),
                        before > 0 ? fmt::format(" (it held {} before, stale or not)", formatCount(before)) : ""));
    }

    std::string subject = names.one(report.launch);
    if (const std::string operation = fields.text("operation"); fields.number("launches") > 1) {
        subject += fmt::format(", or one of the {} before it in the same {},",
                               countLaunches(fields.number("launches") - 1), operation.empty() ? "call" : operation);
    } else if (!operation.empty()) {
        subject += fmt::format(", in {},", operation);
    }
    const auto first = fields.find("first");
    std::string text = fmt::format("{} is the first that wrote NaNs{}: {}.", subject,
                                   first ? "" : " although its arguments held none", fmt::join(written, "; "));
    if (!untouched.empty()) {
        text += fmt::format(" It may only have passed on NaNs that no checked launch made: {}.",
                            fmt::join(untouched, ", "));
    }
    if (first && *first != "stored") {
        text += " Its tensors did not fit --budget.";
    }
    return text;
}

} // namespace

void explainSnapshots(session::Session& session, std::span<const FlaggedLaunch> launches) {
    LaunchesByReason missed;
    for (const auto& [id, flags] : launches) {
        if (flags & spool::SnapshotOverBudget) {
            missed["within --budget"].push_back(id);
        } else if (flags & spool::SnapshotDuringGraphCapture) {
            missed["while a graph was being captured"].push_back(id);
        } else if (flags & spool::SnapshotFailed) {
            missed["whole, because of an error"].push_back(id);
        }
    }
    if (!missed.empty()) {
        warnOf(session, FindingKind::SnapshotMissed, LaunchNames(session), "could not be snapshotted", missed);
    }
}

void explainNanCheck(session::Session& session, std::span<const FlaggedLaunch> launches,
                     std::span<const NanReport> reports) {
    LaunchesByReason groups;
    std::size_t checked = 0;
    std::size_t unchecked = 0;
    for (const auto& [id, flags] : launches) {
        if (flags & spool::NanChecked) {
            ++checked;
        } else if (flags & spool::NanWanted) {
            groups[whyUnchecked(flags)].push_back(id);
            ++unchecked;
        }
    }

    const LaunchNames names(session);
    std::vector<std::string> sentences;
    std::optional<LaunchId> offender;
    for (const NanReport& report : reports) {
        const bool isFirst = spool::Fields(report.fields).find("first").has_value();
        sentences.insert(isFirst ? sentences.begin() : sentences.end(), describeReport(names, report));
        if (isFirst && report.launch) {
            session.launches.mark(*report.launch, timeline::MadeNan);
            offender = report.launch;
        }
    }
    if (reports.empty()) {
        sentences.push_back(checked == 0
                                ? "No launch was checked for NaNs."
                                : fmt::format("No NaN was written by the {} checked.", countLaunches(checked)));
    }
    if (unchecked > 0) {
        sentences.push_back(fmt::format("{}{} could not be checked.", countLaunches(unchecked),
                                        reports.size() == 1 ? " during the search" : ""));
    }
    const std::string verdict = fmt::to_string(fmt::join(sentences, " "));
    session.properties["nan_check"] = verdict;
    warnOf(session, FindingKind::NanUnchecked, names, "went unchecked for NaNs", groups);
    if (!reports.empty()) {
        Finding finding = makeFinding(FindingKind::FirstNan, verdict);
        finding.launch = offender;
        finding.kernel = offender ? session.launches.setupOf(*offender).kernel : std::nullopt;
        session.add(std::move(finding));
    }
}

} // namespace kdbg::importer
