#pragma once

#include "views/common/background_job.h"
#include "views/common/selection.h"

#include <QWidget>

#include <functional>
#include <map>

class QComboBox;

namespace kdbg::views {

class EditPane;

/// The selected kernel's IR, as it was compiled or as one of the session's edits, open for editing. What is typed is a
/// draft until it is kept; drafts outlive a visit to another kernel.
class VersionPane : public QWidget {
    Q_OBJECT

public:
    explicit VersionPane(SelectionModel& selection, QWidget* parent = nullptr);

    /// Chooses the version. The caller gives it a place.
    QComboBox* chooser() const { return m_chooser; }
    /// Absent if the selected kernel has no text that can be replayed.
    std::optional<DocumentId> shown() const { return m_shown; }
    bool hasDraft() const { return m_shown && m_drafts.contains(*m_shown); }
    /// Draft and all.
    QString text() const;

    /// Makes the draft, if there is one, an edit of the session, and shows it. Then calls `next`.
    void keepDraft(const std::function<void()>& next = {});
    /// The same for a text that was made from the version `from`.
    void keep(DocumentId from, const std::string& text, const std::string& description,
              const std::function<void()>& next = {});
    /// By its name in the chooser, such as "original" or "edit-2".
    void showVersion(const QString& name);
    /// Reads the selection, unless `isSeen` is false: then nothing is loaded until it is true again.
    void setSeen(bool isSeen);

signals:
    /// shown() or hasDraft() is different.
    void changed();
    void kernelChanged();
    /// The session has gained an edit.
    void editAdded();
    void failed(const QString& message);

private:
    void loadSession();
    void followSelection();
    void listVersions();
    void load(DocumentId document, std::optional<std::uint64_t> offset);
    void choose(int index);

    SelectionModel& m_selection;
    session::SessionPtr m_session;
    QComboBox* m_chooser;
    EditPane* m_editor;
    BackgroundJob m_loading;
    BackgroundJob m_keeping;
    bool m_isSeen = false;
    std::optional<KernelId> m_kernel;
    /// The original, and then its edits.
    std::vector<DocumentId> m_versions;
    std::optional<DocumentId> m_shown;
    /// The op that was followed last.
    std::optional<OpRef> m_op;
    QString m_keptText;
    std::map<DocumentId, QString> m_drafts;
};

} // namespace kdbg::views
