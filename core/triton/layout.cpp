#include "core/triton/layout.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace kdbg::triton {
namespace {

using Level = Layout::Level;

constexpr std::array kLayoutLevels{Level::Register, Level::Lane, Level::Warp, Level::Block, Level::Offset};
constexpr std::array kPlaceNumbers{&Layout::Place::reg, &Layout::Place::lane, &Layout::Place::warp,
                                   &Layout::Place::block, &Layout::Place::offset};

/// Gaussian elimination over bits. A *mix* has a bit for each vector that was added, and stands for their XOR.
class BitSpan {
public:
    void add(std::uint32_t vector) {
        Row row = reduced({vector, 1U << m_added++});
        if (row.vector == 0) {
            m_zeroMixes.push_back(row.mix);
        } else {
            m_rows.push_back(row);
        }
    }

    int rank() const { return static_cast<int>(m_rows.size()); }
    /// A mix that gives the vector, of the earliest vectors that can.
    std::uint32_t mixFor(std::uint32_t vector) const { return reduced({vector, 0}).mix; }
    /// For each vector that earlier ones already gave, the mix of it and them.
    const std::vector<std::uint32_t>& zeroMixes() const { return m_zeroMixes; }

private:
    struct Row {
        std::uint32_t vector;
        std::uint32_t mix;
    };

    Row reduced(Row row) const {
        for (const Row& pivot : m_rows) {
            if ((row.vector & std::bit_floor(pivot.vector)) != 0) {
                row = {row.vector ^ pivot.vector, row.mix ^ pivot.mix};
            }
        }
        return row;
    }

    std::vector<Row> m_rows;
    std::vector<std::uint32_t> m_zeroMixes;
    int m_added = 0;
};

BitSpan spanOfSteps(const Layout& layout) {
    BitSpan span;
    for (const Level level : kLayoutLevels) {
        for (const Layout::Cell step : layout.steps(level)) {
            span.add(step);
        }
    }
    return span;
}

Layout::Place placeOfMix(const Layout& layout, std::uint32_t mix) {
    Layout::Place place;
    for (std::size_t level = 0; level < kLayoutLevels.size(); ++level) {
        place.*kPlaceNumbers[level] = mix % layout.count(kLayoutLevels[level]);
        mix /= layout.count(kLayoutLevels[level]);
    }
    return place;
}

/// All axes, in the order in which the steps first move along them. The rest follow, from the last to the first.
std::vector<std::size_t> axesMovedBy(std::span<const Layout::Cell> steps, const tensor::Shape& shape) {
    std::vector<std::size_t> axes;
    const auto addAxes = [&](const auto& moves) {
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            if (moves(axis) && std::ranges::count(axes, axis) == 0) {
                axes.push_back(axis);
            }
        }
    };
    for (const Layout::Cell step : steps) {
        addAxes([&](std::size_t axis) {
            return (step >> indexBitsOf(std::span(shape).subspan(axis + 1))) % shape[axis] != 0;
        });
    }
    addAxes([](std::size_t) { return true; });
    return axes;
}

/// The offset in shared memory by which each bit of that level moves.
std::vector<std::uint32_t> offsetSteps(const Layout& registers, Level level, const Layout& shared) {
    std::vector<std::uint32_t> offsets;
    for (const Layout::Cell step : registers.steps(level)) {
        offsets.push_back(shared.placeOf(step).offset);
    }
    return offsets;
}

/// A thread's registers may be taken in any order, but every vector must be aligned and hold its cells in one order.
std::uint32_t sharedVectorWidth(const Layout& registers, const Layout& shared, std::uint32_t widest) {
    const std::vector<std::uint32_t> ofRegisters = offsetSteps(registers, Level::Register, shared);
    std::vector<std::uint32_t> all = ofRegisters;
    for (const Level level : {Level::Lane, Level::Warp, Level::Block}) {
        std::ranges::copy(offsetSteps(registers, level, shared), std::back_inserter(all));
    }
    std::uint32_t width = 1;
    while (width < widest && std::ranges::count(ofRegisters, width) == 1 &&
           std::ranges::count_if(all, [&](std::uint32_t offset) { return (offset & width) != 0; }) == 1) {
        width *= 2;
    }
    return width;
}

bool isLayoutSize(std::int64_t size) {
    return size > 0 && size <= 1 << Layout::kMostBits && std::has_single_bit(static_cast<std::uint64_t>(size));
}

} // namespace

bool isLayoutShape(std::span<const std::int64_t> shape) {
    return shape.size() <= Layout::kMostBits && std::ranges::all_of(shape, isLayoutSize) &&
           indexBitsOf(shape) <= Layout::kMostBits;
}

int indexBitsOf(std::span<const std::int64_t> shape) {
    return std::transform_reduce(shape.begin(), shape.end(), 0, std::plus(),
                                 [](std::int64_t size) { return std::countr_zero(static_cast<std::uint64_t>(size)); });
}

