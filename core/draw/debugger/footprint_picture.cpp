#include "core/draw/debugger/footprint_picture.h"

#include "core/base/units.h"
#include "core/draw/debugger/thumbnail.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using explain::stepping::CellState;
using MapUse = FootprintMap::Use;
using MapView = FootprintMap::View;

constexpr Size kSmallestFootprint{230, 112};
constexpr double kFootprintLine = 15;
constexpr double kLargestMapCell = 20;

std::string wordFor(const FootprintMap& map, MapUse use) {
    switch (use) {
    case MapUse::Masked: return "masked";
    case MapUse::Fine: return map.footprint->fineWord;
    case MapUse::Other: return "by the other access";
    case MapUse::Offending: return map.footprint->offendingWord;
    case MapUse::None: break;
    }
    return {};
}

class FootprintPainter {
public:
    FootprintPainter(DrawList& picture, const FootprintMap& map, std::size_t number, const Theme& theme)
        : m_picture(picture), m_map(map), m_number(number), m_theme(theme) {}

    void draw(const Rect& rect) {
        const session::Argument& tensor = m_map.footprint->tensor;
        const std::string type = tensor.hasShape
                                     ? fmt::format("{}x{}", tensor::shapeText(tensor.shape), nameOf(tensor.type))
                                     : "its shape was not recorded";
        const Rect heading{rect.x, rect.y, rect.width, kFootprintLine};
        m_picture.add(Text{heading, m_map.footprint->title, m_theme.text, Align::Left, 12, true});
        if (textWidth(m_map.footprint->title) + textWidth(type, 11) < rect.width + 20) {
            m_picture.add(Text{heading, type, m_theme.mutedText, Align::Right, 11});
        }
        const double top = drawCounts({rect.x, rect.y + kFootprintLine, rect.width, kFootprintLine}) + 4;
        const Rect body{rect.x, top, rect.width, rect.bottom() - top - kFootprintLine - 2};
        if (body.height < 8 || body.width < 40) {
            return;
        }
        drawViews(body);
        if (!m_map.close.uses.empty()) {
            const bool offends = m_map.counts[indexOf(MapUse::Offending)] > 0;
            const std::string last = m_map.last == m_map.first ? "" : " to " + m_map.nameOf(m_map.last);
            m_picture.add(Text{{rect.x, rect.bottom() - kFootprintLine, rect.width, kFootprintLine},
                               m_map.nameOf(m_map.first) + last,
                               offends ? m_theme.danger : m_theme.mutedText,
                               Align::Left,
                               11});
        }
    }

private:
    /// Returns where its last line ends.
    double drawCounts(const Rect& line) {
        Point at{line.x, line.y};
        const auto add = [&](std::uint64_t count, const std::string& word, Color color, CellState pattern) {
            const std::string text = fmt::format("{} {}", formatCount(count), word);
            const double width = kSwatchSide + 4 + std::ceil(textWidth(text, 11) * 0.88);
            at = at.x > line.x && at.x + width > line.right() ? Point{line.x, at.y + line.height} : at;
            const Rect swatch{at.x, at.y + 3, kSwatchSide, kSwatchSide};
            m_picture.add(pattern == CellState::Known ? Item(Box{swatch, color})
                                                      : Item(swatchOf(pattern, {swatch.x, swatch.y}, m_theme)));
            m_picture.add(Text{{swatch.right() + 3, at.y, width, line.height}, text, m_theme.text, Align::Left, 11});
            at.x += width + 6;
        };
        for (const MapUse use : {MapUse::Offending, MapUse::Fine, MapUse::Other, MapUse::Masked}) {
            if (const std::uint64_t count = m_map.counts.at(indexOf(use)); count > 0) {
                add(count, wordFor(m_map, use), colorOfUse(use, m_theme),
                    use == MapUse::Masked ? CellState::Masked : CellState::Known);
            }
        }
        if (m_map.footprint->unknown > 0) {
            add(m_map.footprint->unknown, "at unknown places", {}, CellState::Unknown);
        } else if (m_map.footprint->cells.empty()) {
            m_picture.add(Text{line, "Every lane is masked.", m_theme.text, Align::Left, 11});
        }
        return at.y + line.height;
    }

    /// In cells, as it is drawn.
    Size sizeOf(const MapView& view) const {
        const Size size{static_cast<double>(view.window.columns()), static_cast<double>(view.window.rows())};
        return m_map.isTransposed ? Size{size.height, size.width} : size;
    }

    Rect fit(const MapView& view, const Rect& slot) const {
        const Size cells = sizeOf(view);
        return {slot.x, slot.y, std::floor(std::min(slot.width, cells.width * kLargestMapCell)),
                std::floor(std::min(slot.height, cells.height * kLargestMapCell))};
    }

