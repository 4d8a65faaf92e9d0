#include "views/replay/edit_pane.h"

#include "core/instrument/safety.h"
#include "views/common/find_field.h"
#include "views/common/style.h"
#include "views/replay/ir_editor.h"

#include <QLabel>
#include <QListWidget>
#include <QVBoxLayout>

namespace kdbg::views {

EditPane::EditPane(QWidget* parent)
    : QWidget(parent), m_editor(new IrEditor), m_verdict(makeLabel()), m_remarks(new QListWidget) {
    m_verdict->setObjectName("replayVerdict");
    m_verdict->setContentsMargins(8, 3, 8, 3);
    m_verdict->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_remarks->setObjectName("replayRemarks");
    m_remarks->setAccessibleName(tr("Hazards"));
    m_remarks->setFrameShape(QFrame::NoFrame);
    m_remarks->setWordWrap(true);
    m_remarks->setResizeMode(QListView::Adjust);
    m_remarks->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_remarks->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_remarks->setFixedHeight(5 * fontMetrics().height());
    m_remarks->hide();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_editor, 1);
    layout->addWidget(new FindField(*m_editor, *this));
    layout->addWidget(m_verdict);
    layout->addWidget(m_remarks);
    setFocusProxy(m_editor);

    connect(m_editor, &QPlainTextEdit::textChanged, this, [this] {
        if (const QString now = text(); now != m_text) {
            m_text = now;
            check();
            emit edited();
        }
    });
    connect(m_remarks, &QListWidget::currentRowChanged, this, [this](int row) {
        if (row >= 0) {
            goToLine(m_checked.remarks[static_cast<std::size_t>(row)].line);
        }
    });
    connect(m_remarks, &QListWidget::itemActivated, m_editor, [this] { m_editor->setFocus(); });
    connect(&m_checking, &BackgroundJob::failed, this, [this](const QString& message) {
        m_checked = {.summary = message.toStdString()};
        showChecked();
    });
}

void EditPane::showText(const QString& text, ir::Stage stage) {
    m_stage = stage;
    {
        const QSignalBlocker quiet(this);
        m_editor->showText(text, stage == ir::Stage::Ptx ? Language::Ptx : Language::Mlir);
    }
    m_text = this->text();
    check();
}

QString EditPane::text() const {
    return m_editor->toPlainText();
}

void EditPane::goToLine(std::uint32_t line) {
    m_editor->goToLine(line);
}

void EditPane::check() {
    m_checking.start([text = m_text, stage = m_stage](const Progress&) { return checkText(text.toStdString(), stage); },
                     [this](CheckedText checked) {
                         m_checked = std::move(checked);
                         showChecked();
                     });
}

void EditPane::showChecked() {
    const draw::Theme& theme = currentTheme();
    draw::Color color = m_checked.verdict == schedule::Verdict::Safe ? theme.good : theme.warning;
    color = m_checked.verdict == schedule::Verdict::Hazard ? theme.danger : color;
    m_verdict->setText(toQString(m_checked.summary));
    m_verdict->setToolTip(plainToolTip(toQString(instrument::scopeOf(m_checked.verdict))));
    m_verdict->setStyleSheet(
        QString("QLabel { background: %1; color: %2; }")
            .arg(toQColor(draw::mix(theme.background, color, 0.22)).name(), toQColor(theme.text).name()));
    m_remarks->clear();
    for (const LineRemark& remark : m_checked.remarks) {
        m_remarks->addItem(tr("Line %1: %2").arg(remark.line).arg(toQString(remark.message)));
    }
    m_remarks->setVisible(!m_checked.remarks.empty());
    m_editor->setRemarks(m_checked.remarks);
}

void EditPane::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        showChecked();
    }
}

} // namespace kdbg::views
