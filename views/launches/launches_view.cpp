#include "views/launches/launches_view.h"

#include "core/analysis/launches/idle_time.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/export/chrome_trace.h"
#include "core/timeline/launch_order.h"
#include "views/common/dialogs.h"
#include "views/common/style.h"
#include "views/launches/launch_tables.h"
#include "views/launches/timeline_widget.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QSplitter>

namespace kdbg::views {
namespace {

using timeline::TimeRange;

constexpr std::size_t kMostGaps = 100;
/// From this height on, the table lies below the timeline, so that both have the whole width.
constexpr int kHeightForTableBelow = 520;

void divide(QSplitter& splitter, Qt::Orientation orientation) {
    splitter.setOrientation(orientation);
    splitter.setSizes({5700, 4300});
}

/// Of the idlest device, where there are several.
std::string describeUsageIn(const draw::TimelineData& data, TimeRange range) {
    const std::vector<analysis::DeviceUsage> devices = analysis::measureUsage(*data.session, data.index, range, 1);
    const auto idlest = std::ranges::min_element(devices, {}, [](const auto& each) { return each.usage.busy; });
    if (idlest == devices.end() || range.length() == 0) {
        return "no launches";
    }
    return (devices.size() > 1 ? "the idlest, " + idlest->name + ", was " : "the GPU was ") +
           analysis::describeUsage(*data.session, idlest->usage);
}

std::vector<TimeRange> longestGaps(const draw::TimelineData& data) {
    std::vector<TimeRange> gaps;
    for (const analysis::DeviceUsage& device : analysis::measureUsage(*data.session, data.index, {}, kMostGaps)) {
        std::ranges::transform(device.usage.gaps, std::back_inserter(gaps), &timeline::Gap::time);
    }
    std::ranges::stable_sort(gaps, std::greater(), &TimeRange::length);
    gaps.resize(std::min(gaps.size(), kMostGaps));
    return gaps;
}

} // namespace

LaunchesView::LaunchesView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_tables(new LaunchTables(selection)), m_splitter(new QSplitter) {
    m_splitter->addWidget(makeTimelinePane());
    m_splitter->addWidget(m_tables);
    divide(*m_splitter, Qt::Horizontal);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_splitter);
    addActions();

    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        if (!m_selection.extendedFrom()) {
            loadSession();
        }
    });
    connect(&selection, &SelectionModel::selectionChanged, this, &LaunchesView::showSelection);
    for (const BackgroundJob* job : {&m_indexing, &m_describing, &m_searching}) {
        connect(job, &BackgroundJob::failed, m_details, &QLabel::setText);
    }
    connect(&m_exporting, &BackgroundJob::failed, this, [this](const QString& message) { showError(this, message); });
    connect(m_tables, &LaunchTables::failed, m_details, &QLabel::setText);
    connect(&m_tables->searchBox(), &QLineEdit::textChanged, this, &LaunchesView::search);
    connect(&m_tables->searchBox(), &QLineEdit::returnPressed, this, [this] { goToMatch(false); });
    loadSession();
}

void LaunchesView::resizeEvent(QResizeEvent* /*event*/) {
    const Qt::Orientation orientation = height() >= kHeightForTableBelow ? Qt::Vertical : Qt::Horizontal;
    if (orientation != m_splitter->orientation()) {
        divide(*m_splitter, orientation);
    }
}

