// The lanes of a warp use scattered addresses, so a request moves sectors of which it needs only a part.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/access_costs.h"
#include "core/profile/kernel/counting/describe_counts.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile::causes {
namespace {

constexpr double kLeastSectorExcess = 1.9;

/// The bytes from each lane's address to the next's, if most of the first request agrees on that.
std::optional<std::uint64_t> laneStrideOf(const counting::AccessCounts& counts) {
    std::map<std::int64_t, std::size_t> strides;
    const auto& lanes = counts.examples.front().lanes;
    for (std::size_t lane = 1; lane < lanes.size(); ++lane) {
        const auto stride = static_cast<std::int64_t>(lanes[lane].address - lanes[lane - 1].address);
        if (++strides[stride] > lanes.size() / 2) {
            return std::abs(stride);
        }
    }
    return std::nullopt;
}

/// Memory delivers two sectors at a time, and a tensor that L2 cannot hold has to come from there.
double overfetchNs(const Subject& subject, const counting::AccessCounts& counts) {
    const Peaks& peaks = *subject.profile.peaks;
    const session::Argument* const tensor = counting::tensorOf(subject.call, counts);
    const std::uint64_t span = tensor ? analysis::spanOf(*tensor).bytes : 0;
    const double fetched = counting::kSectorBytes * std::max(counts.traffic.sectors, 2 * counts.traffic.lines);
    return span > peaks.l2Bytes ? std::min(fetched, static_cast<double>(span)) / *peaks.memoryBytesPerSecond * 1e9 : 0;
}

/// Whether each cell has an index of its own that was loaded. Then no tiling helps.
bool isGather(const Subject& subject, const counting::GlobalOp& op) {
    return std::ranges::any_of(op.alignment->unknowns(), [&](ir::ValueId value) {
        const tensor::Shape shape = triton::typeOf(subject.model.module(), value).shape;
        return op.cells > 1 && tensor::checkedCellCount(shape) == op.cells;
    });
}

} // namespace

std::optional<Finding> uncoalesced(const Subject& subject, Explained& explained) {
    std::vector<AccessCost> costs;
    for (std::size_t index = 0; index < subject.model.globalOps.size(); ++index) {
        const counting::GlobalOp& op = subject.model.globalOps[index];
        const counting::AccessCounts& counts = subject.counts.accesses[index];
        const counting::Traffic& traffic = counts.traffic;
        if (hasTraffic(subject, index) && !explained.contains(index) && !isGather(subject, op) &&
            traffic.sectors - traffic.repeats >= kLeastSectorExcess * traffic.idealSectors) {
            costs.push_back({index, std::max(subject.nsOfCycles(cyclesOf(op, traffic)), overfetchNs(subject, counts)),
                             subject.nsOfCycles(cyclesOf(op, idealTraffic(op, traffic, op.vectorBytes)))});
        }
    }
    const double gain = gainOfFixing(subject, costs);
    if (!subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    const std::size_t index = costs.front().index;
    const counting::GlobalOp& op = subject.model.globalOps[index];
    const counting::AccessCounts& counts = subject.counts.accesses[index];
    const counting::Traffic& traffic = counts.traffic;
    const std::optional<std::uint64_t> stride = laneStrideOf(counts);
    Finding finding = subject.finding(
        FindingKind::Uncoalesced, gain, op.op,
        fmt::format(
            "The {} touches {:.3g} sectors in each request, where {:.3g} would do{}.", subject.nameOfAccess(index),
            traffic.sectors / traffic.requests, traffic.idealSectors / traffic.requests,
            stride > op.vectorBytes ? fmt::format(": neighbouring threads are {} apart", formatBytes(*stride)) : ""),
        fmt::format("Give the tile at least {} neighbours along the tensor's contiguous axis, or lay the tensor out "
                    "along the axis that the tile follows.",
                    2 * counting::kSectorBytes / op.elementBytes));
    finding.evidence = {{"requests", fmt::format("{:.0f}", traffic.requests)},
                        {"sectors", fmt::format("{:.0f}", traffic.sectors)},
                        {"ideal_sectors", fmt::format("{:.0f}", traffic.idealSectors)}};
    addOtherAccesses(finding, subject, costs, explained);
    return finding;
}

} // namespace kdbg::profile::causes
