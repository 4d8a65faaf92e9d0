#include "core/base/text.h"
#include "core/ir/text/readers.h"
#include "core/ir/text/scanning.h"
#include "core/ir/text/table_builder.h"
#include "core/ir/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace kdbg::ir {
namespace {

std::string_view withoutComment(std::string_view line) {
    bool inString = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
        inString = inString != (line[at] == '"');
        if (line[at] == ';' && !inString) {
            return trim(line.substr(0, at));
        }
    }
    return trim(line);
}

bool continuesInstruction(std::string_view word) {
    return word == "to" || word == "cleanup" || word == "catch" || word == "filter";
}

class LlvmReader {
public:
    explicit LlvmReader(std::string_view text) : m_text(text), m_builder(text) {}

    ListingTables read() {
        for (std::string_view rest = m_text; !rest.empty();) {
            if (std::string_view line = trim(takeLine(rest)); line.starts_with('!')) {
                const std::string_view name = takeWord(line, "=");
                m_nodes[name].push_back(line);
            }
        }
        for (std::string_view rest = m_text; !rest.empty();) {
            readLine(withoutComment(takeLine(rest)));
        }
        closeFunction();
        return m_builder.finish();
    }

private:
    void readLine(std::string_view line) {
        if (line.starts_with("define ")) {
            closeFunction();
            std::string_view name = line.substr(std::min(line.find('@'), line.size() - 1) + 1);
            m_builder.beginFunction(name.starts_with('"') ? unescape(takeString(name).value_or(""))
                                                          : std::string(takeWord(name, "(")));
            m_definition = line;
            m_inHeader = !line.ends_with('{');
        } else if (!m_builder.inFunction() || line.empty() || line.starts_with("#dbg_")) {
            return;
        } else if (m_inHeader) {
            m_inHeader = !line.ends_with('{');
        } else if (line == "}") {
            m_builder.endFunction();
        } else if (!line.ends_with(':')) {
            readInstruction(line);
        }
    }

    void closeFunction() {
        if (m_builder.inFunction()) {
            m_builder.problem(m_definition, "this function is never closed");
        }
        m_inCases = false;
    }

    void readInstruction(std::string_view line) {
        std::string_view rest = line;
        if (line.starts_with('%')) {
            rest.remove_prefix(std::min(line.find('='), line.size() - 1) + 1);
        }
        std::string_view name = takeWord(rest, ",");
        if (name == "tail" || name == "musttail" || name == "notail") {
            name = takeWord(rest);
        }
        const StackId stack = stackOf(line);
        if ((m_inCases || continuesInstruction(name)) && !m_builder.tables().items.empty()) {
            m_builder.extendItem(line);
            m_builder.tables().items.back().stack = stack;
            m_inCases = m_inCases && !line.starts_with(']');
        } else if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string_view::npos) {
            m_builder.problem(line, "expected an instruction, not " + excerpt(line));
        } else {
            m_builder.addItem(line, name, stack);
            m_inCases = line.ends_with('[');
            if (line.ends_with(',')) {
                m_builder.problem(line, fmt::format("in {}: nothing follows ','", excerpt(name)));
            }
        }
    }

    /// Of modules printed one after another, each has its table after its code.
    std::string_view node(std::optional<std::string_view> name, std::string_view from) const {
        const auto found = name ? m_nodes.find(*name) : m_nodes.end();
        if (found == m_nodes.end()) {
            return {};
        }
        const auto after =
            std::ranges::lower_bound(found->second, from.data(), {}, [](std::string_view text) { return text.data(); });
        return after == found->second.end() ? found->second.back() : *after;
    }

    StackId stackOf(std::string_view line) {
        const std::size_t mark = line.rfind("!dbg ");
        if (mark == std::string_view::npos) {
            return StackId::None;
        }
        const auto name = fieldOf(line.substr(mark), "!dbg ");
        std::string_view location = node(name, line);
        if (location.empty()) {
            if (!std::exchange(m_reportedMissing, true)) {
                m_builder.problem(line, fmt::format("the location {} is not defined", excerpt(name.value_or(""))));
            }
            return StackId::None;
        }
        const auto [known, added] = m_stacks.try_emplace(location.data());
        if (added) {
            std::vector<Frame> frames;
            for (std::uint32_t depth = 0; !location.empty() && depth < kDeepestNesting; ++depth) {
                // Line 0 marks code that belongs to no line.
                if (const std::uint32_t number = numberField(location, "line:").value_or(0); number != 0) {
                    frames.push_back(frameIn(node(fieldOf(location, "scope:"), line), line));
                    frames.back().line = number;
                    frames.back().column = numberField(location, "column:");
                }
                location = node(fieldOf(location, "inlinedAt:"), line);
            }
            known->second = m_builder.intern(frames);
        }
        return known->second;
    }

    /// The file of the nearest scope that has one, and the name of the function round it.
    Frame frameIn(std::string_view scope, std::string_view from) const {
        Frame frame;
        for (std::uint32_t depth = 0; !scope.empty() && depth < kDeepestNesting; ++depth) {
            if (const std::string_view file = node(fieldOf(scope, "file:"), from); frame.file.empty()) {
                frame.file = joinPath(unescape(fieldOf(file, "directory:").value_or("")),
                                      unescape(fieldOf(file, "filename:").value_or("")));
            }
            if (scope.find("!DISubprogram(") != std::string_view::npos) {
                // Triton puts inlined code in a block of the kernel's own scope, so the name would mislead.
                frame.name = depth == 0 ? unescape(fieldOf(scope, "name:").value_or("")) : "";
                break;
            }
            scope = node(fieldOf(scope, "scope:"), from);
        }
        return frame;
    }

    std::string_view m_text;
    TableBuilder m_builder;
    std::unordered_map<std::string_view, std::vector<std::string_view>> m_nodes;
    std::unordered_map<const char*, StackId> m_stacks;
    std::string_view m_definition;
    bool m_inHeader = false;
    /// Between the brackets of a `switch`.
    bool m_inCases = false;
    bool m_reportedMissing = false;
};

} // namespace

ListingTables readLlvm(std::string_view text) {
    return LlvmReader(text).read();
}

} // namespace kdbg::ir
