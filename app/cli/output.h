#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::cli {

using Json = nlohmann::ordered_json;

template <typename Value>
Json orNull(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

Json textOrNull(std::string_view text);

/// Compact JSON, with every control character escaped. Bytes that are not UTF-8 become U+FFFD.
std::string toText(const Json& json);
void printJson(const Json& json);

/// A list that may have millions of items, held as text, since a tree of them would take gigabytes. Nothing is printed
/// before it is complete, so a failure leaves no half of an object on stdout.
class JsonList {
public:
    void add(const Json& item) { addText(toText(item)); }
    void addText(std::string_view item);
    std::size_t bytes() const { return m_bytes; }
    /// Prints the object `rest` with this list as one more member.
    void printIn(const Json& rest, std::string_view key) const;

private:
    /// Several, so that growing copies nothing.
    std::vector<std::string> m_pieces;
    std::size_t m_bytes = 0;
};

/// Text that another program may read: as it is, but on a terminal with its control characters made printable.
void printVerbatim(std::string_view text);

/// One line on stderr, after "kdbg: ".
void printMessage(std::string_view message);

/// Throws if stdout could not take what was printed.
void finishOutput();

/// Columns of text for a terminal. Cells are made printable.
class Table {
public:
    enum class Align { Left, Right };
    struct Column {
        std::string title;
        Align align = Align::Left;
    };

    explicit Table(std::vector<Column> columns);
    void addRow(std::vector<std::string> cells);
    void print() const;

private:
    std::vector<Column> m_columns;
    std::vector<std::vector<std::string>> m_rows;
};

} // namespace kdbg::cli
