#include "core/analysis/launches/query.h"

#include "core/analysis/launches/query_index.h"
#include "core/base/error.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <map>
#include <utility>

namespace kdbg::analysis {
namespace {

using exporter::Cell;

constexpr int kLongestValue = 64 << 20;
constexpr sqlite3_int64 kMostMemory = sqlite3_int64{4} << 30;
constexpr int kStepsBetweenReports = 50'000;

/// One way in which a statement looks rows up.
struct Plan {
    /// In the order of the values that SQLite gives for them.
    std::vector<RowIndex::Condition> conditions;
    /// Made at the second look-up, since one scan is cheaper than an index.
    std::optional<RowIndex> index;
    bool wasUsed = false;
};

/// What SQLite's callbacks share. They cannot throw, so they leave their exception here.
struct Shared {
    const session::Session& session;
    session::Scope scope;
    const Tables& makers;
    std::exception_ptr failure;
    /// Set while a row is being looked for.
    const Progress* progress = nullptr;
    /// Made when first read.
    std::map<std::string, exporter::Table> tables;
    /// All that were offered to SQLite, by their numbers.
    std::deque<Plan> plans;
    /// The values of each median in progress, by the address that SQLite gives it.
    std::map<const void*, std::vector<double>> medians;

    template <typename Work>
    int guarded(Work work) noexcept {
        try {
            work();
            return SQLITE_OK;
        } catch (...) {
            failure = std::current_exception();
            return SQLITE_ERROR;
        }
    }
};

struct VirtualTable : sqlite3_vtab {
    Shared* shared = nullptr;
    std::string name;
};

struct Cursor : sqlite3_vtab_cursor {
    const exporter::Table* table = nullptr;
    std::size_t row = 0;
    /// Absent in a scan of every row.
    std::optional<RowIndex::Search> search;

    VirtualTable& owner() const { return *static_cast<VirtualTable*>(pVtab); }
    void takeMatch() { row = search->next().value_or(table->rows); }
};

Cursor& cursorOf(sqlite3_vtab_cursor* cursor) {
    return *static_cast<Cursor*>(cursor);
}

Cell cellOfSqlValue(sqlite3_value* value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return std::int64_t{sqlite3_value_int64(value)};
    case SQLITE_FLOAT: return sqlite3_value_double(value);
    default: {
        const auto* data = static_cast<const char*>(sqlite3_value_blob(value));
        return std::string(std::string_view(data, static_cast<std::size_t>(sqlite3_value_bytes(value))));
    }
    }
}

int connect(sqlite3* database, void* context, int /*count*/, const char* const* arguments, sqlite3_vtab** result,
            char** /*error*/) {
    auto* shared = static_cast<Shared*>(context);
    return shared->guarded([&] {
        const std::string sql =
            fmt::format(R"(CREATE TABLE x ("{}"))", fmt::join(columnsOf(arguments[0], shared->makers), R"(", ")"));
        if (sqlite3_declare_vtab(database, sql.c_str()) != SQLITE_OK) {
            fail("{}", sqlite3_errmsg(database));
        }
        *result = new VirtualTable{{}, shared, arguments[0]};
    });
}

std::optional<RowIndex::Test> testOf(sqlite3_index_info* request, int number) {
    const auto& constraint = request->aConstraint[number];
    if (!constraint.usable || constraint.iColumn < 0 ||
        sqlite3_stricmp(sqlite3_vtab_collation(request, number), "BINARY") != 0) {
        return std::nullopt;
    }
    switch (constraint.op) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return RowIndex::Test::Equal;
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_GT: return RowIndex::Test::AtLeast;
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_LT: return RowIndex::Test::AtMost;
    default: return std::nullopt;
    }
}

/// Offers one look-up for all the comparisons with other tables. SQLite still tests each row that it gives.
int bestIndex(sqlite3_vtab* table, sqlite3_index_info* request) {
    Shared& shared = *static_cast<VirtualTable*>(table)->shared;
    return shared.guarded([&] {
        request->idxNum = static_cast<int>(shared.plans.size());
        Plan& plan = shared.plans.emplace_back();
        // Only the ratios matter: they make SQLite put innermost the table that is bounded from the most sides.
        double rows = 1e6;
        for (int number = 0; number < request->nConstraint; ++number) {
            const std::optional<RowIndex::Test> test = testOf(request, number);
            sqlite3_value* literal = nullptr;
            if (test && sqlite3_vtab_rhs_value(request, number, &literal) != SQLITE_OK) {
                plan.conditions.push_back({static_cast<std::size_t>(request->aConstraint[number].iColumn), *test});
                request->aConstraintUsage[number].argvIndex = static_cast<int>(plan.conditions.size());
                rows /= test == RowIndex::Test::Equal ? 300 : 30;
            }
        }
        request->estimatedRows = static_cast<sqlite3_int64>(rows) + 1;
        request->estimatedCost = rows + 1;
    });
}

