#pragma once

#include "core/draw/debugger/footprint_map.h"
#include "core/draw/debugger/variable_sheet.h"
#include "core/explain/stepping/good_program.h"
#include "core/explain/stepping/moves.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"

namespace kdbg::views {

/// Which program the Debugger shows and where it stands. It follows the selection, and sets it on each step.
class DebuggerModel : public QObject {
    Q_OBJECT

public:
    using Program = explain::stepping::DebuggedProgram;
    using StopId = explain::stepping::StopId;

    /// The launches whose arguments the session has.
    struct Calls {
        /// They point into it.
        session::SessionPtr session;
        std::vector<analysis::RecordedCall> all;
        timeline::LaunchOrder order;

        /// Such as "attention, launch 4".
        QString titleOf(const analysis::RecordedCall& call) const;
    };

    /// The pictures of one stop.
    struct Shown {
        draw::VariableSheet sheet;
        std::vector<draw::FootprintMap> footprints;
    };

    explicit DebuggerModel(SelectionModel& selection, QObject* parent = nullptr);

    SelectionModel& selection() const { return m_selection; }
    /// Null while they are being listed.
    const Calls* calls() const { return m_calls.get(); }
    /// Null when there is only a notice to show.
    const Program* program() const { return m_program.get(); }
    const QString& notice() const { return m_notice; }
    StopId stop() const { return m_stop; }
    /// Counts the moves that were made in this view.
    std::uint64_t movesByUser() const { return m_movesByUser; }
    bool isByOp() const { return m_isByOp; }
    /// For a moment after a step, it is that of the stop before.
    const std::shared_ptr<const Shown>& shown() const { return m_shown; }
    const draw::PickedCell& picked() const { return m_picked; }
    /// May be null.
    const session::SessionPtr& goodSession() const { return m_goodSession; }
    /// Why this program is not compared with the good session. Empty if it is, or there is none.
    const QString& goodProblem() const { return m_goodProblem; }
    bool isCompared() const { return m_good != nullptr; }

    /// Nothing is run while the view is out of sight.
    void setActive(bool isActive);
    bool isActive() const { return m_isActive; }
    /// The selection cannot name a call whose launch never ran, so a finding of one says which it is.
    void expect(const Finding& finding);
    /// Null ends the comparison.
    void setGoodSession(session::SessionPtr good);

    void chooseCall(std::size_t number);
    /// Stays at the same op and iteration where it can.
    void chooseProgram(const Dim3& program);
    /// In the order of their numbers.
    void stepProgram(bool isForward);
    void step(explain::stepping::Stride stride, bool isForward);
    void goTo(StopId stop, bool isByOp);
    /// Also picks the step's cell.
    void goTo(const explain::Step& step);
    void runToLine(const SourcePlace& line);
    /// These go to the program's first; or, from one that they have found, to the next.
    void runToNan();
    void runToDifference();
    /// Adds the variable to the session and selects it.
    void selectVariable(const explain::stepping::Variable& variable, const std::optional<tensor::Shape>& cell);

signals:
    void callsChanged();
    /// Or the notice, or the good session.
    void programChanged();
    void stopChanged();
    void shownChanged();
    /// What came of a command that did not move.
    void answered(const QString& message);
    void variableSelected();

private:
    struct Target;
    using Search = std::function<std::pair<std::optional<StopId>, QString>(StopId from, const Progress&)>;

    void loadCalls();
    void followSelection();
    std::optional<analysis::RecordedCall> callFor(const Selection& selection) const;
    bool isOpen(const analysis::RecordedCall& call) const;
    void open(const Target& target);
    void moveTo(StopId stop, bool isByOp);
    void loadShown();
    void publish();
    void search(int kind, const Search& find);
    void showNotice(const QString& notice);

    SelectionModel& m_selection;
    bool m_isActive = false;
    bool m_isPublishing = false;
    /// The selection that the model is at, without its tensor.
    std::optional<Selection> m_followed;
    std::optional<CallId> m_expectedCall;

    std::shared_ptr<const Calls> m_calls;
    std::shared_ptr<const Program> m_program;
    QString m_notice;
    StopId m_stop = 0;
    bool m_isByOp = false;
    std::uint64_t m_movesByUser = 0;
    std::shared_ptr<const Shown> m_shown;
    draw::PickedCell m_picked;
    /// The kind of search that led to the stop, if one did.
    std::optional<int> m_foundBy;
    /// The variables of this program that are in the session.
    std::map<std::pair<explain::EventId, std::string>, TensorId> m_added;

    session::SessionPtr m_goodSession;
    std::shared_ptr<const explain::stepping::GoodProgram> m_good;
    QString m_goodProblem;

    BackgroundJob m_callsJob;
    BackgroundJob m_moveJob;
    BackgroundJob m_searchJob;
    BackgroundJob m_shownJob;
};

} // namespace kdbg::views
