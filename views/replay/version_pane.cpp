#include "views/replay/version_pane.h"

#include "core/replay/edits.h"
#include "core/triton/ops.h"
#include "views/common/style.h"
#include "views/replay/edit_pane.h"

#include <QComboBox>
#include <QFileInfo>
#include <QVBoxLayout>

#include <algorithm>

namespace kdbg::views {
namespace {

/// An editor lays out all of its text, and the largest kernels known are a tenth of this.
constexpr std::uint64_t kLargestEditable = 4 << 20;

struct Loaded {
    QString text;
    std::uint32_t line = 1;
};

std::vector<DocumentId> versionsOf(const session::Session& session, KernelId kernel) {
    for (const ir::Stage stage : {ir::Stage::Ttgir, ir::Stage::Ptx, ir::Stage::Ttir}) {
        if (const auto original = session.documentOf(kernel, stage);
            original && session[*original].content->size() <= kLargestEditable) {
            std::vector<DocumentId> versions = replay::editsOf(session, kernel);
            std::erase_if(versions, [&](DocumentId id) {
                return id == *original || session[id].content->size() > kLargestEditable;
            });
            versions.insert(versions.begin(), *original);
            return versions;
        }
    }
    return {};
}

/// With no offset, the line is that of the first loop.
Loaded loadText(const session::Document& document, std::optional<std::uint64_t> offset) {
    const Bytes bytes = document.content->readAll();
    const std::string_view text = bytes.view();
    const std::size_t place = offset.value_or(text.find(triton::nameOf(triton::Op::For)));
    const auto breaks = std::ranges::count(text.substr(0, place < text.size() ? place : 0), '\n');
    return {QString::fromUtf8(text), static_cast<std::uint32_t>(breaks + 1)};
}

} // namespace

VersionPane::VersionPane(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_session(selection.session()),
      m_chooser(makeComboBox("replayVersion", 10)), m_editor(new EditPane) {
    m_chooser->setParent(this);
    m_chooser->setAccessibleName(tr("Version"));

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_editor);
    setFocusProxy(m_editor);

    connect(&selection, &SelectionModel::sessionChanged, this, &VersionPane::loadSession);
    connect(&selection, &SelectionModel::selectionChanged, this, &VersionPane::followSelection);
    connect(m_chooser, &QComboBox::activated, this, &VersionPane::choose);
    connect(m_editor, &EditPane::edited, this, [this] {
        if (m_shown && m_editor->text() == m_keptText) {
            m_drafts.erase(*m_shown);
        } else if (m_shown) {
            m_drafts[*m_shown] = m_editor->text();
        }
        emit changed();
    });
    for (const BackgroundJob* job : {&m_loading, &m_keeping}) {
        connect(job, &BackgroundJob::failed, this, &VersionPane::failed);
    }
}

QString VersionPane::text() const {
    return m_editor->text();
}

void VersionPane::setSeen(bool isSeen) {
    m_isSeen = isSeen;
    followSelection();
}

void VersionPane::loadSession() {
    m_session = m_selection.session();
    const bool gainedEdit = m_selection.extendedFrom() && !m_selection.keptDocuments();
    if (!m_selection.extendedFrom()) {
        m_loading.cancel();
        m_keeping.cancel();
        m_drafts.clear();
        m_kernel.reset();
        m_shown.reset();
        m_op.reset();
        emit kernelChanged();
    }
    listVersions();
    followSelection();
    emit changed();
    if (gainedEdit) {
        emit editAdded();
    }
}

void VersionPane::listVersions() {
    m_versions = m_kernel ? versionsOf(*m_session, *m_kernel) : std::vector<DocumentId>();
    m_chooser->clear();
    for (const DocumentId id : m_versions) {
        const session::Document& document = (*m_session)[id];
        const auto description = document.properties.find(replay::kEditDescription);
        const QString name = id == m_versions[0] ? "original" : QFileInfo(toQString(document.name)).completeBaseName();
        const QString words =
            toQString(description == document.properties.end() ? (*m_session)[*m_kernel].name : description->second);
        m_chooser->addItem(name + ": " + words, name);
        m_chooser->setItemData(m_chooser->count() - 1, plainToolTip(words), Qt::ToolTipRole);
        if (id == m_shown) {
            m_chooser->setCurrentIndex(m_chooser->count() - 1);
        }
    }
}

void VersionPane::followSelection() {
    if (!m_isSeen) {
        return;
    }
    const Selection& selection = m_selection.current();
    const bool isOtherKernel = std::exchange(m_kernel, selection.kernel) != selection.kernel;
    const bool isOtherOp = std::exchange(m_op, selection.op) != selection.op;
    if (isOtherKernel) {
        m_loading.cancel();
        m_shown.reset();
        listVersions();
        emit kernelChanged();
        emit changed();
    }
    const auto holder = std::ranges::find_if(m_versions, [&](DocumentId id) {
        return selection.op && (*m_session)[id].content->hash() == selection.op->document;
    });
    if (holder != m_versions.end() && (isOtherKernel || isOtherOp)) {
        load(*holder, selection.op->offset);
    } else if (isOtherKernel && !m_versions.empty()) {
        load(m_versions[0], std::nullopt);
    }
}

void VersionPane::load(DocumentId document, std::optional<std::uint64_t> offset) {
    m_loading.start(
        [session = m_session, document, offset](const Progress&) { return loadText((*session)[document], offset); },
        [this, document](const Loaded& loaded) {
            m_shown = document;
            m_keptText = loaded.text;
            m_chooser->setCurrentIndex(static_cast<int>(std::ranges::find(m_versions, document) - m_versions.begin()));
            m_editor->showText(hasDraft() ? m_drafts[document] : loaded.text, (*m_session)[document].stage);
            emit changed();
            m_editor->goToLine(loaded.line);
        });
}

void VersionPane::showVersion(const QString& name) {
    if (const int index = m_chooser->findData(name); index >= 0) {
        choose(index);
    }
}

/// Selects an op of the version, so that the schedule follows.
void VersionPane::choose(int index) {
    const DocumentId document = m_versions[static_cast<std::size_t>(index)];
    m_keeping.start(
        [version = (*m_session)[document]](const Progress&) {
            return OpRef{version.content->hash(),
                         checkText(std::string(version.content->readAll().view()), version.stage).offset};
        },
        [this](const OpRef& op) {
            m_op.reset();
            m_selection.selectOp(op);
            followSelection();
        });
}

void VersionPane::keepDraft(const std::function<void()>& next) {
    if (hasDraft()) {
        keep(*m_shown, m_drafts[*m_shown].toStdString(), "edited by hand", next);
    } else if (next) {
        next();
    }
}

void VersionPane::keep(DocumentId from, const std::string& text, const std::string& description,
                       const std::function<void()>& next) {
    m_keeping.start(
        [session = m_session, from, text, description](const Progress&) {
            return std::pair(replay::keepEdit(session, from, text, description),
                             checkText(text, (*session)[from].stage).offset);
        },
        [=, this, base = m_session](const std::pair<replay::KeptEdit, std::uint64_t>& done) {
            // Another view has added to the session meanwhile, and that must not be lost.
            if (m_session != base) {
                keep(from, text, description, next);
                return;
            }
            const auto& [kept, offset] = done;
            const OpRef op{(*kept.session)[kept.document].content->hash(), offset};
            const QString keptText = QString::fromStdString(text);
            const auto draft = m_drafts.find(from);
            const bool isInEditor = m_shown == from && m_editor->text() == keptText;
            if (draft != m_drafts.end() && draft->second == keptText) {
                m_drafts.erase(draft);
            }
            if (isInEditor) {
                // The cursor and the undo history stay.
                m_shown = kept.document;
                m_keptText = keptText;
            }
            m_selection.extendSession(kept.session);
            m_op = isInEditor ? std::optional(op) : std::nullopt;
            m_selection.selectOp(op);
            followSelection();
            if (next && m_shown == kept.document) {
                next();
            }
        });
}

} // namespace kdbg::views