    /// Where some cells lie in the drawn view, or the nearest that it has.
    Rect rectOf(const MapView& view, const Rect& area, const Window& cells) const {
        const Window& all = view.window;
        const auto share = [](std::int64_t place, std::int64_t from, std::int64_t to) {
            return static_cast<double>(std::clamp(place, from, to) - from) / static_cast<double>(to - from);
        };
        Rect part{share(cells.left, all.left, all.right), share(cells.top, all.top, all.bottom)};
        part.width = share(cells.right, all.left, all.right) - part.x;
        part.height = share(cells.bottom, all.top, all.bottom) - part.y;
        part = m_map.isTransposed ? Rect{part.y, part.x, part.height, part.width} : part;
        return {area.x + part.x * area.width, area.y + part.y * area.height, part.width * area.width,
                part.height * area.height};
    }

    void drawViews(const Rect& body) {
        constexpr double kGap = 16;
        const Size whole = sizeOf(m_map.whole);
        const Size close = sizeOf(m_map.close);
        // Single cells matter only where the access is not one plain block.
        const bool isPlain = m_map.counts[indexOf(MapUse::Offending)] + m_map.counts[indexOf(MapUse::Other)] == 0;
        const Size pixels{body.width / whole.width, body.height / whole.height};
        const bool isLegible = std::min(pixels.width, pixels.height) >= 2 ||
                               (isPlain && pixels.width * close.width >= 24 && pixels.height * close.height >= 24);
        const bool isMostOfIt = close.width * 2 > whole.width && close.height * 2 > whole.height;
        const bool missesIt = m_map.whole.window.within(m_map.close.window).empty();
        if (m_map.close.uses.empty() || (!m_map.hasFarCells && !missesIt && (isLegible || isMostOfIt))) {
            drawView(m_map.whole, fit(m_map.whole, body), 0);
            return;
        }
        const double left = std::floor((body.width - kGap) * 0.42);
        const Rect overview = fit(m_map.whole, {body.x, body.y, left, body.height});
        const Rect zoomed = fit(m_map.close, {overview.right() + kGap, body.y, body.width - left - kGap, body.height});
        drawView(m_map.whole, overview, 0);
        drawView(m_map.close, zoomed, 1);
        Rect frame = rectOf(m_map.whole, overview, m_map.close.window);
        frame = frame.inset(std::min(0.0, frame.width / 2 - 4), std::min(0.0, frame.height / 2 - 4));
        m_picture.add(Box{frame, {}, {m_theme.text, 1.5}, 1});
        m_picture.add(Path{{{overview.right(), frame.y}, {zoomed.x, zoomed.y}}, {m_theme.mutedText, 1, true}});
        m_picture.add(
            Path{{{overview.right(), frame.bottom()}, {zoomed.x, zoomed.bottom()}}, {m_theme.mutedText, 1, true}});
    }

    /// The blocks from `first` up to `second` lie under a pixel.
    static std::pair<std::int64_t, std::int64_t> blocksUnder(int pixel, int pixels, std::int64_t blocks) {
        const std::int64_t first = pixel * blocks / pixels;
        return {first, std::max(first + 1, (pixel + 1) * blocks / pixels)};
    }

    Color colorAt(const MapView& view, int x, int y, int width, int height) const {
        const auto rows = m_map.isTransposed ? blocksUnder(x, width, view.rows) : blocksUnder(y, height, view.rows);
        const auto columns =
            m_map.isTransposed ? blocksUnder(y, height, view.columns) : blocksUnder(x, width, view.columns);
        MapUse use = MapUse::None;
        for (std::int64_t row = rows.first; row < rows.second; ++row) {
            const auto start = view.uses.begin() + row * view.columns;
            use = std::max(use, *std::max_element(start + columns.first, start + columns.second));
        }
        const std::uint8_t ground = view.ground[static_cast<std::size_t>(rows.first * view.columns + columns.first)];
        if (use == MapUse::Masked) {
            return colorOfState(CellState::Masked, x, y, m_theme);
        }
        if (use == MapUse::None) {
            return ground == 0 ? m_theme.background : mix(m_theme.background, m_theme.mutedText, 0.2 + ground / 800.0);
        }
        const bool isShaded = use == MapUse::Fine && ground != 0;
        return mix(colorOfUse(use, m_theme), m_theme.background, isShaded ? 0.45 - ground / 600.0 : 0);
    }

