#pragma once

#include "core/check/run/subject.h"

namespace kdbg::check {

/// How offsets and masks are computed, back to where numbers are meant as sizes and indices. It stops at what takes
/// its operand as mere bits, such as the xor of a hash or the remainder that folds one into a table.
struct AddressArithmetic {
    /// In text order.
    std::vector<ir::OpId> steps;
    /// Those whose results it starts from.
    std::vector<ir::OpId> loads;
    /// Whether it starts from a program's id, a loop's counter or a load, and so grows with the problem.
    bool grows = false;
};

/// Whether it is a sum or a product of 8 or 16 bits that is taken as unsigned. Wider unsigned numbers wrap on purpose.
bool isNarrowUnsigned(const ir::Module& module, ir::ValueId value);

AddressArithmetic arithmeticOf(const Subject& subject, std::vector<ir::ValueId> values);

/// Whether the user wrote the access with a block pointer, which the compiler may have turned into plain ones since.
bool usesBlockPointer(const Subject& subject, ir::OpId access);

} // namespace kdbg::check
