#pragma once

#include "core/triton/flow.h"

namespace kdbg::triton {

/// What an atomic orders, besides being indivisible.
struct Ordering {
    bool acquires = false;
    bool releases = false;
};

/// An op that uses global memory, as far as its text tells.
struct GlobalAccess {
    ir::OpId op = ir::OpId::None;
    bool reads = false;
    bool writes = false;
    bool isAtomic = false;
    Ordering ordering;
    /// The positions of the kernel's parameters that its address can come from.
    std::vector<std::size_t> parameters;
    /// It can also come from elsewhere, such as a pointer that was loaded.
    bool hasOtherSource = false;
    /// The pointers, block pointer or descriptor; the mask; and what it stores. Each is None if it has none.
    ir::ValueId address = ir::ValueId::None;
    ir::ValueId mask = ir::ValueId::None;
    ir::ValueId data = ir::ValueId::None;

    bool mayUse(std::size_t parameter) const;
};

/// Those of a kernel and of the functions that it calls, in text order. An op that kdbg does not know counts as one
/// that reads and writes, if it is given an address and has effects.
std::vector<GlobalAccess> globalAccessesOf(const ir::Module& module, ir::OpId function);

} // namespace kdbg::triton
