#include "views/output/output_view.h"

#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "views/common/dialogs.h"
#include "views/common/find_field.h"
#include "views/common/style.h"

#include <QAction>
#include <QFileDialog>
#include <QPlainTextEdit>
#include <QVBoxLayout>

namespace kdbg::views {
namespace {

constexpr std::uint64_t kLongestShown = 256 << 10;
constexpr std::uint64_t kExportedAtOnce = 1 << 20;

QString textOf(const session::Session& session) {
    QString text;
    for (const session::Output& output : session.outputs) {
        const std::uint64_t size = output.text->size();
        if (size == 0) {
            continue;
        }
        const std::uint64_t skipped = size - std::min(size, kLongestShown);
        const Bytes end = cleanText(output.text->read(skipped, size - skipped));
        std::string_view lines = end.view();
        text += "── " + toQString(output.name);
        if (skipped > 0) {
            takeLine(lines);
            text += OutputView::tr(": the end of %1; the context menu exports all").arg(toQString(formatBytes(size)));
        }
        text += " ──\n" + QString::fromUtf8(lines) + (lines.ends_with('\n') ? "" : "\n");
    }
    return text;
}

} // namespace

OutputView::OutputView(SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_selection(selection), m_text(new QPlainTextEdit) {
    m_text->setAccessibleName(tr("Output"));
    m_text->setReadOnly(true);
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setFont(monospaceFont());
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_text->setPlaceholderText(tr("No output was recorded. A capture keeps all that the program writes."));
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    m_text->setContextMenuPolicy(Qt::NoContextMenu);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_text);
    layout->addWidget(new FindField(*m_text, *this));

    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction(tr("Copy"), QKeySequence::Copy, m_text, &QPlainTextEdit::copy)->setShortcutContext(Qt::WidgetShortcut);
    addAction(tr("Export all output…"), this, &OutputView::exportAll);
    connect(&m_exporting, &BackgroundJob::failed, this, [this](const QString& message) { showError(this, message); });
    connect(&m_loading, &BackgroundJob::failed, m_text, &QPlainTextEdit::setPlainText);
    connect(&selection, &SelectionModel::sessionChanged, this, [this] {
        m_isStale = m_isStale || !m_selection.extendedFrom();
        load();
    });
}

void OutputView::showEvent(QShowEvent* /*event*/) {
    load();
}

void OutputView::exportAll() {
    const QString path = QFileDialog::getSaveFileName(this, tr("Export output"), "output.log");
    if (path.isEmpty()) {
        return;
    }
    m_exporting.start(
        [session = m_selection.session(), path](const Progress& progress) {
            OutputFile file(path.toStdString(), FileKind::Editable, {.isForced = true});
            for (const session::Output& output : session->outputs) {
                const std::uint64_t size = output.text->size();
                for (std::uint64_t at = 0; at < size; at += kExportedAtOnce) {
                    progress.report("Exporting", static_cast<double>(at) / static_cast<double>(size));
                    file.write(output.text->read(at, std::min(kExportedAtOnce, size - at)).view());
                }
            }
            file.commit();
            return true;
        },
        [](bool) {});
}

void OutputView::load() {
    if (isVisible() && std::exchange(m_isStale, false)) {
        m_text->clear();
        m_loading.start([session = m_selection.session()](const Progress&) { return textOf(*session); },
                        [this](const QString& text) { m_text->setPlainText(text); });
    }
}

} // namespace kdbg::views
