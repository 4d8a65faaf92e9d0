#pragma once

#include "core/explain/chain/masked_terms.h"

namespace kdbg::explain {

/// Lists the largest `listed` terms, notes the first that is unusual, and chooses the one to follow: the unusual one if
/// it explains a result that is not finite, or else a masked one that counts, or else the largest.
Summary summariseTerms(Summary::Kind kind, std::span<const Term> terms, const Value& result, const MaskedPart& masked,
                       std::size_t listed);

/// `iterations` are CellFlow::iterationsOf().
Summary summariseLoop(const CellFlow& flow, std::span<const Cell> iterations, MaskedTerms& masked, std::size_t listed);

/// The number by which users know the iteration that leads from `iterations[at]` to the next.
std::int64_t numberOfIteration(const CellFlow& flow, std::span<const Cell> iterations, std::size_t at);

/// How far a value is from an ordinary number: 0 if it is one, then undefined, infinite, NaN and unknown.
int oddnessOf(const Value& value);

} // namespace kdbg::explain