int filter(sqlite3_vtab_cursor* opened, int planNumber, const char* /*name*/, int count, sqlite3_value** values) {
    Cursor& cursor = cursorOf(opened);
    Shared& shared = *cursor.owner().shared;
    return shared.guarded([&] {
        const std::string& name = cursor.owner().name;
        if (!shared.tables.contains(name)) {
            shared.tables.emplace(name, makeTable(shared.session, shared.scope, name, shared.makers));
        }
        cursor.table = &shared.tables.at(name);
        cursor.row = 0;
        cursor.search.reset();
        Plan& plan = shared.plans.at(static_cast<std::size_t>(planNumber));
        if (plan.conditions.empty() || !std::exchange(plan.wasUsed, true)) {
            return;
        }
        if (!plan.index) {
            plan.index.emplace(*cursor.table, plan.conditions);
        }
        std::vector<Cell> bounds(static_cast<std::size_t>(count));
        std::transform(values, values + count, bounds.begin(), cellOfSqlValue);
        cursor.search = plan.index->search(bounds);
        cursor.takeMatch();
    });
}

int giveColumn(sqlite3_vtab_cursor* opened, sqlite3_context* result, int column) {
    const Cursor& cursor = cursorOf(opened);
    return cursor.owner().shared->guarded([&] {
        const Cell cell = cursor.table->columns[static_cast<std::size_t>(column)].cell(cursor.row);
        if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
            sqlite3_result_int64(result, *integer);
        } else if (const auto* real = std::get_if<double>(&cell)) {
            sqlite3_result_double(result, *real);
        } else if (const auto* text = std::get_if<std::string>(&cell)) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast
            sqlite3_result_text64(result, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
        }
    });
}

sqlite3_module makeModule() {
    sqlite3_module module{};
    module.xConnect = connect;
    module.xBestIndex = bestIndex;
    module.xDisconnect = [](sqlite3_vtab* table) {
        delete static_cast<VirtualTable*>(table);
        return SQLITE_OK;
    };
    module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
        return static_cast<VirtualTable*>(table)->shared->guarded([&] { *cursor = new Cursor{}; });
    };
    module.xClose = [](sqlite3_vtab_cursor* cursor) {
        delete &cursorOf(cursor);
        return SQLITE_OK;
    };
    module.xFilter = filter;
    module.xNext = [](sqlite3_vtab_cursor* opened) {
        if (Cursor& cursor = cursorOf(opened); cursor.search) {
            cursor.takeMatch();
        } else {
            ++cursor.row;
        }
        return SQLITE_OK;
    };
    module.xEof = [](sqlite3_vtab_cursor* cursor) {
        return cursorOf(cursor).row >= cursorOf(cursor).table->rows ? 1 : 0;
    };
    module.xColumn = giveColumn;
    module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
        *id = static_cast<sqlite3_int64>(cursorOf(cursor).row);
        return SQLITE_OK;
    };
    return module;
}

Shared& sharedOf(sqlite3_context* context) {
    return *static_cast<Shared*>(sqlite3_user_data(context));
}

void addToMedian(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
    const int status = sharedOf(context).guarded([&] {
        if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
            sharedOf(context).medians[sqlite3_aggregate_context(context, 1)].push_back(
                sqlite3_value_double(arguments[0]));
        }
    });
    if (status != SQLITE_OK) {
        sqlite3_result_error_nomem(context);
    }
}

void finishMedian(sqlite3_context* context) {
    auto entry = sharedOf(context).medians.extract(sqlite3_aggregate_context(context, 0));
    if (entry && !entry.mapped().empty()) {
        std::vector<double>& values = entry.mapped();
        const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
        std::ranges::nth_element(values, upper);
        const double lower = values.size() % 2 == 1 ? *upper : *std::max_element(values.begin(), upper);
        sqlite3_result_double(context, (lower + *upper) / 2);
    }
}

int reportProgress(void* context) {
    auto* shared = static_cast<Shared*>(context);
    return shared->guarded([&] {
        if (shared->progress != nullptr) {
            shared->progress->report("Running the query", Progress::kUnknown);
        }
    });
}

