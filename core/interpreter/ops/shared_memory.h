#pragma once

#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/values/rearrange.h"

#include <list>

// Shared and tensor memory hold tiles as the IR indexes them, whatever their layout. An async op is done when it is
// issued, which is one of the orders that a GPU may choose; the schedule checker asks whether the others differ.
namespace kdbg::interpreter {

struct Allocation {
    struct Barrier {
        std::int64_t arrivals = 1;
        std::int64_t pendingArrivals = 1;
        std::int64_t pendingBytes = 0;
        bool phase = false;
    };

    Extent extent;
    Tile cells;
    /// What a cell has until it is written.
    Mark unwritten = Mark::None;
    /// By offset.
    std::map<std::int64_t, Barrier> barriers;

    /// Parts of it that are used as another type. A write to either side makes the other unknown.
    std::list<Allocation> aliases;
    /// Of an alias: what it is a part of, and which.
    Allocation* owner = nullptr;
    Part place;
    triton::Type type;
};

/// A value that an op reads or writes as a tile, whether that is in registers or in shared memory.
class TileValue {
public:
    TileValue(const Site& site, ir::ValueId value);

    Tile read(Machine& machine) const;
    void write(Machine& machine, Tile tile) const;

    ir::ValueId id;
    Extent extent;
    ElementType element;

private:
    ir::OpId m_op;
    bool m_isShared;
};

/// Tells an mbarrier of arrivals, and of bytes that are expected or, if negative, have come. None is no barrier.
void signalBarrier(Machine& machine, ir::ValueId barrier, std::int64_t arrivals, std::int64_t bytes = 0);

} // namespace kdbg::interpreter
