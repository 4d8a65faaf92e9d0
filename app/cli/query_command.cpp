#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/analysis/launches/query.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace kdbg::cli {
namespace {

using analysis::Query;
using exporter::Cell;
using Row = std::vector<Cell>;

/// An answer is held whole, so that an error halfway leaves no half of it on stdout.
constexpr std::size_t kLargestAnswer = 512 << 20;

struct QueryOptions {
    /// The last of its paths is the SQL.
    Inputs inputs;
    bool csv = false;
};

void requireRoom(std::size_t bytes) {
    if (bytes > kLargestAnswer) {
        fail("the answer is larger than the limit of {}; add a LIMIT, or use --csv, which has none",
             formatBytes(kLargestAnswer));
    }
}

Json cellAsJson(const Cell& cell) {
    return std::visit(
        []<typename Value>(const Value& value) {
            if constexpr (std::is_same_v<Value, std::monostate>) {
                return Json();
            } else {
                return Json(value);
            }
        },
        cell);
}

JsonList jsonRowsOf(Query& query, const Progress& progress) {
    JsonList rows;
    while (const std::optional<Row> row = query.next(progress)) {
        Json cells = Json::array();
        std::ranges::transform(*row, std::back_inserter(cells), cellAsJson);
        rows.add(cells);
        requireRoom(rows.bytes());
    }
    return rows;
}

void printAsCsv(Query& query) {
    std::optional<Row> row = query.next(terminalProgress());
    // Rows that may reach the terminal, through a pipe too, would mix with the line of progress.
    std::error_code unknown;
    const Progress progress =
        std::filesystem::is_regular_file("/proc/self/fd/1", unknown) ? terminalProgress() : Progress();
    const std::vector<std::string> names = query.columns();
    fmt::print("{}", exporter::csvRecord(Row(names.begin(), names.end())));
    for (; row; row = query.next(progress)) {
        fmt::print("{}", exporter::csvRecord(*row));
    }
}

Table tableOf(Query& query, const Progress& progress) {
    std::optional<Row> row = query.next(progress);
    std::vector<Table::Column> columns;
    for (const std::string& name : query.columns()) {
        const bool isText = !row || std::holds_alternative<std::string>((*row)[columns.size()]);
        columns.push_back({printable(name), isText ? Table::Align::Left : Table::Align::Right});
    }
    Table table(std::move(columns));
    for (std::size_t bytes = 0; row; row = query.next(progress)) {
        std::vector<std::string> cells;
        for (const Cell& cell : *row) {
            cells.push_back(std::holds_alternative<std::monostate>(cell) ? "NULL" : exporter::textOf(cell));
            bytes += cells.back().size() + 2 * sizeof(std::string);
        }
        requireRoom(bytes);
        table.addRow(std::move(cells));
    }
    return table;
}

int runQuery(QueryOptions options) {
    if (options.inputs.paths.size() < 2) {
        fail("SQL is required (see kdbg query --help)");
    }
    const std::string sql = options.inputs.paths.back();
    options.inputs.paths.pop_back();
    const session::Session session = options.inputs.open();
    Query query(session, {session, options.inputs.kernelSelector()}, sql, profile::allTables());
    if (options.inputs.json) {
        const JsonList rows = jsonRowsOf(query, terminalProgress());
        rows.printIn({{"columns", query.columns()}}, "rows");
    } else if (options.csv) {
        printAsCsv(query);
    } else {
        const Table table = tableOf(query, terminalProgress());
        table.print();
    }
    return kExitFine;
}

std::string describeTables() {
    std::string text = "Tables:";
    for (const std::string& table : analysis::namesOf(profile::allTables())) {
        text += fmt::format("\n{}({})", table, fmt::join(analysis::columnsOf(table, profile::allTables()), ", "));
    }
    return text;
}

} // namespace

Action defineQuery(CLI::App& command) {
    auto options = std::make_shared<QueryOptions>();
    command.description("Run a SELECT over launches, kernels, ops, idle time and tensors");
    command.usage("kdbg query [OPTIONS] INPUT... SQL");
    options->inputs.addTo(command);
    command.add_flag("--csv", options->csv, "Print CSV")->excludes("--json");
    command.footer(describeTables);
    return [options] { return runQuery(*options); };
}

} // namespace kdbg::cli