QWidget* LaunchesView::makeTimelinePane() {
    m_timeline = new TimelineWidget;
    m_timeline->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_notice = makeEmptyNotice();
    m_notice->setText(tr("No launches were recorded. To time a program, choose File › Record, or run\n"
                         "kdbg capture -o run.kdbgsession -- python train.py"));
    m_details = makeElidedLabel();
    m_details->setObjectName("launchDetails");
    m_details->setContentsMargins(8, 4, 8, 4);

    connect(m_timeline, &TimelineWidget::launchChosen, &m_selection, &SelectionModel::selectLaunch);
    connect(m_timeline, &TimelineWidget::rangeChosen, this, &LaunchesView::chooseRange);
    connect(m_timeline, &TimelineWidget::rangeChanged, this, &LaunchesView::showRange);
    connect(m_timeline, &TimelineWidget::selectionCleared, this, [this] {
        Selection rest = m_selection.current();
        rest.launch.reset();
        m_selection.select(rest);
        showSelection();
    });

    auto* pane = new QWidget;
    auto* layout = new QVBoxLayout(pane);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_timeline, m_notice, m_details}) {
        layout->addWidget(widget);
    }
    return pane;
}

void LaunchesView::addActions() {
    const auto add = [this](QWidget* owner, const QString& text, const QKeySequence& keys, auto act) {
        owner->addAction(text, keys, this, act)->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    };
    add(this, tr("Search launches"), QKeySequence::Find, [this] {
        m_tables->searchBox().setFocus();
        m_tables->searchBox().selectAll();
    });
    add(this, tr("Next matching launch"), Qt::Key_F3, [this] { goToMatch(false); });
    add(this, tr("Previous matching launch"), Qt::SHIFT | Qt::Key_F3, [this] { goToMatch(true); });
    add(m_timeline, tr("Next idle gap, the longest first"), Qt::Key_G, [this] { goToGap(1); });
    add(m_timeline, tr("Previous idle gap"), Qt::SHIFT | Qt::Key_G, [this] { goToGap(-1); });
    add(m_timeline, tr("Export trace for Perfetto…"), {}, [this] { exportTrace(); });
}

void LaunchesView::loadSession() {
    const session::SessionPtr session = m_selection.session();
    const bool hasTimes = session->launches.size() + session->ranges.size() > 0;
    // A session that was reloaded stays on screen while it is indexed again, and so keeps its zoom.
    if (m_data && (m_data->session->launches.size() != session->launches.size() ||
                   m_data->session->ranges.size() != session->ranges.size())) {
        m_data.reset();
        m_timeline->setData(nullptr);
    }
    m_timeline->setVisible(hasTimes);
    m_details->setVisible(hasTimes);
    m_notice->setVisible(!hasTimes);
    m_indexing.cancel();
    m_searching.cancel();
    say({});
    if (hasTimes) {
        m_indexing.start([session](const Progress&) { return std::make_shared<const draw::TimelineData>(session); },
                         [this](std::shared_ptr<const draw::TimelineData> timeline) {
                             m_data = std::move(timeline);
                             m_gaps.clear();
                             m_gap = -1;
                             m_timeline->setData(m_data);
                             search();
                             showSelection();
                             if (m_timeline->viewport().range) {
                                 showRange();
                             }
                         });
    }
    m_tables->load({});
}

void LaunchesView::say(const QString& text) {
    m_describing.cancel();
    m_details->setText(text);
}

void LaunchesView::showSelection() {
    const std::optional<LaunchId> launch = m_selection.current().launch;
    if (!m_data) {
        return;
    }
    m_timeline->setSelected(launch);
    if (!launch) {
        say(tr("Click a launch. Ctrl+wheel or W and S zoom, A and D pan, dragging marks a range, G finds idle time."));
        return;
    }
    m_describing.start(
        [session = m_data->session, id = *launch, origin = m_data->host.describeOrigin(*launch)](const Progress&) {
            const std::optional<std::size_t> number = timeline::numberOf(session->launches, id);
            return (number ? tr("Launch %1: ").arg(*number) : QString()) +
                   toQString(
                       shortened(analysis::withoutScope(analysis::nameOf(*session, session->launches.setupOf(id))),
                                 48) +
                       " · " + origin + analysis::describeLaunch(*session, id));
        },
        [this](const QString& text) { say(text); });
}

