#include "core/triton/layout_shares.h"

#include <algorithm>

namespace kdbg::triton {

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

std::optional<std::int64_t> tensorColumnsOf(const ir::Type& type) {
    constexpr std::int64_t kLanes = 128;
    constexpr std::int64_t kColumnBits = 32;
    const std::string_view encoding = type.resolvedEncoding;
    const auto says = [&](std::string_view text) { return encoding.find(text) != std::string_view::npos; };
    const std::size_t rank = type.shape.size();
    const std::int64_t count = type.elementCount().value_or(0);
    if (rank < 2 || count <= 0 || count > (1 << 24) || type.shape[rank - 2] != kLanes || !says("blockM = 128,") ||
        splitOf(encoding) != 1) {
        return std::nullopt;
    }
    std::int64_t bits = says("unpacked = true") ? kColumnBits : ir::bitWidth(type.element).value_or(kColumnBits);
    bits *= says("colStride = 2") ? 2 : 1;
    bits *= says("colStride = 4") ? 4 : 1;
    return count / kLanes / type.shape.back() * ((type.shape.back() * bits + kColumnBits - 1) / kColumnBits);
}

} // namespace kdbg::triton
