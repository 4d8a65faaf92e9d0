#include "app/cli/output.h"

#include "core/base/files.h"
#include "core/base/input_files.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include <unistd.h>

namespace kdbg::cli {
namespace {

/// On a terminal, where a Chinese character takes two. fmt knows that, and pads accordingly.
std::size_t columnsOf(std::string_view text) {
    return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

} // namespace

Json textOrNull(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

std::string toText(const Json& json) {
    std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
    // JSON leaves U+0080 to U+009F as they are, and some terminals obey them.
    std::string escaped;
    std::size_t done = 0;
    for (std::size_t at = text.find('\xc2'); at != std::string::npos; at = text.find('\xc2', at + 1)) {
        if (const auto code = static_cast<unsigned char>(text[at + 1]); code < 0xa0) {
            escaped += fmt::format("{}\\u{:04x}", std::string_view(text).substr(done, at - done), code);
            done = at + 2;
        }
    }
    if (done == 0) {
        return text;
    }
    return escaped.append(text, done);
}

void printJson(const Json& json) {
    requireIntactInputs();
    fmt::print("{}\n", toText(json));
}

void JsonList::addText(std::string_view item) {
    constexpr std::size_t kPieceBytes = 1 << 20;
    if (m_pieces.empty() || m_pieces.back().size() + item.size() >= kPieceBytes) {
        m_pieces.emplace_back().reserve(kPieceBytes);
    }
    m_pieces.back().append(m_bytes == 0 ? "" : ",").append(item);
    m_bytes += item.size() + 1;
}

void JsonList::printIn(const Json& rest, std::string_view key) const {
    requireIntactInputs();
    std::string head = toText(rest);
    head.pop_back();
    fmt::print("{}{}{}:[", head, rest.empty() ? "" : ",", toText(key));
    for (const std::string& piece : m_pieces) {
        fmt::print("{}", piece);
    }
    fmt::print("]}}\n");
}

void printVerbatim(std::string_view text) {
    static const bool isTerminal = isatty(STDOUT_FILENO) != 0;
    while (isTerminal && !text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\t\n"), text.size());
        fmt::print("{}{}", printable(text.substr(0, end)), text.substr(end, 1));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    fmt::print("{}", text);
}

void printMessage(std::string_view message) {
    std::fflush(stdout);
    std::fputs(fmt::format("kdbg: {}\n", printable(message)).c_str(), stderr);
}

void finishOutput() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        failWithErrno("stdout", "write");
    }
}

Table::Table(std::vector<Column> columns) : m_columns(std::move(columns)), m_rows(1) {
    for (const Column& column : m_columns) {
        m_rows.front().push_back(column.title);
    }
}

void Table::addRow(std::vector<std::string> cells) {
    cells.resize(m_columns.size());
    for (std::string& cell : cells) {
        cell = printable(cell);
    }
    m_rows.push_back(std::move(cells));
}

void Table::print() const {
    std::vector<std::size_t> widths(m_columns.size());
    for (const auto& row : m_rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], columnsOf(row[column]));
        }
    }
    for (const auto& row : m_rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - columnsOf(row[column]), ' ');
            line += m_columns[column].align == Align::Left ? row[column] + padding : padding + row[column];
            line += "  ";
        }
        line.erase(line.find_last_not_of(' ') + 1);
        fmt::print("{}\n", line);
    }
}

} // namespace kdbg::cli
