#include "app/cli/recording.h"

#include "app/cli/output.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/capture/capture.h"

namespace kdbg::cli {

CLI::Option* addPatternOption(CLI::App& command, const char* name, std::vector<std::string>& patterns,
                              const char* help) {
    return command.add_option(name, patterns, help)->type_name("GLOB")->allow_extra_args(false);
}

std::vector<CLI::Option*> RecordingOptions::addTo(CLI::App& command) {
    const auto isPositive = [](const std::string& text) {
        return parseNumber<std::uint64_t>(text).value_or(0) > 0 ? "" : "it takes a whole number, 1 or more";
    };
    return {
        command.add_option("-o,--output", options.output, "The session to write")->type_name("FILE"),
        command.add_flag("--force", options.force, "Replace the session if it exists"),
        addPatternOption(command, "--range", options.ranges,
                         "Record only what is issued while one of these NVTX ranges is open"),
        command.add_option("--count", options.count, "Stop recording after this many kernel launches")
            ->type_name("N")
            ->check(isPositive),
        command.add_flag("--paused", options.paused,
                         "Record no launches until kdbg gets SIGUSR1, which also pauses again"),
        addPatternOption(command, "--snapshot", options.snapshot,
                         "Store these kernels' arguments before and after each launch"),
        command.add_option("--budget", budget, "The most tensor data to store")
            ->type_name("SIZE")
            ->capture_default_str(),
        addPatternOption(command, "--passes", options.passes,
                         "Store these Triton kernels' IR before each compiler pass"),
        command.add_flag("--no-xla-dump", options.skipXlaDump, "Leave XLA's flags and JAX's compilation cache alone"),
    };
}

capture::Options RecordingOptions::parsed() const {
    capture::Options result = options;
    result.budgetBytes = capture::parseSize("--budget", budget);
    return result;
}

void InputOrProgram::addTo(CLI::App& command, capture::Purpose purpose) {
    inputs.addTo(command);
    command.get_option("INPUT")->description(
        "A session or loose files; or, after --, a program to run and its arguments");
    m_recording.options.purpose = purpose;
    m_programOptions = m_recording.addTo(command);
    m_programOptions.front()->description("Keep the program's session in this file");
    command.add_flag(kProgramFlag, m_isProgram)->group("");
}

session::Session InputOrProgram::open() {
    if (!m_isProgram) {
        for (const CLI::Option* option : m_programOptions) {
            if (option->count() > 0) {
                fail("{} is for recording a program, which must follow --", option->get_name());
            }
        }
        return inputs.openQuietly();
    }
    capture::Options options = m_recording.parsed();
    options.command = inputs.paths;
    options.outputToStandardError = inputs.json;
    if (options.output.empty()) {
        options.output = m_scratch.emplace() / "run.kdbgsession";
    }
    capture::Result result = capture::record(options, printMessage);
    m_status = result.status;
    return std::move(result.session);
}

} // namespace kdbg::cli
