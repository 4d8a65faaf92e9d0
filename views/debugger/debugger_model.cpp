#include "views/debugger/debugger_model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/stepping/stage_links.h"
#include "core/explain/stepping/variable_tensors.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"

#include <QScopedValueRollback>

#include <algorithm>

namespace kdbg::views {

namespace stepping = explain::stepping;

namespace {

enum SearchKind { ForNan, ForDifference };

Selection withoutTensor(Selection selection) {
    selection.tensor.reset();
    selection.element.reset();
    return selection;
}

/// A program that has been run, and where to stand in it.
struct OpenedProgram {
    std::shared_ptr<const stepping::DebuggedProgram> program;
    std::shared_ptr<const stepping::GoodProgram> good;
    QString goodProblem;
    std::optional<stepping::StopId> stop;
};

/// A lane of an access is shown in the value that it stores or loads.
draw::PickedCell cellOfValue(const stepping::DebuggedProgram& program, stepping::StopId stop, draw::PickedCell cell) {
    const explain::EventId last = program.outline().stops[stop].last;
    if (cell.event <= last && program.events()[cell.event].isAccess()) {
        const explain::EventId stored = stepping::storedBy(program.events(), cell.event);
        cell.event = stored != explain::EventId::None ? stored : last;
    }
    return cell;
}

} // namespace

struct DebuggerModel::Target {
    analysis::RecordedCall call;
    Dim3 program{};
    /// With neither of these, it is the place at which the debugger stands, or the start of another kernel.
    std::optional<OpRef> op;
    std::optional<std::int64_t> iteration;
    draw::PickedCell cell;
    /// It was chosen in this view, so the selection must follow.
    bool isOwnChoice = false;
};

QString DebuggerModel::Calls::titleOf(const analysis::RecordedCall& call) const {
    const QString name = toQString(shortened((*session)[call.kernel].name, 80));
    const std::optional<std::size_t> number = call.launch ? order.numberOf(*call.launch) : std::nullopt;
    return number ? tr("%1, launch %2").arg(name, QString::number(*number)) : name;
}

DebuggerModel::DebuggerModel(SelectionModel& selection, QObject* parent) : QObject(parent), m_selection(selection) {
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        if (!m_selection.extendedFrom()) {
            loadCalls();
        }
    });
    connect(&selection, &SelectionModel::selectionChanged, this, &DebuggerModel::followSelection);
    for (BackgroundJob* job : {&m_callsJob, &m_moveJob}) {
        connect(job, &BackgroundJob::failed, this,
                [this](const QString& why) { showNotice(tr("This cannot be debugged: %1.").arg(why)); });
    }
    for (BackgroundJob* job : {&m_searchJob, &m_shownJob}) {
        connect(job, &BackgroundJob::failed, this, &DebuggerModel::answered);
    }
    for (BackgroundJob* job : {&m_moveJob, &m_searchJob}) {
        connect(job, &BackgroundJob::progressed, this, [this](const QString& task) { emit answered(task + "…"); });
    }
    loadCalls();
}

void DebuggerModel::loadCalls() {
    m_calls.reset();
    m_followed.reset();
    m_expectedCall.reset();
    m_goodSession.reset();
    showNotice({});
    emit callsChanged();
    m_callsJob.start(
        [session = m_selection.session()](const Progress&) {
            return std::make_shared<const Calls>(session, analysis::recordedCalls(*session),
                                                 timeline::LaunchOrder(session->launches));
        },
        [this](std::shared_ptr<const Calls> calls) {
            m_calls = std::move(calls);
            emit callsChanged();
            followSelection();
        });
}

void DebuggerModel::showNotice(const QString& notice) {
    for (BackgroundJob* job : {&m_moveJob, &m_searchJob, &m_shownJob}) {
        job->cancel();
    }
    m_program.reset();
    m_good.reset();
    m_goodProblem.clear();
    m_shown.reset();
    m_notice = notice;
    emit programChanged();
    emit shownChanged();
}

void DebuggerModel::setActive(bool isActive) {
    m_isActive = isActive;
    followSelection();
}

void DebuggerModel::expect(const Finding& finding) {
    const auto call = finding.evidence.find("call");
    const auto number = call == finding.evidence.end() ? std::nullopt : parseNumber<std::uint32_t>(call->second);
    m_expectedCall = number ? std::optional(CallId{*number}) : std::nullopt;
    m_followed.reset();
    followSelection();
}

