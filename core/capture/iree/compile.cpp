// The user's compilation runs as typed, but for flags that dump. A second one goes on from its flow phase, with traces.

#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/capture/iree/tool.h"
#include "core/capture/process.h"
#include "core/import/iree/iree.h"
#include "core/ir/iree/tracing.h"

#include <algorithm>

#include <unistd.h>

namespace kdbg::capture {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::string_view kPhasesFlag = "dump-compilation-phases-to";
/// Each of a dozen phases repeats the weights of a larger source, so they are left out, and nothing is traced.
constexpr std::uintmax_t kLargestSource = 128 << 20;

bool hasFlag(const Words& words, std::string_view start) {
    return std::ranges::any_of(words, [&](std::string_view word) {
        return word.starts_with('-') &&
               word.substr(std::min(word.find_first_not_of('-'), word.size())).starts_with(start);
    });
}

class Compilation {
public:
    explicit Compilation(IreeTool& tool) : m_tool(tool), m_flags(withoutFlag(tool.command(), "o")) {
        const Words outputs = valuesOfFlag(tool.command(), "o");
        m_output = outputs.empty() || outputs.back() == "-" ? std::nullopt : std::optional(outputs.back());
        for (const char* dump : {"sources", "configurations", "benchmarks", "intermediates", "binaries", "files"}) {
            m_flags = withoutFlag(m_flags, fmt::format("iree-hal-dump-executable-{}-to", dump));
        }
        m_flags = withoutFlag(withoutFlag(m_flags, kPhasesFlag), "compile-from");
        const auto source = std::find_if(m_flags.begin() + 1, m_flags.end(), [](const std::string& word) {
            std::error_code absent;
            return word == "-" ||
                   (!word.starts_with('-') && fs::exists(word, absent) && !fs::is_directory(word, absent));
        });
        if (source != m_flags.end()) {
            m_source = *source;
            m_flags.erase(source);
        }
    }

    int run() {
        const fs::path& folder = m_tool.makeFolder();
        m_tool.note("flags", joinCommandLine(std::span(m_flags).subspan(1)));
        std::error_code unknown;
        const std::uintmax_t size = fs::file_size(m_source, unknown);
        const bool isHuge = !unknown && size > kLargestSource;
        if (!unknown && !isHuge) {
            m_tool.note("source", m_source);
            writeFile(folder / importer::kIreeSource, readFile(m_source).view());
        }
        const auto start = fs::last_write_time(folder / importer::kIreeManifest);
        IreeTool::Readers readers;
        std::string printed;
        if (!m_output && makesModule() && isatty(STDOUT_FILENO) == 0) {
            readers.output = [&](std::string_view piece) { printed += piece; };
        }
        const int status = m_tool.run(withDumps(isHuge), readers);
        m_tool.attempt("keep IREE's dumps", [&] { copyOwnDumps(start); });
        m_tool.attempt("trace IREE's dispatches", [&] {
            const bool isFile = m_output && fs::is_regular_file(*m_output);
            const Bytes module = isFile && status == 0 ? readFile(*m_output) : Bytes(printed);
            if (status != 0 || !importer::isIreeModule(module.view())) {
                return;
            }
            link(module.view());
            if (!isHuge && !importer::isTracedIreeModule(module.view()) && buildTraced() && m_tool.hasPatterns()) {
                replace(module, printed);
            }
        });
        writeAll(STDOUT_FILENO, printed);
        return status;
    }

private:
    bool makesModule() const {
        return !hasFlag(m_flags, "compile-to") && !hasFlag(m_flags, "compile-mode") &&
               !hasFlag(m_flags, "output-format");
    }

