#pragma once

#include "core/explain/trace/cell_flow.h"

namespace kdbg::explain {

/// One term of a reduction, a scan or a dot.
struct TermCells {
    std::int64_t position = 0;
    /// Two for a dot, and one for each operand of a reduction.
    std::vector<Cell> cells;
    /// The first cell's, or a dot's product.
    Value value;
};

std::vector<TermCells> termsOf(const CellFlow& flow, const Derivation& derivation);
Summary::Kind kindOfReduction(const CellFlow& flow, Cell result, const Derivation& derivation,
                              std::span<const TermCells> terms);

/// What masked lanes contribute to a result.
struct MaskedPart {
    std::uint64_t terms = 0;
    /// Those that affect the result.
    std::uint64_t counting = 0;
    double sum = 0;
    /// The first term or iteration that holds one of those.
    std::optional<std::int64_t> first;

    void add(const MaskedPart& part, std::int64_t position);
};

/// Finds the cells that stand for padding: they come from a masked lane of a load, and no `where` has replaced them.
class MaskedTerms {
public:
    explicit MaskedTerms(const CellFlow& flow);

    bool isMasked(Cell cell) { return isMasked(cell, 0); }
    MaskedPart inTerms(Summary::Kind kind, std::span<const TermCells> terms);
    /// `iterations` are CellFlow::iterationsOf(). Positions count from 0.
    MaskedPart inLoop(std::span<const Cell> iterations);
    /// Allows the next question its own share of work. Returns whether the last one ran out of it.
    bool renew();

private:
    bool isMasked(Cell cell, int depth);
    bool areAllMasked(const Derivation& derivation, int depth);
    MaskedPart inIteration(Cell result, EventId start);
    std::optional<Cell> accumulatorBehind(Cell cell) const;

    const CellFlow& m_flow;
    /// The loads of tiles that may have a masked lane. A masked scalar is a default, and no padding.
    std::vector<EventId> m_maskedLoads;
    std::unordered_map<std::uint64_t, bool> m_known;
    std::uint64_t m_work = 0;
};

} // namespace kdbg::explain