bool DebuggerModel::isOpen(const analysis::RecordedCall& call) const {
    return m_program && m_program->call().id == call.id && m_program->call().launch == call.launch;
}

std::optional<analysis::RecordedCall> DebuggerModel::callFor(const Selection& selection) const {
    const std::vector<analysis::RecordedCall>& all = m_calls->all;
    if (selection.launch) {
        return stepping::callOfLaunch(*m_calls->session, all, *selection.launch);
    }
    const auto fitOf = [&](const analysis::RecordedCall& call) {
        return std::tuple(call.kernel == selection.kernel, call.id && call.id == m_expectedCall, isOpen(call));
    };
    const auto best = std::ranges::max_element(all, {}, fitOf);
    const bool fits = best != all.end() && (!selection.kernel || best->kernel == selection.kernel);
    return fits ? std::optional(*best) : std::nullopt;
}

void DebuggerModel::followSelection() {
    const Selection& current = m_selection.current();
    if (!m_isActive || !m_calls || m_isPublishing || m_followed == withoutTensor(current)) {
        return;
    }
    m_followed = withoutTensor(current);
    const tensor::Tensor* tensor = current.tensor ? &(*m_selection.session())[*current.tensor] : nullptr;
    // Looking at a variable's cells in Values is no step. Nor is picking an output's, until its store is known.
    if (m_program && tensor &&
        (stepping::isDebuggersTensor(*tensor) ? tensor->origin.op == current.op && current.element
                                              : current.element && !current.program)) {
        return;
    }
    const std::optional<analysis::RecordedCall> call = callFor(current);
    if (!call) {
        const QString how =
            tr("The Debugger runs a Triton launch again on the CPU, so it needs the launch's arguments. "
               "To record them, run\nkdbg check -o run.kdbgsession -- COMMAND");
        showNotice(m_calls->all.empty()
                       ? how
                       : tr("The arguments of this launch were not recorded. The list above has the launches that "
                            "can be debugged.\n\n%1")
                             .arg(how));
        return;
    }
    const Dim3 program = current.program.value_or(isOpen(*call) ? m_program->program() : Dim3());
    std::optional<std::int64_t> iteration = current.iteration;
    if (!iteration && isOpen(*call)) {
        iteration = m_program->outline().stops[m_stop].iteration;
    }
    open({*call, program, current.op, iteration});
}

void DebuggerModel::open(const Target& target) {
    m_searchJob.cancel();
    Dim3 program = target.program;
    for (std::size_t axis = 0; axis < program.size(); ++axis) {
        program.at(axis) = std::min(program.at(axis), std::max(target.call.grid.at(axis), 1U) - 1);
    }
    const bool isSame = isOpen(target.call) && m_program->program() == program;
    const auto work = [target, program, isSame, calls = m_calls, good = m_goodSession,
                       before = OpenedProgram{m_program, m_good, m_goodProblem, m_stop}](const Progress& progress) {
        OpenedProgram opened = isSame ? before : OpenedProgram();
        if (!isSame) {
            opened.program =
                std::make_shared<const Program>(calls->session, target.call, program, before.program.get(), progress);
        }
        try {
            if (good && !opened.good && opened.goodProblem.isEmpty()) {
                opened.good = std::make_shared<const stepping::GoodProgram>(opened.program, good, progress);
            }
        } catch (const Error& error) {
            opened.goodProblem = tr("Its variables are not compared: %1.").arg(toQString(error.what()));
        }
        const stepping::Outline& outline = opened.program->outline();
        if (target.cell.event != explain::EventId::None) {
            opened.stop = stepping::stopAfter(outline, target.cell.event);
        } else if (target.op) {
            opened.stop = opened.program->stopAt(*target.op, target.iteration);
        } else if (!isSame && before.program && before.program->call().kernel == target.call.kernel) {
            opened.stop = stepping::sameStopIn(outline, before.program->outline(), *before.stop);
        }
        return opened;
    };
    m_moveJob.start(work, [this, target, isSame](OpenedProgram opened) {
        if (opened.program != m_program || opened.good != m_good || opened.goodProblem != m_goodProblem) {
            m_program = std::move(opened.program);
            m_good = std::move(opened.good);
            m_goodProblem = opened.goodProblem;
            m_added.clear();
            // The views read the stop as soon as they hear of the program.
            m_stop = isSame ? m_stop : 0;
            m_shown.reset();
            emit programChanged();
        }
        const stepping::Outline& outline = m_program->outline();
        const StopId stop = opened.stop.value_or(isSame ? m_stop : stepping::endOfLine(outline, 0));
        m_picked = cellOfValue(*m_program, stop, target.cell);
        moveTo(stop, !outline.stops[stop].endsLine);
        if (target.isOwnChoice) {
            publish();
        } else if (target.op && !opened.stop) {
            emit answered(tr("This program never runs the selected op."));
        }
    });
}

