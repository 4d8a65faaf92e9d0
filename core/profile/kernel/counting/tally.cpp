#include "core/profile/kernel/counting/tally.h"

#include "core/interpreter/machine.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/rows.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::profile::counting {
namespace {

using interpreter::Mark;
using interpreter::Tile;
using IntegerCells = interpreter::CellReader<std::int64_t>;

// For Tally::effort.
constexpr double kStepNs = 20;
constexpr double kAccessNs = 60;
constexpr double kPlainCellNs = 3;
constexpr double kIrregularCellNs = 15;
constexpr double kRangeNs = 60;

bool isRegular(const interpreter::Access& access) {
    const Tile& mask = access.mask;
    return access.addresses.form == Tile::Form::Affine && !access.addresses.marks && !mask.marks &&
           (mask.form == Tile::Form::Boxed || mask.isUniform()) &&
           access.extent.shape.size() <= interpreter::kCompactAxes;
}

} // namespace

bool Doubts::note(const interpreter::Moment& moment) {
    Mark& mark = moment.isSummary ? trips : condition;
    mark = std::max(mark, moment.doubt);
    return !moment.isSummary;
}

Tally::Tally(const VariantModel& model, std::span<const std::size_t> groups)
    : blocks(model.blocks.size()), accesses(model.globalOps.size()), m_model(model), m_groups(groups),
      m_patterns(model.globalOps.size()) {}

void Tally::onOp(const interpreter::Moment& moment, ir::OpId op) {
    const std::size_t index = m_model.blockAt[indexOf(op)];
    const BlockModel& block = m_model.blocks[index];
    effort += kStepNs * static_cast<double>(block.steps + 1) + kPlainCellNs * static_cast<double>(block.floatCells);
    blocks[index].runs += blocks[index].doubts.note(moment) ? weight : 0;
}

void Tally::onProgramEnd(const interpreter::Moment& /*moment*/) {
    ++programs;
    if (effort > mostEffort) {
        throw interpreter::Stopped("it takes too long", true);
    }
}

void Tally::onValue(const interpreter::Moment& /*moment*/, ir::ValueId value, Tile& tile) {
    if (std::ranges::binary_search(m_model.supplied, value)) {
        tile = markedTile(markOf(interpreter::Reason::UnsupportedOp, m_model.module()[value].op));
        return;
    }
    const auto [entry, isNew] = m_extents.try_emplace(value);
    if (isNew) {
        entry->second = interpreter::Extent(triton::typeOf(m_model.module(), value).shape);
    }
    const IntegerCells cells(tile, entry->second);
    std::uint64_t& bits = loadedBits[value];
    for (std::size_t cell = 0; cell < entry->second.cells; ++cell) {
        bits |= isUnknown(cells.marks[cell]) ? 1 : cells.values[cell];
    }
}

void Tally::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    const std::size_t index = m_model.globalOpAt[indexOf(access.op)];
    if (index >= accesses.size() || m_model.globalOps[index].op != access.op || !accesses[index].doubts.note(moment)) {
        return;
    }
    effort += kAccessNs;
    accesses[index].executions += weight;
    accesses[index].origin = access.addresses.origin;
    if (access.mask.isUniform() && !access.mask.marks && firstInteger(access.mask) == 0) {
        return;
    }
    if (isRegular(access)) {
        addRegular(moment, index, access);
    } else {
        addCellByCell(moment, index, access);
    }
}

std::vector<StreamCounts*> Tally::streamsOf(std::size_t index, std::uint16_t origin) {
    using enum Stream::Use;
    const std::size_t group = origin < m_groups.size() ? m_groups[origin] : 0;
    switch (m_model.globalOps[index].kind) {
    case GlobalAccess::Kind::Load: return {&streams[{group, Read}]};
    case GlobalAccess::Kind::Store: return {&streams[{group, Write}]};
    default: return {&streams[{group, Read}], &streams[{group, Write}], &streams[{group, Update, index}]};
    }
}

