#include "core/triton/layout_builder.h"

#include "core/base/text.h"
#include "core/ir/types.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace kdbg::triton {

Encoding::Encoding(const ir::Module& module, std::string_view spelled, std::uint32_t offset)
    : m_module(&module), m_text(module.resolve(spelled, offset)), m_offset(offset) {}

std::string_view Encoding::kind() const {
    const std::string_view name = m_text.substr(0, m_text.find('<'));
    return trim(name.substr(name.find('.') + 1));
}

std::string_view Encoding::text(std::string_view name) const {
    constexpr std::size_t kNowhere = std::string_view::npos;
    int depth = 0;
    std::size_t begin = kNowhere;
    for (std::size_t at = m_text.find('{'); at < m_text.size(); ++at) {
        const char c = m_text[at];
        depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
        if (begin != kNowhere && (depth == 0 || (depth == 1 && c == ','))) {
            return trim(m_text.substr(begin, at - begin));
        }
        if (depth == 1 && (c == '{' || c == ',')) {
            const std::size_t end = m_text.find_first_of("=,", at + 1);
            const bool isNamed = end != kNowhere && trim(m_text.substr(at + 1, end - at - 1)) == name;
            begin = isNamed && m_text[end] == '=' ? end + 1 : kNowhere;
        }
    }
    return {};
}

std::optional<std::int64_t> Encoding::number(std::string_view name) const {
    return ir::parseInteger(text(name));
}

tensor::Shape Encoding::list(std::string_view name) const {
    return ir::parseIntegers(text(name)).value_or(tensor::Shape());
}

Encoding::Rows Encoding::rows(std::string_view name) const {
    const std::string_view all = text(name);
    Rows rows;
    for (std::size_t open = all.find('[', 1); open < all.size() && rows.size() <= Layout::kMostBits;
         open = all.find('[', open + 1)) {
        rows.push_back(ir::parseIntegers(all.substr(open, all.find(']', open) + 1 - open)).value_or(tensor::Shape()));
    }
    return rows;
}

LayoutBuilder::LayoutBuilder(const tensor::Shape& shape) : m_shape(shape), m_share(shape), m_covered(shape.size(), 1) {}

LayoutBuilder::Axes LayoutBuilder::order(const tensor::Shape& numbers) {
    const Axes axes(numbers.begin(), numbers.end());
    require(std::ranges::is_permutation(axes, lastToFirst()));
    return m_isSound ? axes : lastToFirst();
}

LayoutBuilder::Axes LayoutBuilder::lastToFirst() const {
    Axes axes(rank());
    std::iota(axes.rbegin(), axes.rend(), 0);
    return axes;
}

tensor::Shape LayoutBuilder::eachAxis(const tensor::Shape& numbers) {
    require(numbers.size() == rank());
    return m_isSound ? numbers : tensor::Shape(rank(), 1);
}

void LayoutBuilder::splitAmongBlocks(const Encoding& encoding, std::optional<std::size_t> whole) {
    // The blocks cover a grid of shares. Its size is known only at the end, so this goes through a layout of that grid.
    tensor::Shape limits = m_shape;
    if (whole) {
        limits[*whole] = 1;
    }
    LayoutBuilder grid(limits);
    grid.addSteps(Level::Block, encoding.rows("CGALayout"), tensor::Shape(rank(), 1));
    if (encoding.has("CTAsPerCGA")) { // Until Triton 3.5.
        const tensor::Shape blocks = eachAxis(encoding.list("CTAsPerCGA"));
        const tensor::Shape shares = eachAxis(encoding.list("CTASplitNum"));
        for (const std::size_t axis : order(encoding.list("CTAOrder"))) {
            grid.repeat(Level::Block, axis, shares[axis]);
            grid.copy(Level::Block, blocks[axis] >> bitsOf(shares[axis]));
        }
    }
    require(grid.m_isSound);
    for (std::size_t axis = 0; axis < rank(); ++axis) {
        m_share[axis] = m_shape[axis] / grid.m_covered[axis];
    }
    for (Layout::Cell ofGrid : grid.m_steps[static_cast<std::size_t>(Level::Block)]) {
        Layout::Cell step = 0;
        for (const std::size_t axis : lastToFirst()) {
            step |= stepAlong(axis, ofGrid % limits[axis] * m_share[axis]);
            ofGrid /= static_cast<Layout::Cell>(limits[axis]);
        }
        add(Level::Block, step);
    }
}

void LayoutBuilder::repeat(Level level, std::size_t axis, std::int64_t count) {
    for (int bit = bitsOf(count); bit > 0; --bit) {
        add(level, m_covered[axis] < m_share[axis] ? stepAlong(axis, m_covered[axis]) : 0);
        m_covered[axis] = std::min(2 * m_covered[axis], m_share[axis]);
    }
}

void LayoutBuilder::repeat(Level level, const Axes& axes, const tensor::Shape& counts) {
    const tensor::Shape checked = eachAxis(counts);
    for (const std::size_t axis : axes) {
        repeat(level, axis, checked[axis]);
    }
}

void LayoutBuilder::copy(Level level, std::int64_t count) {
    for (int bit = bitsOf(count); bit > 0; --bit) {
        add(level, 0);
    }
}

void LayoutBuilder::reach(Level level, std::size_t axis, std::int64_t cells) {
    repeat(level, axis, std::max<std::int64_t>(std::min(cells, m_share[axis]) / m_covered[axis], 1));
}

void LayoutBuilder::fill(Level level, const Axes& axes) {
    for (const std::size_t axis : axes) {
        reach(level, axis, m_share[axis]);
    }
}

void LayoutBuilder::addSteps(Level level, const Encoding::Rows& rows, const tensor::Shape& unit) {
    for (const tensor::Shape& row : rows) {
        const tensor::Shape distances = eachAxis(row);
        Layout::Cell step = 0;
        for (std::size_t axis = 0; axis < rank(); ++axis) {
            require(distances[axis] >= 0);
            const auto distance = static_cast<std::uint64_t>(distances[axis]) * static_cast<std::uint64_t>(unit[axis]) %
                                  static_cast<std::uint64_t>(m_share[axis]);
            step |= stepAlong(axis, static_cast<std::int64_t>(distance));
            m_covered[axis] = std::max(m_covered[axis], std::int64_t{1} << std::bit_width(distance));
        }
        add(level, step);
    }
}

void LayoutBuilder::swizzle(std::size_t axis, std::int64_t cells) {
    if (m_isSound) {
        m_steps[static_cast<std::size_t>(Level::Offset)].back() ^= stepAlong(axis, cells % m_share[axis]);
    }
}

void LayoutBuilder::add(Level level, Layout::Cell step) {
    m_steps[static_cast<std::size_t>(level)].push_back(step);
}

int LayoutBuilder::bitsOf(std::int64_t count) {
    require(isLayoutShape({&count, 1}));
    return m_isSound ? indexBitsOf({&count, 1}) : 0;
}

Layout::Cell LayoutBuilder::stepAlong(std::size_t axis, std::int64_t distance) const {
    return static_cast<Layout::Cell>(distance) << indexBitsOf(std::span(m_shape).subspan(axis + 1));
}

} // namespace kdbg::triton
