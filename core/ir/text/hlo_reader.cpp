#include "core/base/text.h"
#include "core/ir/text/hlo_frames.h"
#include "core/ir/text/readers.h"
#include "core/ir/text/scanning.h"
#include "core/ir/text/table_builder.h"

#include <algorithm>

namespace kdbg::ir {
namespace {

/// Removes a shape, which may be a tuple with spaces in it.
void skipShape(std::string_view& text) {
    text = trim(text);
    int depth = 0;
    const auto* end = std::ranges::find_if(text, [&](char c) {
        depth +=
            static_cast<int>(c == '(' || c == '[' || c == '{') - static_cast<int>(c == ')' || c == ']' || c == '}');
        return c == ' ' && depth == 0;
    });
    text = {end, text.end()};
}

class HloReader {
public:
    explicit HloReader(std::string_view text) : m_text(text), m_builder(text) {}

    ListingTables read() {
        for (std::string_view rest = m_text; !rest.empty();) {
            readLine(trim(takeLine(rest)));
        }
        if (m_builder.inFunction()) {
            m_builder.problem(m_header, "this computation is never closed");
        }
        return m_builder.finish();
    }

private:
    void readLine(std::string_view line) {
        std::string_view rest = line;
        const std::string_view first = takeWord(rest);
        if (line.empty() || line.starts_with("//") || line.starts_with("/*")) {
            return;
        }
        if (m_builder.inFunction()) {
            readBodyLine(line);
        } else if (first == "HloModule") {
            m_frames = {};
        } else if (line.ends_with('{')) {
            std::string_view name = first == "ENTRY" ? takeWord(rest, "(") : first.substr(0, first.find('('));
            name.remove_prefix(name.starts_with('%') ? 1 : 0);
            m_builder.beginFunction(std::string(name));
            m_header = line;
            m_depth = 0;
        } else {
            m_frames.addLine(line);
        }
    }

    void readBodyLine(std::string_view line) {
        std::string_view rest = line;
        std::string_view label = takeWord(rest, "=");
        label = label == "ROOT" ? takeWord(rest, "=") : label;
        // A line that follows the name with ` = ` starts an instruction; attributes have no spaces round theirs.
        if (!rest.starts_with(" = ")) {
            if (m_depth <= 0 && line.starts_with('}')) {
                m_builder.endFunction();
            } else if (!m_builder.tables().items.empty()) {
                m_builder.extendItem(line);
                m_depth += openBraces(line);
            }
            return;
        }
        rest.remove_prefix(3);
        skipShape(rest);
        const std::string_view opcode = takeWord(rest, "(");
        m_depth = openBraces(line);
        if (opcode.empty() || !rest.starts_with('(')) {
            m_builder.problem(line, "expected an instruction, not " + excerpt(line));
            return;
        }
        label.remove_prefix(label.starts_with('%') ? 1 : 0);
        m_builder.addItem(line, opcode, m_builder.intern(m_frames.framesOf(line)));
        m_builder.tables().labels.push_back(m_builder.rangeOf(label));
    }

    static std::ptrdiff_t openBraces(std::string_view line) {
        return std::ranges::count(line, '{') - std::ranges::count(line, '}');
    }

    std::string_view m_text;
    TableBuilder m_builder;
    HloFrames m_frames;
    std::string_view m_header;
    /// Braces that the last instruction has left open.
    std::ptrdiff_t m_depth = 0;
};

} // namespace

ListingTables readHlo(std::string_view text) {
    return HloReader(text).read();
}

} // namespace kdbg::ir
