#include "core/export/csv.h"

#include "core/base/output_file.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::exporter {
namespace {

/// Spreadsheets skip spaces before a formula, and some take the full-width signs too.
bool looksLikeFormula(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    return std::ranges::any_of(std::initializer_list<std::string_view>{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
                               [&](std::string_view sign) { return text.starts_with(sign); });
}

void appendText(std::string& record, std::string_view raw, char separator) {
    const std::string text = printable(raw);
    // A spreadsheet in many locales splits at semicolons, whatever the file meant.
    const bool isQuoted = text.find_first_of("\",;") != std::string::npos || text.find(separator) != std::string::npos;
    record += isQuoted ? "\"" : "";
    record += looksLikeFormula(text) ? "'" : "";
    for (std::size_t at = 0; at < text.size(); ++at) {
        record.append(text[at] == '"' ? 2 : 1, text[at]);
        if (text[at] == ';' && looksLikeFormula(std::string_view(text).substr(at + 1))) {
            record += '\'';
        }
    }
    record += isQuoted ? "\"" : "";
}

} // namespace

std::string textOf(const Cell& cell) {
    if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
        return std::to_string(*integer);
    }
    if (const auto* real = std::get_if<double>(&cell)) {
        return fmt::format("{}", *real);
    }
    const auto* text = std::get_if<std::string>(&cell);
    return text ? *text : std::string();
}

std::string csvRecord(std::span<const Cell> cells, char separator) {
    std::string record;
    for (const Cell& cell : cells) {
        if (&cell != cells.data()) {
            record += separator;
        }
        if (const auto* text = std::get_if<std::string>(&cell)) {
            appendText(record, *text, separator);
        } else {
            record += textOf(cell);
        }
    }
    // Readers skip an empty line.
    return (record.empty() ? "\"\"" : record) + '\n';
}

void writeCsv(const Table& table, const std::filesystem::path& path, const Progress& progress) {
    constexpr std::size_t kBytesAtATime = 1 << 20;
    OutputFile file(path, FileKind::Csv);
    std::vector<Cell> cells(table.columns.size());
    std::ranges::transform(table.columns, cells.begin(), &Column::name);
    std::string text = csvRecord(cells);
    for (std::size_t row = 0; row < table.rows; ++row) {
        std::ranges::transform(table.columns, cells.begin(), [&](const Column& column) { return column.cell(row); });
        text += csvRecord(cells);
        if (text.size() >= kBytesAtATime) {
            progress.report("Writing", static_cast<double>(row) / static_cast<double>(table.rows));
            file.write(text);
            text.clear();
        }
    }
    file.write(text);
    file.commit();
}

} // namespace kdbg::exporter
