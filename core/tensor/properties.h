#pragma once

#include "core/base/properties.h"
#include "core/tensor/tensor.h"

#include <string_view>

// Keys of Tensor::properties, which sessions store. A flag is set by being there.
namespace kdbg::tensor {

/// Flag: the source did not name the element type. Raw bytes are `ui8` with this flag.
constexpr std::string_view kTypeGuessed = "type_guessed";
/// Flag: an element has a byte of its own, whatever its type turns out to be.
constexpr std::string_view kOnePerByte = "one_per_byte";
/// Flag: a snapshot of unknown shape, which runs on to the end of its allocation.
constexpr std::string_view kOpenEnded = "raw";
/// Flag: the true shape may be larger.
constexpr std::string_view kShapeUncertain = "shape_uncertain";
/// Flag: repeated lines could be copies from several threads or later iterations.
constexpr std::string_view kAmbiguous = "ambiguous";
/// Flag: a cell may belong to another iteration than the one that shows it.
constexpr std::string_view kIterationUncertain = "iteration_uncertain";
/// Flag: more may have been lost than Tensor::missing counts.
constexpr std::string_view kMissingIsLowerBound = "missing_is_lower_bound";
/// How many threads were taken to print each cell.
constexpr std::string_view kRepeat = "repeat";
/// The launcher's rank, where one log holds several.
constexpr std::string_view kRank = "rank";
/// Which launch of the interpreter printed it, from 0, where one log holds several.
constexpr std::string_view kRun = "run";
/// The function that holds a constant.
constexpr std::string_view kFunction = "function";
/// The file or stream that it was read from.
constexpr std::string_view kFile = "file";

/// Each names a tensor of the same launch, or else file, that this one opens with: what it should have been, the mask
/// to lay over it, and the values of which it is the argmax, along kArgmaxAxis.
constexpr std::string_view kExpected = "expected";
constexpr std::string_view kMask = "mask";
constexpr std::string_view kArgmaxOf = "argmax_of";
constexpr std::string_view kArgmaxAxis = "argmax_axis";
/// Flag: IREE traced it. Such a launch has inputs and outputs of its own, not arguments that it may change.
constexpr std::string_view kTraced = "traced";
/// Flag: kdbg computed it from others.
constexpr std::string_view kDerived = "derived";
/// Followed by "query", "key", "value", "output" or "mask": the order of axes that gives batch x rows x columns.
constexpr std::string_view kAttentionRole = "attention_";
constexpr std::string_view kAttentionScale = "attention_scale";

/// The one of its notes that stops being true once the user has given the type.
constexpr std::string_view kTypeNote = "type_note";

inline bool hasFlag(const Tensor& tensor, std::string_view flag) {
    return tensor.properties.contains(flag);
}

inline void setFlag(Tensor& tensor, std::string_view flag) {
    tensor.properties.emplace(flag, "1");
}

inline void addTypeNote(Tensor& tensor, const std::string& doubt) {
    tensor.properties.emplace(kTypeNote, tensor.notes.emplace_back(doubt + " Give the type with --as."));
}

/// Empty if the tensor does not have it.
inline std::string_view propertyOf(const Tensor& tensor, std::string_view key) {
    return kdbg::propertyOf(tensor.properties, key);
}

} // namespace kdbg::tensor
