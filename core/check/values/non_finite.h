#pragma once

#include "core/check/run/observers.h"

#include <limits>

// What the checks for NaNs and for infinities share.
namespace kdbg::check {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

enum class Oddity : std::uint8_t { Nan, Infinity };

/// Watches each op that computes floats, and does not merely move them.
Makers floatArithmeticOf(const Subject& subject);

/// The cells in which the op has just made one from operands that had none. For an infinity they must be finite.
std::vector<std::size_t> newOddCells(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
                                     const interpreter::Tile& result, Oddity oddity);

/// One such cell.
struct Birth {
    Spot spot;
    tensor::Shape cell;
    double value = 0;
    /// Empty unless the op is elementwise.
    std::vector<double> operands;
    /// Such as "-inf minus -inf" or "log(0)".
    std::string formula;

    /// "In program (2, 0, 0), iteration 0, cell [31, 0] of its tile is -inf minus -inf."
    std::string sentence() const;
    void addEvidenceTo(Finding& finding) const;
};

Birth birthOf(const ir::Module& module, const interpreter::Moment& moment, const Maker& maker,
              const interpreter::Tile& result, std::size_t cell);

/// What users call the op: "subtraction", "exp", "dot".
std::string operationText(const ir::Module& module, ir::OpId op);

} // namespace kdbg::check
