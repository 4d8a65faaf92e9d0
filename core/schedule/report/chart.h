#pragma once

#include "core/schedule/report/excerpt.h"

#include <map>

namespace kdbg::schedule {

/// An op's place in a schedule that the pipeliner has yet to expand.
struct Placement {
    int stage = 0;
    int cluster = 0;
    /// The tasks of warp specialisation that will run it, each with a pipeline of its own. Empty if it names none.
    std::vector<std::int64_t> tasks;
};

/// By op. Empty for a loop with no such attributes.
using Plan = std::map<ir::OpId, Placement>;

struct ChartSettings {
    /// Of a longer loop, it keeps this many trips and the last two.
    int trips = 0;
    /// For each of the program's buffers, its position in Loop::buffers, or -1.
    std::vector<int> buffers;
    bool lanesArePartitions = false;
    Plan plan;
};

struct DrawnChart {
    Chart chart;
    /// For each event of the trace, its position in the chart, if it has one.
    std::vector<std::optional<std::uint32_t>> positions;
};

DrawnChart makeChart(const ir::Module& module, const Excerpt& excerpt, const ChartSettings& settings);

/// Fills in Chart::slots.
void addSlots(DrawnChart& drawn, const Excerpt& excerpt, std::span<const int> buffers);

} // namespace kdbg::schedule
