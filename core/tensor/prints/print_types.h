#pragma once

#include "core/tensor/prints/print_log.h"
#include "core/tensor/prints/print_site.h"

// What the printed numbers say about their type and shape.
namespace kdbg::tensor {

/// Whether a value of that type could have printed as each of the label's numbers. An integer fits a float type as
/// its bits, which is how fp8 and bit casts print.
bool fitsType(const PrintedLabel& label, ElementType type);
bool fitsShape(const PrintedLabel& label, const Shape& shape);
bool fitsSite(const PrintedLabel& label, const PrintSite& site);

ElementType guessType(const PrintedLabel& label);
/// The smallest that the printer could have had.
Shape guessShape(const PrintedLabel& label);

/// `type` must fit the label.
std::uint64_t codeOfPrinted(const PrintedLabel& label, ElementType type, std::uint64_t printed);

/// Whether the label is a float that Triton printed with hex=True through an integer format, which loses the value.
bool isGarbledHex(const PrintedLabel& label, const PrintSite* site);

/// What else the integers that were guessed to be of `type` may be.
std::optional<std::string> doubtAboutGuess(const PrintedLabel& label, ElementType type);

/// The printer's traps that bear on this label, a sentence each.
std::vector<std::string> trapsOf(const PrintedLabel& label, ElementType type, bool typeIsGuessed);

} // namespace kdbg::tensor
