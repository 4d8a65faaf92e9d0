#pragma once

#include "core/instrument/cell_order.h"
#include "core/instrument/editor.h"
#include "core/ir/types.h"

namespace kdbg::instrument {

/// A value in registers, or in shared memory.
struct Data {
    std::string name;
    ir::Type type;
};

/// How a record holds an element of that type: a truth value as a byte, an address as a number.
std::string storedElement(const ir::Type& type);

/// The order in which a value of that type is quickest to store. `block` says which warps run the code.
CellOrder storedOrder(const ir::Module& module, const ir::Type& type, ir::BlockId block);

/// Adds code that writes the data from `pointer` on, a pointer to storedElement().
/// Each thread stores what it holds, so that no value changes its layout.
void storeData(Code& code, Data data, const CellOrder& order, const std::string& pointer, ir::BlockId block);

} // namespace kdbg::instrument