int authorise(void* /*context*/, int action, const char* /*first*/, const char* second, const char* /*database*/,
              const char* /*trigger*/) {
    const bool isHarmlessFunction = action == SQLITE_FUNCTION && sqlite3_stricmp(second, "load_extension") != 0 &&
                                    sqlite3_stricmp(second, "fts3_tokenizer") != 0;
    return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE || isHarmlessFunction
               ? SQLITE_OK
               : SQLITE_DENY;
}

} // namespace

struct Query::State {
    Shared shared;
    std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> database{nullptr, &sqlite3_close_v2};
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement{nullptr, &sqlite3_finalize};

    void check(int status) const {
        if (shared.failure) {
            std::rethrow_exception(shared.failure);
        }
        const std::string_view cause = sqlite3_errmsg(database.get());
        if (status == SQLITE_AUTH || cause.ends_with("may not be modified") || cause.starts_with("not authorized")) {
            fail("SQL: a query can only read, with SELECT");
        }
        if (cause.starts_with("no such table")) {
            fail("SQL: {}; the tables are {}", cause, fmt::join(namesOf(shared.makers), ", "));
        }
        if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
            fail("SQL: {}{}", cause, cause.starts_with("no such column") ? " (kdbg query --help lists them)" : "");
        }
    }

    void open() {
        sqlite3* handle = nullptr;
        const int status = sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
        database.reset(handle);
        check(status);
        sqlite3_hard_heap_limit64(kMostMemory);
        sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
        sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kLongestValue);
        sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
        sqlite3_drop_modules(handle, nullptr);
        check(sqlite3_exec(handle, "PRAGMA temp_store = MEMORY", nullptr, nullptr, nullptr));
        check(sqlite3_create_function(handle, "median", 1, SQLITE_UTF8, &shared, nullptr, addToMedian, finishMedian));
        static const sqlite3_module module = makeModule();
        for (const std::string& name : namesOf(shared.makers)) {
            check(sqlite3_create_module(handle, name.c_str(), &module, &shared));
            // Connects the table now: doing so is more than the authoriser allows.
            prepare("SELECT 1 FROM " + name);
        }
        sqlite3_set_authorizer(handle, authorise, nullptr);
        sqlite3_progress_handler(handle, kStepsBetweenReports, reportProgress, &shared);
    }

    /// Prepares the first statement, and returns the text after it. Leaves none if there are only comments.
    std::string_view prepare(std::string_view sql) {
        sqlite3_stmt* handle = nullptr;
        const char* rest = nullptr;
        statement.reset();
        const int status = sqlite3_prepare_v2(database.get(), sql.data(), static_cast<int>(sql.size()), &handle, &rest);
        statement.reset(handle);
        check(status);
        return sql.substr(static_cast<std::size_t>(rest - sql.data()));
    }
};

Query::Query(const session::Session& session, const session::Scope& scope, std::string_view sql, const Tables& tables)
    : m_state(std::make_unique<State>(Shared{session, scope, tables})) {
    m_state->open();
    m_state->prepare(m_state->prepare(sql));
    if (m_state->statement) {
        fail("SQL: give one statement at a time");
    }
    m_state->prepare(sql);
    if (!m_state->statement) {
        fail("SQL: the query is empty");
    }
    if (sqlite3_stmt_readonly(m_state->statement.get()) == 0) {
        m_state->check(SQLITE_AUTH);
    }
}

Query::~Query() = default;

std::vector<std::string> Query::columns() const {
    std::vector<std::string> names(static_cast<std::size_t>(sqlite3_column_count(m_state->statement.get())));
    for (int column = 0; std::string& name : names) {
        name = sqlite3_column_name(m_state->statement.get(), column++);
    }
    return names;
}

std::optional<std::vector<Cell>> Query::next(const Progress& progress) {
    sqlite3_stmt* statement = m_state->statement.get();
    m_state->shared.progress = &progress;
    const int status = sqlite3_step(statement);
    m_state->shared.progress = nullptr;
    if (status != SQLITE_ROW) {
        m_state->check(status);
        return std::nullopt;
    }
    std::vector<Cell> row(static_cast<std::size_t>(sqlite3_column_count(statement)));
    for (int column = 0; Cell& cell : row) {
        cell = cellOfSqlValue(sqlite3_column_value(statement, column++));
    }
    return row;
}

} // namespace kdbg::analysis
