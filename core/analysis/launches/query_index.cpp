#include "core/analysis/launches/query_index.h"

#include "core/base/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace kdbg::analysis {
namespace {

constexpr std::size_t kRowsInLeaf = 8;
constexpr double kNoBound = std::numeric_limits<double>::infinity();

/// The same for any two cells that SQL could call equal, since it may convert between text and numbers to compare
/// them. Numbers keep their order, but text does not.
double sortKeyOf(const exporter::Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        std::string_view digits = trim(*text);
        digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
        const std::optional<double> number = parseNumber<double>(digits);
        return number && !std::isnan(*number) ? *number : static_cast<double>(std::hash<std::string>()(*text));
    }
    if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
        return static_cast<double>(*integer);
    }
    const auto* real = std::get_if<double>(&cell);
    return real ? *real : std::numeric_limits<double>::quiet_NaN();
}

} // namespace

RowIndex::RowIndex(const exporter::Table& table, std::span<const Condition> conditions)
    : m_rows(table.rows), m_leaves(std::bit_ceil(table.rows / kRowsInLeaf + 1)) {
    chooseKeys(table, conditions);
    sortRows();
    for (Key& key : m_keys) {
        buildTree(key);
    }
}

void RowIndex::chooseKeys(const exporter::Table& table, std::span<const Condition> conditions) {
    for (std::size_t place = 0; const auto& [column, test] : conditions) {
        const std::pair wanted(column, test == Test::Equal);
        auto key = std::ranges::find(m_keys, wanted, [](const Key& it) { return std::pair(it.column, it.isEquality); });
        if (key == m_keys.end()) {
            key = m_keys.insert(key, {.column = wanted.first, .isEquality = wanted.second});
        }
        key->tests.emplace_back(test, place++);
    }
    for (Key& key : m_keys) {
        key.values.reserve(table.rows);
        for (std::size_t row = 0; row < table.rows; ++row) {
            const exporter::Cell cell = table.columns[key.column].cell(row);
            if (!key.isEquality && std::holds_alternative<std::string>(cell)) {
                key.tests.clear();
                break;
            }
            key.values.push_back(sortKeyOf(cell));
        }
    }
    std::erase_if(m_keys, [](const Key& key) { return key.tests.empty(); });
    // Equalities leave one stretch of rows, and so does a column that is bounded from both sides.
    std::ranges::sort(m_keys, {},
                      [](const Key& key) { return std::tuple(!key.isEquality, key.tests.size() < 2, key.column); });
}

void RowIndex::sortRows() {
    std::iota(m_rows.begin(), m_rows.end(), 0);
    std::ranges::stable_sort(m_rows, [&](std::uint32_t left, std::uint32_t right) {
        for (const Key& key : m_keys) {
            const double a = key.values[left];
            const double b = key.values[right];
            if (std::isnan(a) != std::isnan(b)) {
                return std::isnan(b);
            }
            if (a < b || b < a) {
                return a < b;
            }
        }
        return false;
    });
    for (Key& key : m_keys) {
        std::vector<double> sorted(m_rows.size());
        std::ranges::transform(m_rows, sorted.begin(), [&](std::uint32_t row) { return key.values[row]; });
        key.values = std::move(sorted);
    }
}

void RowIndex::buildTree(Key& key) const {
    const auto joined = [](Interval a, Interval b) {
        return Interval{std::fmin(a.low, b.low), std::fmax(a.high, b.high)};
    };
    key.tree.assign(2 * m_leaves, {kNoBound, -kNoBound});
    for (std::size_t position = 0; position < key.values.size(); ++position) {
        Interval& leaf = key.tree[m_leaves + position / kRowsInLeaf];
        leaf = joined(leaf, {key.values[position], key.values[position]});
    }
    for (std::size_t node = m_leaves - 1; node > 0; --node) {
        key.tree[node] = joined(key.tree[2 * node], key.tree[2 * node + 1]);
    }
}

RowIndex::Search RowIndex::search(std::span<const exporter::Cell> bounds) const {
    Search search(*this, std::vector<Interval>(m_keys.size(), {-kNoBound, kNoBound}));
    for (std::size_t number = 0; number < m_keys.size(); ++number) {
        Interval& wanted = search.m_wanted[number];
        for (const auto& [test, place] : m_keys[number].tests) {
            const double bound = sortKeyOf(bounds[place]);
            if (std::isnan(bound)) {
                // No comparison with NULL is true.
                search.m_node = 0;
            } else if (test == Test::Equal || !std::holds_alternative<std::string>(bounds[place])) {
                wanted.low = test == Test::AtMost ? wanted.low : std::max(wanted.low, bound);
                wanted.high = test == Test::AtLeast ? wanted.high : std::min(wanted.high, bound);
            }
        }
    }
    return search;
}

bool RowIndex::Search::enterNextLeaf() {
    while (m_node != 0) {
        const std::size_t node = m_node;
        const bool mayMatch = std::ranges::equal(m_index->m_keys, m_wanted, [&](const Key& key, Interval wanted) {
            return key.tree[node].low <= wanted.high && key.tree[node].high >= wanted.low;
        });
        if (mayMatch && node < m_index->m_leaves) {
            m_node = 2 * node;
            continue;
        }
        // Up past every right child, and then across to the right. From the last node that leaves the tree.
        const std::size_t left = node >> std::countr_one(node);
        m_node = left == 0 ? 0 : left + 1;
        if (mayMatch) {
            m_position = (node - m_index->m_leaves) * kRowsInLeaf;
            m_leafEnd = std::min(m_position + kRowsInLeaf, m_index->m_rows.size());
            return true;
        }
    }
    return false;
}

std::optional<std::size_t> RowIndex::Search::next() {
    do {
        while (m_position < m_leafEnd) {
            const std::size_t position = m_position++;
            if (std::ranges::equal(m_index->m_keys, m_wanted, [&](const Key& key, Interval wanted) {
                    return key.values[position] >= wanted.low && key.values[position] <= wanted.high;
                })) {
                return m_index->m_rows[position];
            }
        }
    } while (enterNextLeaf());
    return std::nullopt;
}

} // namespace kdbg::analysis
