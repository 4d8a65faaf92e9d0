#include "views/common/style.h"
#include "views/ir/editor.h"
#include "views/ir/entry_list.h"
#include "views/ir/ir_view.h"
#include "views/ir/kernel_diff_page.h"
#include "views/ir/passes_page.h"

#include <QComboBox>
#include <QFileDialog>
#include <QMenu>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>

namespace kdbg::views {

QToolBar* IrView::makeToolBar() {
    auto* bar = new QToolBar;
    m_kernelBox = makeComboBox("irKernel", 8);
    bar->addWidget(m_kernelBox);
    connect(m_kernelBox, &QComboBox::activated, this,
            [this] { m_selection.selectKernel(KernelId{m_kernelBox->currentData().toUInt()}); });

    const auto addToggle = [&](const QString& text, const QString& name, const QString& tip, auto slot) {
        QAction* action = bar->addAction(text, this, slot);
        action->setCheckable(true);
        action->setToolTip(tip);
        bar->widgetForAction(action)->setObjectName(name);
        return action;
    };
    using ir::Stage;
    for (const PaneRow::Kind kind : std::initializer_list<PaneRow::Kind>{
             std::nullopt, Stage::Hlo, Stage::Mlir, Stage::Ttir, Stage::Ttgir, Stage::Llvm, Stage::Ptx, Stage::Sass}) {
        const QString title = kind ? toQString(titleOf(*kind)) : tr("Source");
        m_paneActions[kind] = addToggle(title, "show:" + toQString(kind ? ir::nameOf(*kind) : "source"),
                                        tr("Show %1 beside the others").arg(title), [this, kind](bool open) {
                                            showPage(Page::Code);
                                            m_panes->setOpen(kind, open);
                                        });
    }
    bar->addSeparator();
    m_passesAction = addToggle(tr("Passes"), "show:passes", tr("What each compiler pass did"),
                               [this](bool on) { showPage(on ? Page::Passes : Page::Code); });
    m_diffAction = addToggle(tr("Diff"), "show:diff",
                             tr("Compare with another kernel, ignoring names, locations and alias numbers"),
                             [this](bool on) { showPage(on ? Page::Diff : Page::Code); });

    auto* options = new QToolButton;
    options->setText(tr("Options "));
    options->setPopupMode(QToolButton::InstantPopup);
    options->setMenu(makeOptionsMenu());
    bar->addWidget(options);
    return bar;
}

QMenu* IrView::makeOptionsMenu() {
    auto* menu = new QMenu(this);
    const auto addOption = [&](const QString& text, const QString& name, auto slot) {
        QAction* action = menu->addAction(text);
        action->setObjectName(name);
        action->setCheckable(true);
        action->setChecked(true);
        connect(action, &QAction::toggled, this, slot);
    };
    addOption(tr("Hide locations"), "hideLocations", [this](bool hide) {
        m_panes->setHideLocations(hide);
        m_passesPage->code().setHideLocations(hide);
        m_diffPage->code().setHideLocations(hide);
    });
    addOption(tr("Show origins in the gutter"), "showOrigins", [this](bool show) {
        m_panes->setShowOrigins(show);
        m_passesPage->code().setShowOrigins(show);
        m_diffPage->code().setShowOrigins(show);
    });
    menu->addSeparator();
    menu->addAction(tr("Add source root…"), this, &IrView::askForSourceRoot);
    menu->addAction(tr("Forget source roots"), this, [this] { setSourceRoots({}); });
    menu->addAction(tr("Choose editor…"), this, [this] { chooseEditor(*this); });
    return menu;
}

QTabWidget* IrView::makeDetails() {
    m_stack = new EntryList("irStack", tr("Click an op to see where it came from."));
    m_produced = new EntryList("irProduced", tr("Click a source line to see what it produced."));
    m_origins = new EntryList("irOrigins", tr("This IR has no locations."));
    m_uses = new EntryList("irUses", tr("Click a value and press Shift+F12."));
    m_problems = new EntryList("irProblems", {});
    for (const EntryList* list : {m_stack, m_produced, m_origins, m_uses, m_problems}) {
        connect(list, &EntryList::chosen, this, [this, list](const Entry& entry) { goTo(entry, list); });
    }
    auto* origin = new QSplitter;
    origin->addWidget(m_stack);
    origin->addWidget(m_produced);
    origin->setHandleWidth(3);
    origin->setSizes({5000, 5000});

    m_details = new QTabWidget;
    m_details->setObjectName("irDetails");
    m_details->setDocumentMode(true);
    m_details->addTab(origin, tr("Origin"));
    m_details->addTab(m_origins, tr("Ops by source line"));
    m_details->addTab(m_uses, tr("Uses"));
    m_details->addTab(m_problems, tr("Problems"));
    return m_details;
}

void IrView::askForSourceRoot() {
    if (const QString folder = QFileDialog::getExistingDirectory(this, tr("Add source root")); !folder.isEmpty()) {
        addSourceRoot(folder);
    }
}

void IrView::updateActions() {
    for (const auto& [kind, action] : m_paneActions) {
        action->setVisible(m_panes->has(kind));
        action->setChecked(m_page == Page::Code && m_panes->isOpen(kind));
    }
    m_kernelBox->setEnabled(m_kernelBox->count() > 0);
    m_passesAction->setEnabled(m_kernelIsShown);
    m_passesAction->setChecked(m_page == Page::Passes);
    m_diffAction->setEnabled(m_kernelIsShown);
    m_diffAction->setChecked(m_page == Page::Diff);
}

} // namespace kdbg::views
