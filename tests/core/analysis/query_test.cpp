#include "core/analysis/launches/query.h"
#include "tests/support/made_up_session.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace kdbg::analysis {
namespace {

/// Short ranges of about five launches each, a few that hold everything, and some with no correlations.
session::Session sessionWithRanges(std::uint32_t launches) {
    session::Session session = test::madeUpSession(3, launches);
    const auto thread = session.ranges.intern(timeline::RangeTrack{ProcessId{0}, "thread 1"});
    std::mt19937 random(5);
    for (std::uint32_t index = 0; index < launches / 5; ++index) {
        const bool isLong = index < 2;
        const auto first = static_cast<std::uint32_t>(isLong ? 1 : random() % launches);
        const auto last = static_cast<std::uint32_t>(isLong ? launches : first + random() % 10);
        const timeline::Launch& launch = session.launches[LaunchId{first}];
        const auto label = session.ranges.intern(timeline::RangeLabel{index % 3 == 0 ? "add" : "12", "nvtx"});
        session.ranges.add({launch.start, isLong ? std::int64_t{10'000} * launches : launch.duration % 9000, label,
                            thread, first, index % 7 == 6 ? 0 : last});
    }
    session.launches.mark(LaunchId{4}, timeline::Untimed);
    return session;
}

std::vector<std::vector<exporter::Cell>> answerTo(const session::Session& session, const std::string& sql,
                                                  const Progress& progress = {}) {
    std::vector<std::vector<exporter::Cell>> rows;
    Query query(session, {session, {}}, sql, launchTables());
    while (auto row = query.next(progress)) {
        rows.push_back(std::move(*row));
    }
    return rows;
}

const std::string kSameProcess = "l.pid = r.pid AND l.host = r.host";
const std::vector<std::string> kRangeJoins = {
    "l.correlation BETWEEN r.first_correlation AND r.last_correlation",
    kSameProcess + " AND r.first_correlation <= l.correlation AND r.last_correlation >= l.correlation",
    "l.duration_ns > 100 AND l.start_ns BETWEEN r.start_ns AND r.end_ns",
    "l.start_ns >= r.start_ns AND l.end_ns <= r.end_ns",
    "l.start_ns < r.end_ns AND l.end_ns > r.start_ns",
    "l.correlation = r.first_correlation",
};

} // namespace

TEST_CASE("a join gives the rows that trying every pair gives") {
    std::vector<std::string> conditions = kRangeJoins;
    conditions.insert(conditions.end(),
                      {"l.name = r.name AND l.number < r.first_correlation / 2.5", "l.name < r.name AND l.number = 7",
                       "l.number <= r.name AND l.number > r.last_correlation", "CAST(l.number AS INT) = r.name",
                       "r.name > CAST(l.number AS INT)", "l.correlation IN (r.first_correlation, r.last_correlation)",
                       "l.number = r.first_correlation OR l.number = r.last_correlation"});
    const session::Session session = sessionWithRanges(200);
    for (const std::string& condition : conditions) {
        for (const char* tables : {"ranges r LEFT JOIN launches l", "launches l LEFT JOIN ranges r"}) {
            const auto rowsWhere = [&](const std::string& test) {
                return answerTo(session,
                                fmt::format("SELECT r.rowid, l.rowid FROM {} ON {} ORDER BY 1, 2", tables, test));
            };
            INFO(tables << " ON " << condition);
            // SQLite cannot pass on a comparison that is inside a function.
            CHECK(rowsWhere(condition) == rowsWhere("ifnull(" + condition + ", 0)"));
        }
    }
}

TEST_CASE("joining ranges to launches takes steps in proportion to the rows, whichever table comes first") {
    const session::Session session = sessionWithRanges(5000);
    for (const std::string& condition : kRangeJoins) {
        for (const char* query : {"SELECT r.name, count(*) FROM ranges r JOIN launches l ON {} GROUP BY 1",
                                  "SELECT count(r.name) FROM launches l LEFT JOIN ranges r ON {}",
                                  "SELECT sum((SELECT count(*) FROM launches l WHERE {})) FROM ranges r"}) {
            // A report comes every 50,000 of SQLite's steps. Trying every pair would make over 400.
            int reports = 0;
            answerTo(session, fmt::format(fmt::runtime(query), condition),
                     Progress([&](std::string_view, double) { return ++reports > 0; }));
            INFO(query << condition);
            CHECK(reports < 40);
        }
    }
}

} // namespace kdbg::analysis
