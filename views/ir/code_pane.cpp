#include "views/ir/code_pane.h"

#include "core/base/files.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/ir/navigation.h"
#include "views/common/dialogs.h"
#include "views/common/style.h"
#include "views/ir/editor.h"
#include "views/ir/find_bar.h"
#include "views/ir/stall_gutter.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>
#include <QScrollBar>
#include <QStackedWidget>
#include <QToolButton>
#include <QToolTip>

#include <algorithm>

namespace kdbg::views {

struct CodePane::Loaded {
    /// Null if no file, or more than one, was found.
    CodeTextPtr text;
    std::filesystem::path path;
    bool fromDisk = false;
    std::vector<std::filesystem::path> candidates;
};

CodePane::CodePane(const PaneContext& context, QWidget* parent)
    : QWidget(parent), m_context(context), m_code(new CodeView), m_findBar(new FindBar(*m_code)),
      m_pages(new QStackedWidget) {
    m_pages->addWidget(makeNoticePage());
    m_pages->addWidget(m_code);
    m_pages->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(makeHeader());
    layout->addWidget(m_pages, 1);
    layout->addWidget(m_findBar);
    addActions();

    connect(m_code, &CodeView::lineChosen, this, &CodePane::chooseLine);
    connect(m_code, &CodeView::originClicked, this, &CodePane::goToOrigin);
    connect(m_code, &CodeView::definitionRequested, this, &CodePane::goToDefinition);
    connect(m_code, &CodeView::hovered, this, &CodePane::describe);
    connect(&m_saving, &BackgroundJob::failed, this, [this](const QString& message) { showError(this, message); });
    connect(&m_loading, &BackgroundJob::failed, this, &CodePane::showNotice);
    connect(&m_loading, &BackgroundJob::progressed, this, [this](const QString& task, double fraction) {
        m_notice->setText(tr("%1… %2%").arg(task).arg(qRound(fraction * 100)));
    });
}

QWidget* CodePane::makeHeader() {
    m_choiceBox = makeComboBox("paneText", 4);
    m_choiceBox->setFixedHeight(22);
    connect(m_choiceBox, &QComboBox::activated, this,
            [this](int index) { emit textRequested(Place(m_choices[static_cast<std::size_t>(index)])); });
    m_status = makeElidedLabel();
    m_status->setObjectName("paneStatus");
    m_status->setForegroundRole(QPalette::PlaceholderText);

    m_status->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    auto* close = new QToolButton;
    close->setText("×");
    close->setToolTip(tr("Close this pane"));
    close->setAutoRaise(true);
    close->setFixedSize(20, 20);
    connect(close, &QToolButton::clicked, this, &CodePane::closeRequested);

    auto* header = new QWidget;
    auto* layout = new QHBoxLayout(header);
    layout->setContentsMargins(2, 1, 2, 2);
    layout->setSpacing(2);
    layout->addWidget(m_choiceBox, 2);
    layout->addWidget(m_status, 1);
    layout->addWidget(close);
    return header;
}

QWidget* CodePane::makeNoticePage() {
    m_notice = makeEmptyNotice();
    m_notice->setObjectName("paneNotice");
    m_notice->setMargin(8);
    m_candidateList = new QListWidget;
    m_candidateList->setObjectName("sourceCandidates");
    m_candidateList->setTextElideMode(Qt::ElideLeft);
    m_candidateList->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    const auto choose = [this](QListWidgetItem* item) {
        if (const auto row = static_cast<std::size_t>(m_candidateList->row(item)); row < m_candidates.size()) {
            emit fileChosen(std::string(m_text.file), std::filesystem::path(m_candidates[row]));
        }
    };
    connect(m_candidateList, &QListWidget::itemClicked, this, choose);
    connect(m_candidateList, &QListWidget::itemActivated, this, choose);
    m_rootButton = new QPushButton(tr("Add source root…"));
    connect(m_rootButton, &QPushButton::clicked, this, &CodePane::sourceRootRequested);

    auto* page = new QWidget;
    page->setBackgroundRole(QPalette::Base);
    page->setAutoFillBackground(true);
    auto* layout = new QVBoxLayout(page);
    layout->addStretch();
    layout->addWidget(m_notice);
    layout->addWidget(m_candidateList);
    layout->addWidget(m_rootButton, 0, Qt::AlignHCenter);
    layout->addStretch();
    return page;
}

void CodePane::addActions() {
    const auto add = [this](const QString& text, const char* keys, auto slot) {
        QAction* action = addAction(text, QKeySequence(keys), this, slot);
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        return action;
    };
    add(tr("Watch this value…"), "Ctrl+Shift+W", [this] {
        emit watchRequested({m_text.document, m_text.file, m_code->currentLine()});
    })->setObjectName("watchValue");
    add(tr("Go to definition"), "F12", [this] { goToDefinition(); });
    add(tr("Find uses"), "Shift+F12", [this] { findUses(); });
    add(tr("Find…"), "Ctrl+F", [this] { m_findBar->open(); });
    add(tr("Find next"), "F3", [this] { m_findBar->step(1); });
    add(tr("Find previous"), "Shift+F3", [this] { m_findBar->step(-1); });
    add(tr("Fold or unfold"), "", [this] { m_code->toggleFold(m_code->currentLine()); });
    add(tr("Unfold all"), "", [this] { m_code->unfoldAll(); });
    add(tr("Copy lines"), "", [this] { m_code->copy(); });
    add(tr("Save text as…"), "", [this] { save(); });
    add(tr("Open in editor"), "Ctrl+E", [this] { edit(); });
    setContextMenuPolicy(Qt::ActionsContextMenu);
}

void CodePane::fillChoices() {
    m_choices = m_context.texts;
    const auto isOwn = [&](const Place& choice) { return choice.sameText(m_text); };
    if (std::ranges::none_of(m_choices, isOwn)) {
        m_choices.push_back({m_text.document, m_text.file});
    }
    const session::Session& session = m_context.index->session();
    m_choiceBox->clear();
    for (const Place& choice : m_choices) {
        const std::string& name = choice.document ? session[*choice.document].name : choice.file;
        m_choiceBox->addItem(toQString(ir::baseName(name)));
        m_choiceBox->setItemData(m_choiceBox->count() - 1, plainToolTip(toQString(name)), Qt::ToolTipRole);
    }
    m_choiceBox->setCurrentIndex(static_cast<int>(std::ranges::find_if(m_choices, isOwn) - m_choices.begin()));
    m_choiceBox->setToolTip(m_choiceBox->currentData(Qt::ToolTipRole).toString());
    m_code->setObjectName("code:" +
                          toQString(m_text.document ? ir::nameOf(session[*m_text.document].stage) : "source"));
}

CodePane::Loaded CodePane::read(const PaneContext& context, const Place& text, const Progress& progress) {
    const analysis::IrIndex& index = *context.index;
    if (text.document) {
        const ir::ListingPtr listing = index.listing(*text.document, progress);
        CodeText prepared =
            prepareText(listing, languageOf(listing->syntax()), progress, inheritedOrigins(index, *text.document));
        addStalls(prepared, index, context.kernel, text);
        return {std::make_shared<const CodeText>(std::move(prepared)), index.session()[*text.document].name};
    }
    analysis::SourceMatch match = index.findSource(text.file, context.kernel);
    if (const auto chosen = context.chosenFiles.find(text.file); chosen != context.chosenFiles.end()) {
        match.candidates = {chosen->second};
    }
    Loaded loaded{nullptr, text.file};
    Bytes content;
    if (match.stored || match.document) {
        content = (match.stored ? match.stored : index.session()[*match.document].content)->readAll();
    } else if (match.candidates.size() == 1) {
        loaded.path = match.candidates.front();
        loaded.fromDisk = true;
        // A copy, since the user may well rewrite a mapped file.
        content = Bytes(std::string(readFile(loaded.path).view()));
    } else {
        loaded.candidates = std::move(match.candidates);
        return loaded;
    }
    CodeText prepared = prepareText(std::make_shared<const ir::Listing>(cleanText(content), ir::Stage::Other),
                                    languageOfFile(text.file), progress);
    if (const std::optional<DocumentId> main = mainDocument(index.session(), context.kernel)) {
        for (const ir::Origin* origin : index.origins(*main).find(text.file, std::nullopt)) {
            prepared.produced[origin->line] += origin->items.size();
        }
    }
    addStalls(prepared, index, context.kernel, text);
    loaded.text = std::make_shared<const CodeText>(std::move(prepared));
    return loaded;
}

void CodePane::cancel() {
    for (BackgroundJob* job : {&m_loading, &m_naming, &m_asking, &m_hovering}) {
        job->cancel();
    }
}

void CodePane::load(const Place& text) {
    if (!m_links.text.sameText(text)) {
        m_links = {};
    }
    m_text = text;
    cancel();
    fillChoices();
    showNotice(tr("Reading…"));
    m_loading.start([context = m_context, text](const Progress& progress) { return read(context, text, progress); },
                    [this](Loaded loaded) { showLoaded(std::move(loaded)); });
}

void CodePane::showNotice(const QString& text) {
    m_notice->setText(text);
    m_status->clear();
    m_candidates.clear();
    m_candidateList->hide();
    m_rootButton->hide();
    m_pages->setCurrentIndex(0);
    m_code->setText(nullptr);
    m_findBar->search();
}

void CodePane::showLoaded(Loaded loaded) {
    m_path = std::move(loaded.path);
    if (const bool isMissing = !loaded.text && loaded.candidates.empty();
        std::exchange(m_isMissing, isMissing) != isMissing) {
        emit missingChanged();
    }
    if (!loaded.text) {
        m_candidates = std::move(loaded.candidates);
        const QString missing = tr("%1 is not in the session, nor below a source root. Add the folder that holds it.");
        m_notice->setText((m_candidates.empty() ? missing : tr("Several files could be %1. Which is it?"))
                              .arg(toQString(ir::baseName(m_text.file))));
        m_candidateList->clear();
        for (const std::filesystem::path& candidate : m_candidates) {
            m_candidateList->addItem(toQString(candidate.string()));
        }
        m_candidateList->setVisible(!m_candidates.empty());
        m_rootButton->show();
        return;
    }
    if (loaded.fromDisk) {
        m_choiceBox->setItemText(m_choiceBox->currentIndex(), m_choiceBox->currentText() + tr(" (from disk)"));
        m_choiceBox->setToolTip(
            plainToolTip(tr("%1\nIt may have changed since the kernel was compiled.").arg(toQString(m_path.string()))));
    }
    m_pages->setCurrentIndex(1);
    m_code->setText(std::move(loaded.text));
    const auto start = std::ranges::lower_bound(m_code->rows(), m_text.line, {}, &CodeRow::line);
    m_code->verticalScrollBar()->setValue(static_cast<int>(start - m_code->rows().begin()) - 2);
    applyLinks();
}

void CodePane::setLinks(PaneLinks links) {
    const bool otherText = !links.text.isEmpty() && !links.text.sameText(m_text);
    m_links = std::move(links);
    if (otherText) {
        load({m_links.text.document, m_links.text.file});
    } else {
        applyLinks();
    }
}

void CodePane::applyLinks() {
    if (!m_code->text()) {
        return;
    }
    const auto known = std::ranges::count(m_links.marks, true, &CodeMark::known);
    const auto guessed = std::ssize(m_links.marks) - known;
    QStringList counts;
    if (known > 0) {
        counts << tr("%1 linked").arg(known);
    }
    if (guessed > 0) {
        counts << tr("%1 guessed").arg(guessed);
    }
    m_status->setText(counts.isEmpty() && m_links.current == 0 && !m_links.text.isEmpty() ? tr("no link")
                                                                                          : counts.join(", "));
    m_code->setCurrentLine(m_links.current);
    m_code->setMarks(m_links.marks);
    if (m_links.anchor != 0) {
        m_code->reveal(m_links.anchor);
    }
}

void CodePane::setHideLocations(bool hide) {
    m_code->setHideLocations(hide);
    m_findBar->search();
}

void CodePane::chooseLine(std::uint32_t line) {
    m_naming.cancel();
    m_code->setNames({});
    if (const std::optional<std::uint32_t> offset = m_code->currentOffset()) {
        m_naming.start(
            [listing = m_code->text()->listing, offset](const Progress&) {
                ir::References found = ir::referencesAt(*listing, *offset).value_or(ir::References());
                if (found.definition) {
                    found.uses.insert(std::ranges::lower_bound(found.uses, *found.definition), *found.definition);
                }
                return std::move(found.uses);
            },
            [this](std::vector<ir::Range> names) { m_code->setNames(std::move(names)); });
    }
    emit lineChosen({m_text.document, m_text.file, line});
}

void CodePane::goToDefinition() {
    if (const std::optional<std::uint32_t> offset = m_code->currentOffset()) {
        m_asking.start(
            [listing = m_code->text()->listing, offset](const Progress&) {
                const std::optional<ir::References> found = ir::referencesAt(*listing, *offset);
                return found && found->definition ? listing->lineOf(found->definition->begin) : 0;
            },
            [this](std::uint32_t line) {
                if (line != 0) {
                    emit lineChosen({m_text.document, m_text.file, line});
                }
            });
    }
}

void CodePane::goToOrigin(std::uint32_t line) {
    if (const std::vector<ir::Frame> frames = m_code->text()->framesOnLine(line); !frames.empty()) {
        const ir::Frame& frame = shownFrame(*m_code->text(), frames);
        emit placeRequested({std::nullopt, frame.file, frame.line});
    }
}

void CodePane::findUses() {
    if (!m_code->text() || m_code->currentLine() == 0) {
        return;
    }
    const ir::ListingPtr listing = m_code->text()->listing;
    // Without a click on a name, the line's first result is meant.
    const ir::ItemId item = listing->itemOnLine(m_code->currentLine());
    const std::uint32_t offset = m_code->currentOffset().value_or(
        item == ir::ItemId::None ? listing->lineRange(m_code->currentLine()).begin : (*listing)[item].text.begin);
    m_asking.start([listing, text = m_text, offset](const Progress&) { return usesOf(*listing, text, offset); },
                   [this](const std::vector<Entry>& uses) { emit usesFound(uses); });
}

void CodePane::describe(std::uint32_t offset, QPoint globalPosition) {
    m_hovering.start([listing = m_code->text()->listing,
                      offset](const Progress&) { return shortened(ir::describeAt(*listing, offset), 2000); },
                     [this, globalPosition](const std::string& text) {
                         QToolTip::showText(globalPosition, plainToolTip(QString::fromStdString(text)), m_code);
                     });
}

void CodePane::save() {
    const CodeTextPtr text = m_code->text();
    const QString path =
        text ? QFileDialog::getSaveFileName(this, tr("Save text"), toQString(m_path.filename().string())) : QString();
    if (!path.isEmpty()) {
        m_saving.start(
            [text, path](const Progress&) {
                writeOutput(path.toStdString(), FileKind::Editable, text->listing->text(), {.isForced = true});
                return true;
            },
            [](bool) {});
    }
}

void CodePane::edit() {
    if (const CodeTextPtr text = m_code->text()) {
        openInEditor(*this, m_path, text->listing->text(), m_code->currentLine());
    }
}

} // namespace kdbg::views