void LaunchesView::showRange() {
    const std::optional<TimeRange> range = m_timeline->viewport().range;
    m_tables->load(range);
    if (!range) {
        showSelection();
        return;
    }
    QString subject = tr("Marked");
    if (const std::optional<timeline::RangeId> id = m_timeline->viewport().selectedRange) {
        const timeline::RangeTable& ranges = m_data->session->ranges;
        const bool isOwnTime = *range == TimeRange{ranges[*id].start, ranges[*id].end()};
        subject = toQString(shortened(ranges.labelOf(ranges[*id]).name, 48) + " · " +
                            analysis::describeRange(*m_data->session, *id)) +
                  " · " + (isOwnTime ? tr("meanwhile") : tr("while its launches ran"));
    }
    m_describing.start([timeline = m_data, range](const Progress&) { return describeUsageIn(*timeline, *range); },
                       [this, subject](const std::string& usage) { say(subject + ": " + toQString(usage)); });
}

void LaunchesView::chooseRange(timeline::RangeId id) {
    m_timeline->setSelectedRange(id);
    m_describing.start(
        [session = m_data->session, id](const Progress&) {
            return analysis::launchesOf(*session, id)
                .value_or(TimeRange{session->ranges[id].start, session->ranges[id].end()});
        },
        [this](TimeRange time) { m_timeline->mark(time); });
}

void LaunchesView::search() {
    const std::string text = m_tables->searchBox().text().toStdString();
    m_wantedMatchBackwards.reset();
    if (!m_data || text.empty()) {
        m_searching.cancel();
        m_timeline->setMatches(nullptr);
        showSelection();
        return;
    }
    m_searching.start(
        [timeline = m_data, text](const Progress&) {
            return std::make_shared<const draw::TimelineMatches>(*timeline, text);
        },
        [this](const std::shared_ptr<const draw::TimelineMatches>& matches) {
            m_timeline->setMatches(matches);
            say(tr("Found %1 and %2. Enter or F3 goes to the next.")
                    .arg(toQString(formatCount(matches->launches.size(), "launch", "launches")),
                         toQString(formatCount(matches->ranges.size(), "range"))));
            if (const std::optional<bool> backwards = std::exchange(m_wantedMatchBackwards, std::nullopt)) {
                m_timeline->chooseMatch(*backwards);
            }
        });
}

void LaunchesView::goToMatch(bool backwards) {
    if (m_searching.isRunning()) {
        m_wantedMatchBackwards = backwards;
    } else {
        m_timeline->chooseMatch(backwards);
    }
}

void LaunchesView::goToGap(int steps) {
    if (!m_gaps.empty()) {
        m_gap = std::clamp(m_gap + steps, 0, static_cast<int>(m_gaps.size()) - 1);
        const TimeRange gap = m_gaps[static_cast<std::size_t>(m_gap)];
        m_timeline->setSelectedRange({});
        m_timeline->fit({gap.begin - gap.length() / 2, gap.end + gap.length() / 2});
        m_timeline->mark(gap);
    } else if (m_data) {
        m_describing.start([timeline = m_data](const Progress&) { return longestGaps(*timeline); },
                           [this](std::vector<TimeRange> gaps) {
                               m_gaps = std::move(gaps);
                               m_gaps.empty() ? say(tr("No GPU was idle between its launches.")) : goToGap(1);
                           });
    }
}

void LaunchesView::exportTrace() {
    const QString path = QFileDialog::getSaveFileName(this, tr("Export trace"), "trace.json", tr("Traces (*.json)"));
    if (!path.isEmpty()) {
        say(tr("Writing %1…").arg(path));
        m_exporting.start(
            [session = m_selection.session(), path](const Progress& progress) {
                return exporter::writeChromeTrace(*session, {*session, {}}, path.toStdString(), progress);
            },
            [this, path](exporter::TraceCounts) { say(tr("Wrote %1").arg(path)); });
    }
}

} // namespace kdbg::views
