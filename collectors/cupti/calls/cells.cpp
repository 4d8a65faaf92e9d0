#include "collectors/cupti/calls/cells.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace kdbg::cupti {
namespace {

/// In bytes.
struct CellAxis {
    std::uint64_t stride = 0;
    std::uint64_t length = 0;
};

template <typename Visit>
void visitRuns(std::span<const CellAxis> axes, std::uint64_t offset, std::uint64_t run, std::uint64_t end,
               const Visit& visit) {
    if (axes.empty()) {
        visit(offset, std::min(run, end - offset));
        return;
    }
    const CellAxis& outer = axes.back();
    for (std::uint64_t step = 0; step < outer.length && offset < end; ++step, offset += outer.stride) {
        visitRuns(axes.first(axes.size() - 1), offset, run, end, visit);
    }
}

/// Gives `visit` the offset and size of each run of neighbouring cells in the tensor's first `end` bytes.
template <typename Visit>
void forEachRun(const Description& launch, std::size_t at, std::uint64_t end, const Visit& visit) {
    const Value& value = launch.values[at];
    const std::uint64_t width = launch.parameter(at).width;
    std::vector<CellAxis> axes;
    for (std::size_t axis = 0; axis < value.rank; ++axis) {
        const auto length = static_cast<std::uint64_t>(launch.shapeOf(value)[axis]);
        if (const auto stride = static_cast<std::uint64_t>(launch.stridesOf(value)[axis]); length > 1 && stride > 0) {
            axes.push_back({stride * width, length});
        }
    }
    std::ranges::sort(axes, {}, &CellAxis::stride);
    std::span<const CellAxis> outer = axes;
    std::uint64_t run = width;
    for (; !outer.empty() && outer.front().stride <= run; outer = outer.subspan(1)) {
        run += (outer.front().length - 1) * outer.front().stride;
    }
    if (end > 0) {
        visitRuns(outer, 0, run, end, visit);
    }
}

struct NanTally {
    /// Those with the bits that arithmetic gives, less any that the same cell held before.
    std::uint64_t computed = 0;
    std::uint64_t all = 0;
};

template <typename Code>
void tallyRun(const NanPattern& pattern, std::string_view cells, const char* earlier, NanTally& tally) {
    for (std::size_t at = 0; at + sizeof(Code) <= cells.size(); at += sizeof(Code)) {
        Code code = 0;
        std::memcpy(&code, cells.data() + at, sizeof code);
        if (const std::uint64_t magnitude = code & pattern.magnitude; magnitude >= pattern.lowest) {
            ++tally.all;
            const bool isOld = earlier && std::memcmp(earlier + at, &code, sizeof code) == 0;
            tally.computed += magnitude >= pattern.lowestComputed && !isOld ? 1 : 0;
        }
    }
}

NanTally tallyNans(const Description& launch, std::size_t at, std::string_view data,
                   std::optional<std::string_view> earlier) {
    const KernelParameter& parameter = launch.parameter(at);
    constexpr std::array kByWidth = {tallyRun<std::uint8_t>, tallyRun<std::uint16_t>, tallyRun<std::uint32_t>,
                                     tallyRun<std::uint64_t>};
    const auto tallyOne = kByWidth.at(static_cast<std::size_t>(std::countr_zero(parameter.width)));
    NanTally tally;
    forEachRun(launch, at, data.size(), [&](std::uint64_t offset, std::uint64_t size) {
        tallyOne(*parameter.nans, data.substr(offset, size), earlier ? earlier->data() + offset : nullptr, tally);
    });
    return tally;
}

} // namespace

bool wroteNewNan(const Description& launch, const Contents& before, const Contents& after) {
    bool isNew = false;
    for (std::size_t at = 0; at < launch.values.size(); ++at) {
        const KernelParameter& parameter = launch.parameter(at);
        if (parameter.nans && parameter.isRead && before[at] && tallyNans(launch, at, *before[at], {}).all > 0) {
            return false;
        }
        if (parameter.nans && parameter.isWritten && after[at] && !isNew) {
            const NanTally tally = tallyNans(launch, at, *after[at], before[at]);
            isNew = before[at] ? tally.computed > 0 : 2 * tally.computed > tally.all;
        }
    }
    return isNew;
}

bool cellsDiffer(const Description& launch, std::size_t value, std::string_view one, std::string_view other) {
    bool differ = false;
    forEachRun(launch, value, std::min(one.size(), other.size()), [&](std::uint64_t offset, std::uint64_t size) {
        differ = differ || one.substr(offset, size) != other.substr(offset, size);
    });
    return differ;
}

std::uint64_t keyOfCells(const Description& launch, const Contents& contents,
                         bool (*isWanted)(const KernelParameter&)) {
    std::uint64_t key = 0;
    for (std::size_t at = 0; at < contents.size(); ++at) {
        if (contents[at] && isWanted(launch.parameter(at))) {
            forEachRun(launch, at, contents[at]->size(), [&](std::uint64_t offset, std::uint64_t size) {
                key = mixKey(key, digestOf(contents[at]->substr(offset, size))[0]);
            });
        }
    }
    return key;
}

} // namespace kdbg::cupti
