#pragma once

#include "core/check/run/access_cells.h"
#include "core/check/run/observers.h"

namespace kdbg::check {

/// A stored cell that has a mark.
struct StoredMark {
    std::uint64_t address = 0;
    double value = 0;
    interpreter::Mark ofValue = interpreter::Mark::None;
    /// Of its address or its mask.
    interpreter::Mark ofPlace = interpreter::Mark::None;
};

/// Does nothing for a load. The access must move its data.
template <typename Visit>
void forEachStoredMark(const Subject& subject, const interpreter::Moment& moment, const interpreter::Access& access,
                       const Visit& visit) {
    const ir::ValueId data =
        access.kind == interpreter::Access::Kind::Load ? ir::ValueId::None : subject.accessOf(access.op).data;
    if (data == ir::ValueId::None || !isTransfer(access)) {
        return;
    }
    const interpreter::Tile& tile = moment.values[indexOf(data)];
    const triton::Type type = tile.marks || access.addresses.marks || access.mask.marks
                                  ? triton::typeOf(subject.module, data)
                                  : triton::Type();
    if (!type.isTile()) {
        return;
    }
    const std::vector<double> values = numbersOf(tile, type.held(), interpreter::Extent(type.shape));
    const auto marks = tile.marks.lanes<interpreter::Mark>(values.size());
    const AccessCells cells(access);
    cells.forEach([&](std::size_t cell, std::uint64_t address) {
        if (cell < values.size() && std::max(marks[cell], cells.markOf(cell)) != interpreter::Mark::None) {
            visit(StoredMark{address, values[cell], marks[cell], cells.markOf(cell)});
        }
    });
}

} // namespace kdbg::check
