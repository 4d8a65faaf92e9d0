#include "core/analysis/launches/tables.h"

#include "core/analysis/launches/launch_summary.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/session/clocks.h"
#include "core/session/schema.h"
#include "core/timeline/launch_order.h"
#include "core/timeline/marks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

namespace kdbg::analysis {
namespace {

using exporter::Cell;
using exporter::Table;
using session::Session;
using timeline::Launch;
using timeline::Setup;

template <typename Value>
Cell cellOf(const Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        return static_cast<std::int64_t>(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
        return value;
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
        return std::string(value);
    } else if constexpr (requires { value.has_value(); }) {
        return value ? cellOf(*value) : Cell();
    } else {
        return fmt::format("{}", fmt::join(value, ","));
    }
}

template <typename Value>
std::optional<Value> when(bool known, Value value) {
    return known ? std::optional(std::move(value)) : std::nullopt;
}

/// Builds a table whose rows are `rowAt(0)`, `rowAt(1)` and so on.
template <typename RowAt>
class Builder {
public:
    Builder(std::size_t rows, RowAt rowAt) : m_table{.rows = rows}, m_rowAt(std::move(rowAt)) {}

    template <typename Get>
    void add(std::string name, const Get& get) {
        m_table.columns.push_back({std::move(name), [rowAt = m_rowAt, get](std::size_t row) {
                                       return cellOf(std::invoke(get, rowAt(row)));
                                   }});
    }

    template <typename Get>
    void addProcess(const Session& session, Get processOf) {
        const auto process = [&session, processOf](const auto& row) -> auto& { return session[processOf(row)]; };
        add("host", [=](const auto& row) { return when(!process(row).host.empty(), process(row).host); });
        add("pid", [=](const auto& row) { return process(row).pid; });
        add("rank",
            [=](const auto& row) { return parseNumber<std::int64_t>(propertyOf(process(row).properties, "rank")); });
    }

    /// For rows that have a `start` and a `duration`.
    template <typename Get>
    void addTimes(std::int64_t origin, Get isTimed) {
        add("start_ns", [=](const auto& row) { return row.start - origin; });
        add("end_ns", [=](const auto& row) { return when(isTimed(row), row.end() - origin); });
        add("duration_ns", [=](const auto& row) { return when(isTimed(row), row.duration); });
    }

    Table take() { return std::move(m_table); }

private:
    Table m_table;
    RowAt m_rowAt;
};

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
    Builder rows(numbers->size(), [&table, ids, numbers](std::size_t row) {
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
    return rows.take();
}

Table kernelTable(const Session& session, const session::Scope& scope) {
    const auto groups = std::make_shared<std::vector<LaunchGroup>>(summariseLaunches(session, scope));
    std::erase_if(*groups, [](const LaunchGroup& group) { return !group.kernel; });
    addKernelsWithoutLaunches(session, scope, *groups);
    Builder rows(groups->size(), [groups](std::size_t row) -> const LaunchGroup& { return (*groups)[row]; });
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
    Builder rows(table.size(), [&table](std::size_t row) -> Row { return table.all()[row]; });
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
    Builder rows(ids.size(), [&session, ids](std::size_t row) -> auto& { return session[ids[row]]; });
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

Table makeTable(const Session& session, const session::Scope& scope, std::string_view name) {
    if (name == "launches" || name == "transfers") {
        return launchTable(session, scope, name == "launches");
    }
    if (name == "kernels") {
        return kernelTable(session, scope);
    }
    if (name == "ranges") {
        return rangeTable(session);
    }
    if (name == "tensors") {
        return tensorTable(session, scope);
    }
    throw Error(describeNoMatch("table", name, {kTableNames.begin(), kTableNames.end()}));
}

std::vector<std::string> columnsOf(std::string_view table) {
    const Session nothing;
    const Table empty = makeTable(nothing, {nothing, {}}, table);
    std::vector<std::string> names(empty.columns.size());
    std::ranges::transform(empty.columns, names.begin(), &exporter::Column::name);
    return names;
}

} // namespace kdbg::analysis
