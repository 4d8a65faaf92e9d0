#include "core/analysis/launches/tables.h"

#include "core/analysis/launches/call_tables.h"
#include "core/analysis/launches/launch_summary.h"
#include "core/analysis/launches/table_builder.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/session/clocks.h"
#include "core/session/schema.h"
#include "core/timeline/launch_order.h"
#include "core/timeline/marks.h"

#include <algorithm>
#include <memory>

namespace kdbg::analysis {
namespace {

using exporter::Table;
using session::Session;
using timeline::Launch;
using timeline::Setup;

struct NumberedLaunch : Launch {
    std::size_t number = 0;
    const Setup* how = nullptr;
};

/// Kernel launches, or else copies and memsets, in order of start.
Table launchTable(const Session& session, const session::Scope& scope, bool kernels) {
    const timeline::LaunchTable& table = session.launches;
    const auto ids = std::make_shared<std::vector<LaunchId>>(timeline::inOrderOfStart(table, kernels));
    const auto numbers = std::make_shared<std::vector<std::uint32_t>>();
    for (std::uint32_t number = 0; const LaunchId id : *ids) {
        if (scope.covers(table.setupOf(id).kernel) && scope.launch().value_or(id) == id) {
            numbers->push_back(number);
        }
        ++number;
    }
    TableBuilder rows(numbers->size(), [&table, ids, numbers](std::size_t row) {
        const Launch& launch = table[(*ids)[(*numbers)[row]]];
        return NumberedLaunch{launch, (*numbers)[row], &table.setupOf(launch)};
    });
    using Row = const NumberedLaunch&;
    if (kernels) {
        rows.add("number", &NumberedLaunch::number);
        rows.add("kernel", [](Row row) { return row.how->kernel; });
    }
    rows.add("name", [&session](Row row) { return nameOf(session, *row.how); });
    rows.addTimes(session::extentOf(session).begin, [](Row row) { return !row.has(timeline::Untimed); });
    rows.addProcess(session, [&table](Row row) { return table.trackOf(row).process; });
    rows.add("device", [&table](Row row) { return table.trackOf(row).device; });
    rows.add("stream", [&table](Row row) { return table.trackOf(row).stream; });
    rows.add("correlation", [](Row row) { return when(row.correlation != 0, row.correlation); });
    rows.add("graph_node", [](Row row) { return when(row.graphNode != 0, row.graphNode); });
    if (kernels) {
        rows.add("grid", [](Row row) { return row.how->grid; });
        rows.add("block", [](Row row) { return row.how->block; });
        rows.add("registers", [](Row row) { return row.how->registers; });
        rows.add("shared_bytes", [](Row row) { return row.how->sharedBytes; });
        rows.add("local_bytes", [](Row row) { return row.how->localBytes; });
        rows.add("autotune_trial", [](Row row) { return row.has(timeline::AutotuneTrial); });
    } else {
        rows.add("bytes", [](Row row) { return row.how->bytes; });
    }
    rows.add("marks", [](Row row) { return timeline::markNames(row); });
    rows.addOrigin(
        [origins = std::make_shared<LaunchOrigins>(session)](Row row) -> auto& { return (*origins)[row.setup]; });
    if (kernels) {
        rows.add("call", [](Row row) { return row.how->call; });
    }
    return rows.take();
}

Table kernelTable(const Session& session, const session::Scope& scope) {
    const auto groups = std::make_shared<std::vector<LaunchGroup>>(summariseLaunches(session, scope));
    std::erase_if(*groups, [](const LaunchGroup& group) { return !group.kernel; });
    addKernelsWithoutLaunches(session, scope, *groups);
    TableBuilder rows(groups->size(), [groups](std::size_t row) -> const LaunchGroup& { return (*groups)[row]; });
    using Row = const LaunchGroup&;
    const auto time = [](auto field) {
        return [field](Row row) { return when(row.times.has_value(), row.times.value_or(Times()).*field); };
    };
    rows.add("id", &LaunchGroup::kernel);
    rows.add("name", &LaunchGroup::name);
    rows.add("variant", [labels = variantLabels(session)](Row row) {
        return when(!labels[indexOf(*row.kernel)].empty(), labels[indexOf(*row.kernel)]);
    });
    rows.add("count", &LaunchGroup::count);
    rows.add("total_ns", time(&Times::total));
    rows.add("median_ns", time(&Times::median));
    rows.add("spread_ns", time(&Times::spread));
    rows.add("min_ns", time(&Times::shortest));
    rows.add("max_ns", time(&Times::longest));
    rows.add("registers", [](Row row) { return row.common.registers; });
    rows.add("shared_bytes", [](Row row) { return row.common.sharedBytes; });
    rows.add("local_bytes", [](Row row) { return row.common.localBytes; });
    rows.add("binary", [&session](Row row) {
        const std::optional<Hash>& binary = session[*row.kernel].binary;
        return when(binary.has_value(), binary.value_or(Hash()).hex());
    });
    return rows.take();
}

Table rangeTable(const Session& session) {
    const timeline::RangeTable& table = session.ranges;
    using Row = const timeline::Range&;
    TableBuilder rows(table.size(), [&table](std::size_t row) -> Row { return table.all()[row]; });
    rows.add("name", [&table](Row row) { return table.labelOf(row).name; });
    rows.add("category", [&table](Row row) { return table.labelOf(row).category; });
    rows.addTimes(session::extentOf(session).begin, [](Row) { return true; });
    rows.addProcess(session, [&table](Row row) { return table.trackOf(row).process; });
    rows.add("thread", [&table](Row row) { return table.trackOf(row).name; });
    rows.add("first_correlation", [](Row row) { return when(row.lastCorrelation != 0, row.firstCorrelation); });
    rows.add("last_correlation", [](Row row) { return when(row.lastCorrelation != 0, row.lastCorrelation); });
    return rows.take();
}

Table tensorTable(const Session& session, const session::Scope& scope) {
    std::vector<TensorId> ids;
    for (std::uint32_t id = 0; id < session.tensors.size(); ++id) {
        if (scope.covers(session.tensors[id].origin)) {
            ids.push_back(TensorId{id});
        }
    }
    const auto order = ids.empty() ? nullptr : std::make_shared<timeline::LaunchOrder>(session.launches);
    TableBuilder rows(ids.size(), [&session, ids](std::size_t row) -> auto& { return session[ids[row]]; });
    using Row = const tensor::Tensor&;
    rows.add("id", [&session](Row row) { return &row - session.tensors.data(); });
    rows.add("name", &tensor::Tensor::name);
    rows.add("dtype", [](Row row) { return nameOf(row.type); });
    rows.add("shape", &tensor::Tensor::shape);
    rows.add("source", [](Row row) { return session::kTensorSources.at(indexOf(row.origin.source)); });
    rows.add("kernel", [](Row row) { return row.origin.kernel; });
    rows.add("launch",
             [order](Row row) { return row.origin.launch ? order->numberOf(*row.origin.launch) : std::nullopt; });
    rows.add("program", [](Row row) { return row.origin.program; });
    rows.add("iteration", [](Row row) { return row.origin.iteration; });
    rows.add("missing", &tensor::Tensor::missing);
    return rows.take();
}

} // namespace

const Tables& launchTables() {
    static const Tables kTables{
        {"launches",
         [](const Session& session, const session::Scope& scope) { return launchTable(session, scope, true); }},
        {"transfers",
         [](const Session& session, const session::Scope& scope) { return launchTable(session, scope, false); }},
        {"kernels", kernelTable},
        {"ranges", [](const Session& session, const session::Scope&) { return rangeTable(session); }},
        {"tensors", tensorTable},
        {"calls", callTable},
        {"arguments", argumentTable}};
    return kTables;
}

std::vector<std::string> namesOf(const Tables& tables) {
    std::vector<std::string> names(tables.size());
    std::ranges::transform(tables, names.begin(), &TableMaker::name);
    return names;
}

Table makeTable(const Session& session, const session::Scope& scope, std::string_view name, const Tables& tables) {
    const auto table = std::ranges::find(tables, name, &TableMaker::name);
    if (table == tables.end()) {
        throw Error(describeNoMatch("table", name, namesOf(tables)));
    }
    return table->make(session, scope);
}

std::vector<std::string> columnsOf(std::string_view table, const Tables& tables) {
    const Session nothing;
    const Table empty = makeTable(nothing, {nothing, {}}, table, tables);
    std::vector<std::string> names(empty.columns.size());
    std::ranges::transform(empty.columns, names.begin(), &exporter::Column::name);
    return names;
}

} // namespace kdbg::analysis
