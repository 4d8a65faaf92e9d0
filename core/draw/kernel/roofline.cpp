#include "core/draw/kernel/roofline.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/kernel/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace kdbg::draw {
namespace {

using profile::KernelProfile;
using profile::Unit;

constexpr std::size_t kMostRooflineLabels = 8;

struct RooflineDot {
    std::size_t kernel = 0;
    /// Powers of ten: FLOPs per byte, and FLOP/s.
    Point at;
    double totalNs = 0;
    Unit unit = Unit::F32;
};

bool overlap(const Rect& one, const Rect& other) {
    return one.x < other.right() && other.x < one.right() && one.y < other.bottom() && other.y < one.bottom();
}

class Roofline {
public:
    Roofline(std::span<const KernelProfile> kernels, std::optional<std::size_t> selected, Size size, const Theme& theme)
        : m_kernels(kernels), m_selected(selected), m_theme(theme), m_list{size, theme.background},
          m_plot{88, 14, std::max(size.width - 104, 1.0), std::max(size.height - 72, 1.0)} {
        const bool isSelectedKnown = selected < kernels.size() && selected && kernels[*selected].limit;
        for (std::size_t at = 0; at < kernels.size(); ++at) {
            const KernelProfile& kernel = kernels[at];
            if (!kernel.limit || !kernel.limit->unit || kernel.work->bytes() == 0 || !flopRateOf(kernel)) {
                continue;
            }
            m_peaks = m_peaks ? m_peaks : &*kernels[isSelectedKnown ? *selected : at].peaks;
            if (kernel.peaks->device == m_peaks->device) {
                const double intensity = kernel.work->flops() / static_cast<double>(kernel.work->bytes());
                const auto& flops = kernel.work->flopsByUnit;
                const auto busiest = static_cast<Unit>(std::ranges::max_element(flops) - flops.begin());
                m_dots.push_back({at,
                                  {std::log10(intensity), std::log10(*flopRateOf(kernel))},
                                  *kernel.ns * static_cast<double>(kernel.count),
                                  busiest});
                m_units.insert(busiest);
            }
        }
        std::ranges::stable_sort(m_dots, std::greater(), &RooflineDot::totalNs);
    }

    DrawList draw() && {
        if (m_dots.empty() || !m_peaks->memoryBytesPerSecond) {
            m_list.add(Text{{0, 0, m_list.size.width, m_list.size.height},
                            "No kernel has known FLOPs, bytes and peaks.",
                            m_theme.mutedText,
                            Align::Centre});
            return std::move(m_list);
        }
        fitAxes();
        drawAxes();
        drawRoofs();
        drawDots();
        return std::move(m_list);
    }

private:
    double peakOf(Unit unit) const { return std::log10(*(*m_peaks)[unit]); }
    double highestPeak() const {
        return peakOf(std::ranges::max(m_units, {}, [&](Unit unit) { return peakOf(unit); }));
    }

    void fitAxes() {
        const double ridge = highestPeak() - std::log10(*m_peaks->memoryBytesPerSecond);
        m_low = {ridge - 1, highestPeak() - 2};
        m_high = {ridge + 1, highestPeak()};
        for (const RooflineDot& dot : m_dots) {
            m_low = {std::min(m_low.x, dot.at.x), std::min(m_low.y, dot.at.y)};
            m_high = {std::max(m_high.x, dot.at.x), std::max(m_high.y, dot.at.y)};
        }
        m_low = {m_low.x - 0.4, m_low.y - 0.4};
        m_high = {m_high.x + 0.4, m_high.y + 0.4};
    }

    Point pixelOf(Point powers) const {
        return {m_plot.x + m_plot.width * (powers.x - m_low.x) / (m_high.x - m_low.x),
                m_plot.bottom() - m_plot.height * (powers.y - m_low.y) / (m_high.y - m_low.y)};
    }

    void drawAxes() {
        for (auto power = static_cast<int>(std::ceil(m_low.x)); power <= m_high.x; ++power) {
            const double x = pixelOf({static_cast<double>(power), 0}).x;
            m_list.add(Path{{{x, m_plot.y}, {x, m_plot.bottom()}}, {m_theme.grid}});
            m_list.add(Text{{x - 40, m_plot.bottom() + 2, 80, 16},
                            fmt::format("{:g}", std::pow(10.0, power)),
                            m_theme.mutedText,
                            Align::Centre,
                            11});
        }
        for (auto power = static_cast<int>(std::ceil(m_low.y)); power <= m_high.y; ++power) {
            const double y = pixelOf({0, static_cast<double>(power)}).y;
            m_list.add(Path{{{m_plot.x, y}, {m_plot.right(), y}}, {m_theme.grid}});
            m_list.add(Text{{0, y - 8, m_plot.x - 6, 16},
                            profile::formatScaled(std::pow(10.0, power), "FLOP/s"),
                            m_theme.mutedText,
                            Align::Right,
                            11});
        }
        m_list.add(Box{m_plot, {}, {m_theme.grid}});
        m_list.add(
            Text{{m_plot.x, m_plot.bottom() + 18, m_plot.width, 16}, "FLOPs per byte", m_theme.text, Align::Centre});
        const std::size_t absent = m_kernels.size() - m_dots.size();
        m_list.add(Text{
            {8, m_plot.bottom() + 38, m_list.size.width - 16, 16},
            fmt::format(
                "{}. A dot's area is the kernel's total time.{}", printable(m_peaks->device),
                absent == 0 ? "" : fmt::format(" Not shown: {} with no known FLOPs.", formatCount(absent, "kernel"))),
            m_theme.mutedText,
            Align::Left,
            11});
    }