    void drawView(const MapView& view, const Rect& area, int kind) {
        const int width = static_cast<int>(area.width);
        const int height = static_cast<int>(area.height);
        auto pixels = std::make_shared<std::vector<Color>>();
        pixels->reserve(static_cast<std::size_t>(width) * static_cast<std::size_t>(height));
        for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width; ++x) {
                pixels->push_back(colorAt(view, x, y, width, height));
            }
        }
        m_picture.add(Image{area, width, height, std::move(pixels)});
        const Size cells = sizeOf(view);
        const Color edge = m_theme.background.withAlpha(110);
        for (int column = 1; area.width / cells.width >= 6 && column < cells.width; ++column) {
            m_picture.add(Box{{area.x + std::ceil(area.width * column / cells.width), area.y, 1, area.height}, edge});
        }
        for (int row = 1; area.height / cells.height >= 6 && row < cells.height; ++row) {
            m_picture.add(Box{{area.x, area.y + std::ceil(area.height * row / cells.height), area.width, 1}, edge});
        }
        m_picture.add(Box{area, {}, {m_theme.grid, 1, true}});
        if (const Window own = view.window.within({0, 0, m_map.tensorRows, m_map.tensorColumns}); !own.empty()) {
            m_picture.add(Box{rectOf(view, area, own), {}, {m_theme.mutedText}});
        }
        m_picture.hits.push_back({area, kind, m_number});
    }

    DrawList& m_picture;
    const FootprintMap& m_map;
    std::size_t m_number;
    const Theme& m_theme;
};

} // namespace

Color colorOfUse(MapUse use, const Theme& theme) {
    if (use == MapUse::Offending) {
        return theme.isDark ? Color::rgb(0xff4d5e) : theme.danger;
    }
    return use == MapUse::Other ? Color::rgb(0xf2c230) : theme.accent;
}

DrawList drawFootprints(std::span<const FootprintMap> maps, Size size, const Theme& theme) {
    DrawList picture{size, theme.background};
    const auto fitting = [](double room, double least) {
        return std::max<std::size_t>(static_cast<std::size_t>(room / least), 1);
    };
    const std::size_t columns = std::clamp<std::size_t>(maps.size(), 1, fitting(size.width, kSmallestFootprint.width));
    const std::size_t rows = std::clamp<std::size_t>((maps.size() + columns - 1) / columns, 1,
                                                     fitting(size.height, kSmallestFootprint.height));
    const std::size_t first = maps.size() - std::min(maps.size(), rows * columns);
    const Size slot{std::floor(size.width / static_cast<double>(columns)),
                    std::floor(size.height / static_cast<double>(rows))};
    for (std::size_t number = first; number < maps.size(); ++number) {
        const std::size_t row = (number - first) / columns;
        const Rect rect{slot.width * static_cast<double>((number - first) % columns),
                        slot.height * static_cast<double>(row), slot.width, slot.height};
        FootprintPainter(picture, maps[number], number, theme).draw(rect.inset(7, 3));
    }
    return picture;
}

std::string describeFootprintAt(const FootprintMap& map, const Hit& hit, Point point) {
    const MapView& view = hit.kind == 0 ? map.whole : map.close;
    Point share{(point.x - hit.rect.x) / hit.rect.width, (point.y - hit.rect.y) / hit.rect.height};
    share = map.isTransposed ? Point{share.y, share.x} : share;
    const auto along = [](double part, std::int64_t count) {
        return std::clamp<std::int64_t>(static_cast<std::int64_t>(part * static_cast<double>(count)), 0, count - 1);
    };
    const std::int64_t row = view.window.top + along(share.y, view.window.rows());
    if (hit.kind == 0 && map.hasFarCells && (row < 0 || row >= map.tensorRows)) {
        return fmt::format("{} the tensor, not to scale", row < 0 ? "Before" : "After");
    }
    const std::int64_t offset = row * map.pitch + view.window.left + along(share.x, view.window.columns());
    const bool isElement = map.tensorRows > 0 && map.indices.at(offset);
    std::string text = map.nameOf(offset);
    const std::optional<tensor::Cells>& memory = map.footprint->memory;
    if (isElement && memory && std::cmp_less(offset, memory->count())) {
        text += fmt::format(" = {} before the launch", memory->text(static_cast<std::uint64_t>(offset)));
    } else if (!isElement && map.footprint->tensor.hasShape) {
        text += ", which is not in " + map.footprint->tensor.name;
    }
    MapUse use = MapUse::None;
    for (const explain::stepping::Footprint::Cell& cell : map.footprint->cells) {
        use = cell.offset == offset ? std::max(use, cell.use) : use;
    }
    return use == MapUse::None ? text : fmt::format("{}: {}", text, wordFor(map, use));
}

} // namespace kdbg::draw
