#pragma once

#include "core/analysis/launches/launch_origins.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/export/csv.h"

#include <fmt/ranges.h>

namespace kdbg::analysis {

template <typename Value>
exporter::Cell cellOf(const Value& value) {
    if constexpr (std::is_same_v<Value, exporter::Cell> || std::is_floating_point_v<Value>) {
        return value;
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        return static_cast<std::int64_t>(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
        return std::string(value);
    } else if constexpr (requires { value.has_value(); }) {
        return value ? cellOf(*value) : exporter::Cell();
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
class TableBuilder {
public:
    TableBuilder(std::size_t rows, RowAt rowAt) : m_table{.rows = rows}, m_rowAt(std::move(rowAt)) {}

    template <typename Get>
    void add(std::string name, const Get& get) {
        m_table.columns.push_back({std::move(name), [rowAt = m_rowAt, get](std::size_t row) {
                                       return cellOf(std::invoke(get, rowAt(row)));
                                   }});
    }

    template <typename Get>
    void addProcess(const session::Session& session, Get processOf) {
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

    /// `file` and `line` of a `const SourcePlace*`, after the prefix.
    template <typename Get>
    void addPlace(const std::string& prefix, const Get& placeOf) {
        add(prefix + "file",
            [=](const auto& row) { return placeOf(row) ? std::optional(placeOf(row)->file) : std::nullopt; });
        add(prefix + "line",
            [=](const auto& row) { return placeOf(row) ? std::optional(placeOf(row)->line) : std::nullopt; });
    }

    /// For a LaunchOrigin.
    template <typename Get>
    void addOrigin(const Get& originOf) {
        using Text = std::pair<const char*, std::string_view LaunchOrigin::*>;
        for (const auto& [name, part] :
             {Text("op", &LaunchOrigin::op), {"shapes", &LaunchOrigin::shapes}, {"module", &LaunchOrigin::module}}) {
            add(name, [originOf, text = part](const auto& row) {
                return when(!(originOf(row).*text).empty(), originOf(row).*text);
            });
        }
        addPlace("", [=](const auto& row) { return originOf(row).source; });
        addPlace("innermost_", [=](const auto& row) { return originOf(row).innermost; });
        add("backward", [=](const auto& row) { return when(!originOf(row).op.empty(), originOf(row).isBackward); });
    }

    exporter::Table take() { return std::move(m_table); }

private:
    exporter::Table m_table;
    RowAt m_rowAt;
};

} // namespace kdbg::analysis
