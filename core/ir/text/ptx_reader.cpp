#include "core/base/text.h"
#include "core/ir/origins.h"
#include "core/ir/text/readers.h"
#include "core/ir/text/scanning.h"
#include "core/ir/text/table_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

/// Undoes the escapes of an assembler's string, in which bytes are octal.
std::string unescapeAssembly(std::string_view spelled) {
    std::string text;
    for (std::size_t at = 0; at < spelled.size(); ++at) {
        unsigned byte = 0;
        const std::string_view digits = spelled.substr(at + 1, 3);
        if (spelled[at] == '\\' && std::from_chars(digits.begin(), digits.end(), byte, 8).ptr == digits.data() + 3) {
            text += static_cast<char>(byte);
            at += 3;
        } else {
            at += spelled[at] == '\\' && !digits.empty() ? 1 : 0;
            text += spelled[at];
        }
    }
    return text;
}

/// Follows the `.file` and `.loc` directives.
class LineDirectives {
public:
    LineDirectives(std::string_view text, TableBuilder& builder) : m_builder(builder) {
        while (!text.empty()) {
            std::string_view line = takeLine(text);
            if (takeWord(line) != ".file") {
                continue;
            }
            const auto number = parseNumber<std::uint32_t>(takeWord(line, "\""));
            const auto first = takeString(line);
            const auto second = takeString(line);
            if (number && first) {
                const std::string path = unescapeAssembly(*first);
                m_files[*number].emplace_back(line.data(), second ? joinPath(path, unescapeAssembly(*second)) : path);
            }
        }
    }

    StackId current() const { return m_current; }
    void reset() { m_current = StackId::None; }

    /// `line` is what follows `.loc`: FILE LINE COLUMN, and then perhaps `inlined_at` and another three.
    void readLoc(std::string_view line) {
        const std::string_view whole = line;
        const auto position = takePosition(line);
        m_current = StackId::None;
        if (!position) {
            m_builder.problem(whole, "cannot read this .loc");
            return;
        }
        std::vector<Frame> frames;
        addFrame(frames, *position, whole);
        if (const std::size_t inlined = line.find("inlined_at"); inlined != std::string_view::npos) {
            line.remove_prefix(inlined);
            takeWord(line);
            addCaller(frames, takePosition(line), whole);
        } else {
            addCallersInComment(frames, line);
        }
        m_current = m_latest[*position] = m_builder.intern(frames);
    }

private:
    using Position = std::array<std::uint32_t, 3>;

    static std::optional<Position> takePosition(std::string_view& line) {
        const auto file = parseNumber<std::uint32_t>(takeWord(line, ",/;"));
        const auto row = parseNumber<std::uint32_t>(takeWord(line, ",/;"));
        const auto column = parseNumber<std::uint32_t>(takeWord(line, ",/;"));
        return file && row ? std::optional(Position{*file, *row, column.value_or(0)}) : std::nullopt;
    }

    void addFrame(std::vector<Frame>& frames, const Position& position, std::string_view where) {
        const auto file = m_files.find(position[0]);
        if (file == m_files.end()) {
            if (!std::exchange(m_reportedMissing, true)) {
                m_builder.problem(where, fmt::format("no .file has the number {}", position[0]));
            }
        } else if (position[1] != 0) {
            // Of modules printed one after another, each has its table after its code.
            const auto after = std::ranges::lower_bound(file->second, where.data(), {}, &Declared::first);
            const std::string& path = (after == file->second.end() ? file->second.back() : *after).second;
            frames.push_back({path, position[1], position[2], {}, false});
        }
    }

    // The caller's own callers are those of the last `.loc` at its position.
    void addCaller(std::vector<Frame>& frames, const std::optional<Position>& caller, std::string_view where) {
        if (!caller) {
            m_builder.problem(where, "cannot read this .loc");
        } else if (const auto known = m_latest.find(*caller); known != m_latest.end()) {
            const std::vector<Frame>& outer = m_builder.frames(known->second);
            frames.insert(frames.end(), outer.begin(), outer.end());
            frames.resize(std::min<std::size_t>(frames.size(), kDeepestNesting));
        } else {
            addFrame(frames, *caller, where);
        }
    }

