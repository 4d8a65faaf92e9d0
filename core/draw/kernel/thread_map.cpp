#include "core/draw/kernel/thread_map.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/heatmap/color_scale.h"
#include "core/profile/kernel/counting/banks.h"
#include "core/profile/kernel/counting/requests.h"
#include "core/profile/kernel/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace kdbg::draw {
namespace {

using profile::ExampleRequest;
using profile::GlobalAccess;
using profile::counting::kSectorBytes;
using profile::counting::kWarpLanes;

constexpr double kMapHeader = 44;
constexpr double kMapRowHeight = 36;
constexpr double kMapLabels = 128;
constexpr double kSectorHeight = 18;
/// Of a sector's width.
constexpr double kGapShare = 0.4;

/// For each sector that a request touches, how many sector widths from the left it is drawn.
std::map<std::uint64_t, double> sectorPlacesOf(const ExampleRequest& request) {
    std::map<std::uint64_t, double> places;
    for (const ExampleRequest::Lane& lane : request.lanes) {
        places[lane.address / kSectorBytes] = 0;
    }
    double next = 0;
    for (auto& [sector, place] : places) {
        place = next + (next > 0 && !places.contains(sector - 1) ? kGapShare : 0);
        next = place + 1;
    }
    return places;
}

std::string elementAt(const GlobalAccess& access, std::uint64_t address) {
    if (access.tensor.empty()) {
        return fmt::format("{:#x}", address);
    }
    return fmt::format("{}[{}]", printable(access.tensor),
                       static_cast<std::int64_t>(address - access.tensorAddress) / access.elementBytes);
}

class ThreadMap {
public:
    ThreadMap(const GlobalAccess& access, double width, const Theme& theme)
        : list{{width,
                kMapHeader + kMapRowHeight * static_cast<double>(std::max<std::size_t>(access.examples.size(), 1))},
               theme.background},
          m_access(access), m_theme(theme), m_palette({}, theme) {
        double widest = 1;
        for (const ExampleRequest& request : access.examples) {
            widest = std::max(widest, sectorPlacesOf(request).rbegin()->second + 1);
        }
        m_sectorWidth = std::clamp((width - kMapLabels - 8) / widest, 1.0, 256.0);
    }

    void addHeader() {
        const Rect line{8, 2, list.size.width - 16, 20};
        if (m_access.examples.empty()) {
            const bool isBulk = m_access.path == GlobalAccess::Path::Tma;
            const std::string_view why = m_access.sectors ? "no thread is active" : "the addresses are unknown";
            list.add(Text{
                line,
                fmt::format("{}: {}.", printable(titleOf(m_access)),
                            isBulk ? "the tensor memory accelerator moves whole tiles, and no thread takes part" : why),
                m_theme.mutedText});
            return;
        }
        list.add(
            Text{line,
                 fmt::format("{}: the first requests of program ({}), {} for each thread", printable(titleOf(m_access)),
                             fmt::join(m_access.program, ", "), formatBytes(m_access.vectorBytes)),
                 m_theme.text, Align::Left, 12, true});
        list.add(Text{{8, 22, 42, 16}, "Lane 0", m_theme.mutedText, Align::Left, 11});
        for (std::uint32_t lane = 0; lane < kWarpLanes; ++lane) {
            list.add(Box{{50.0 + 3 * lane, 25, 3, 10}, colorOf(lane)});
        }
        list.add(
            Text{{150, 22, list.size.width - 158, 16},
                 "31.  A box is a sector of 32 bytes. Hatched bytes are moved but not used, and a gap skips memory.",
                 m_theme.mutedText,
                 Align::Left,
                 11});
    }

