#pragma once

#include "views/common/background_job.h"
#include "views/ir/ir_queries.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QListWidget;
class QPushButton;
class QStackedWidget;

namespace kdbg::views {

class FindBar;

/// What the panes of one kernel share.
struct PaneContext {
    IrIndexPtr index;
    KernelId kernel{};
    /// All that a pane can be switched to.
    std::vector<Place> texts;
    /// Where several files matched a location: the one that the user chose.
    std::map<std::string, std::filesystem::path> chosenFiles;
};

/// One document or source file, with its search and navigation. Its CodeView is named `code:source`, `code:ttgir`
/// and so on.
class CodePane : public QWidget {
    Q_OBJECT

public:
    explicit CodePane(const PaneContext& context, QWidget* parent = nullptr);

    /// Scrolls `text.line` to the top once the text is read.
    void load(const Place& text);
    const Place& text() const { return m_text; }
    CodeView& code() const { return *m_code; }
    /// It has only a notice that its source file was not found.
    bool isMissing() const { return m_isMissing; }
    void setLinks(PaneLinks links);
    void setHideLocations(bool hide);
    /// Drops what is still being worked out.
    void cancel();

signals:
    void lineChosen(const kdbg::views::Place& place);
    /// The user asked for another text in this pane, or for a place in whichever pane suits it.
    void textRequested(const kdbg::views::Place& text);
    void placeRequested(const kdbg::views::Place& place);
    void usesFound(const std::vector<kdbg::views::Entry>& uses);
    void watchRequested(const kdbg::views::Place& place);
    void closeRequested();
    void missingChanged();
    void sourceRootRequested();
    void fileChosen(const std::string& file, const std::filesystem::path& path);

private:
    struct Loaded;
    static Loaded read(const PaneContext& context, const Place& text, const Progress& progress);

    QWidget* makeHeader();
    QWidget* makeNoticePage();
    void addActions();
    void fillChoices();
    void showLoaded(Loaded loaded);
    void showNotice(const QString& text);
    void applyLinks();

    void chooseLine(std::uint32_t line);
    void goToDefinition();
    void goToOrigin(std::uint32_t line);
    void findUses();
    void describe(std::uint32_t offset, QPoint globalPosition);
    void save();
    void edit();

    const PaneContext& m_context;
    Place m_text;
    /// Where an editor would find it.
    std::filesystem::path m_path;
    bool m_isMissing = false;
    PaneLinks m_links;
    std::vector<Place> m_choices;
    std::vector<std::filesystem::path> m_candidates;
    BackgroundJob m_loading;
    BackgroundJob m_saving;
    BackgroundJob m_naming;
    BackgroundJob m_asking;
    BackgroundJob m_hovering;

    CodeView* m_code;
    FindBar* m_findBar;
    QComboBox* m_choiceBox = nullptr;
    QLabel* m_status = nullptr;
    QStackedWidget* m_pages;
    QLabel* m_notice = nullptr;
    QListWidget* m_candidateList = nullptr;
    QPushButton* m_rootButton = nullptr;
};

} // namespace kdbg::views