    // LLVM notes the callers in a comment, by their base names: `a.py:1:2 @[ b.py:3:4 @[ c.py:5:6 ] ]`.
    void addCallersInComment(std::vector<Frame>& frames, std::string_view comment) const {
        for (auto at = comment.find("@[ "); at != std::string_view::npos; at = comment.find("@[ ")) {
            comment.remove_prefix(at + 3);
            std::string_view place = comment.substr(0, std::min(comment.find(" @["), comment.find(" ]")));
            std::vector<std::uint32_t> numbers;
            for (auto colon = place.rfind(':'); colon != std::string_view::npos && numbers.size() < 2;
                 colon = place.rfind(':')) {
                const auto number = parseNumber<std::uint32_t>(place.substr(colon + 1));
                if (!number) {
                    break;
                }
                numbers.push_back(*number);
                place = place.substr(0, colon);
            }
            if (!numbers.empty() && numbers.back() != 0) {
                frames.push_back(
                    {wholePath(place), numbers.back(), numbers.size() == 2 ? numbers.front() : 0, {}, false});
            }
        }
    }

    std::string wholePath(std::string_view name) const {
        std::string_view match;
        for (const auto& [number, declared] : m_files) {
            const std::string& path = declared.front().second;
            if (sameFile(name, path) && !match.empty() && match != path) {
                return std::string(name);
            }
            match = sameFile(name, path) ? path : match;
        }
        return std::string(match.empty() ? name : match);
    }

    using Declared = std::pair<const char*, std::string>;

    TableBuilder& m_builder;
    std::map<std::uint32_t, std::vector<Declared>> m_files;
    std::map<Position, StackId> m_latest;
    StackId m_current = StackId::None;
    bool m_reportedMissing = false;
};

class PtxReader {
public:
    explicit PtxReader(std::string_view text) : m_rest(text), m_builder(text), m_lines(text, m_builder) {}

    ListingTables readPtx() {
        for (skipBlanks(); !m_rest.empty(); skipBlanks()) {
            if (m_builder.inFunction()) {
                readStatement();
            } else {
                readTopLevel();
            }
        }
        if (m_builder.inFunction()) {
            m_builder.problem(m_header, "this function is never closed");
        }
        return m_builder.finish();
    }

    // One statement to a line, and `;` starts a comment.
    ListingTables readAmd() {
        while (!m_rest.empty()) {
            const std::string_view line = trim(takeLine(m_rest));
            std::string_view rest = line;
            const std::string_view word = takeWord(rest, ";");
            if (word == ".loc") {
                m_lines.readLoc(rest);
            } else if (word == ".type" && rest.find("@function") != std::string_view::npos) {
                m_builder.beginFunction(std::string(takeWord(rest, ",")));
                m_lines.reset();
            } else if (word == ".size" || word == ".amdgpu_metadata") {
                m_builder.endFunction();
            } else if (m_builder.inFunction() && !word.empty() && !word.starts_with('.') && !word.ends_with(':')) {
                m_builder.addItem(trim(line.substr(0, line.find(';'))), word, m_lines.current());
            }
        }
        return m_builder.finish();
    }

private:
    void skipBlanks() {
        while (true) {
            m_rest.remove_prefix(std::min(m_rest.find_first_not_of(" \t\n"), m_rest.size()));
            if (m_rest.starts_with("//") || m_rest.starts_with('#')) {
                takeLine(m_rest);
            } else if (m_rest.starts_with("/*")) {
                m_rest.remove_prefix(std::min(m_rest.find("*/"), m_rest.size() - 2) + 2);
            } else {
                return;
            }
        }
    }

