#include "app/cli/inputs.h"

#include "app/cli/findings_output.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/capture/spool_folder.h"
#include "core/import/inputs.h"

#include <algorithm>
#include <chrono>

namespace kdbg::cli {
namespace {

/// Tells of the hidden files that killed runs of kdbg left half-written in the folder of that output.
void mentionAbandonedFiles(const std::filesystem::path& output) {
    namespace fs = std::filesystem;
    // A newer one may belong to a kdbg that is still at work.
    const auto latest = fs::file_time_type::clock::now() - std::chrono::hours(1);
    std::error_code error;
    for (fs::directory_iterator entry(output.parent_path() / ".", error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (std::error_code gone; name.starts_with(".kdbg-") && name.ends_with(".partial") &&
                                  entry->last_write_time(gone) < latest && !gone) {
            printMessage(fmt::format("{}: a kdbg that was killed left this half-written; it can be deleted",
                                     (output.parent_path() / name).string()));
        }
    }
}

} // namespace

void Inputs::addTo(CLI::App& command) {
    command.add_option("INPUT", paths, "A session, or loose files and folders, plain or compressed")->required();
    addJsonFlag(command, json);
    addSelectorTo(command);
    addImportOptionsTo(command);
}

void Inputs::addImportOptionsTo(CLI::App& command) {
    command.add_option("--source-root", options.sourceRoots, "Look for source files here; may be repeated")
        ->type_name("DIR")
        ->check(CLI::ExistingDirectory.description(""))
        ->allow_extra_args(false);
    command.add_option("--as", options.as, "Shape and MLIR element type of raw or untyped values, such as 4x4xi1")
        ->type_name("TYPE");
    command.add_flag("--packed", options.packed, "Elements narrower than a byte share bytes, lowest bits first");
    command.add_option("--repeat", options.repeat, "How many threads print each value")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
}

void Inputs::addSelectorTo(CLI::App& command) {
    command.add_option("--kernel", selector.kernel, "Only kernels whose name matches")->type_name("GLOB");
    command.add_option("--launch", selector.launch, "Only this kernel launch, counted from 0 in order of time")
        ->type_name("N");
    command.add_option("--function", selector.function, "Only this function of the IR")->type_name("NAME");
}

session::Session Inputs::openQuietly() const {
    const std::vector<std::filesystem::path> inputs(paths.begin(), paths.end());
    for (const std::filesystem::path& input : inputs) {
        if (std::error_code absent; !std::filesystem::exists(input, absent)) {
            std::ranges::for_each(capture::describeUnsavedCaptures(input), printMessage);
        }
    }
    return importer::open(inputs, options, terminalProgress());
}

session::Session Inputs::open() const {
    session::Session session = openQuietly();
    printRecordedFindings(session);
    return session;
}

session::Selector Inputs::kernelSelector() const {
    return {.kernel = selector.kernel ? selector.kernel : selector.function, .launch = selector.launch};
}

void prepareToWrite(const std::filesystem::path& path, FileKind kind, const Overwrite& overwrite) {
    mentionAbandonedFiles(path);
    catchInterrupts();
    requireWritable(path, kind, overwrite);
}

void addJsonFlag(CLI::App& command, bool& json) {
    command.add_flag("--json", json, "Print one JSON object");
}

} // namespace kdbg::cli
