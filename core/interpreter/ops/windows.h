#pragma once

#include "core/interpreter/ops/shared_memory.h"

namespace kdbg::interpreter {

/// Loads or stores a tile through a window that a handler has worked out.
class WindowTransfer {
public:
    WindowTransfer(const Site& site, Access::Kind kind, ir::ValueId data, ElementType element, Shape block);

    /// `rows` are the indices along the first axis for a gather or a scatter, and otherwise null.
    void operator()(Machine& machine, const Window& window, const Tile* rows = nullptr) const;

    const Extent& extent() const { return m_extent; }
    std::int64_t bytes() const;

private:
    ir::OpId m_op;
    Access::Kind m_kind;
    /// Absent if no data is to be moved.
    std::optional<TileValue> m_data;
    ElementType m_element;
    Extent m_extent;
    std::optional<triton::Update> m_update;
};

} // namespace kdbg::interpreter