    Words withDumps(bool isHuge) const {
        Words words = m_tool.command();
        const auto add = [&](std::string_view flag, const std::string& value, std::string_view unless = {}) {
            if (!hasFlag(words, flag) && (unless.empty() || !hasFlag(words, unless))) {
                words.push_back(fmt::format("--{}={}", flag, value));
            }
        };
        add(kPhasesFlag, m_tool.folder());
        add("iree-hal-dump-executable-binaries-to", m_tool.folder(), "iree-hal-dump-executable-files-to");
        // These change all the IR that is printed, so not where the user has asked for any.
        if (makesModule() && !hasFlag(m_tool.command(), kPhasesFlag) && !hasFlag(m_flags, "mlir-print")) {
            add("mlir-print-debuginfo", "true");
            if (isHuge) {
                add("mlir-elide-elementsattrs-if-larger", "4096");
                add("mlir-elide-resource-strings-if-larger", "4096");
            }
        }
        return words;
    }

    /// What went to folders of the user's choice.
    void copyOwnDumps(fs::file_time_type start) const {
        for (const std::string_view flag : std::initializer_list<std::string_view>{
                 kPhasesFlag, "iree-hal-dump-executable-binaries-to", "iree-hal-dump-executable-files-to"}) {
            for (const std::string& folder : valuesOfFlag(m_tool.command(), flag)) {
                std::error_code absent;
                for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
                    const fs::path ending = entry.path().extension();
                    if ((ending == ".mlir" || ending == ".ptx" || ending == ".ll") &&
                        entry.last_write_time() >= start) {
                        fs::copy_file(entry, m_tool.folder() / entry.path().filename(),
                                      fs::copy_options::skip_existing);
                    }
                }
            }
        }
    }

    void link(std::string_view module) const {
        fs::remove(m_tool.linkFor(module));
        fs::create_directory_symlink(m_tool.folder(), m_tool.linkFor(module));
    }

    bool buildTraced() {
        const fs::directory_iterator dumps(m_tool.folder());
        const auto flow =
            std::ranges::find_if(dumps, [](const auto& it) { return it.path().native().ends_with(".flow.mlir"); });
        if (flow == fs::end(dumps)) {
            return false;
        }
        const ir::Module module(readFile(flow->path()));
        const fs::path source = m_tool.folder() / ".traced.mlir";
        Words words = m_flags;
        words.insert(words.end(), {"--compile-from=flow", source, "-o", m_tool.folder() / kTracedModule});
        std::string tried;
        std::string errors;
        const auto keep = [&](std::string_view piece) { errors.append(errors.size() < 4096 ? piece : ""); };
        for (const bool decode : {true, false}) {
            const auto isChosen = [&](const auto& call) { return m_tool.isChosen(call.executable, call.entry); };
            std::string text = ir::iree::withTraces(module, isChosen, decode);
            if (text.empty()) {
                return false;
            }
            if (text != tried) {
                writeFile(source, text);
                if (m_tool.run(words, {keep, keep}) == 0) {
                    return true;
                }
            }
            tried = std::move(text);
        }
        fs::remove(m_tool.folder() / kTracedModule);
        std::string_view rest = std::string_view(errors).substr(std::min(errors.find("error"), errors.size()));
        fail("iree-compile refused the traced program: {}", shortened(takeLine(rest), 300));
    }

    /// With --snapshot the user has asked for traces, wherever the module is run later.
    void replace(const Bytes& plain, std::string& printed) {
        const Bytes traced = readFile(m_tool.folder() / kTracedModule);
        writeFile(m_tool.folder() / kPlainModule, plain.view());
        link(traced.view());
        if (m_output) {
            // The compiler has just written this file itself.
            writeOutput(*m_output, FileKind::Editable, traced.view(), {.isForced = true});
            m_tool.note("warning", fmt::format("Because of --snapshot, {} prints traces when it runs. Compile it again "
                                               "without kdbg before you time or ship it.",
                                               *m_output));
        } else {
            printed = traced.view();
        }
    }

    IreeTool& m_tool;
    /// The command without its source, its output and its dumps.
    Words m_flags;
    std::string m_source;
    std::optional<std::string> m_output;
};

} // namespace

int compileUnderCapture(IreeTool& tool) {
    return Compilation(tool).run();
}

} // namespace kdbg::capture
