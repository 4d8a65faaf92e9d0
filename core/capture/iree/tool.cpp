#include "core/capture/iree/tool.h"

#include "collectors/spool/format.h"
#include "core/base/error.h"
#include "core/base/installation.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/capture/iree/iree.h"
#include "core/capture/process.h"
#include "core/import/iree/iree.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <ranges>

#include <poll.h>
#include <unistd.h>

namespace kdbg::capture {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunnerVariable = "KDBG_IREE_RUNNER";
constexpr const char* kLibraryVariable = "KDBG_IREE_LIBRARY";
constexpr std::uintmax_t kLargestScript = 1 << 20;

std::atomic<pid_t> runningTool = 0;

void passOn(int signal) {
    if (runningTool > 0) {
        kill(runningTool, signal);
    }
}

bool mentionsIree(const std::string& word) {
    std::error_code absent;
    const bool isScript = fs::file_size(word, absent) <= kLargestScript && access(word.c_str(), R_OK) == 0;
    const auto mentions = [](std::string_view text) {
        return text.find("iree") != std::string_view::npos || text.find("IREE") != std::string_view::npos;
    };
    return mentions(word) || (isScript && mentions(readFile(word).view()));
}

void pump(std::array<pollfd, 2> streams, const IreeTool::Readers& readers) {
    std::vector<char> buffer(1 << 16);
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        if (poll(streams.data(), streams.size(), -1) < 0) {
            continue;
        }
        for (pollfd& stream : streams) {
            const ssize_t count = stream.revents != 0 ? read(stream.fd, buffer.data(), buffer.size()) : -1;
            if (count > 0) {
                (&stream == streams.data() ? readers.output
                                           : readers.error)({buffer.data(), static_cast<std::size_t>(count)});
            } else if (count == 0) {
                stream.fd = -1;
            }
        }
    }
}

} // namespace

IreeTool::IreeTool(std::vector<std::string> command) : m_command(std::move(command)) {
    Environment environment = currentEnvironment();
    m_control = spool::mapControl(environment[spool::kFolderVariable], false);
    m_root = fs::path(environment[spool::kFolderVariable]) / importer::kIreeFolder;
    for (std::string_view rest = environment[spool::kSnapshotVariable]; !rest.empty();) {
        m_patterns.emplace_back(takeLine(rest));
    }
}

bool IreeTool::isChosen(const std::string& executable, const std::string& entry) const {
    return m_patterns.empty() || std::ranges::any_of(m_patterns, [&](const std::string& pattern) {
               return matchesGlob(pattern, entry) || matchesGlob(pattern, executable) ||
                      matchesGlob(pattern, executable + "::" + entry);
           });
}

fs::path IreeTool::linkFor(std::string_view module) const {
    return m_root / ('.' + hashOf(module).hex());
}

const fs::path& IreeTool::makeFolder(const std::optional<fs::path>& parent) {
    m_folder = parent.value_or(m_root) /
               fmt::format("{:020}-{}", std::chrono::system_clock::now().time_since_epoch().count(), getpid());
    fs::create_directories(m_folder);
    note("tool", m_command[0]);
    return m_folder;
}

void IreeTool::note(std::string_view key, std::string_view value) {
    m_manifest += fmt::format("{}: {}\n", key, printable(value));
    writeFile(m_folder / importer::kIreeManifest, m_manifest);
}

bool IreeTool::attempt(std::string_view what, const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        const std::string warning = fmt::format("kdbg could not {}: {}", what, error.what());
        try {
            note("warning", warning);
        } catch (const Error&) {
            writeAll(STDERR_FILENO, warning + '\n');
        }
        return false;
    }
}

int IreeTool::run(const std::vector<std::string>& command, const Readers& readers,
                  const std::function<void(pid_t)>& started) {
    Pipe output;
    Pipe error;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    const pid_t child = runningTool =
        startProcess(command, currentEnvironment(), readers.output ? output.writeEnd.get() : STDOUT_FILENO,
                     readers.error ? error.writeEnd.get() : STDERR_FILENO, blocked);
    m_hasRun = true;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
        std::signal(signal, passOn);
    }
    output.writeEnd = FileDescriptor();
    error.writeEnd = FileDescriptor();
    if (started) {
        attempt("note the run", [&] { started(child); });
    }
    pump({{{output.readEnd.get(), POLLIN, 0}, {error.readEnd.get(), POLLIN, 0}}}, readers);
    const int status = exitStatusOf(child, true).value_or(1);
    runningTool = 0;
    return status;
}

std::vector<std::pair<std::size_t, std::size_t>> placesOfFlag(const std::vector<std::string>& words,
                                                              std::string_view name) {
    std::vector<std::pair<std::size_t, std::size_t>> places;
    for (std::size_t at = 1; at < words.size(); ++at) {
        const std::size_t dashes = std::min(words[at].find_first_not_of('-'), words[at].size());
        const std::size_t equals = std::min(words[at].find('='), words[at].size());
        if (dashes == 0 || dashes > equals || std::string_view(words[at]).substr(dashes, equals - dashes) != name) {
            continue;
        }
        if (equals < words[at].size()) {
            places.emplace_back(at, equals + 1);
        } else if (at + 1 < words.size()) {
            places.emplace_back(++at, 0);
        }
    }
    return places;
}

std::vector<std::string> valuesOfFlag(const std::vector<std::string>& words, std::string_view name) {
    std::vector<std::string> values;
    for (const auto& [word, offset] : placesOfFlag(words, name)) {
        values.push_back(words[word].substr(offset));
    }
    return values;
}

std::vector<std::string> withoutFlag(std::vector<std::string> words, std::string_view name) {
    const auto places = placesOfFlag(words, name);
    for (const auto& [word, offset] : places | std::views::reverse) {
        const auto value = words.begin() + static_cast<std::ptrdiff_t>(word);
        words.erase(offset == 0 ? value - 1 : value, value + 1);
    }
    return words;
}

void followIreeTools(Environment& target, const Options& options, const fs::path& spoolFolder) {
    fs::path library = installationRoot() / "lib/kdbg/libkdbg_iree.so";
    // The loader splits its list at these, and has no way to quote them.
    const auto isListable = [](const fs::path& path) { return path.native().find_first_of(" :") == std::string::npos; };
    std::error_code failed;
    if (!isListable(library)) {
        const fs::path link = spoolFolder / ".libkdbg_iree.so";
        fs::create_symlink(library, link, failed);
        library = link;
    }
    if (!isListable(library) || !fs::exists(library, failed)) {
        return;
    }
    target[kRunnerVariable] = installationRoot() / "bin/kdbg";
    target[kLibraryVariable] = library;
    if (findProgram("iree-compile") || findProgram("iree-run-module") ||
        std::ranges::any_of(options.command, mentionsIree)) {
        addPreload(target, library);
    }
}

int runIreeTool(std::vector<std::string> command) {
    unsetenv(kRunnerVariable);
    std::optional<IreeTool> tool;
    try {
        tool.emplace(command);
        if (!tool->control().finished && !tool->control().paused) {
            return command[0].ends_with("iree-compile") ? compileUnderCapture(*tool) : runUnderCapture(*tool);
        }
    } catch (const std::exception& error) {
        if (tool && tool->hasRun()) {
            throw;
        }
        writeAll(STDERR_FILENO, fmt::format("kdbg: {} runs unrecorded: {}\n", command[0], error.what()));
    }
    execv(command[0].c_str(), pointersTo(command).data());
    failWithErrno(command[0], "run");
}

} // namespace kdbg::capture