Tally::Pattern& Tally::patternOf(std::size_t index, const interpreter::Access& access) {
    const auto& strides = access.addresses.strides;
    const interpreter::Box box =
        access.mask.form == Tile::Form::Boxed ? access.mask.box : interpreter::wholeBox(access.extent.shape);
    PatternKey key{access.addresses.origin};
    std::ranges::copy(box.end, std::ranges::copy(box.begin, std::ranges::copy(strides, key.begin() + 1).out).out);
    const auto [entry, isNew] = m_patterns[index].try_emplace(key);
    Pattern& pattern = entry->second;
    if (isNew) {
        Patch patch{tensor::bytesOf(access.element)};
        pattern.bytes = static_cast<double>(patch.run);
        for (std::size_t axis = 0; axis < access.extent.shape.size(); ++axis) {
            const auto stride = static_cast<std::uint64_t>(strides[axis]);
            const auto count = static_cast<std::uint64_t>(box.end[axis] - box.begin[axis]);
            pattern.lowest +=
                stride * static_cast<std::uint64_t>(strides[axis] < 0 ? box.end[axis] - 1 : box.begin[axis]);
            pattern.bytes *= static_cast<double>(count);
            patch.axes.push_back({strides[axis] < 0 ? 0 - stride : stride, count});
        }
        patch.simplify();
        for (StreamCounts* const stream : streamsOf(index, access.addresses.origin)) {
            pattern.streams.emplace_back(stream, &stream->footprint.startsOf(patch));
        }
    }
    return pattern;
}

void Tally::addRegular(const interpreter::Moment& moment, std::size_t index, const interpreter::Access& access) {
    Pattern& pattern = patternOf(index, access);
    const auto first = static_cast<std::uint64_t>(access.addresses.base);
    const auto [entry, isNew] = pattern.traffic.try_emplace(first % kLineBytes);
    if (isNew) {
        entry->second = trafficOf(moment, index, IntegerCells(access.addresses, access.extent).values,
                                  IntegerCells(access.mask, access.extent).values, access);
        effort += kPlainCellNs * static_cast<double>(access.extent.cells);
    }
    accesses[index].traffic.add(entry->second, weight);
    for (const auto& [stream, starts] : pattern.streams) {
        stream->bytes += pattern.bytes * weight;
        effort += starts->insert(first + pattern.lowest).second ? 2 * kRangeNs : 0;
    }
}

void Tally::addCellByCell(const interpreter::Moment& moment, std::size_t index, const interpreter::Access& access) {
    AccessCounts& counts = accesses[index];
    const std::size_t cells = access.extent.cells;
    const std::uint64_t bytes = tensor::bytesOf(access.element);
    const IntegerCells addresses(access.addresses, access.extent);
    const IntegerCells given(access.mask, access.extent);
    const interpreter::Plane mayBeSet = interpreter::computedPlane<std::int64_t>(cells, [&](std::size_t cell) {
        counts.unknownMask = isUnknown(given.marks[cell]) ? given.marks[cell] : counts.unknownMask;
        return given.values[cell] != 0 || isUnknown(given.marks[cell]);
    });
    const Numbers mask = mayBeSet.lanes<std::int64_t>(cells);
    counts.traffic.add(trafficOf(moment, index, addresses.values, mask, access), weight);
    for (StreamCounts* const stream : streamsOf(index, access.addresses.origin)) {
        const std::size_t ranges = stream->footprint.rangeCount();
        std::uint64_t placed = 0;
        std::uint64_t unplaced = 0;
        for (std::size_t cell = 0; cell < cells; ++cell) {
            if (mask[cell] != 0 && isUnknown(addresses.marks[cell])) {
                counts.unknownAddresses = addresses.marks[cell];
                unplaced += bytes;
            } else if (mask[cell] != 0) {
                stream->footprint.add(addresses.values[cell], addresses.values[cell] + bytes);
                placed += bytes;
            }
        }
        stream->bytes += static_cast<double>(placed) * weight;
        stream->unplacedBytes += static_cast<double>(unplaced) * weight;
        effort += kIrregularCellNs * static_cast<double>(cells) +
                  kRangeNs * static_cast<double>(stream->footprint.rangeCount() - ranges);
    }
}

Traffic Tally::trafficOf(const interpreter::Moment& moment, std::size_t index, Numbers addresses, Numbers mask,
                         const interpreter::Access& access) {
    const GlobalOp& op = m_model.globalOps[index];
    if (op.path == GlobalAccess::Path::Tma) {
        return bulkTraffic(addresses, mask, access.extent.cells,
                           static_cast<std::uint32_t>(tensor::bytesOf(access.element)));
    }
    if (!op.plan || access.extent.cells != op.cells) {
        return {};
    }
    if (AccessCounts& counts = accesses[index]; counts.examples.empty()) {
        counts.examples = op.plan->examples(addresses, mask);
        counts.program = moment.program;
    }
    return op.plan->count(addresses, mask);
}

} // namespace kdbg::profile::counting
