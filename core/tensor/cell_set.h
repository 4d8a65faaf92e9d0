#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace kdbg::tensor {

/// A set of cell numbers: a bit each, in pages that take no memory while they are empty.
class CellSet {
public:
    static constexpr std::uint64_t kPageCells = std::uint64_t{1} << 18;

    explicit CellSet(std::uint64_t cells = 0)
        : m_words((cells + 63) / 64), m_pages((cells + kPageCells - 1) / kPageCells) {}

    /// Sets the bits of cells from `first`, a multiple of 64, within one page. Threads may fill different pages.
    void store(std::uint64_t first, std::span<const std::uint64_t> words);

    bool contains(std::uint64_t cell) const { return (word(cell / 64) >> (cell % 64) & 1) != 0; }
    /// The first member at or after `cell`.
    std::optional<std::uint64_t> next(std::uint64_t cell) const;
    /// The last member at or before `cell`.
    std::optional<std::uint64_t> previous(std::uint64_t cell) const;
    /// How many members lie in [begin, end).
    std::uint64_t count(std::uint64_t begin, std::uint64_t end) const;
    bool intersects(const CellSet& other) const;
    /// Cells 64 * number and up, lowest bit first.
    std::uint64_t word(std::uint64_t number) const;

private:
    std::uint64_t m_words;
    /// The last is only as long as its cells need.
    std::vector<std::vector<std::uint64_t>> m_pages;
};

} // namespace kdbg::tensor