    /// Returns whether there was room.
    bool addLabel(Point corner, Align align, std::string text, Color color, bool bold = false) {
        const double width = textWidth(text, 11) + (bold ? 12 : 0);
        const Rect rect{align == Align::Right ? corner.x - width : corner.x, corner.y, width, 14};
        if (rect.x < m_plot.x || rect.right() > m_plot.right() ||
            std::ranges::any_of(m_taken, [&](const Rect& other) { return overlap(rect, other); })) {
            return false;
        }
        m_taken.push_back(rect);
        m_list.add(Text{rect, std::move(text), color, align, 11, bold});
        return true;
    }

    void drawSlope(double bytesPerSecond, std::string_view name, bool isDashed, double legendY) {
        const double slope = std::log10(bytesPerSecond);
        const double start = std::max(m_low.x, m_low.y - slope);
        const Stroke stroke{m_theme.text, 1.5, isDashed};
        m_list.add(Path{{pixelOf({start, start + slope}), pixelOf({highestPeak() - slope, highestPeak()})}, stroke});
        m_list.add(Path{{{m_plot.x + 8, legendY + 7}, {m_plot.x + 30, legendY + 7}}, stroke});
        addLabel({m_plot.x + 36, legendY}, Align::Left,
                 fmt::format("{}, {}", name, profile::formatScaled(bytesPerSecond, "B/s")), m_theme.text);
    }

    void drawRoofs() {
        drawSlope(*m_peaks->memoryBytesPerSecond, "Memory", false, m_plot.y + 6);
        if (m_peaks->l2BytesPerSecond) {
            drawSlope(*m_peaks->l2BytesPerSecond, "L2", true, m_plot.y + 22);
        }
        const double steepest = std::log10(m_peaks->l2BytesPerSecond.value_or(*m_peaks->memoryBytesPerSecond));
        for (const Unit unit : m_units) {
            const Point end = pixelOf({m_high.x, peakOf(unit)});
            const Color color = m_theme.category(indexOf(unit));
            m_list.add(Path{{pixelOf({std::max(m_low.x, peakOf(unit) - steepest), peakOf(unit)}), end}, {color, 2}});
            const std::string text =
                fmt::format("{}, {}", describe(unit), profile::formatScaled(*(*m_peaks)[unit], "FLOP/s"));
            const Color ink = mix(color, m_theme.text, 0.5);
            if (!addLabel({end.x - 4, end.y - 16}, Align::Right, text, ink)) {
                addLabel({end.x - 4, end.y + 2}, Align::Right, text, ink);
            }
        }
    }

    double radiusOf(const RooflineDot& dot) const {
        return std::max(3.0, 11 * std::sqrt(dot.totalNs / m_dots.front().totalNs));
    }

    void drawDots() {
        for (const RooflineDot& dot : m_dots) {
            const double radius = radiusOf(dot);
            const Point centre = pixelOf(dot.at);
            const Rect rect{centre.x - radius, centre.y - radius, 2 * radius, 2 * radius};
            const bool isSelected = dot.kernel == m_selected;
            m_list.add(Box{rect,
                           m_theme.category(indexOf(dot.unit)).withAlpha(220),
                           {isSelected ? m_theme.accent : m_theme.mutedText, isSelected ? 2.5 : 0.75},
                           radius});
            m_list.hits.push_back({rect.inset(-2, -2), 0, dot.kernel});
            m_taken.push_back(rect);
        }
        std::vector<RooflineDot> named = m_dots;
        std::ranges::stable_partition(named, [&](const RooflineDot& dot) { return dot.kernel == m_selected; });
        for (const RooflineDot& dot : std::span(named).first(std::min(named.size(), kMostRooflineLabels))) {
            const Point centre = pixelOf(dot.at);
            const double gap = radiusOf(dot) + 3;
            const std::string name = shortened(printable(m_kernels[dot.kernel].name), 28);
            const bool isBold = dot.kernel == m_selected;
            if (!addLabel({centre.x + gap, centre.y - 7}, Align::Left, name, m_theme.text, isBold)) {
                addLabel({centre.x - gap, centre.y - 7}, Align::Right, name, m_theme.text, isBold);
            }
        }
    }

    std::span<const KernelProfile> m_kernels;
    std::optional<std::size_t> m_selected;
    const Theme& m_theme;
    DrawList m_list;
    Rect m_plot;
    const profile::Peaks* m_peaks = nullptr;
    std::vector<RooflineDot> m_dots;
    std::set<Unit> m_units;
    Point m_low;
    Point m_high;
    std::vector<Rect> m_taken;
};

} // namespace

DrawList drawRoofline(std::span<const KernelProfile> kernels, std::optional<std::size_t> selected, Size size,
                      const Theme& theme) {
    return Roofline(kernels, selected, size, theme).draw();
}

} // namespace kdbg::draw
