#include "views/profile/profile_rows.h"

#include "core/analysis/finding_list.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/groups.h"
#include "core/profile/kernel/summary.h"
#include "core/profile/overview.h"
#include "core/session/host_work.h"
#include "views/common/style.h"

#include <QObject>

namespace kdbg::views {
namespace {

using profile::Overview;
using profile::Profile;

constexpr std::size_t kMostProfileRows = 2000;

QStringList cellsOf(std::initializer_list<std::string_view> texts) {
    QStringList cells;
    for (const std::string_view text : texts) {
        cells << toQString(shortened(text, 200));
    }
    return cells;
}

std::string shareText(std::int64_t part, std::int64_t whole) {
    return profile::formatShare(whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0);
}

QString timeHeader(const Overview& overview) {
    return overview.steps > 0 ? QObject::tr("A step") : QObject::tr("Time");
}

QString escaped(std::string_view text) {
    return toQString(text).toHtmlEscaped();
}

QString findingHtml(const Profile& profile, const analysis::FindingPlaces& places, std::size_t position) {
    const Finding& finding = profile.findings[position];
    const std::string lead = places.lead(finding);
    const std::string line = finding.source ? analysis::sourceTextAt(profile.recording.session, *finding.source) : "";
    const std::string gain =
        finding.gainNs ? ", would save about " + formatDuration(static_cast<double>(*finding.gainNs)) : "";
    return QString("<p><a href='%1'><b>%2</b></a> <b>%3</b><br>%4%5<br><i>%6</i></p>")
        .arg(QString::number(position), escaped(lead.empty() ? "The program" : lead),
             escaped(std::string(nameOf(finding.severity)) + gain),
             line.empty() ? QString() : "<code>" + escaped(line) + "</code><br>", escaped(finding.message),
             escaped(finding.remedy));
}

} // namespace

ProfileRows groupRowsOf(const Profile& profile, unsigned keys) {
    const Overview overview(profile);
    const bool isByOp = (keys & profile::ByOp) != 0;
    ProfileRows table{{QObject::tr("GPU"), timeHeader(overview),
                       isByOp ? QObject::tr("Calls") : QObject::tr("Launches"), QObject::tr("Rate"),
                       QObject::tr("Limit")},
                      4};
    const std::array<std::pair<profile::GroupKey, QString>, 4> columns{{{profile::ByOp, QObject::tr("Op")},
                                                                        {profile::ByLine, QObject::tr("Line")},
                                                                        {profile::ByModule, QObject::tr("Module")},
                                                                        {profile::ByKernel, QObject::tr("Kernel")}}};
    std::array<std::size_t, 4> order{0, 1, 2, 3};
    std::ranges::stable_partition(order, [&](std::size_t column) { return (keys & columns[column].first) != 0; });
    for (const std::size_t column : order) {
        table.titles << columns[column].second;
    }
    const std::int64_t all = profile.total().steady.ns;
    for (const profile::Group& group : groupLaunches(profile, keys)) {
        if (group.steady.launches == 0 || table.rows.size() == kMostProfileRows) {
            break;
        }
        QStringList cells = cellsOf({shareText(group.steady.ns, all), overview.describeTime(group.steady.ns),
                                     overview.describeCount(isByOp ? group.steady.calls : group.steady.launches),
                                     describeRate(group), describeLimit(group)});
        const QStringList names = cellsOf({group.describeOp(), analysis::describeLines(group.origin), group.module,
                                           analysis::withoutScope(group.kernel)});
        for (const std::size_t column : order) {
            const bool hasMore =
                (group.varies & columns[column].first) != 0 && columns[column].first != profile::ByModule;
            cells << names[static_cast<qsizetype>(column)] + (hasMore ? " …" : "");
        }
        table.rows.push_back({cells, group.example});
    }
    return table;
}

ProfileRows kernelRowsOf(const Profile& profile) {
    ProfileRows table{{QObject::tr("Total"), QObject::tr("Launches"), QObject::tr("Median"), QObject::tr("Of limit"),
                       QObject::tr("Occupancy"), QObject::tr("Kernel"), QObject::tr("Launched by")},
                      5};
    for (const profile::KernelTotal& kernel : profile.kernels) {
        if (kernel.model && table.rows.size() < kMostProfileRows) {
            const std::optional<double> share = shareOfLimit(*kernel.model);
            table.rows.push_back(
                {cellsOf({formatDuration(static_cast<double>(kernel.whole.ns)), formatCount(kernel.whole.launches),
                          formatDuration(kernel.medianNs), share ? profile::formatShare(*share) : "?",
                          kernel.model->occupancy ? profile::formatShare(kernel.model->occupancy->fraction) : "?",
                          analysis::withoutScope(profile.recording.session[kernel.kernel].name),
                          analysis::describeOrigin(profile.recording.origins[kernel.setups.front()])}),
                 kernel.typical});
        }
    }
    return table;
}

ProfileRows idleRowsOf(const Profile& profile) {
    const Overview overview(profile);
    ProfileRows table{
        {QObject::tr("Share"), timeHeader(overview), QObject::tr("Gaps"), QObject::tr("Cause"), QObject::tr("Line")},
        3};
    for (const profile::IdleGroup& group : groupIdleTime(profile)) {
        if (table.rows.size() < kMostProfileRows) {
            table.rows.push_back({cellsOf({shareText(group.ns, overview.steadyNs), overview.describeTime(group.ns),
                                           overview.describeCount(group.gaps), describe(group.cause),
                                           analysis::describeLines(group.origin)}),
                                  group.example});
        }
    }
    return table;
}

ProfileRows trialRowsOf(const Profile& profile) {
    ProfileRows table{{QObject::tr("Time"), QObject::tr("Kernel"), QObject::tr("Configuration"), QObject::tr("Choice")},
                      1};
    const session::HostWork* host = profile.recording.session.host.get();
    for (const session::Tuning& tuning : host ? std::span(host->tunings) : std::span<const session::Tuning>()) {
        for (const session::TuningTrial& trial : tuning.trials) {
            table.rows.push_back({cellsOf({trial.timeNs ? formatDuration(static_cast<double>(*trial.timeNs)) : "?",
                                           tuning.name, trial.config, trial.isChosen ? "chosen" : ""})});
        }
    }
    return table;
}

ProfileRows rankRowsOf(const Profile& profile) {
    ProfileRows table{{QObject::tr("Step"), QObject::tr("GPU busy"), QObject::tr("In collectives"), QObject::tr("GPU")},
                      3};
    for (const std::array<std::string, 4>& rank : Overview(profile).ranks) {
        table.rows.push_back({cellsOf({rank[0], rank[1], rank[2], rank[3]})});
    }
    return table;
}

QString summaryHtmlOf(const Profile& profile) {
    constexpr std::size_t kMostFindings = 30;
    const Overview overview(profile);
    QString html;
    for (const auto& [phase, words] : overview.phases) {
        html += QString("<div><b>%1</b> %2</div>").arg(escaped(phase), escaped(words));
    }
    html += "<table cellspacing='0' cellpadding='2' style='margin-top:8px'>";
    for (const profile::TimeShare& share : overview.shares) {
        html += QString("<tr><td align='right'><b>%1</b></td><td align='right' style='white-space:pre'>  %2  "
                        "</td><td>%3 <small>%4</small></td></tr>")
                    .arg(escaped(profile::formatShare(share.share)), escaped(overview.describeTime(share.ns)),
                         escaped(share.label()), escaped(share.where));
    }
    html += "</table>";
    if (!overview.straggler.empty()) {
        html += "<p>" + escaped(overview.straggler) + "</p>";
    }
    if (profile.findings.empty() && !profile.times.empty()) {
        html += "<p>" + escaped(overview.allClear) + "</p>";
    }
    const analysis::FindingPlaces places(profile.recording.session);
    for (std::size_t position = 0; position < std::min(profile.findings.size(), kMostFindings); ++position) {
        html += findingHtml(profile, places, position);
    }
    for (const std::string& note : overview.notes) {
        html += "<p>" + escaped(note) + "</p>";
    }
    return html;
}

} // namespace kdbg::views
