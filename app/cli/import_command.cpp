#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/base/units.h"
#include "core/session/clocks.h"
#include "core/session/session_file.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

struct ImportOptions {
    Inputs inputs;
    std::string output;
    bool force = false;
};

int runImport(const ImportOptions& options) {
    const Overwrite overwrite{.isForced = options.force, .offersForce = true};
    prepareToWrite(options.output, FileKind::Session, overwrite);
    const session::Session session = options.inputs.open();
    session::save(session, options.output, terminalProgress(), overwrite);

    const auto launches =
        static_cast<std::size_t>(std::ranges::count_if(session.launches.all(), [&](const auto& launch) {
            return session.launches.setupOf(launch).kind == timeline::LaunchKind::Kernel;
        }));
    const auto found = session.properties.find(session::kClockAlignment);
    const auto clocks = found == session.properties.end() ? std::nullopt : std::optional(found->second);
    if (options.inputs.json) {
        printJson({{"session", options.output},
                   {"launches", launches},
                   {"variants", session.kernels.size()},
                   {"documents", session.documents.size()},
                   {"tensors", session.tensors.size()},
                   {"clock_alignment", orNull(clocks)},
                   {"warnings", session.warnings()}});
    } else {
        if (clocks) {
            printMessage(*clocks);
        }
        printMessage(fmt::format("wrote {}: {}, {}, {}", options.output, formatCount(launches, "launch", "launches"),
                                 formatCount(session.documents.size(), "IR document"),
                                 formatCount(session.tensors.size(), "tensor")));
    }
    return kExitFine;
}

} // namespace

Action defineImport(CLI::App& command) {
    auto options = std::make_shared<ImportOptions>();
    command.description("Save loose files, traces and the sessions of several hosts as one session");
    command.add_option("INPUT", options->inputs.paths, "Sessions, files and folders, plain or compressed")->required();
    command.add_option("-o,--output", options->output, "The session to write")->type_name("FILE")->required();
    command.add_flag("--force", options->force, "Replace the session if it exists");
    addJsonFlag(command, options->inputs.json);
    options->inputs.addImportOptionsTo(command);
    return [options] { return runImport(*options); };
}

} // namespace kdbg::cli
