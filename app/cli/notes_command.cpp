#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/analysis/bookmarks.h"
#include "core/base/output_lock.h"
#include "core/session/session_file.h"

namespace kdbg::cli {
namespace {

struct NotesOptions {
    std::string path;
    std::optional<std::string> note;
    session::Selector selector;
    bool json = false;
};

session::Bookmark bookmarkFor(const session::Session& session, const NotesOptions& options) {
    const session::Scope scope(session, options.selector);
    session::Bookmark bookmark{.note = *options.note, .launch = scope.launch()};
    if (bookmark.launch || options.selector.kernel) {
        bookmark.kernel = scope.firstKernel();
    }
    return bookmark;
}

int runNotes(const NotesOptions& options) {
    // The note refers to kernels and launches by position, so the session must stay the one that was read.
    std::optional<OutputLock> lock;
    if (options.note && versionOf(options.path)) {
        lock.emplace(options.path);
    }
    session::Session session = session::open(options.path, terminalProgress());
    if (options.note) {
        session.bookmarks.push_back(bookmarkFor(session, options));
        session::addBookmark(options.path, session.bookmarks.back());
    }
    lock.reset();
    const std::vector<std::string> places = analysis::describePlaces(session, session.bookmarks);
    Json notes = Json::array();
    Table table({{"place"}, {"note"}});
    for (std::size_t index = 0; index < places.size(); ++index) {
        notes.push_back({{"place", places[index]}, {"note", session.bookmarks[index].note}});
        table.addRow({places[index], session.bookmarks[index].note});
    }
    if (options.json) {
        printJson({{"notes", notes}});
    } else if (places.empty()) {
        printMessage("the session has no notes; --add TEXT adds one");
    } else {
        table.print();
    }
    return kExitFine;
}

} // namespace

Action defineNotes(CLI::App& command) {
    auto options = std::make_shared<NotesOptions>();
    command.description("List a session's bookmarks and notes, or add one");
    command.add_option("SESSION", options->path, "A .kdbgsession file")->required();
    CLI::Option* add = command.add_option("--add", options->note, "Save this note in the session")->type_name("TEXT");
    command.add_option("--kernel", options->selector.kernel, "Put the note on the first kernel whose name matches")
        ->type_name("GLOB")
        ->needs(add);
    command.add_option("--launch", options->selector.launch, "Put the note on this kernel launch")
        ->type_name("N")
        ->needs(add);
    addJsonFlag(command, options->json);
    return [options] { return runNotes(*options); };
}

} // namespace kdbg::cli