std::optional<Layout> Layout::fromSteps(tensor::Shape shape, Steps steps) {
    std::size_t bits = 0;
    for (const std::vector<Cell>& level : steps) {
        bits += level.size();
    }
    if (!isLayoutShape(shape) || bits > kMostBits) {
        return std::nullopt;
    }
    const int indexBits = indexBitsOf(shape);
    for (const std::vector<Cell>& level : steps) {
        if (std::ranges::any_of(level, [&](Cell step) { return step >> indexBits != 0; })) {
            return std::nullopt;
        }
    }
    Layout layout(std::move(shape), std::move(steps));
    return spanOfSteps(layout).rank() == indexBits ? std::optional(std::move(layout)) : std::nullopt;
}

Layout::Cell Layout::cellAt(const Place& place) const {
    Cell cell = 0;
    for (std::size_t level = 0; level < m_steps.size(); ++level) {
        for (std::size_t bit = 0; bit < m_steps[level].size(); ++bit) {
            cell ^= (place.*kPlaceNumbers[level] >> bit & 1U) * m_steps[level][bit];
        }
    }
    return cell;
}

Layout::Place Layout::placeOf(Cell cell) const {
    return placeOfMix(*this, spanOfSteps(*this).mixFor(cell));
}

std::vector<Layout::Place> Layout::holdersOf(Cell cell) const {
    const BitSpan span = spanOfSteps(*this);
    std::vector<std::uint32_t> mixes{span.mixFor(cell)};
    for (const std::uint32_t zero : span.zeroMixes()) {
        const bool changesThread = zero >= count(Level::Register);
        for (std::size_t index = 0, known = changesThread ? mixes.size() : 0; index < known; ++index) {
            mixes.push_back(mixes[index] ^ zero);
        }
    }
    std::vector<Place> places(mixes.size());
    std::ranges::transform(mixes, places.begin(), [&](std::uint32_t mix) { return placeOfMix(*this, mix); });
    return places;
}

std::uint32_t Layout::copies() const {
    return 1U << spanOfSteps(*this).zeroMixes().size();
}

std::uint32_t Layout::vectorWidth(std::size_t axis) const {
    const int lowest = indexBitsOf(std::span(m_shape).subspan(axis + 1));
    std::uint32_t width = 1;
    for (const Cell step : steps(Level::Register)) {
        if (step == width << lowest && std::cmp_less(width, m_shape[axis])) {
            width *= 2;
        } else if (step != 0) {
            break;
        }
    }
    return width;
}

std::uint32_t Layout::vectorWidth() const {
    std::uint32_t widest = 1;
    for (std::size_t axis = 0; axis < m_shape.size(); ++axis) {
        widest = std::max(widest, vectorWidth(axis));
    }
    return widest;
}

std::vector<std::size_t> Layout::axesFastestFirst() const {
    std::vector<Cell> lowestFirst;
    for (const Level level : {Level::Offset, Level::Register, Level::Lane, Level::Warp, Level::Block}) {
        // Registers beyond a vector only repeat what the lanes and warps cover.
        const std::size_t taken =
            level == Level::Register ? static_cast<std::size_t>(std::countr_zero(vectorWidth())) : steps(level).size();
        std::ranges::copy(steps(level).first(taken), std::back_inserter(lowestFirst));
    }
    std::ranges::copy(steps(Level::Register), std::back_inserter(lowestFirst));
    return axesMovedBy(lowestFirst, m_shape);
}

std::optional<SharedAccess> sharedAccess(const Layout& registers, const Layout& shared, int cellBits) {
    constexpr std::uint32_t kBanks = 32;
    constexpr std::uint32_t kBankBits = 32;
    constexpr std::uint32_t kWidestBits = 128;
    const auto bits = static_cast<std::uint32_t>(cellBits);
    if (registers.shape() != shared.shape() || registers.count(Level::Offset) > 1 || shared.count(Level::Lane) > 1 ||
        !std::has_single_bit(bits) || bits > kWidestBits) {
        return std::nullopt;
    }
    const std::uint32_t width = sharedVectorWidth(registers, shared, kWidestBits / bits);
    // One pass serves as many lanes as could fill the banks. Among those, different words of one bank take turns.
    const std::uint32_t lanesAtOnce = kBanks * kBankBits / std::max(width * bits, kBankBits);
    BitSpan words;
    BitSpan banks;
    const std::vector<std::uint32_t> lanes = offsetSteps(registers, Level::Lane, shared);
    for (std::size_t bit = 0; bit < lanes.size() && 1U << bit < lanesAtOnce; ++bit) {
        const auto word = static_cast<std::uint32_t>(std::uint64_t{lanes[bit]} * bits / kBankBits);
        words.add(word);
        banks.add(word % kBanks);
    }
    return SharedAccess{width, (1U << (words.rank() - banks.rank())) - 1};
}

} // namespace kdbg::triton
