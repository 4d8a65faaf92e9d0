#include "core/profile/kernel/counting/requests.h"

#include "core/profile/kernel/counting/banks.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kdbg::profile::counting {
namespace {

using triton::Layout;

constexpr std::size_t kExampleRequests = 8;

/// The cells at all places that the steps reach, and the numbers of those places.
std::pair<std::vector<Layout::Cell>, std::vector<std::uint32_t>> placesAlong(std::span<const Layout::Cell> steps,
                                                                             bool skipsCopies) {
    std::vector<Layout::Cell> cells{0};
    std::vector<std::uint32_t> numbers{0};
    for (std::size_t bit = 0; bit < steps.size(); ++bit) {
        for (std::size_t at = 0, known = skipsCopies && steps[bit] == 0 ? 0 : cells.size(); at < known; ++at) {
            cells.push_back(cells[at] ^ steps[bit]);
            numbers.push_back(numbers[at] | 1U << bit);
        }
    }
    return {std::move(cells), std::move(numbers)};
}

/// For each sector, the most lanes that have one address in it, less one.
std::uint32_t repeatsIn(std::span<const std::uint64_t> sorted) {
    std::uint32_t repeats = 0;
    for (std::uint32_t at = 1, same = 0, most = 0; at < sorted.size(); ++at) {
        same = sorted[at] == sorted[at - 1] ? same + 1 : 0;
        most = (sorted[at] ^ sorted[at - 1]) < kSectorBytes ? most : 0;
        repeats += same > most ? 1 : 0;
        most = std::max(most, same);
    }
    return repeats;
}

/// A copy that bypasses L1 takes a sector for each two lanes that are in one cache line, whatever their addresses.
double pairsInLines(std::span<const std::uint64_t> sorted) {
    double pairs = 0;
    bool hasPartner = false;
    for (std::size_t at = 0; at < sorted.size(); ++at) {
        const bool joins = hasPartner && (sorted[at] ^ sorted[at - 1]) < kLineBytes;
        pairs += joins ? 0 : 1;
        hasPartner = !joins;
    }
    return pairs;
}

Traffic trafficOfRequest(std::span<std::uint64_t> addresses, std::uint32_t vectorBytes, bool isAtomic) {
    if (!std::ranges::is_sorted(addresses)) {
        std::ranges::sort(addresses);
    }
    std::uint32_t vectors = 1;
    std::uint32_t sectors = 1;
    std::uint32_t lines = 1;
    for (std::size_t at = 1; at < addresses.size(); ++at) {
        const std::uint64_t change = addresses[at] ^ addresses[at - 1];
        vectors += change != 0 ? 1 : 0;
        sectors += change >= kSectorBytes ? 1 : 0;
        lines += change >= kLineBytes ? 1 : 0;
    }
    const std::uint64_t ideal = (std::uint64_t{vectors} * vectorBytes + kSectorBytes - 1) / kSectorBytes;
    const std::uint32_t repeats = isAtomic ? repeatsIn(addresses) : 0;
    return {1, static_cast<double>(sectors + repeats), static_cast<double>(std::min<std::uint64_t>(ideal, sectors)),
            static_cast<double>(lines), static_cast<double>(repeats)};
}

} // namespace

void Traffic::add(const Traffic& other, double weight) {
    requests += other.requests * weight;
    sectors += other.sectors * weight;
    idealSectors += other.idealSectors * weight;
    lines += other.lines * weight;
    repeats += other.repeats * weight;
}

