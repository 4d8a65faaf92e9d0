#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "app/cli/recording.h"
#include "core/base/ascii.h"
#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/installation.h"
#include "core/base/names.h"
#include "core/base/output_file.h"
#include "core/capture/iree/iree.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <locale>
#include <map>
#include <new>

namespace kdbg::cli {
namespace {

struct Command {
    const char* name;
    Action (*define)(CLI::App&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"check", defineCheck},
    {"capture", defineCapture},
    {"import", defineImport},
    {"profile", defineProfile},
    {"report", defineReport},
    {"findings", defineFindings},
    {"explain", defineExplain},
    {"ir", defineIr},
    {"schedule", defineSchedule},
    {"stalls", defineStalls},
    {"tensors", defineTensors},
    {"export", defineExport},
    {"diff", defineDiff},
    {"query", defineQuery},
    {"replay", defineReplay},
    {"tune", defineTune},
    {"notes", defineNotes},
    {"windows", defineWindows},
    {"instrument", defineInstrument},
    {"dispatches", defineDispatches},
    {"mask", defineMask},
    {"doctor", defineDoctor},
    {"gui", defineGui},
});

/// CLI11 drops the global locale's thousands separator from numbers, and so would read `--rtol 0,01` as 1.
class WithoutCommas : public std::numpunct<char> {
protected:
    char do_thousands_sep() const override { return '_'; }
};

/// CLI11 would read `--launch 010`, as `seq -w` writes it, as 8.
void readCountsAsDecimal(CLI::App& command) {
    for (CLI::Option* option : command.get_options()) {
        if (option->get_type_name() == "N") {
            option->transform([](std::string text) {
                while (text.size() > 1 && text[0] == '0' && isDigit(text[1])) {
                    text.erase(0, 1);
                }
                return text;
            });
        }
    }
}

/// Nothing but `--help` and `--version` may come before the command.
void requireCommand(const std::string& word) {
    std::vector<std::string> names;
    std::ranges::transform(kCommands, std::back_inserter(names), &Command::name);
    if (std::ranges::count(names, word) > 0 || word == "-h" || word == "--help" || word == "--version") {
        return;
    }
    if (word.starts_with('-')) {
        fail("{}: options follow the command (see kdbg --help)", word);
    }
    if (std::error_code absent; std::filesystem::is_regular_file(word, absent)) {
        fail("{}: a command must come first, such as report or gui (see kdbg --help)", word);
    }
    throw Error(describeNoMatch("command", word, std::move(names)));
}

/// `kdbg help COMMAND` is `kdbg COMMAND --help`.
std::vector<std::string> argumentsOf(int argc, char** argv) {
    std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
    if (!arguments.empty() && arguments.front() == "help") {
        arguments.erase(arguments.begin());
        arguments.emplace_back("--help");
    }
    // CLI11 would take the word after `--name=` for its value.
    for (auto word = arguments.begin(); word != arguments.end() && *word != "--"; ++word) {
        if (word->starts_with("--") && word->find('=') + 1 == word->size()) {
            word->pop_back();
            word = arguments.emplace(word + 1);
        }
    }
    return arguments;
}

void flagProgram(const CLI::App& app, std::vector<std::string>& arguments) {
    const CLI::App* const command = app.get_subcommand_no_throw(arguments.front());
    const auto dashes = std::ranges::find(arguments, "--");
    if (command && dashes != arguments.end() && command->get_option_no_throw(InputOrProgram::kProgramFlag)) {
        arguments.insert(dashes, InputOrProgram::kProgramFlag);
    }
}

int reportUsageError(const CLI::App& app, const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
        return app.exit(error);
    }
    if (app.get_subcommands().empty()) {
        std::fputs(app.help().c_str(), stderr);
    } else {
        printMessage(fmt::format("{} (see kdbg {} --help)", error.what(), app.get_subcommands().front()->get_name()));
    }
    return kExitError;
}

int perform(const CLI::App& command, const Action& action) {
    const auto inputs = command.get_options([](const CLI::Option* option) { return option->get_positional(); });
    // Before anything is read, and also for the script of a captured program, which kdbg never reads.
    for (const CLI::Option* input : inputs) {
        for (const std::string& word : input->results()) {
            noteInput(word, versionOf(word));
        }
    }
    try {
        const int status = action();
        requireIntactInputs();
        return status;
    } catch (const Error&) {
        // An input that changed half-way explains whatever else seemed wrong with it.
        requireIntactInputs();
        throw;
    } catch (const std::bad_alloc&) {
        if (inputs.empty() || inputs.front()->results().empty()) {
            throw;
        }
        fail("{}: out of memory in kdbg {}", inputs.front()->results().front(), command.get_name());
    }
}

int run(int argc, char** argv) {
    reportFileSizeLimit();
    if (argc > 2 && argv[1] == capture::kIreeToolCommand) {
        return capture::runIreeTool({argv + 2, argv + argc});
    }
    std::locale::global(std::locale(std::locale::classic(), new WithoutCommas));
    CLI::App app("kdbg: a debugger and profiler for GPU kernels that compilers generate", "kdbg");
    const std::string versionText = fmt::format("kdbg {}", version());
    app.set_version_flag("--version", versionText);
    app.require_subcommand(1);

    std::map<const CLI::App*, Action> actions;
    for (const Command& command : kCommands) {
        CLI::App* parser = app.add_subcommand(command.name);
        parser->set_version_flag("--version", versionText);
        actions[parser] = command.define(*parser);
        readCountsAsDecimal(*parser);
    }
    std::vector<std::string> arguments = argumentsOf(argc, argv);
    if (!arguments.empty()) {
        requireCommand(arguments.front());
        flagProgram(app, arguments);
    }
    try {
        // CLI11 takes them last first.
        app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
        return reportUsageError(app, error);
    }
    const CLI::App* chosen = app.get_subcommands().front();
    const int status = perform(*chosen, actions.at(chosen));
    finishOutput();
    endIfInterrupted();
    return status;
}

} // namespace
} // namespace kdbg::cli

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): only printing the message can throw
    try {
        return kdbg::cli::run(argc, argv);
    } catch (const std::bad_alloc&) {
        kdbg::cli::printMessage("out of memory");
    } catch (const std::exception& error) {
        kdbg::cli::printMessage(error.what());
    }
    kdbg::cli::endIfInterrupted();
    return kdbg::cli::kExitError;
}
