#include "core/tensor/cell_set.h"

#include <algorithm>
#include <bit>

namespace kdbg::tensor {
namespace {

constexpr std::uint64_t kPageWords = CellSet::kPageCells / 64;
constexpr std::uint64_t kAll = ~std::uint64_t{0};

} // namespace

void CellSet::store(std::uint64_t first, std::span<const std::uint64_t> words) {
    std::vector<std::uint64_t>& page = m_pages[first / kPageCells];
    page.resize(std::min(kPageWords, m_words - first / kPageCells * kPageWords));
    std::ranges::copy(words.first(std::min(words.size(), m_words - first / 64)), page.data() + first % kPageCells / 64);
}

std::uint64_t CellSet::word(std::uint64_t number) const {
    const std::uint64_t page = number / kPageWords;
    return number < m_words && !m_pages[page].empty() ? m_pages[page][number % kPageWords] : 0;
}

std::optional<std::uint64_t> CellSet::next(std::uint64_t cell) const {
    std::uint64_t mask = kAll << (cell % 64);
    for (std::uint64_t number = cell / 64; number < m_words; ++number, mask = kAll) {
        if (m_pages[number / kPageWords].empty()) {
            number |= kPageWords - 1;
        } else if (const std::uint64_t bits = word(number) & mask) {
            return number * 64 + static_cast<std::uint64_t>(std::countr_zero(bits));
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> CellSet::previous(std::uint64_t cell) const {
    if (m_pages.empty()) {
        return std::nullopt;
    }
    cell = std::min(cell, m_words * 64 - 1);
    std::uint64_t mask = kAll >> (63 - cell % 64);
    for (std::uint64_t number = cell / 64 + 1; number-- > 0; mask = kAll) {
        if (m_pages[number / kPageWords].empty()) {
            number &= ~(kPageWords - 1);
        } else if (const std::uint64_t bits = word(number) & mask) {
            return number * 64 + 63 - static_cast<std::uint64_t>(std::countl_zero(bits));
        }
    }
    return std::nullopt;
}

std::uint64_t CellSet::count(std::uint64_t begin, std::uint64_t end) const {
    std::uint64_t members = 0;
    for (std::uint64_t number = begin / 64; begin < end && number * 64 < end; ++number) {
        std::uint64_t bits = word(number);
        bits &= number == begin / 64 ? kAll << (begin % 64) : kAll;
        bits &= number == end / 64 ? ~(kAll << (end % 64)) : kAll;
        members += static_cast<std::uint64_t>(std::popcount(bits));
    }
    return members;
}

bool CellSet::intersects(const CellSet& other) const {
    for (std::size_t page = 0; page < std::min(m_pages.size(), other.m_pages.size()); ++page) {
        for (std::size_t at = 0; at < std::min(m_pages[page].size(), other.m_pages[page].size()); ++at) {
            if ((m_pages[page][at] & other.m_pages[page][at]) != 0) {
                return true;
            }
        }
    }
    return false;
}

} // namespace kdbg::tensor