RequestPlan::RequestPlan(const Layout& layout, const Instruction& instruction)
    : m_vectorBytes(instruction.vectorCells * instruction.elementBytes),
      m_isAtomic(instruction.kind == GlobalAccess::Kind::Atomic),
      m_bypassesL1(instruction.path == GlobalAccess::Path::AsyncCopy && m_vectorBytes == kWidestVectorBytes) {
    Cells registers;
    std::ranges::remove_copy(layout.steps(Layout::Level::Register), std::back_inserter(registers), 0U);
    const auto inVector = std::min<std::ptrdiff_t>(std::countr_zero(instruction.vectorCells), std::ssize(registers));
    registers.erase(registers.begin(), registers.begin() + inVector);
    std::erase_if(registers, [&](Layout::Cell step) { return (step & ~instruction.sharedBits) == 0; });
    m_instructions = placesAlong(registers, true).first;

    // Where several threads hold a cell, all of them load it, but only the first stores or copies it.
    const bool skipsCopies =
        instruction.kind != GlobalAccess::Kind::Load || instruction.path != GlobalAccess::Path::Registers;
    const auto [warps, warpNumbers] = placesAlong(layout.steps(Layout::Level::Warp), skipsCopies);
    // Each block of a cluster fills its own shared memory.
    const bool writes = instruction.kind != GlobalAccess::Kind::Load;
    for (const Layout::Cell block : placesAlong(layout.steps(Layout::Level::Block), writes).first) {
        std::ranges::transform(warps, std::back_inserter(m_warps), [&](Layout::Cell warp) { return warp ^ block; });
        m_warpNumbers.insert(m_warpNumbers.end(), warpNumbers.begin(), warpNumbers.end());
    }
    std::tie(m_lanes, m_laneNumbers) = placesAlong(layout.steps(Layout::Level::Lane), skipsCopies);
}

Layout RequestPlan::scalarLayout(std::int64_t warps) {
    const auto zeros = [](std::int64_t count) {
        return Cells(std::bit_width(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, 1024))) - 1);
    };
    return *Layout::fromSteps({1}, {Cells(), zeros(kWarpLanes), zeros(warps)});
}

Traffic RequestPlan::count(Numbers addresses, Numbers mask) const {
    // Without L1, only the lanes that are served in one cycle share a sector.
    const std::uint32_t together = m_bypassesL1 ? kLineBytes / kWidestVectorBytes : kWarpLanes;
    Traffic traffic;
    std::array<std::uint64_t, kWarpLanes> active{};
    for (const Layout::Cell instruction : m_instructions) {
        for (const Layout::Cell warp : m_warps) {
            Traffic request;
            for (std::size_t at = 0, lanes = 0; at < m_lanes.size(); ++at) {
                const Layout::Cell cell = instruction ^ warp ^ m_lanes[at];
                active[lanes] = static_cast<std::uint64_t>(addresses[cell]);
                lanes += mask[cell] != 0 ? 1 : 0;
                if (lanes > 0 &&
                    (at + 1 == m_lanes.size() || (m_laneNumbers[at + 1] ^ m_laneNumbers[at]) >= together)) {
                    const std::span<std::uint64_t> served = std::span(active).first(std::exchange(lanes, 0));
                    Traffic part = trafficOfRequest(served, m_vectorBytes, m_isAtomic);
                    part.sectors = m_bypassesL1 ? pairsInLines(served) : part.sectors;
                    request.add(part);
                }
            }
            request.requests = std::min(request.requests, 1.0);
            traffic.add(request);
        }
    }
    return traffic;
}

std::vector<ExampleRequest> RequestPlan::examples(Numbers addresses, Numbers mask) const {
    std::vector<ExampleRequest> found;
    for (std::size_t at = 0; at < m_instructions.size() * m_warps.size() && found.size() < kExampleRequests; ++at) {
        const std::size_t instruction = at / m_warps.size();
        const std::size_t warp = at % m_warps.size();
        ExampleRequest request{m_warpNumbers[warp], static_cast<std::uint32_t>(instruction)};
        for (std::size_t lane = 0; lane < m_lanes.size(); ++lane) {
            if (const Layout::Cell cell = m_instructions[instruction] ^ m_warps[warp] ^ m_lanes[lane];
                mask[cell] != 0) {
                request.lanes.push_back({m_laneNumbers[lane], static_cast<std::uint64_t>(addresses[cell])});
            }
        }
        if (!request.lanes.empty()) {
            found.push_back(std::move(request));
        }
    }
    return found;
}

Traffic bulkTraffic(Numbers addresses, Numbers mask, std::size_t cells, std::uint32_t elementBytes) {
    Traffic traffic{.requests = 1};
    std::uint64_t last = UINT64_MAX;
    double bytes = 0;
    for (std::size_t cell = 0; cell < cells; ++cell) {
        if (mask[cell] != 0) {
            const auto address = static_cast<std::uint64_t>(addresses[cell]);
            traffic.sectors += (std::exchange(last, address) ^ address) >= kSectorBytes ? 1 : 0;
            bytes += elementBytes;
        }
    }
    traffic.idealSectors = std::ceil(bytes / kSectorBytes);
    return traffic;
}

} // namespace kdbg::profile::counting
