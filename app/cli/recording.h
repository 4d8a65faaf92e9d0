#pragma once

#include "app/cli/inputs.h"
#include "core/base/files.h"
#include "core/capture/options.h"

namespace kdbg::cli {

/// The options of every command that records a program.
struct RecordingOptions {
    capture::Options options;
    std::string budget = "1G";

    /// Returns them. `--output` is the first.
    std::vector<CLI::Option*> addTo(CLI::App& command);
    /// Throws Error, naming the option.
    capture::Options parsed() const;
};

CLI::Option* addPatternOption(CLI::App& command, const char* name, std::vector<std::string>& patterns,
                              const char* help);

/// What a command such as `check` looks at: files, or a program that follows `--`, which it records first.
class InputOrProgram {
public:
    /// CLI11 does not tell whether `--` was given, so main() puts this flag before it.
    static constexpr const char* kProgramFlag = "--is-program";

    void addTo(CLI::App& command, capture::Purpose purpose);

    /// Prints what capture notices as it happens, but nothing of an input's findings.
    session::Session open();

    bool isProgram() const { return m_isProgram; }
    /// The program's, once it has run; 0 for files.
    int exitStatus() const { return m_status; }
    /// Where the program's session was kept; empty if it was not.
    const std::string& output() const { return m_recording.options.output; }

    Inputs inputs;

private:
    RecordingOptions m_recording;
    std::vector<CLI::Option*> m_programOptions;
    bool m_isProgram = false;
    int m_status = 0;
    /// Holds a session that the user did not ask to keep, for as long as it is read.
    std::optional<TemporaryDirectory> m_scratch;
};

} // namespace kdbg::cli
