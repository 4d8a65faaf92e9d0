#pragma once

#include "core/base/ids.h"
#include "core/base/text.h"
#include "core/session/database.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

namespace kdbg::session {

/// What the readers of a session's tables share. Each check throws Error, saying that the file is damaged.
class RowReader {
protected:
    explicit RowReader(Database database) : m_database(std::move(database)) {}

    void require(bool holds, std::string_view otherwise) const {
        if (!holds) {
            m_database.failAsDamaged(otherwise);
        }
    }

    /// Calls `read` for each row of a table whose ids must count from 0. The id is the last column.
    void forEachRow(std::string_view table, std::string_view columns,
                    const std::function<void(const Statement&)>& read) const {
        Statement row = m_database.prepare(fmt::format("SELECT {}, id FROM {} ORDER BY id", columns, table));
        const auto idColumn = static_cast<int>(std::ranges::count(columns, ',') + 1);
        for (std::int64_t id = 0; row.step(); ++id) {
            if (row.integer(idColumn) != id) {
                m_database.failAsDamaged(fmt::format("{} {} is missing", table, id));
            }
            read(row);
        }
    }

    std::size_t indexBelow(const Statement& row, int column, std::size_t count) const {
        const auto index = static_cast<std::size_t>(row.integer(column));
        require(!row.isNull(column) && index < count, "a row refers to another that is missing");
        return index;
    }

    template <typename Id>
    std::optional<Id> optionalId(const Statement& row, int column, std::size_t count) const {
        return row.isNull(column) ? std::nullopt : std::optional(static_cast<Id>(indexBelow(row, column, count)));
    }

    template <typename Number>
    static std::optional<Number> optionalNumber(const Statement& row, int column) {
        return row.isNull(column) ? std::nullopt : std::optional(static_cast<Number>(row.integer(column)));
    }

    template <typename Enum>
    Enum enumNamed(std::span<const std::string_view> names, std::string_view name) const {
        const auto found = std::ranges::find(names, name);
        require(found != names.end(), "a row is of an unknown kind");
        return static_cast<Enum>(found - names.begin());
    }

    std::vector<std::int64_t> numbers(std::string_view list) const {
        std::vector<std::int64_t> values;
        while (!list.empty()) {
            const std::size_t comma = std::min(list.find(','), list.size());
            const auto value = parseNumber<std::int64_t>(list.substr(0, comma));
            require(value.has_value(), "a list of numbers is malformed");
            values.push_back(*value);
            list.remove_prefix(std::min(comma + 1, list.size()));
        }
        return values;
    }

    std::optional<Dim3> optionalDim3(const Statement& row, int column) const {
        if (row.isNull(column)) {
            return std::nullopt;
        }
        const std::vector<std::int64_t> values = numbers(row.view(column));
        require(values.size() == 3, "a grid does not have three dimensions");
        Dim3 result{};
        std::ranges::transform(values, result.begin(), [](auto value) { return static_cast<std::uint32_t>(value); });
        return result;
    }

    Database m_database;
};

} // namespace kdbg::session
