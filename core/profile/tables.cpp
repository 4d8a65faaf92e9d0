#include "core/profile/tables.h"

#include "core/analysis/launches/table_builder.h"
#include "core/profile/groups.h"
#include "core/session/clocks.h"
#include "core/session/host_work.h"

namespace kdbg::profile {
namespace {

using analysis::TableBuilder;
using analysis::when;
using session::Scope;
using session::Session;

/// A table of rows that it keeps, and with them whatever they point into.
template <typename Row>
auto builderOf(std::vector<Row> rows, std::shared_ptr<const void> owner = nullptr) {
    const auto kept = std::make_shared<const std::vector<Row>>(std::move(rows));
    return TableBuilder(kept->size(),
                        [kept, owner = std::move(owner)](std::size_t row) -> const Row& { return (*kept)[row]; });
}

struct TimedRow {
    std::int64_t start = 0;
    std::int64_t duration = 0;
    const GpuRun* run = nullptr;

    std::int64_t end() const { return start + duration; }
};

template <typename Builder>
void addRunColumns(Builder& rows, const Session& session) {
    rows.addTimes(session::extentOf(session).begin, [](const TimedRow&) { return true; });
    rows.addProcess(session, [](const TimedRow& row) { return row.run->process; });
    rows.add("device", [](const TimedRow& row) { return row.run->device; });
    rows.add("step", [](const TimedRow& row) { return row.run->stepAt(row.start); });
    rows.add("steady", [](const TimedRow& row) { return row.run->isSteady(row.start); });
}

exporter::Table opTable(const Session& session, const Scope& /*scope*/) {
    const auto profile = std::make_shared<const Profile>(session);
    std::vector<Group> groups = groupLaunches(*profile, ByOp | ByModule | ByLine);
    std::erase_if(groups, [](const Group& group) { return group.origin.op.empty(); });
    auto rows = builderOf(std::move(groups), profile);
    rows.addOrigin([](const Group& row) -> auto& { return row.origin; });
    rows.add("count", [](const Group& row) { return row.whole.calls; });
    rows.add("launches", [](const Group& row) { return row.whole.launches; });
    rows.add("total_ns", [](const Group& row) { return row.whole.ns; });
    rows.add("steady_ns", [](const Group& row) { return row.steady.ns; });
    rows.add("total_flops", &Group::flops);
    rows.add("total_bytes", &Group::bytes);
    rows.add("total_limit_ns", &Group::limitNs);
    rows.add("bound",
             [](const Group& row) { return row.limit ? std::optional(boundNameOf(*row.limit)) : std::nullopt; });
    return rows.take();
}

exporter::Table idleTable(const Session& session, const Scope& /*scope*/) {
    struct Row : TimedRow {
        IdleCause cause{};
        const analysis::LaunchOrigin* origin = nullptr;
    };
    const auto recording = std::make_shared<const Recording>(session);
    std::vector<Row> pieces;
    for (const GpuRun& run : recording->runs) {
        explainGaps(*recording, run, [&](const IdlePiece& piece) {
            pieces.push_back({{piece.time.begin, piece.time.length(), &run},
                              piece.blame.cause,
                              &originOf(*recording, piece.blame, piece.next)});
        });
    }
    auto rows = builderOf(std::move(pieces), recording);
    rows.add("cause", [](const Row& row) { return nameOf(row.cause); });
    addRunColumns(rows, session);
    rows.addOrigin([](const Row& row) -> auto& { return *row.origin; });
    return rows.take();
}

exporter::Table stepTable(const Session& session, const Scope& /*scope*/) {
    const auto recording = std::make_shared<const Recording>(session);
    std::vector<TimedRow> steps;
    for (const GpuRun& run : recording->runs) {
        for (const Loop& loop : run.loops) {
            for (std::size_t step = 0; step < loop.steps(); ++step) {
                steps.push_back({loop.boundaries[step], loop.boundaries[step + 1] - loop.boundaries[step], &run});
            }
        }
    }
    auto rows = builderOf(std::move(steps), recording);
    addRunColumns(rows, session);
    return rows.take();
}

const session::HostWork& hostWorkOf(const Session& session) {
    static const session::HostWork kNone;
    return session.host ? *session.host : kNone;
}

/// For rows that have times, a thread and a site.
template <typename Builder>
void addHostColumns(Builder& rows, const Session& session) {
    const session::HostWork& host = hostWorkOf(session);
    rows.addTimes(session::extentOf(session).begin, [](const auto&) { return true; });
    rows.addProcess(session, [&host](const auto& row) { return host[row.thread].process; });
    rows.add("thread", [&host](const auto& row) { return host[row.thread].id; });
    rows.addOrigin([origins = std::make_shared<analysis::LaunchOrigins>(session)](const auto& row) -> auto& {
        return (*origins)[row.site];
    });
}

exporter::Table hostCallTable(const Session& session, const Scope& /*scope*/) {
    using Row = const session::HostCall&;
    const session::HostWork& host = hostWorkOf(session);
    TableBuilder rows(host.calls.size(), [&host](std::size_t row) -> Row { return host.calls[row]; });
    rows.add("name", [&host](Row row) { return host[row.function].name; });
    rows.add("kind", [&host](Row row) { return nameOf(host[row.function].kind); });
    rows.add("correlation", [](Row row) { return when(row.correlation != 0, row.correlation); });
    addHostColumns(rows, session);
    return rows.take();
}

exporter::Table compilationTable(const Session& session, const Scope& /*scope*/) {
    using Row = const session::Compilation&;
    auto rows = builderOf(hostWorkOf(session).compilations);
    rows.add("name", &session::Compilation::name);
    rows.add("compiler", [](Row row) { return nameOf(row.compiler); });
    rows.add("cached", &session::Compilation::isCached);
    rows.add("arguments", [](Row row) {
        std::string text;
        for (const session::Specialisation& each : row.specialisations) {
            text += fmt::format("{}{}={}", text.empty() ? "" : "; ", each.name, each.value);
        }
        return when(!text.empty(), text);
    });
    rows.add("reason", [](Row row) { return when(!row.reason.empty(), row.reason); });
    addHostColumns(rows, session);
    return rows.take();
}

exporter::Table trialTable(const Session& session, const Scope& /*scope*/) {
    struct Row : session::TuningTrial {
        std::size_t round = 0;
        const session::Tuning* tuning = nullptr;
    };
    std::vector<Row> trials;
    for (std::size_t round = 0; const session::Tuning& tuning : hostWorkOf(session).tunings) {
        for (const session::TuningTrial& trial : tuning.trials) {
            trials.push_back({trial, round, &tuning});
        }
        ++round;
    }
    auto rows = builderOf(std::move(trials));
    rows.add("round", &Row::round);
    rows.add("name", [](const Row& row) { return row.tuning->name; });
    rows.add("tuner", [](const Row& row) { return nameOf(row.tuning->tuner); });
    rows.add("config", &Row::config);
    rows.add("time_ns", &Row::timeNs);
    rows.add("chosen", &Row::isChosen);
    return rows.take();
}

} // namespace

const analysis::Tables& allTables() {
    static const analysis::Tables kTables = [] {
        analysis::Tables tables = analysis::launchTables();
        tables.insert(tables.end(), {{"ops", opTable},
                                     {"idle", idleTable},
                                     {"steps", stepTable},
                                     {"host_calls", hostCallTable},
                                     {"compilations", compilationTable},
                                     {"trials", trialTable}});
        return tables;
    }();
    return kTables;
}

} // namespace kdbg::profile
