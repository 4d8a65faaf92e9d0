// What a layout says of the blocks of a cluster.
#include "core/schedule/program/builder.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

constexpr std::size_t kMostRankBits = 8;

/// For each bit of a block's rank, whether blocks that differ in it hold different elements.
std::vector<bool> splittingBits(std::string_view encoding) {
    constexpr std::string_view kKey = "CGALayout = [[";
    std::vector<bool> bits;
    const std::size_t start = encoding.find(kKey);
    if (start == std::string_view::npos) {
        return bits;
    }
    const std::string_view bases = encoding.substr(start, encoding.find("]]", start) - start).substr(kKey.size() - 1);
    for (const char c : bases) {
        if (c == '[' && bits.size() < kMostRankBits) {
            bits.push_back(false);
        } else if (c >= '1' && c <= '9') {
            bits.back() = true;
        }
    }
    return bits;
}

} // namespace

std::int64_t splitOf(std::string_view encoding) {
    const std::size_t at = encoding.find("CTASplitNum = ");
    if (at == std::string_view::npos) {
        return std::int64_t{1} << std::ranges::count(splittingBits(encoding), true);
    }
    std::int64_t split = 1;
    const std::size_t open = encoding.find('[', at);
    const std::size_t close = encoding.find(']', at);
    const auto parts = open < close ? ir::parseIntegers(encoding.substr(open, close + 1 - open)) : std::nullopt;
    for (const std::int64_t part : parts.value_or(std::vector<std::int64_t>())) {
        split = std::min<std::int64_t>(split * std::clamp<std::int64_t>(part, 1, 16), 256);
    }
    return split;
}

std::int64_t multicastArrivals(Builder& builder, std::span<const Reg> tiles) {
    // As seen from block 0. Of a pair that shares its MMAs, only the even block commits.
    std::vector<bool> sharers(std::size_t{1} << kMostRankBits);
    sharers[0] = true;
    for (const Reg tile : tiles) {
        const ir::Type& type = builder[tile].type;
        const std::vector<bool> splits = splittingBits(type.resolvedEncoding);
        std::size_t shared = 0;
        for (std::size_t bit = builder.pairsBlocks ? 1 : 0; bit < splits.size(); ++bit) {
            shared |= splits[bit] ? 0 : std::size_t{1} << bit;
        }
        for (std::size_t rank = 0; rank <= shared && type.text.find("tensor_memory") == std::string::npos; ++rank) {
            sharers[rank] = sharers[rank] || (rank & ~shared) == 0;
        }
    }
    return std::count(sharers.begin(), sharers.end(), true);
}

} // namespace kdbg::schedule
