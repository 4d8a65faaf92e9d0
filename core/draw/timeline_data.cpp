#include "core/draw/timeline_data.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

namespace kdbg::draw {
namespace {

using Kind = TimelineRow::Kind;

/// A GPU starts the next node of a graph, or a dependent launch, a moment before the last one has ended.
constexpr std::int64_t kHarmlessOverlap = 1000;
/// The theme's first categories are the most unlike.
constexpr std::size_t kDistinctColors = 8;

std::size_t identityOf(std::string_view name) {
    return hashOf(name).low;
}

bool nameMatches(std::string_view name, std::string_view text) {
    const auto lower = [](unsigned char byte) { return std::tolower(byte); };
    return text.empty() || !std::ranges::search(name, text, {}, lower, lower).empty();
}

timeline::LaunchIndex launchesHolding(const TimelineData& data, std::string_view text) {
    const std::vector<timeline::Setup>& setups = data.session->launches.setups();
    const std::vector<std::string> labels = analysis::variantLabels(*data.session);
    std::vector<char> matches(setups.size());
    for (std::size_t setup = 0; setup < setups.size(); ++setup) {
        const std::string label = setups[setup].kernel ? labels[indexOf(*setups[setup].kernel)] : "";
        matches[setup] = nameMatches(data.setupNames[setup] + (label.empty() ? "" : " (" + label + ")"), text) ? 1 : 0;
    }
    return data.index.filtered([&](const timeline::Launch& launch) { return matches[indexOf(launch.setup)] != 0; });
}

timeline::RangeIndex rangesHolding(const TimelineData& data, std::string_view text) {
    const std::vector<timeline::RangeLabel>& labels = data.session->ranges.labels();
    std::vector<char> matches(labels.size());
    std::ranges::transform(labels, matches.begin(),
                           [&](const auto& label) { return nameMatches(label.name, text) ? 1 : 0; });
    return data.ranges.filtered([&](const timeline::Range& range) { return matches[indexOf(range.label)] != 0; });
}

/// The fullest lanes stand for the rest.
template <typename Index>
auto foldedCoarsely(const Index& index, timeline::TimeRange extent) {
    constexpr std::size_t kMostLanes = 8;
    constexpr std::int64_t kFolds = 256;
    const auto& lanes = index.lanes();
    std::vector<std::size_t> fullest(lanes.size());
    std::iota(fullest.begin(), fullest.end(), 0);
    std::ranges::stable_sort(fullest, std::greater(), [&](std::size_t lane) { return lanes[lane].ids().size(); });
    fullest.resize(std::min(fullest.size(), kMostLanes));
    decltype(lanes.front().blocks(extent, 1)) blocks;
    for (const std::size_t lane : fullest) {
        std::ranges::copy(lanes[lane].blocks(extent, extent.length() / kFolds), std::back_inserter(blocks));
    }
    return blocks;
}

void addDeviceRows(const TimelineData& data, std::size_t device, bool isCollapsed, std::vector<TimelineRow>& rows) {
    const timeline::DeviceLanes& lanes = data.devices[device];
    rows.push_back({Kind::Device, device, device, lanes.process, data.groupNames[device], isCollapsed, 0, 18});
    std::optional<timeline::TrackId> previous;
    for (const std::size_t lane : isCollapsed ? std::span<const std::size_t>() : lanes.lanes) {
        const timeline::TrackId track = data.index.lanes()[lane].track();
        const std::uint64_t stream = data.session->launches.tracks()[indexOf(track)].stream;
        const bool isFirst = std::exchange(previous, track) != track;
        rows.push_back({Kind::Launches, lane, device, lanes.process, isFirst ? fmt::format("stream {}", stream) : "",
                        std::nullopt, 0, 24});
    }
}

void addHostRows(const TimelineData& data, std::vector<TimelineRow>& rows) {
    const auto& lanes = data.host.index().lanes();
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        const timeline::RangeTrackId track = lanes[lane].track();
        const std::size_t group = data.devices.size() + data.session->ranges.tracks().size() + indexOf(track);
        const bool isFirst = lane == 0 || lanes[lane - 1].track() != track;
        rows.push_back({Kind::Host, lane, group, data.host.table().tracks()[indexOf(track)].process,
                        isFirst ? data.groupNames[group] : "", std::nullopt, 0, 18});
    }
}

void addRangeRows(const TimelineData& data, const std::set<std::size_t>& collapsed, std::vector<TimelineRow>& rows) {
    const auto& lanes = data.ranges.lanes();
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        const timeline::RangeTrackId track = lanes[lane].track();
        const std::size_t group = data.devices.size() + indexOf(track);
        TimelineRow row{Kind::Ranges, lane, group, data.session->ranges.tracks()[indexOf(track)].process};
        row.height = 18;
        if (lane == 0 || lanes[lane - 1].track() != track) {
            row.label = data.groupNames[group];
            if (lane + 1 < lanes.size() && lanes[lane + 1].track() == track) {
                row.isCollapsed = collapsed.contains(group);
            }
        } else if (collapsed.contains(group)) {
            continue;
        }
        rows.push_back(std::move(row));
    }
}

} // namespace

