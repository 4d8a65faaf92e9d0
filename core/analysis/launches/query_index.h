#pragma once

#include "core/export/csv.h"

#include <optional>

namespace kdbg::analysis {

/// Finds the rows of a table that may meet several comparisons at once, which keeps joins from being quadratic.
///
/// The rows are sorted by the compared columns, and a binary tree holds the least and the greatest value of each of
/// those columns in each stretch of rows. So it serves `l.start BETWEEN a AND b` by bisection, and
/// `r.start <= t AND r.end >= t` as an interval tree does.
class RowIndex {
public:
    enum class Test { Equal, AtLeast, AtMost };
    struct Condition {
        std::size_t column = 0;
        Test test = Test::Equal;
    };

private:
    /// Closed at both ends.
    struct Interval {
        double low = 0;
        double high = 0;
    };

public:
    /// Gives every row that meets the conditions, and perhaps a few more. The index must outlive it.
    class Search {
    public:
        std::optional<std::size_t> next();

    private:
        friend RowIndex;
        Search(const RowIndex& index, std::vector<Interval> wanted) : m_index(&index), m_wanted(std::move(wanted)) {}
        bool enterNextLeaf();

        const RowIndex* m_index;
        /// For each of the index's keys.
        std::vector<Interval> m_wanted;
        /// The next to look at, or 0 after the last.
        std::size_t m_node = 1;
        std::size_t m_position = 0;
        std::size_t m_leafEnd = 0;
    };

    RowIndex(const exporter::Table& table, std::span<const Condition> conditions);

    /// `bounds` has the value that each condition compares its column with.
    Search search(std::span<const exporter::Cell> bounds) const;

private:
    /// One column, as numbers.
    struct Key {
        std::size_t column = 0;
        bool isEquality = false;
        /// The conditions that it serves, each with its place among the bounds.
        std::vector<std::pair<Test, std::size_t>> tests;
        /// In the order of m_rows. NaN stands for NULL.
        std::vector<double> values;
        /// The root is 1, the children of N are 2N and 2N + 1, and the leaves begin at m_leaves.
        std::vector<Interval> tree;
    };

    void chooseKeys(const exporter::Table& table, std::span<const Condition> conditions);
    void sortRows();
    void buildTree(Key& key) const;

    std::vector<Key> m_keys;
    std::vector<std::uint32_t> m_rows;
    std::size_t m_leaves;
};

} // namespace kdbg::analysis