void DebuggerModel::setGoodSession(session::SessionPtr good) {
    m_goodSession = std::move(good);
    m_good.reset();
    m_goodProblem.clear();
    emit programChanged();
    if (m_moveJob.isRunning()) {
        m_followed.reset();
        followSelection();
    } else if (m_program) {
        open({.call = m_program->call(), .program = m_program->program()});
    }
}

void DebuggerModel::chooseCall(std::size_t number) {
    open({.call = m_calls->all.at(number), .isOwnChoice = true});
}

void DebuggerModel::chooseProgram(const Dim3& program) {
    if (m_program) {
        open({.call = m_program->call(), .program = program, .isOwnChoice = true});
    }
}

void DebuggerModel::stepProgram(bool isForward) {
    if (!m_program) {
        return;
    }
    Dim3 program = m_program->program();
    for (std::size_t axis = 0; axis < program.size(); ++axis) {
        const std::uint32_t last = std::max(m_program->call().grid.at(axis), 1U) - 1;
        if (program.at(axis) != (isForward ? last : 0)) {
            program.at(axis) = isForward ? program.at(axis) + 1 : program.at(axis) - 1;
            chooseProgram(program);
            return;
        }
        program.at(axis) = isForward ? 0 : last;
    }
    emit answered(isForward ? tr("This is the last program.") : tr("This is the first program."));
}

void DebuggerModel::step(stepping::Stride stride, bool isForward) {
    if (!m_program) {
        return;
    }
    const StopId next = stepping::stepped(m_program->outline(), m_stop, stride, isForward);
    if (next != m_stop) {
        goTo(next, stride == stepping::Stride::Op || (stride == stepping::Stride::Iteration && m_isByOp));
    } else if (stride == stepping::Stride::Iteration) {
        emit answered(isForward ? tr("No iteration comes after this step.")
                                : tr("No iteration comes before this step."));
    } else {
        emit answered(isForward ? tr("The program ends here.") : tr("The program starts here."));
    }
}

void DebuggerModel::goTo(StopId stop, bool isByOp) {
    if (m_program && stop < m_program->outline().stops.size()) {
        m_moveJob.cancel();
        m_searchJob.cancel();
        m_picked = {};
        moveTo(stop, isByOp);
        publish();
    }
}

void DebuggerModel::goTo(const explain::Step& step) {
    const auto call = step.launch && m_calls ? callFor({.launch = step.launch}) : std::nullopt;
    if (call && step.program) {
        const draw::PickedCell cell{step.event ? explain::EventId{*step.event} : explain::EventId::None, step.cell};
        open({*call, *step.program, step.op, step.iteration, cell, true});
    } else if (step.launch) {
        Selection selection = m_selection.current();
        m_selection.select({step.kernel, step.launch, {}, {}, {}, selection.tensor, selection.element});
        emit answered(tr("kdbg cannot look into this launch. It is now selected in the other views."));
    }
}

void DebuggerModel::moveTo(StopId stop, bool isByOp) {
    m_stop = stop;
    m_isByOp = isByOp;
    m_foundBy.reset();
    loadShown();
    emit stopChanged();
}

void DebuggerModel::loadShown() {
    m_shownJob.start(
        [program = m_program, good = m_good, stop = m_stop, isByOp = m_isByOp, before = m_shown](const Progress&) {
            stepping::State state = program->stateAt(stop, isByOp);
            if (good) {
                good->addContrasts(state);
            }
            auto shown = std::make_shared<Shown>(draw::sheetOf(*program, state));
            const auto kept = before ? std::span(before->footprints) : std::span<const draw::FootprintMap>();
            for (const auto& footprint : state.footprints) {
                const auto same = std::ranges::find(kept, footprint, &draw::FootprintMap::footprint);
                shown->footprints.push_back(same != kept.end() ? *same : draw::mapOf(footprint));
            }
            return shown;
        },
        [this](std::shared_ptr<Shown> shown) {
            m_shown = std::move(shown);
            emit shownChanged();
        });
}

