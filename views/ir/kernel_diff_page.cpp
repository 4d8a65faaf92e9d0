#include "views/ir/kernel_diff_page.h"

#include "views/common/style.h"
#include "views/ir/diff_pane.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

namespace kdbg::views {

KernelDiffPage::KernelDiffPage(QWidget* parent)
    : QWidget(parent), m_otherBox(makeComboBox("diffOther", 16)), m_stageBox(new QComboBox),
      m_diff(new DiffPane("diff", {makeLabel(tr(" Against ")), m_otherBox, m_stageBox})) {

    m_stageBox->setObjectName("diffStage");
    m_stageBox->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_diff);
    connect(m_otherBox, &QComboBox::activated, this, &KernelDiffPage::fillStages);
    connect(m_stageBox, &QComboBox::activated, this, &KernelDiffPage::compare);
    connect(&m_diff->code(), &CodeView::lineChosen, this,
            [this](std::uint32_t line) { emit lineChosen({m_document, {}, line}); });
}

CodeView& KernelDiffPage::code() const {
    return m_diff->code();
}

void KernelDiffPage::showKernel(IrIndexPtr index, KernelId kernel, const QStringList& names) {
    m_index = std::move(index);
    m_kernel = kernel;
    const session::Session& session = m_index->session();
    m_otherBox->clear();
    std::optional<int> namesake;
    for (std::uint32_t id = 0; id < session.kernels.size(); ++id) {
        if (KernelId{id} != kernel && mainDocument(session, KernelId{id})) {
            if (!namesake && session.kernels[id].name == session[kernel].name) {
                namesake = m_otherBox->count();
            }
            m_otherBox->addItem(names[id], id);
        }
    }
    m_otherBox->setCurrentIndex(namesake.value_or(0));
    fillStages();
}

void KernelDiffPage::clear() {
    m_index.reset();
    m_otherBox->clear();
    m_stageBox->clear();
    m_diff->showMessage({});
}

void KernelDiffPage::fillStages() {
    const session::Session& session = m_index->session();
    m_stageBox->clear();
    if (m_otherBox->count() == 0) {
        m_diff->showMessage(tr("There is no other kernel. Open two files or sessions together."));
        return;
    }
    const KernelId other{m_otherBox->currentData().toUInt()};
    for (const DocumentId document : session.documentsOf(m_kernel)) {
        const ir::Stage stage = session[document].stage;
        if (stage < ir::Stage::Cubin && session.documentOf(other, stage)) {
            m_stageBox->addItem(toQString(titleOf(session[document])), static_cast<uint>(document));
            if (document == mainDocument(session, m_kernel)) {
                m_stageBox->setCurrentIndex(m_stageBox->count() - 1);
            }
        }
    }
    compare();
}

void KernelDiffPage::compare() {
    if (m_stageBox->count() == 0) {
        m_diff->showMessage(tr("These two kernels have no stage in common."));
        return;
    }
    const session::Session& session = m_index->session();
    m_document = DocumentId{m_stageBox->currentData().toUInt()};
    const DocumentId other =
        *session.documentOf(KernelId{m_otherBox->currentData().toUInt()}, session[*m_document].stage);
    m_diff->load([index = m_index, other, own = *m_document](const Progress& progress) {
        const auto prepare = [&](DocumentId document) {
            const ir::ListingPtr listing = index->listing(document, progress);
            return std::make_shared<const CodeText>(prepareText(listing, languageOf(listing->syntax()), progress));
        };
        DiffPane::Content content{prepare(other), prepare(own)};
        const ir::Diff diff = ir::diff(*content.earlier->listing, *content.later->listing);
        content.rows = unifiedRows(diff);
        content.summary = ir::summarise(diff);
        return content;
    });
}

} // namespace kdbg::views
