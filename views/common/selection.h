#pragma once

#include "core/session/session.h"

#include <QObject>

#include <optional>

namespace kdbg::views {

/// What the user is looking at. Any part may be absent.
struct Selection {
    std::optional<KernelId> kernel;
    std::optional<LaunchId> launch;
    std::optional<OpRef> op;
    /// The logical iteration of the loop round `op`, from 0.
    std::optional<std::int64_t> iteration;
    std::optional<Dim3> program;
    std::optional<TensorId> tensor;
    /// An index into `tensor`.
    std::optional<tensor::Shape> element;

    bool operator==(const Selection&) const = default;
};

/// The one thing that views share: each reads it and sets it, and none knows another.
class SelectionModel : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Never null.
    const session::SessionPtr& session() const { return m_session; }
    const Selection& current() const { return m_current; }

    /// Clears the selection and its history.
    void setSession(session::SessionPtr session);
    /// Replaces the session by one that only adds tensors, edits or warnings to it. Keeps the selection.
    void extendSession(session::SessionPtr session);
    /// What the session was before it was last extended. Null after setSession().
    const session::Session* extendedFrom() const { return m_extendedFrom.get(); }
    /// Whether the session was extended, and by no document.
    bool keptDocuments() const;

    void select(Selection selection);
    /// These keep what still applies of the current selection, and drop the rest.
    void selectKernel(KernelId kernel);
    void selectLaunch(LaunchId launch);
    /// Also selects the op's kernel, and the tensor that the op printed in this launch, program and iteration.
    void selectOp(const OpRef& op, std::optional<std::int64_t> iteration = {});
    /// Also selects all that is known of where the tensor came from.
    void selectTensor(TensorId tensor, std::optional<tensor::Shape> element = {});

    bool canGoBack() const { return m_position > 0; }
    bool canGoForward() const { return m_position + 1 < m_history.size(); }
    void goBack();
    void goForward();

signals:
    /// The session was replaced or extended. selectionChanged() does not follow, so read current() too.
    void sessionChanged();
    void selectionChanged(const kdbg::views::Selection& previous);

private:
    void show(Selection selection);

    session::SessionPtr m_session = std::make_shared<session::Session>();
    session::SessionPtr m_extendedFrom;
    Selection m_current;
    std::vector<Selection> m_history{1};
    std::size_t m_position = 0;
};

} // namespace kdbg::views
