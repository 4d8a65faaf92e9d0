// Runs iree-run-module, iree-check-module or iree-benchmark-module, and keeps its traces, inputs and results.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/capture/iree/call_values.h"
#include "core/capture/process.h"
#include "core/import/iree/iree.h"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

namespace kdbg::capture {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr auto kNowhere = std::string_view::npos;

FileDescriptor create(const fs::path& path) {
    FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!file.isOpen()) {
        failWithErrno(path, "create");
    }
    return file;
}

/// Takes the traces out of the tool's standard error. Those that kdbg did not put there are passed on too.
class TraceSplitter {
public:
    TraceSplitter(IreeTool& tool, bool stopAtRepeat)
        : m_tool(tool), m_log(create(tool.folder() / "0-trace.log")), m_stopAtRepeat(stopAtRepeat) {}

    void add(std::string_view piece, bool passOn) {
        for (std::size_t end = piece.find('\n'); end != kNowhere; end = piece.find('\n')) {
            takeWholeLine(m_line.append(piece.substr(0, end + 1)), passOn);
            m_line.clear();
            piece.remove_prefix(end + 1);
        }
        m_line += piece;
    }

    void finish() {
        if (!m_line.empty()) {
            takeWholeLine(m_line, true);
        }
        endRecord();
        if (m_isOverBudget) {
            m_tool.note("warning",
                        "Some of IREE's traced tensors were over --budget and are left out. Raise it, or choose "
                        "dispatches with --snapshot and --launches.");
        }
    }

private:
    void takeWholeLine(std::string_view line, bool passOn) {
        const std::size_t side = std::min(line.find(" inputs "), line.find(" outputs "));
        if (line.starts_with("=== ") && line.ends_with(" ===\n") && side != kNowhere) {
            endRecord();
            m_header = line;
            m_name = line.substr(4, side - 4);
            m_isOurs = line.find("puts as ") != kNowhere;
        } else if (!m_header.empty()) {
            m_tensors += line;
        }
        // A tensor has its type, and so an equals sign, within its first bytes. Any other line is a message.
        const bool isTrace = !m_header.empty() && (line == "\n" || line.substr(0, 200).find('=') != kNowhere);
        if (passOn && !(isTrace && m_isOurs)) {
            writeAll(STDERR_FILENO, line);
        }
        if (line == "\n") {
            endRecord();
        }
    }

    void endRecord() {
        if (m_header.empty()) {
            return;
        }
        // A benchmark calls its function over and over, and once is enough.
        const Hash hash = hashOf(m_stopAtRepeat ? m_header + m_tensors : "");
        m_isRepeating = m_isRepeating || (m_stopAtRepeat && m_first == hash);
        m_first = m_first.value_or(hash);

        const std::uint64_t number = m_counts[m_header]++;
        const std::size_t colons = m_name.find("::");
        const spool::Control& control = m_tool.control();
        bool isKept = !m_isRepeating && number >= control.firstLaunch && number < control.endLaunch &&
                      m_tool.isChosen(m_name.substr(0, colons), m_name.substr(colons == kNowhere ? 0 : colons + 2));
        // The text of a number is about three times its size.
        if (isKept && !m_tool.control().spend(m_tensors.size() / 3)) {
            isKept = false;
            m_isOverBudget = true;
        }
        // The header alone still counts the launch.
        if (!m_isRepeating) {
            writeAll(m_log.get(), m_header);
            writeAll(m_log.get(), isKept ? std::string_view(m_tensors) : "\n");
        }
        m_header.clear();
        m_tensors.clear();
    }

    IreeTool& m_tool;
    FileDescriptor m_log;
    bool m_stopAtRepeat;
    std::string m_line;
    std::string m_header;
    std::string m_name;
    std::string m_tensors;
    bool m_isOurs = false;
    bool m_isRepeating = false;
    bool m_isOverBudget = false;
    std::optional<Hash> m_first;
    std::map<std::string, std::uint64_t> m_counts;
};

class ModuleRun {
public:
    explicit ModuleRun(IreeTool& tool) : m_tool(tool), m_flags(tool.command()), m_words(tool.command()) {}

    int run() {
        const Bytes module = findModule();
        const bool isBenchmark = m_words[0].ends_with("iree-benchmark-module");
        const Words traced = withModule(kTracedModule);
        CallValues values(m_tool, m_flags, module.view());
        values.keepInputs();

        TraceSplitter traces(m_tool, isBenchmark);
        const FileDescriptor results = create(m_tool.folder() / "1-results.log");
        const auto output = [&](std::string_view piece) {
            writeAll(STDOUT_FILENO, piece);
            writeAll(results.get(), piece);
        };
        const int status = m_tool.run(isBenchmark ? withModule(kPlainModule) : traced,
                                      {output, [&](std::string_view piece) { traces.add(piece, true); }},
                                      [&](pid_t pid) { m_tool.note("pid", std::to_string(pid)); });
        m_tool.attempt("keep IREE's values", [&] {
            if (isBenchmark && traced != m_words) {
                traceOneIteration(traced, traces);
            }
            traces.finish();
            values.keepResults();
        });
        return status;
    }

private:
    /// The last module is the one whose function is called.
    Bytes findModule() {
        const Words modules = m_flags.values("module");
        std::string path;
        Bytes module;
        if (!modules.empty()) {
            path = modules.back();
            std::error_code absent;
            if (path == "-") {
                module = Bytes(readAll(STDIN_FILENO));
            } else if (fs::is_regular_file(path, absent)) {
                module = readFile(path);
            }
        }
        std::error_code unknown;
        const fs::path build = fs::read_symlink(m_tool.linkFor(module.view()), unknown);
        m_build = unknown ? std::nullopt : std::optional(build);
        m_tool.makeFolder(m_build);
        if (path == "-") {
            writeFile(m_tool.folder() / kPlainModule, module.view());
            m_words = m_flags.commandWithModule(m_tool.folder() / kPlainModule, m_tool.folder());
        }
        if (importer::isIreeModule(module.view()) && !importer::isTracedIreeModule(module.view()) &&
            !hasModule(kTracedModule) && !(m_build && m_tool.hasPatterns())) {
            m_tool.note("warning",
                        fmt::format("{} was built without tracing, so its dispatches' values are not recorded. "
                                    "Capture its compilation too, or rebuild it, with any other flags that it "
                                    "had: {}",
                                    path, importer::rebuildCommand(module.view(), path)));
        }
        return module;
    }

    bool hasModule(const char* name) const { return m_build && fs::exists(*m_build / name); }

    /// The command with that module of the compilation, if it has one.
    Words withModule(const char* name) const {
        return hasModule(name) ? m_flags.commandWithModule(*m_build / name, m_tool.folder()) : m_words;
    }

    /// Traces would spoil the benchmark's times, so they come from a run of their own, which the driver does not see.
    void traceOneIteration(Words words, TraceSplitter& traces) {
        for (const char* flag :
             {"benchmark_min_time", "benchmark_min_warmup_time", "benchmark_repetitions", "benchmark_out"}) {
            words = withoutFlag(words, flag);
        }
        words.emplace_back("--benchmark_min_time=1x");
        unsetenv(kInjectionVariable);
        m_tool.run(words, {[](std::string_view) {}, [&](std::string_view piece) { traces.add(piece, false); }});
    }

    IreeTool& m_tool;
    RunFlags m_flags;
    Words m_words;
    std::optional<fs::path> m_build;
};

} // namespace

int runUnderCapture(IreeTool& tool) {
    return ModuleRun(tool).run();
}

} // namespace kdbg::capture
