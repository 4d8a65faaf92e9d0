#include "views/schedule/schedule_view.h"

#include "core/replay/edits.h"
#include "views/common/style.h"
#include "views/schedule/measured_canvas.h"
#include "views/schedule/schedule_canvas.h"
#include "views/schedule/variants_canvas.h"

#include <QApplication>
#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QMenu>
#include <QStackedWidget>
#include <QToolBar>
#include <QToolButton>

#include <algorithm>

namespace kdbg::views {
namespace {

/// More than this are compared only if the user ticks them.
constexpr std::size_t kMostVariants = 8;

/// Several kernels that were written as TTGIR, or came as that alone, are there to be compared.
bool isSetOfVariants(const session::Session& session, const std::vector<ScheduleSubject>& subjects) {
    return subjects.size() >= 2 && subjects.size() <= kMostVariants &&
           std::ranges::all_of(subjects, [&](const ScheduleSubject& subject) {
               const session::Document& document = session[subject.document];
               return document.stage == ir::Stage::Ttgir && !replay::isEdit(document) &&
                      !(document.kernel && session.documentOf(*document.kernel, ir::Stage::Ttir));
           });
}

std::ptrdiff_t countProbes(const session::Session& session) {
    return std::ranges::count(session.tensors, tensor::Source::Probe,
                              [](const tensor::Tensor& tensor) { return tensor.origin.source; });
}

} // namespace

ScheduleView::ScheduleView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_pages(new QStackedWidget), m_notice(makeEmptyNotice()),
      m_canvas(new ScheduleCanvas(selection)), m_variantsCanvas(new VariantsCanvas(selection)),
      m_measuredCanvas(new MeasuredCanvas(selection)) {
    setObjectName("scheduleView");
    m_notice->setObjectName("scheduleNotice");
    m_pages->addWidget(m_notice);
    m_pages->addWidget(m_canvas->makePage());
    m_pages->addWidget(m_variantsCanvas->makePage());
    m_pages->addWidget(m_measuredCanvas->makePage());
    m_pages->setMinimumSize(120, 60);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(makeToolBar());
    layout->addWidget(m_pages, 1);

    connect(&selection, &SelectionModel::sessionChanged, this, &ScheduleView::loadSession);
    connect(&selection, &SelectionModel::selectionChanged, this, &ScheduleView::followSelection);
    connect(&m_job, &BackgroundJob::failed, this, &ScheduleView::showNotice);
    connect(m_canvas, &ScheduleCanvas::measuredWanted, m_measuredAction, &QAction::trigger);
    connect(m_variantsCanvas, &VariantsCanvas::variantOpened, this,
            [this](DocumentId document) { chooseSubject(subjectOf(document)); });
    connect(m_variantsCanvas, &VariantsCanvas::baselineChosen, this, [this](DocumentId document) {
        std::vector<std::size_t> subjects = m_compared;
        std::ranges::stable_partition(subjects, [&](std::size_t subject) { return subject == subjectOf(document); });
        compare(std::move(subjects), schedule::Baseline::First);
    });
    loadSession();
}

QToolBar* ScheduleView::makeToolBar() {
    auto* bar = new QToolBar;
    m_subjectBox = makeComboBox("scheduleSubject", 14);
    bar->addWidget(m_subjectBox);
    connect(m_subjectBox, &QComboBox::activated, this,
            [this](int index) { chooseSubject(static_cast<std::size_t>(index)); });

    m_loopBox = makeComboBox("scheduleLoop", 14);
    m_loopBoxAction = bar->addWidget(m_loopBox);
    connect(m_loopBox, &QComboBox::activated, this, [this](int index) {
        m_selection.selectOp(m_analysed->module->refOf(m_analysed->loops[static_cast<std::size_t>(index)].op));
    });

    m_compareMenu = new QMenu(this);
    connect(m_compareMenu, &QMenu::aboutToShow, this, &ScheduleView::fillCompareMenu);
    m_compareAction = bar->addAction(tr("Compare"), this, [this](bool on) {
        on ? compare(likelyVariants()) : chooseSubject(selectedSubject().value_or(0));
    });
    m_compareAction->setObjectName("scheduleCompare");
    m_compareAction->setCheckable(true);
    m_compareAction->setToolTip(tr("Show variants side by side; the arrow chooses which"));
    auto* compareButton = qobject_cast<QToolButton*>(bar->widgetForAction(m_compareAction));
    compareButton->setMenu(m_compareMenu);
    compareButton->setPopupMode(QToolButton::MenuButtonPopup);

    m_measuredAction = bar->addAction(tr("Measured"), this, &ScheduleView::showLoopOfSelection);
    m_measuredAction->setObjectName("scheduleMeasured");
    m_measuredAction->setCheckable(true);
    m_measuredAction->setToolTip(
        tr("Real cycles for each warp and trip; record them with kdbg capture --probe KERNEL"));

    m_indexAction = bar->addAction(tr("Index ops"));
    m_indexAction->setObjectName("scheduleIndexOps");
    m_indexAction->setCheckable(true);
    m_indexAction->setToolTip(tr("Also draw index, pointer and mask arithmetic"));
    connect(m_indexAction, &QAction::toggled, m_canvas, &ScheduleCanvas::setShowIndex);

    m_exportAction = bar->addAction(tr("Export…"), this,
                                    [this] { m_pages->currentWidget()->findChild<ScrollingCanvas*>()->exportWhole(); });
    m_exportAction->setToolTip(tr("Save the whole picture as SVG or PNG"));
    return bar;
}

void ScheduleView::loadSession() {
    const session::SessionPtr previous = std::exchange(m_session, m_selection.session());
    const bool extended = previous && m_selection.extendedFrom();
    if (extended && m_selection.keptDocuments() && countProbes(*previous) == countProbes(*m_session)) {
        followSelection();
        return;
    }
    m_job.cancel();
    m_subjects = scheduleSubjects(*m_session);
    m_subject.reset();
    m_analysed.reset();
    m_compared.clear();
    m_subjectBox->clear();
    for (const ScheduleSubject& subject : m_subjects) {
        m_subjectBox->addItem(toQString(subject.name));
    }
    m_subjectBox->setEnabled(!m_subjects.empty());
    m_compareAction->setEnabled(m_subjects.size() > 1);
    m_compareAction->setChecked(false);
    if (!extended && isSetOfVariants(*m_session, m_subjects)) {
        compare(likelyVariants());
    } else {
        followSelection();
    }
}

std::size_t ScheduleView::subjectOf(DocumentId document) const {
    return static_cast<std::size_t>(std::ranges::find(m_subjects, document, &ScheduleSubject::document) -
                                    m_subjects.begin());
}

std::optional<std::size_t> ScheduleView::selectedSubject() const {
    const Selection& selection = m_selection.current();
    std::optional<std::size_t> best;
    std::pair bestFit(false, false);
    for (std::size_t subject = 0; subject < m_subjects.size(); ++subject) {
        const session::Document& document = (*m_session)[m_subjects[subject].document];
        if (document.kernel != selection.kernel) {
            continue;
        }
        const std::pair fit(selection.op && selection.op->document == document.content->hash(), subject == m_subject);
        if (!best || fit > bestFit) {
            best = subject;
            bestFit = fit;
        }
    }
    if (!best && !selection.kernel && !selection.launch && !m_subjects.empty()) {
        return m_subject.value_or(0);
    }
    return best;
}

void ScheduleView::followSelection() {
    const std::optional<std::size_t> subject = selectedSubject();
    if (subject && std::ranges::find(m_compared, *subject) != m_compared.end()) {
        m_subjectBox->setCurrentIndex(static_cast<int>(*subject));
    } else if (subject) {
        showSubject(*subject);
    } else {
        m_job.cancel();
        m_subject.reset();
        m_analysed.reset();
        m_compared.clear();
        m_compareAction->setChecked(false);
        m_subjectBox->setCurrentIndex(-1);
        const std::optional<KernelId> kernel = m_selection.current().kernel;
        const QString missing =
            kernel ? tr("There is no TTGIR for %1.").arg(toQString((*m_session)[*kernel].name).left(120))
                   : tr("No kernel with TTGIR is selected.");
        showNotice(missing + tr("\nSchedules are recovered from Triton's TTGIR. Record a program that runs Triton "
                                "kernels, or open a .ttgir file or a Triton cache folder."));
    }
}

void ScheduleView::chooseSubject(std::size_t subject) {
    showSubject(subject);
    if (const std::optional<KernelId> kernel = (*m_session)[m_subjects[subject].document].kernel) {
        m_selection.selectKernel(*kernel);
    }
}

void ScheduleView::showSubject(std::size_t subject) {
    if (m_subject == subject && m_compared.empty()) {
        showLoopOfSelection();
        return;
    }
    m_subject = subject;
    m_analysed.reset();
    m_compared.clear();
    m_compareAction->setChecked(false);
    m_subjectBox->setCurrentIndex(static_cast<int>(subject));
    showNotice(tr("Recovering the schedule…"));
    m_job.start([session = m_session,
                 wanted = m_subjects[subject]](const Progress&) { return analyseSubject(*session, wanted); },
                [this](const SchedulesPtr& analysed) { showLoops(analysed); });
}

void ScheduleView::showLoops(const SchedulesPtr& analysed) {
    m_analysed = analysed;
    if (analysed->loops.empty()) {
        showNotice(tr("%1 has no loop and no asynchronous op, so it has no schedule.").arg(toQString(analysed->label)));
        return;
    }
    m_loopBox->clear();
    for (const schedule::Loop& loop : analysed->loops) {
        m_loopBox->addItem(tr("line %1, %2: %3")
                               .arg(loop.line)
                               .arg(toQString(loop.function), toQString(schedule::nameOf(loop.verdict))));
    }
    m_loopBox->setCurrentIndex(static_cast<int>(schedule::mainLoop(analysed->loops) - analysed->loops.data()));
    m_loopBoxAction->setVisible(analysed->loops.size() > 1);
    m_exportAction->setEnabled(true);
    showLoopOfSelection();
}

void ScheduleView::showLoopOfSelection() {
    if (!m_analysed || m_analysed->loops.empty()) {
        return;
    }
    const std::optional<OpRef>& selected = m_selection.current().op;
    const ir::Module& module = *m_analysed->module;
    const ir::OpId op = selected ? module.find(*selected) : ir::OpId::None;
    const auto fitOf = [&](const schedule::Loop& loop) {
        const bool drawn = std::ranges::any_of(loop.charts, [&](const schedule::Chart& chart) {
            return std::ranges::find(chart.events, op, &schedule::Event::op) != chart.events.end();
        });
        return std::tuple(loop.op == op, drawn, op != ir::OpId::None && module.isInside(op, loop.op));
    };
    auto best = static_cast<std::size_t>(m_loopBox->currentIndex());
    const bool drawnAlready = std::get<1>(fitOf(m_analysed->loops[best]));
    for (std::size_t loop = 0; loop < m_analysed->loops.size(); ++loop) {
        const schedule::Loop& candidate = m_analysed->loops[loop];
        if (drawnAlready ? candidate.op == op : fitOf(candidate) > fitOf(m_analysed->loops[best])) {
            best = loop;
        }
    }
    m_loopBox->setCurrentIndex(static_cast<int>(best));

    const instrument::MeasuredLoop* measured = measuredOfSelection(m_analysed->loops[best]);
    const Properties& properties = (*m_session)[m_analysed->document].properties;
    const auto edit = properties.find(replay::kEditDescription);
    const bool showsCycles = measured && m_measuredAction->isChecked();
    m_measuredAction->setEnabled(measured != nullptr);
    m_measuredAction->setChecked(showsCycles);
    m_indexAction->setEnabled(!showsCycles);
    showPage(showsCycles ? static_cast<ScrollingCanvas*>(m_measuredCanvas) : m_canvas);
    m_canvas->showLoop(m_analysed, best, measured, edit == properties.end() ? "" : edit->second);
    if (measured) {
        m_measuredCanvas->showMeasured(m_analysed, *measured);
    }
}

void ScheduleView::showPage(ScrollingCanvas* canvas) {
    const bool hadFocus = m_pages->isAncestorOf(QApplication::focusWidget());
    m_pages->setCurrentWidget(canvas->parentWidget());
    if (hadFocus) {
        canvas->setFocus();
    }
}

const instrument::MeasuredLoop* ScheduleView::measuredOfSelection(const schedule::Loop& loop) const {
    const Selection& selection = m_selection.current();
    const ir::Module& module = *m_analysed->module;
    const ir::OpId op = selection.op ? module.find(*selection.op) : ir::OpId::None;
    const instrument::MeasuredLoop* best = nullptr;
    std::tuple<bool, bool, bool> bestFit;
    for (const analysis::Measurement& measurement : m_analysed->measurements) {
        const instrument::MeasuredLoop& cycles = measurement.cycles;
        // Each partition has a loop, and readings, of its own.
        const std::tuple fit(op != ir::OpId::None && module.isInside(op, module.find(cycles.loop)),
                             cycles.origin.launch == selection.launch, cycles.origin.program == selection.program);
        if (measurement.loop == loop.op && (!best || fit > bestFit)) {
            best = &cycles;
            bestFit = fit;
        }
    }
    return best;
}

void ScheduleView::showNotice(const QString& text) {
    m_notice->setText(text);
    // The notice holds the focus until a canvas takes it back, so that one key can follow another.
    const bool hadFocus = m_pages->isAncestorOf(QApplication::focusWidget());
    m_pages->setCurrentIndex(0);
    if (hadFocus) {
        m_notice->setFocus();
    }
    m_loopBoxAction->setVisible(false);
    m_measuredAction->setEnabled(false);
    m_indexAction->setEnabled(false);
    m_exportAction->setEnabled(false);
}

std::vector<std::size_t> ScheduleView::likelyVariants() const {
    const std::size_t first = m_subject.value_or(0);
    const auto nameOf = [&](std::size_t subject) {
        const std::optional<KernelId> kernel = (*m_session)[m_subjects[subject].document].kernel;
        return kernel ? (*m_session)[*kernel].name : std::string();
    };
    std::vector<std::size_t> all{first};
    std::vector<std::size_t> namesakes{first};
    for (std::size_t subject = 0; subject < m_subjects.size(); ++subject) {
        if (subject != first && all.size() < kMostVariants) {
            all.push_back(subject);
        }
        if (subject != first && namesakes.size() < kMostVariants && nameOf(subject) == nameOf(first)) {
            namesakes.push_back(subject);
        }
    }
    return namesakes.size() > 1 && !isSetOfVariants(*m_session, m_subjects) ? namesakes : all;
}

void ScheduleView::fillCompareMenu() {
    m_compareMenu->clear();
    const std::vector<std::size_t> shown = m_compared.empty() ? std::vector{m_subject.value_or(0)} : m_compared;
    for (std::size_t subject = 0; subject < m_subjects.size(); ++subject) {
        QAction* action = m_compareMenu->addAction(
            toQString(m_subjects[subject].name).replace('&', "&&"), this, [this, shown, subject] {
                std::vector<std::size_t> subjects = shown;
                if (std::erase(subjects, subject) == 0) {
                    subjects.push_back(subject);
                }
                subjects.size() > 1 ? compare(subjects) : chooseSubject(subjects.empty() ? subject : subjects.front());
            });
        action->setCheckable(true);
        action->setChecked(std::ranges::find(shown, subject) != shown.end());
    }
}

void ScheduleView::compare(std::vector<std::size_t> subjects, schedule::Baseline baseline) {
    m_compared = std::move(subjects);
    m_analysed.reset();
    m_compareAction->setChecked(true);
    showNotice(tr("Comparing the schedules…"));
    std::vector<ScheduleSubject> wanted;
    wanted.reserve(m_compared.size());
    for (const std::size_t subject : m_compared) {
        wanted.push_back(m_subjects[subject]);
    }
    m_job.start(
        [session = m_session, wanted, baseline](const Progress&) {
            std::vector<SchedulesPtr> schedules;
            std::vector<const analysis::DocumentSchedules*> documents;
            documents.reserve(wanted.size());
            for (const ScheduleSubject& subject : wanted) {
                documents.push_back(schedules.emplace_back(analyseSubject(*session, subject)).get());
            }
            return std::pair(schedules, analysis::compareSchedules(*session, documents, baseline));
        },
        [this](std::pair<std::vector<SchedulesPtr>, analysis::ComparedSchedules> result) {
            if (result.second.variants.empty()) {
                showNotice(tr("None of these has a loop or an asynchronous op, so there is no schedule to compare."));
                return;
            }
            m_exportAction->setEnabled(true);
            showPage(m_variantsCanvas);
            m_variantsCanvas->showVariants(result.first, std::move(result.second));
        });
}

} // namespace kdbg::views