void DebuggerModel::publish() {
    ++m_movesByUser;
    const stepping::Outline& outline = m_program->outline();
    const stepping::Stop& stop = outline.stops[m_stop];
    const std::uint32_t site =
        m_isByOp ? stop.site : stepping::mainSiteOfLine(outline, m_program->code().module, m_stop);
    Selection selection = m_selection.current();
    selection.kernel = m_program->call().kernel;
    selection.launch = m_program->call().launch;
    selection.program = m_program->program();
    selection.op = site == stepping::Stop::kNoSite ? std::nullopt : std::optional(m_program->shownOpOf(site));
    selection.iteration = stop.iteration < 0 ? std::nullopt : std::optional<std::int64_t>(stop.iteration);
    // A picked cell stays, because its history leads through other launches.
    if (selection.tensor && !selection.element && (*m_selection.session())[*selection.tensor].origin.launch &&
        (*m_selection.session())[*selection.tensor].origin.launch != selection.launch) {
        selection.tensor.reset();
    }
    m_followed = withoutTensor(selection);
    m_expectedCall = m_program->call().id;
    const QScopedValueRollback publishing(m_isPublishing, true);
    m_selection.select(std::move(selection));
}

void DebuggerModel::runToLine(const SourcePlace& line) {
    if (!m_program) {
        return;
    }
    if (const std::optional<StopId> stop = stepping::nextOnLine(m_program->outline(), m_stop, line)) {
        goTo(*stop, false);
    } else {
        emit answered(tr("This program runs nothing on line %1.").arg(line.line));
    }
}

void DebuggerModel::search(int kind, const Search& find) {
    m_searchJob.start(
        [find, from = m_foundBy == kind ? m_stop + 1 : 0](const Progress& progress) { return find(from, progress); },
        [this, kind](const std::pair<std::optional<StopId>, QString>& found) {
            if (found.first) {
                goTo(*found.first, true);
                m_foundBy = kind;
            } else {
                m_foundBy.reset();
            }
            emit answered(found.second);
        });
}

void DebuggerModel::runToNan() {
    if (!m_program) {
        return;
    }
    search(ForNan, [program = m_program](StopId from, const Progress& progress) {
        const Program::NanSearch found = program->findNan(from, progress);
        QString answer = from == 0 ? tr("This program has no NaN") : tr("No later op makes a NaN");
        if (found.stop) {
            answer = from == 0 ? tr("This op gives the program's first NaN") : tr("This op gives the next new NaN");
        }
        return std::pair(found.stop, answer + (found.metUnknown ? tr(", as far as its values are known.") : "."));
    });
}

void DebuggerModel::runToDifference() {
    if (!m_good) {
        return;
    }
    search(ForDifference, [good = m_good](StopId from, const Progress& progress) {
        const std::optional<StopId> stop = good->findDifference(from, progress);
        if (stop) {
            return std::pair(stop, from == 0 ? tr("This is the first value that differs from the good session's.")
                                             : tr("This is the next value that differs."));
        }
        return std::pair(stop, from == 0 ? tr("No variable of this program is known to differ from the good session's.")
                                         : tr("No later variable is known to differ."));
    });
}

void DebuggerModel::selectVariable(const stepping::Variable& variable, const std::optional<tensor::Shape>& cell) {
    // It may be of the program before, if the new one's have yet to arrive.
    if (!m_shown) {
        return;
    }
    if (variable.contents->cells.empty()) {
        emit answered(toQString(draw::scalarText(variable)));
        return;
    }
    const QScopedValueRollback publishing(m_isPublishing, true);
    const auto [entry, isNew] = m_added.try_emplace({variable.event, variable.name});
    if (isNew) {
        auto extended = std::make_shared<session::Session>(*m_selection.session());
        entry->second = stepping::addVariable(*extended, *m_program, variable);
        m_selection.extendSession(std::move(extended));
    }
    Selection selection = m_selection.current();
    selection.tensor = entry->second;
    selection.element = cell;
    m_selection.select(std::move(selection));
    emit variableSelected();
}

} // namespace kdbg::views
