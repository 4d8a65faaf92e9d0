#include "core/instrument/measured.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/instrument/readings.h"
#include "core/instrument/window.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace kdbg::instrument {

using schedule::EventKind;

namespace {

EventKind kindNamed(std::string_view name) {
    for (auto kind = std::uint8_t{0}; kind <= static_cast<std::uint8_t>(EventKind::InnerLoop); ++kind) {
        if (nameOf(static_cast<EventKind>(kind)) == name) {
            return static_cast<EventKind>(kind);
        }
    }
    return EventKind::Compute;
}

std::uint32_t medianOf(std::vector<std::uint32_t>& cycles) {
    const auto middle = cycles.begin() + std::ssize(cycles) / 2;
    std::ranges::nth_element(cycles, middle);
    return cycles.empty() ? 0 : *middle;
}

void summarise(MeasuredLoop& loop) {
    const std::size_t last = loop.segments.size() - 1;
    std::vector<std::vector<std::uint32_t>> bySegment(loop.segments.size());
    std::vector<std::uint32_t> trips;
    std::vector<std::uint32_t> gaps;
    for (std::size_t trip = 0; trip < loop.trips; ++trip) {
        for (std::size_t warp = 0; warp < loop.warps.size(); ++warp) {
            for (std::size_t segment = 0; segment <= last; ++segment) {
                bySegment[segment].push_back(loop.end(trip, warp, segment) - loop.begin(trip, warp, segment));
            }
            trips.push_back(loop.end(trip, warp, last) - loop.begin(trip, warp, 0));
            if (trip > 0) {
                gaps.push_back(loop.begin(trip, warp, 0) - loop.end(trip - 1, warp, last));
            }
        }
    }
    const double total = std::max(std::accumulate(trips.begin(), trips.end(), 0.0), 1.0);
    for (std::size_t segment = 0; segment <= last; ++segment) {
        std::vector<std::uint32_t>& cycles = bySegment[segment];
        loop.segments[segment].share = std::accumulate(cycles.begin(), cycles.end(), 0.0) / total;
        loop.segments[segment].longest = std::ranges::max(cycles);
        loop.segments[segment].median = medianOf(cycles);
    }
    loop.tripCycles = medianOf(trips);
    loop.gapCycles = medianOf(gaps);
}

std::string describeSegment(const MeasuredSegment& segment) {
    return fmt::format("the {} on line {} ({}, {:.0f}%)", wordsFor(segment.kind), segment.line,
                       formatCount(segment.median, "cycle"), 100 * segment.share);
}

} // namespace

bool MeasuredSegment::isWait() const {
    return kind == EventKind::CopyWait || kind == EventKind::DotWait || kind == EventKind::BarrierWait ||
           kind == EventKind::StoreWait;
}

const MeasuredSegment* MeasuredLoop::longestWait() const {
    const auto longest =
        std::ranges::max_element(segments, {}, [](const MeasuredSegment& it) { return it.isWait() ? it.share : -1; });
    return longest != segments.end() && longest->isWait() ? &*longest : nullptr;
}

std::string MeasuredLoop::summary() const {
    const MeasuredSegment* wait = longestWait();
    const auto longest = std::ranges::max_element(segments, {}, &MeasuredSegment::share);
    std::string text = fmt::format("A trip takes {}.", formatCount(tripCycles, "cycle"));
    if (wait) {
        text += fmt::format(" It waits longest at {}.", describeSegment(*wait));
    }
    if (longest != segments.end() && &*longest != wait) {
        const bool followsLoad = longest != segments.begin() && std::prev(longest)->kind == EventKind::Load;
        text += fmt::format(" Most goes to {}{}.", describeSegment(*longest),
                            followsLoad ? ", which also waits for the load before it" : "");
    }
    return text;
}

std::string MeasuredLoop::cost() const {
    const std::string kernel = overhead
                                   ? fmt::format("The probes changed the kernel's time by {:+.1f}%.", 100 * *overhead)
                                   : "What the probes cost the whole kernel was not measured.";
    return trips > 1
               ? fmt::format("{} Between two trips, where they store, lie {}.", kernel, formatCount(gapCycles, "cycle"))
               : kernel;
}

std::optional<MeasuredLoop> measuredLoop(const tensor::Tensor& tensor) {
    if (tensor.origin.source != tensor::Source::Probe || !tensor.origin.op) {
        return std::nullopt;
    }
    MeasuredLoop loop{.loop = *tensor.origin.op,
                      .line = parseNumber<std::uint32_t>(propertyOf(tensor, kProbeLine)).value_or(0),
                      .origin = tensor.origin,
                      .overhead = parseNumber<double>(propertyOf(tensor, kOverhead))};
    for (const Segment& segment : segmentsFromJson(propertyOf(tensor, kProbeSegments))) {
        MeasuredSegment& added =
            loop.segments.emplace_back(kindNamed(segment.kind), std::vector<OpRef>(), segment.line, segment.ahead);
        for (const std::uint64_t offset : segment.ops) {
            added.ops.push_back({loop.loop.document, offset});
        }
    }
    for (const auto& warp : parseNumbers(propertyOf(tensor, kProbeWarps))) {
        loop.warps.push_back(static_cast<std::uint32_t>(warp.value_or(0)));
    }
    const Bytes data = tensor.data->readAll();
    const std::size_t tripBytes = loop.warps.size() * (loop.segments.size() + 1) * sizeof(std::uint32_t);
    if (loop.segments.empty() || loop.warps.empty() || data.empty() || data.size() % tripBytes != 0) {
        fail("the probes' readings '{}' are damaged", printable(tensor.name));
    }
    loop.trips = static_cast<std::uint32_t>(data.size() / tripBytes);
    loop.clocks.resize(data.size() / sizeof(std::uint32_t));
    std::memcpy(loop.clocks.data(), data.data(), data.size());
    summarise(loop);
    return loop;
}

} // namespace kdbg::instrument