LaunchColors::LaunchColors(const session::Session& session) {
    // A sample is enough to rank them. Its stride is odd, since programs repeat in powers of two.
    const std::span<const timeline::Launch> launches = session.launches.all();
    std::vector<std::int64_t> totals(session.kernels.size());
    for (std::size_t index = 0; index < launches.size(); index += launches.size() / 200'000 * 2 + 1) {
        if (const std::optional<KernelId> kernel = session.launches.setupOf(launches[index]).kernel) {
            totals[indexOf(*kernel)] += launches[index].has(timeline::AutotuneTrial) ? 0 : launches[index].duration;
        }
    }
    std::vector<std::size_t> kernels(totals.size());
    std::iota(kernels.begin(), kernels.end(), 0);
    std::ranges::stable_sort(kernels, std::greater(), [&](std::size_t kernel) { return totals[kernel]; });

    std::map<std::string_view, std::size_t> byName;
    std::set<std::size_t> taken;
    m_categories.resize(kernels.size());
    for (const std::size_t kernel : kernels) {
        const std::string& name = session.kernels[kernel].name;
        const auto [entry, isNew] = byName.try_emplace(name, identityOf(name));
        if (std::size_t& category = entry->second; isNew && taken.size() < kDistinctColors) {
            for (category %= kDistinctColors; !taken.insert(category).second;) {
                category = (category + 1) % kDistinctColors;
            }
        }
        m_categories[kernel] = entry->second;
    }
}

Color LaunchColors::of(timeline::LaunchKind kind, std::optional<KernelId> kernel, const Theme& theme) const {
    if (kernel && indexOf(*kernel) < m_categories.size()) {
        return theme.category(m_categories[indexOf(*kernel)]);
    }
    return mix(theme.mutedText, theme.background, kind == timeline::LaunchKind::Copy ? 0.45 : 0.65);
}

bool hasTiming(const session::Session& session) {
    return session.ranges.size() > 0 || !std::ranges::all_of(session.launches.all(), [](const auto& launch) {
               return launch.has(timeline::Untimed);
           });
}

TimelineOverview::TimelineOverview(const timeline::LaunchIndex& launchIndex, const timeline::RangeIndex& rangeIndex,
                                   timeline::TimeRange extent)
    : launches(foldedCoarsely(launchIndex, extent)), ranges(foldedCoarsely(rangeIndex, extent)) {}

TimelineData::TimelineData(session::SessionPtr source)
    : session(std::move(source)), index(session->launches.all(), kHarmlessOverlap), ranges(session->ranges.all()),
      devices(timeline::lanesByDevice(session->launches, index)), host(*session, devices), colors(*session),
      isTimed(hasTiming(*session)) {
    std::optional<timeline::TimeRange> all = index.extent();
    for (const auto& ofRanges : {ranges.extent(), host.index().extent()}) {
        all = ofRanges ? timeline::joined(all, *ofRanges) : all;
    }
    for (const timeline::Loss& loss : session->losses) {
        all = timeline::joined(all, loss.time);
    }
    extent = all.value_or(timeline::TimeRange());
    overview = {index, ranges, extent};
    for (const timeline::Setup& setup : session->launches.setups()) {
        setupNames.emplace_back(analysis::withoutScope(analysis::nameOf(*session, setup)));
    }
    for (const timeline::DeviceLanes& device : devices) {
        groupNames.push_back(analysis::nameOf(*session, device.process, device.device));
    }
    for (const timeline::RangeTable* table : {&session->ranges, &host.table()}) {
        for (const timeline::RangeTrack& track : table->tracks()) {
            const std::string process = analysis::nameOf(*session, track.process);
            groupNames.push_back(process.empty() ? track.name : process + " · " + track.name);
        }
    }
}

TimelineMatches::TimelineMatches(const TimelineData& data, std::string_view text)
    : launches(launchesHolding(data, text)), ranges(rangesHolding(data, text)),
      overview(launches, ranges, data.extent) {}

TimelineLayout::TimelineLayout(const TimelineData& data, const std::set<std::size_t>& collapsed) {
    for (std::size_t device = 0; device < data.devices.size(); ++device) {
        addDeviceRows(data, device, collapsed.contains(device), rows);
    }
    addHostRows(data, rows);
    addRangeRows(data, collapsed, rows);

    std::vector<std::int64_t> ranks;
    for (const session::Process& process : data.session->processes) {
        const auto rank = process.properties.find("rank");
        const auto number = rank == process.properties.end() ? std::nullopt : parseNumber<std::int64_t>(rank->second);
        ranks.push_back(number.value_or(std::numeric_limits<std::int64_t>::max()));
    }
    std::ranges::stable_sort(
        rows, {}, [&](const TimelineRow& row) { return std::pair(ranks[indexOf(row.process)], row.process); });
    constexpr double kRoomForLinks = 16;
    Kind above = Kind::Device;
    for (double y = kHeaderHeight; TimelineRow& row : rows) {
        y += std::exchange(above, row.kind) == Kind::Launches && row.kind == Kind::Host ? kRoomForLinks : 0;
        row.y = std::exchange(y, y + row.height);
        labelWidth = std::max(labelWidth, textWidth(row.label, 11));
    }
}

const TimelineRow* TimelineLayout::rowOf(Kind kind, std::size_t index) const {
    const auto row =
        std::ranges::find_if(rows, [&](const TimelineRow& each) { return each.kind == kind && each.index == index; });
    return row == rows.end() ? nullptr : &*row;
}

} // namespace kdbg::draw
