#pragma once

#include "collectors/spool/control.h"
#include "core/capture/environment.h"

#include <functional>

#include <sys/types.h>

namespace kdbg::capture {

/// One start of one of IREE's tools, with a folder for what it shows.
class IreeTool {
public:
    /// The tool's two streams go to these, in pieces. Without one, that stream is left alone.
    struct Readers {
        std::function<void(std::string_view)> output;
        std::function<void(std::string_view)> error;
    };

    explicit IreeTool(std::vector<std::string> command);

    const std::vector<std::string>& command() const { return m_command; }
    spool::Control& control() const { return *m_control; }
    bool hasPatterns() const { return !m_patterns.empty(); }
    /// Whether `--snapshot` matches the dispatch, or was not given.
    bool isChosen(const std::string& executable, const std::string& entry) const;

    /// The folder of the compilation that made a module is found by the module's content.
    std::filesystem::path linkFor(std::string_view module) const;
    /// Makes the folder, inside `parent` if there is one.
    const std::filesystem::path& makeFolder(const std::optional<std::filesystem::path>& parent = {});
    const std::filesystem::path& folder() const { return m_folder; }
    void note(std::string_view key, std::string_view value);
    /// A failure of kdbg's own becomes a warning, and never the user's trouble. Returns whether the work was done.
    bool attempt(std::string_view what, const std::function<void()>& work);

    /// Returns the exit status. `started` gets the process's id.
    int run(const std::vector<std::string>& command, const Readers& readers = {},
            const std::function<void(pid_t)>& started = {});
    bool hasRun() const { return m_hasRun; }

private:
    std::vector<std::string> m_command;
    std::filesystem::path m_root;
    std::shared_ptr<spool::Control> m_control;
    std::vector<std::string> m_patterns;
    std::filesystem::path m_folder;
    std::string m_manifest;
    bool m_hasRun = false;
};

// In a compilation's folder. Importers pass over names that start with a dot.
constexpr const char* kPlainModule = ".plain.vmfb";
constexpr const char* kTracedModule = ".traced.vmfb";

/// The places of the values of `-NAME VALUE` and `--NAME=VALUE`: a word, and where the value starts in it.
std::vector<std::pair<std::size_t, std::size_t>> placesOfFlag(const std::vector<std::string>& words,
                                                              std::string_view name);
std::vector<std::string> valuesOfFlag(const std::vector<std::string>& words, std::string_view name);
std::vector<std::string> withoutFlag(std::vector<std::string> words, std::string_view name);

int compileUnderCapture(IreeTool& tool);
int runUnderCapture(IreeTool& tool);

} // namespace kdbg::capture
