#pragma once

#include "core/ir/module.h"
#include "core/triton/integers.h"

#include <optional>
#include <vector>

// What ops say besides their operands. Each is a word in the custom syntax, and a number in the generic form.
namespace kdbg::triton {

/// An attribute of the `ttg` dialect, named without it, on the op or on the nearest one around it that has it.
std::optional<std::string_view> moduleAttribute(const ir::Module& module, ir::OpId op, std::string_view name);
/// The number that a function's parameter is declared to be a multiple of; at least 1.
std::int64_t divisibilityOf(const ir::Module& module, ir::ValueId parameter);

/// Of `tt.get_program_id` and its like: 0 to 2.
std::optional<std::size_t> gridAxisOf(const ir::Module& module, ir::OpId op);

std::optional<Predicate> integerPredicateOf(const ir::Module& module, ir::OpId op);

/// For which outcomes of comparing two floats the result is true.
struct FloatPredicate {
    bool less = false;
    bool equal = false;
    bool greater = false;
    bool unordered = false;
};
std::optional<FloatPredicate> floatPredicateOf(const ir::Module& module, ir::OpId op);

/// Of an atomic, or of a reduction through a descriptor. The last takes its signedness from the descriptor's type.
enum class Update : std::uint8_t { And, Or, Xor, Add, AddF, MaxS, MinS, MaxU, MinU, Exchange };
std::optional<Update> updateOf(const ir::Module& module, ir::OpId op);

/// An atomic's `sem`.
enum class Semantics : std::uint8_t { Relaxed, Acquire, Release, Both };
Semantics semanticsOf(const ir::Module& module, ir::OpId op);

/// How a dot treats f32 operands.
enum class Precision : std::uint8_t { Tf32, Tf32x3, Ieee, Bf16x3, Bf16x6 };
Precision precisionOf(const ir::Module& module, ir::OpId op);

/// The formats of a scaled dot's operands.
enum class ScaledFormat : std::uint8_t { E4M3, E5M2, E2M3, E3M2, E2M1, Bf16, F16 };
std::optional<ScaledFormat> scaledFormatOf(const ir::Module& module, ir::OpId op, bool isLeft);

/// What a load through a block pointer or a descriptor gives beyond the shape.
enum class Padding : std::uint8_t { Undefined, Zero, Nan };
Padding paddingOf(const ir::Module& module, ir::OpId op);

bool roundsTowardZero(const ir::Module& module, ir::OpId op);
bool propagatesNan(const ir::Module& module, ir::OpId op);

/// An attribute's integers; empty if it is absent.
std::vector<std::int64_t> integersOf(const ir::Module& module, ir::OpId op, std::string_view name);
/// The literal integers among the operands, as in `ttng.init_barrier %0, 1` and `%tile[0, 32]`. The generic form has
/// them in that attribute.
std::vector<std::int64_t> literalsOf(const ir::Module& module, ir::OpId op, std::string_view attribute);
/// The first string literal, as in `tt.elementwise_inline_asm "..."`, with its escapes undone.
std::string stringOf(const ir::Module& module, ir::OpId op, std::string_view attribute);

} // namespace kdbg::triton