    // A header that reaches `{` before `;` is a definition.
    void readTopLevel() {
        const std::string_view start = m_rest;
        std::string_view line = takeLine(m_rest);
        std::string_view word = takeWord(line, "(");
        while (word == ".visible" || word == ".weak" || word == ".extern") {
            word = takeWord(line, "(");
        }
        if (word != ".entry" && word != ".func") {
            return;
        }
        m_rest = start.substr(static_cast<std::size_t>(line.data() - start.data()));
        skipBlanks();
        if (m_rest.starts_with('(')) {
            m_rest.remove_prefix(std::min(m_rest.find(')'), m_rest.size() - 1) + 1);
        }
        const std::string_view name = takeWord(m_rest, "({;");
        for (skipBlanks(); !m_rest.empty() && m_rest.front() != '{' && m_rest.front() != ';'; skipBlanks()) {
            const bool pragma = takeWord(m_rest, "{;") == ".pragma";
            m_rest.remove_prefix(pragma ? std::min(m_rest.find(';'), m_rest.size() - 1) + 1 : 0);
        }
        if (!m_rest.starts_with(';')) {
            m_header = word;
            m_builder.beginFunction(std::string(name));
            m_lines.reset();
        }
    }

    void readStatement() {
        const char first = m_rest.front();
        if (first == '{' || first == '}' || first == ';') {
            m_depth += static_cast<int>(first == '{') - static_cast<int>(first == '}');
            m_rest.remove_prefix(1);
            if (m_depth == 0) {
                m_builder.endFunction();
            }
            return;
        }
        std::string_view rest = m_rest;
        std::string_view word = takeWord(rest, ";,([{");
        if (word == ".loc") {
            m_rest = rest;
            m_lines.readLoc(takeLine(m_rest));
        } else if (first == '.') {
            m_rest.remove_prefix(
                std::min(m_rest.find_first_of(word.ends_with("targets") ? ";" : ";\n"), m_rest.size()));
        } else if (const std::size_t colon = word.find(':');
                   colon != std::string_view::npos && colon != word.find("::")) {
            m_rest.remove_prefix(colon + 1);
        } else if (trim(rest.substr(0, 8)).starts_with(':')) {
            m_rest = rest.substr(rest.find(':') + 1);
        } else {
            readInstruction(first == '@' ? takeWord(rest, ";,([{") : word);
        }
    }

    void readInstruction(std::string_view name) {
        const bool named = !name.empty() && name.front() >= 'a' && name.front() <= 'z';
        // Only a call, or a line that leaves a list open, goes on over a line's end.
        std::size_t end = m_rest.find_first_of(";\n");
        for (int lines = 0; named && end < m_rest.size() && m_rest[end] == '\n' && lines < kMostLines; ++lines) {
            const std::string_view before = trim(m_rest.substr(0, end));
            const std::string_view after = trim(m_rest.substr(end, 80));
            const bool open = before.ends_with(',') || before.ends_with('{') || before.ends_with(name) ||
                              after.find_first_of(";,{}[%") == 0;
            if (!open && !name.starts_with("call")) {
                break;
            }
            end = m_rest.find_first_of(";\n", end + 1);
        }
        const bool closed = end < m_rest.size() && m_rest[end] == ';';
        const std::string_view text = m_rest.substr(0, closed && named ? end + 1 : m_rest.find('\n'));
        if (!named) {
            m_builder.problem(text, "expected an instruction, not " + excerpt(text));
        } else if (name.data() < text.data() + text.size()) {
            m_builder.addItem(text, name, m_lines.current());
        }
        if (named && !closed) {
            m_builder.problem(text, fmt::format("in {}: expected ';'", excerpt(name)));
        }
        m_rest.remove_prefix(text.size());
    }

    static constexpr int kMostLines = 1024;

    std::string_view m_rest;
    TableBuilder m_builder;
    LineDirectives m_lines;
    std::string_view m_header;
    int m_depth = 0;
};

} // namespace

ListingTables readPtx(std::string_view text) {
    PtxReader reader(text);
    return text.find(".amdgcn_target") == std::string_view::npos ? reader.readPtx() : reader.readAmd();
}

} // namespace kdbg::ir