    void addRequest(std::size_t row) {
        const ExampleRequest& request = m_access.examples[row];
        const double top = kMapHeader + kMapRowHeight * static_cast<double>(row);
        const std::map<std::uint64_t, double> places = sectorPlacesOf(request);
        list.add(Text{{8, top, kMapLabels - 12, kSectorHeight},
                      fmt::format("Warp {}, request {}", request.warp, request.instruction),
                      m_theme.text,
                      Align::Left,
                      11});
        list.add(Text{{8, top + kSectorHeight - 2, kMapLabels - 12, 14},
                      formatCount(places.size(), "sector"),
                      m_theme.mutedText,
                      Align::Left,
                      11});
        const auto boxAt = [&](double place) {
            return Rect{kMapLabels + place * m_sectorWidth, top, m_sectorWidth, kSectorHeight};
        };
        for (const auto& [sector, place] : places) {
            list.add(Box{boxAt(place), m_theme.panel, {}, 0, m_theme.grid});
        }
        double labelsEnd = 0;
        std::vector<ExampleRequest::Lane> lanes = request.lanes;
        std::ranges::stable_sort(lanes, {}, &ExampleRequest::Lane::address);
        for (std::size_t at = 0; at < lanes.size(); ++at) {
            const auto [number, address] = lanes[at];
            if (at > 0 && lanes[at - 1].address == address) {
                continue;
            }
            Rect rect =
                boxAt(places.at(address / kSectorBytes) + static_cast<double>(address % kSectorBytes) / kSectorBytes);
            rect.width = m_sectorWidth * m_access.vectorBytes / kSectorBytes;
            addLane(rect, number, row);
            const bool startsRun = at == 0 || lanes[at - 1].address + m_access.vectorBytes != address;
            if (const std::string label = elementAt(m_access, address);
                startsRun && rect.x >= labelsEnd && rect.x + textWidth(label, 10) < list.size.width) {
                labelsEnd = rect.x + textWidth(label, 10) + 8;
                list.add(
                    Text{{rect.x, rect.bottom(), labelsEnd - rect.x, 14}, label, m_theme.mutedText, Align::Left, 10});
            }
        }
        for (const auto& [sector, place] : places) {
            list.add(Box{boxAt(place), {}, {m_theme.mutedText, 0.75}});
        }
    }

    DrawList list;

private:
    Color colorOf(std::uint32_t lane) const { return m_palette.at(static_cast<double>(lane) / (kWarpLanes - 1)); }

    void addLane(const Rect& rect, std::uint32_t lane, std::size_t row) {
        list.add(Box{rect, colorOf(lane)});
        if (rect.width >= 16) {
            list.add(Text{rect, std::to_string(lane), textOn(colorOf(lane)), Align::Centre, 10});
        }
        list.hits.push_back({rect.inset(rect.width < 4 ? -1 : 0, 0), static_cast<int>(row), lane});
    }

    const GlobalAccess& m_access;
    const Theme& m_theme;
    Palette m_palette;
    double m_sectorWidth = 1;
};

} // namespace

DrawList drawThreadMap(const GlobalAccess& access, double width, const Theme& theme) {
    ThreadMap map(access, width, theme);
    map.addHeader();
    for (std::size_t row = 0; row < access.examples.size(); ++row) {
        map.addRequest(row);
    }
    return std::move(map.list);
}

std::string describeThreadHit(const GlobalAccess& access, const Hit& hit) {
    const ExampleRequest& request = access.examples.at(hit.kind);
    const std::uint64_t address = std::ranges::find(request.lanes, hit.id, &ExampleRequest::Lane::number)->address;
    const auto others =
        static_cast<std::uint64_t>(std::ranges::count(request.lanes, address, &ExampleRequest::Lane::address) - 1);
    const std::uint64_t last = address + access.vectorBytes - access.elementBytes;
    return fmt::format("Warp {}, lane {} (thread {}){}: {}{}", request.warp, hit.id,
                       std::uint64_t{request.warp} * kWarpLanes + hit.id,
                       others > 0 ? " and " + formatCount(others, "other lane") : "", elementAt(access, address),
                       last > address ? " to " + elementAt(access, last) : "");
}

std::optional<std::size_t> mostTellingAccess(const profile::KernelProfile& profile) {
    const auto interestOf = [&](const GlobalAccess& access) {
        return std::tuple(!profile.findings.empty() && profile.findings.front().op == access.op,
                          !access.examples.empty(), access.sectors.value_or(0) - access.idealSectors.value_or(0),
                          access.sectors);
    };
    const auto best = std::ranges::max_element(profile.accesses, {}, interestOf);
    return best == profile.accesses.end() ? std::nullopt : std::optional<std::size_t>(best - profile.accesses.begin());
}

} // namespace kdbg::draw
