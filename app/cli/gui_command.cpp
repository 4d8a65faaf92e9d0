#include "app/cli/commands.h"
#include "core/base/error.h"
#include "core/base/installation.h"
#include "core/capture/process.h"

#include <unistd.h>

namespace kdbg::cli {

Action defineGui(CLI::App& command) {
    command.description("Start the desktop app, kdbg-gui, with the arguments that follow");
    command.prefix_command();
    // The app's own help lists its options.
    command.set_help_flag();
    return [&command]() -> int {
        const std::string beside = installationRoot() / "bin/kdbg-gui";
        std::vector<std::string> words = command.remaining();
        words.insert(words.begin(), beside);
        const std::vector<char*> argv = capture::pointersTo(words);
        execv(beside.c_str(), argv.data());
        execvp("kdbg-gui", argv.data());
        fail("kdbg-gui is neither beside kdbg nor on the PATH; copy the session to a machine that has it");
    };
}

} // namespace kdbg::cli
