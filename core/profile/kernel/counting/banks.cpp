#include "core/profile/kernel/counting/banks.h"

#include <algorithm>
#include <array>
#include <vector>

namespace kdbg::profile::counting {
namespace {

constexpr std::uint32_t kBankCount = 32;
constexpr std::uint32_t kBankBytes = 4;

/// Adds the passes of the lanes that are served together. Vectors are aligned, so their first words decide.
void addPasses(Wavefronts& total, std::span<const std::int64_t> addresses, std::uint32_t active) {
    std::vector<std::uint64_t> words;
    std::array<std::uint32_t, kBankCount> load{};
    for (std::size_t lane = 0; lane < addresses.size(); ++lane) {
        const std::uint64_t word = static_cast<std::uint64_t>(addresses[lane]) / kBankBytes;
        if ((active >> lane & 1U) != 0 && std::ranges::find(words, word) == words.end()) {
            words.push_back(word);
            ++load[word % kBankCount];
        }
    }
    total.taken += std::ranges::max(load);
    total.ideal += words.empty() ? 0 : 1;
}

bool sharesWithNeighbour(std::span<const std::int64_t> addresses, std::uint32_t active, std::uint32_t distance) {
    for (std::uint32_t lane = 0; lane < kWarpLanes; ++lane) {
        const std::uint32_t other = lane ^ distance;
        if ((active >> lane & active >> other & 1U) != 0 && addresses[lane] != addresses[other]) {
            return false;
        }
    }
    return true;
}

} // namespace

Wavefronts wavefrontsOf(std::span<const std::int64_t, kWarpLanes> addresses, std::uint32_t active,
                        std::uint32_t bytes) {
    std::uint32_t together = kBankCount * kBankBytes / std::clamp(bytes, kBankBytes, 4 * kBankBytes);
    // Twice as many lanes are served at once where they come in pairs with one address.
    if (together < kWarpLanes &&
        (sharesWithNeighbour(addresses, active, 1) || sharesWithNeighbour(addresses, active, 2))) {
        together *= 2;
    }
    Wavefronts total;
    for (std::uint32_t first = 0; first + together <= kWarpLanes; first += together) {
        addPasses(total, addresses.subspan(first, together), active >> first);
    }
    return total;
}

Wavefronts matrixWavefronts(std::span<const std::int64_t, kWarpLanes> addresses, std::uint32_t matrices) {
    constexpr std::uint32_t kRows = 8;
    Wavefronts total;
    for (std::uint32_t first = 0; first < std::min(matrices * kRows, kWarpLanes); first += kRows) {
        addPasses(total, addresses.subspan(first, kRows), ~0U);
    }
    return total;
}

} // namespace kdbg::profile::counting
