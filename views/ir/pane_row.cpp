#include "views/ir/pane_row.h"

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr int kWidthForThreePanes = 1000;

} // namespace

PaneRow::PaneRow(QWidget* parent) : QSplitter(Qt::Horizontal, parent) {
    setChildrenCollapsible(false);
    setHandleWidth(3);
}

PaneRow::Kind PaneRow::kindOf(const Place& text) const {
    return text.document ? Kind(m_context.index->session()[*text.document].stage) : std::nullopt;
}

CodePane* PaneRow::paneOf(Kind kind) const {
    const auto pane = std::ranges::find(m_panes, kind, [&](const CodePane* open) { return kindOf(open->text()); });
    return pane == m_panes.end() ? nullptr : *pane;
}

bool PaneRow::has(Kind kind) const {
    return isOpen(kind) ||
           std::ranges::any_of(m_context.texts, [&](const Place& text) { return kindOf(text) == kind; });
}

void PaneRow::clear() {
    while (!m_panes.empty()) {
        removePane(m_panes.back());
    }
    m_context.texts.clear();
}

void PaneRow::showKernel(IrIndexPtr index, KernelId kernel, const KernelOverview& overview) {
    clear();
    m_context.index = std::move(index);
    m_context.kernel = kernel;
    const session::Session& session = m_context.index->session();
    for (const std::string& file : overview.sourceFiles) {
        m_context.texts.push_back(file == overview.sourceStart.file ? overview.sourceStart : Place{std::nullopt, file});
    }
    for (const DocumentId document : session.documentsOf(kernel)) {
        m_context.texts.push_back(document == overview.start.document ? overview.start : Place{document});
    }
    // In a narrow dock, HLO between the source and the TTGIR would leave no pane wide enough to read.
    const bool crowded = parentWidget()->width() < kWidthForThreePanes && session.documentOf(kernel, ir::Stage::Ttgir);
    for (const Place& text : m_context.texts) {
        if (m_wanted.contains(kindOf(text)) && !isOpen(kindOf(text)) && (!crowded || kindOf(text) != ir::Stage::Hlo)) {
            addPane(text);
        }
    }
    if (std::ranges::none_of(m_panes, [](const CodePane* pane) { return pane->text().document.has_value(); })) {
        addPane({mainDocument(session, kernel), {}, overview.start.line});
    }
    shareWidth();
}

void PaneRow::setIndex(IrIndexPtr index) {
    m_context.index = std::move(index);
    for (CodePane* pane : m_panes) {
        if (!pane->text().document) {
            pane->load(Place(pane->text()));
        }
    }
}

void PaneRow::addPane(const Place& text) {
    auto* pane = new CodePane(m_context);
    pane->setHideLocations(m_hideLocations);
    pane->code().setShowOrigins(m_showOrigins);
    const auto before =
        std::ranges::find_if(m_panes, [&](const CodePane* open) { return kindOf(open->text()) > kindOf(text); });
    insertWidget(static_cast<int>(before - m_panes.begin()), pane);
    m_panes.insert(before, pane);
    pane->load(text);

    connect(pane, &CodePane::lineChosen, this, &PaneRow::lineChosen);
    connect(pane, &CodePane::placeRequested, this, &PaneRow::placeRequested);
    connect(pane, &CodePane::watchRequested, this, &PaneRow::watchRequested);
    connect(pane, &CodePane::usesFound, this, &PaneRow::usesFound);
    connect(pane, &CodePane::missingChanged, this, &PaneRow::shareWidth);
    connect(pane, &CodePane::sourceRootRequested, this, &PaneRow::sourceRootRequested);
    connect(pane, &CodePane::textRequested, this, [this, pane](const Place& other) {
        pane->load(other);
        noteChange();
    });
    connect(pane, &CodePane::closeRequested, this, [this, pane] {
        removePane(pane);
        noteChange();
    });
    connect(pane, &CodePane::fileChosen, this,
            [this, pane](const std::string& file, const std::filesystem::path& path) {
                m_context.chosenFiles[file] = path;
                pane->load(Place(pane->text()));
            });
}

void PaneRow::removePane(CodePane* pane) {
    std::erase(m_panes, pane);
    // It may be in the middle of an event of its own.
    pane->cancel();
    pane->disconnect(this);
    pane->setParent(nullptr);
    pane->deleteLater();
}

void PaneRow::shareWidth() {
    QList<int> shares;
    for (const CodePane* pane : m_panes) {
        const int sourceShare = pane->isMissing() ? 1600 : 4400;
        shares << (pane->text().document ? 5600 : sourceShare);
    }
    setSizes(shares);
}

void PaneRow::noteChange() {
    // A kind that this kernel lacks stays wanted for the next.
    std::erase_if(m_wanted, [&](Kind kind) { return has(kind); });
    for (const CodePane* pane : m_panes) {
        m_wanted.insert(kindOf(pane->text()));
    }
    emit panesChanged();
}

void PaneRow::setOpen(Kind kind, bool open) {
    const auto text = std::ranges::find(m_context.texts, kind, [&](const Place& offered) { return kindOf(offered); });
    if (open && !isOpen(kind) && text != m_context.texts.end()) {
        addPane(*text);
    }
    while (!open && isOpen(kind)) {
        removePane(paneOf(kind));
    }
    shareWidth();
    noteChange();
}

void PaneRow::open(const Place& text) {
    if (std::ranges::any_of(m_panes, [&](const CodePane* pane) { return pane->text().sameText(text); })) {
        return;
    }
    if (CodePane* pane = paneOf(kindOf(text))) {
        pane->load(text);
    } else {
        addPane(text);
        shareWidth();
    }
    noteChange();
}

std::vector<Place> PaneRow::texts() const {
    std::vector<Place> texts;
    texts.reserve(m_panes.size());
    for (const CodePane* pane : m_panes) {
        texts.push_back(pane->text());
    }
    return texts;
}

void PaneRow::setLinks(std::vector<PaneLinks> links) {
    links.resize(m_panes.size());
    for (std::size_t pane = 0; pane < m_panes.size(); ++pane) {
        m_panes[pane]->setLinks(std::move(links[pane]));
    }
}

void PaneRow::setHideLocations(bool hide) {
    m_hideLocations = hide;
    for (CodePane* pane : m_panes) {
        pane->setHideLocations(hide);
    }
}

void PaneRow::setShowOrigins(bool show) {
    m_showOrigins = show;
    for (const CodePane* pane : m_panes) {
        pane->code().setShowOrigins(show);
    }
}

} // namespace kdbg::views
