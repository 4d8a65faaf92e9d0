#include "views/ir/diff_pane.h"

#include "views/common/style.h"

#include <QBoxLayout>
#include <QLabel>
#include <QScrollBar>
#include <QToolBar>

#include <algorithm>

namespace kdbg::views {
namespace {

using Kind = CodeRow::Kind;

constexpr std::ptrdiff_t kContextRows = 3;

bool isChange(const CodeRow& row) {
    return row.kind != Kind::Plain && row.kind != Kind::Gap;
}

void addChange(std::vector<CodeRow>& rows, const ir::DiffRow& change) {
    if (change.leftLine != 0) {
        rows.push_back({change.leftLine, change.moved ? Kind::MovedAway : Kind::Removed});
    }
    if (change.rightLine != 0) {
        rows.push_back({change.rightLine, change.moved ? Kind::MovedHere : Kind::Added});
    }
}

} // namespace

std::vector<CodeRow> unifiedRows(const ir::Diff& diff) {
    const auto isSame = [](const ir::DiffRow& row) { return row.kind == ir::DiffRow::Kind::Same; };
    std::vector<CodeRow> rows;
    for (auto row = diff.rows.begin(); row != diff.rows.end();) {
        const auto runEnd = std::find_if_not(row, diff.rows.end(), isSame);
        const std::ptrdiff_t after = row == diff.rows.begin() ? 0 : kContextRows;
        const std::ptrdiff_t leftOut = runEnd - row - after - (runEnd == diff.rows.end() ? 0 : kContextRows);
        for (const auto gap = leftOut > 2 ? row + after : diff.rows.end(); row != runEnd;) {
            if (row == gap) {
                rows.push_back({static_cast<std::uint32_t>(leftOut), Kind::Gap});
                row += leftOut;
            } else {
                rows.push_back({row++->rightLine});
            }
        }
        for (; row != diff.rows.end() && !isSame(*row); ++row) {
            addChange(rows, *row);
        }
    }
    return rows;
}

DiffPane::DiffPane(const QString& name, const QList<QWidget*>& controls, QWidget* parent)
    : QWidget(parent), m_code(new CodeView), m_summary(makeLabel()) {
    m_code->setObjectName("code:" + name);
    m_summary->setObjectName(name + "Summary");
    m_summary->setContentsMargins(6, 0, 0, 0);
    m_summary->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    m_summary->setMinimumWidth(40);
    auto* bar = new QToolBar;
    for (QWidget* control : controls) {
        bar->addWidget(control);
    }
    bar->addWidget(m_summary);
    const auto addStep = [&](const QString& text, const char* sign, const char* keys, int direction) {
        QAction* action = addAction(text, QKeySequence(keys), this, [this, direction] { step(direction); });
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        action->setIconText(sign);
        action->setToolTip(text);
        bar->addAction(action);
    };
    addStep(tr("Previous change"), "↑", "Shift+F7", -1);
    addStep(tr("Next change"), "↓", "F7", 1);
    addAction(tr("Copy lines"), m_code, &CodeView::copy);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(bar);
    layout->addWidget(m_code, 1);
    connect(&m_job, &BackgroundJob::failed, this, &DiffPane::showMessage);
}

void DiffPane::showMessage(const QString& message) {
    m_job.cancel();
    m_summary->setText(message);
    m_changes.clear();
    m_code->setText(nullptr);
}

void DiffPane::load(std::function<Content(const Progress&)> compute, std::uint32_t line) {
    showMessage(tr("Comparing…"));
    m_job.start(std::move(compute), [this, line](Content content) {
        m_summary->setText(toQString(content.summary));
        for (std::size_t row = 0; row < content.rows.size(); ++row) {
            if (isChange(content.rows[row]) && (row == 0 || !isChange(content.rows[row - 1]))) {
                m_changes.push_back(row);
            }
        }
        m_change = 0;
        m_code->setDiff(std::move(content.earlier), std::move(content.later), std::move(content.rows));
        m_code->setCurrentLine(line);
        m_code->reveal(line);
    });
}

void DiffPane::step(int direction) {
    if (!m_changes.empty()) {
        m_change = (m_change + (direction > 0 ? 1 : m_changes.size() - 1)) % m_changes.size();
        m_code->verticalScrollBar()->setValue(static_cast<int>(m_changes[m_change]) - 2);
    }
}

} // namespace kdbg::views
