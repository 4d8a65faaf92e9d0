#include "core/explain/chain/masked_terms.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace kdbg::explain {
namespace {

constexpr std::uint64_t kMostCellsForOneSummary = 400'000;
constexpr int kLongestLane = 300;

Value productOf(const Value& left, const Value& right) {
    const auto wrapped = static_cast<std::uint64_t>(left.integer) * static_cast<std::uint64_t>(right.integer);
    return {.state = std::max(left.state, right.state),
            .type = tensor::isFloat(left.type) ? tensor::ElementType::F32 : tensor::ElementType::I64,
            .real = left.real * right.real,
            .integer = static_cast<std::int64_t>(wrapped)};
}

/// The op with which a reduction's combiner ends, through the functions that it calls.
triton::Op combinerOf(const ProgramTrace& trace, ir::OpId reduction) {
    const ir::Module& module = trace.module();
    const triton::Calls calls(module);
    ir::OpId op = reduction;
    for (std::uint32_t depth = 0; depth < ir::kDeepestNesting && (depth == 0 || module.isFunction(op)); ++depth) {
        const ir::OpId last =
            module.body(op) == ir::BlockId::None ? ir::OpId::None : triton::terminatorOf(module, module.body(op));
        op = last == ir::OpId::None ? last : module.definingOp(module.operand(last, 0));
        op = calls.calleeOf(op) == ir::OpId::None ? op : calls.calleeOf(op);
        if (op == ir::OpId::None) {
            break;
        }
    }
    return trace.kernel().kindOf(op);
}

} // namespace

std::vector<TermCells> termsOf(const CellFlow& flow, const Derivation& derivation) {
    std::vector<TermCells> terms;
    for (const Input& input : derivation.inputs) {
        if (input.term < 0) {
            continue;
        }
        if (terms.empty() || terms.back().position != input.term) {
            terms.push_back({input.term, {}, flow.valueOf(input.cell)});
        } else if (derivation.kind == Derivation::Kind::Dot) {
            terms.back().value = productOf(terms.back().value, flow.valueOf(input.cell));
        }
        terms.back().cells.push_back(input.cell);
    }
    return terms;
}

Summary::Kind kindOfReduction(const CellFlow& flow, Cell result, const Derivation& derivation,
                              std::span<const TermCells> terms) {
    using enum triton::Op;
    if (derivation.kind != Derivation::Kind::Reduction) {
        return derivation.kind == Derivation::Kind::Dot ? Summary::Kind::Dot : Summary::Kind::Scan;
    }
    const ir::OpId op = flow.eventOf(result).op;
    switch (combinerOf(flow.trace(), op)) {
    case AddF:
    case AddI: return terms.empty() || terms[0].cells.size() == 1 ? Summary::Kind::Sum : Summary::Kind::Reduction;
    case MaxNum:
    case Maximum:
    case MaxS: return Summary::Kind::Maximum;
    case MinNum:
    case Minimum:
    case MinS: return Summary::Kind::Minimum;
    case Select: break;
    default: return Summary::Kind::Reduction;
    }
    // As in an argmax, or in Inductor's maximum, which minds NaNs. Its first result tells which it is.
    const auto first =
        static_cast<EventId>(indexOf(result.event) - flow.trace().module()[flow.eventOf(result).value].index);
    const double chosen = flow.trace()[first].op == op ? flow.valueOf({first, result.number}).real
                                                       : std::numeric_limits<double>::quiet_NaN();
    if (std::ranges::all_of(terms, [&](const TermCells& term) { return term.value.real <= chosen; })) {
        return Summary::Kind::Maximum;
    }
    return std::ranges::all_of(terms, [&](const TermCells& term) { return term.value.real >= chosen; })
               ? Summary::Kind::Minimum
               : Summary::Kind::Reduction;
}

void MaskedPart::add(const MaskedPart& part, std::int64_t position) {
    terms += part.terms;
    counting += part.counting;
    sum += part.sum;
    first = !first && part.counting > 0 ? position : first;
}

MaskedTerms::MaskedTerms(const CellFlow& flow) : m_flow(flow) {
    const ProgramTrace& trace = flow.trace();
    std::ranges::copy_if(trace.accesses(), std::back_inserter(m_maskedLoads), [&](EventId event) {
        const TracedAccess access = trace.accessAt(event);
        return access.kind == interpreter::Access::Kind::Load && access.extent.cells > 1 && !access.mask.isAll(1);
    });
}

bool MaskedTerms::renew() {
    const bool hasRunOut = std::exchange(m_work, 0) > kMostCellsForOneSummary;
    if (hasRunOut) {
        m_known.clear();
    }
    return hasRunOut;
}

bool MaskedTerms::areAllMasked(const Derivation& derivation, int depth) {
    bool isTermMasked = true;
    for (std::int32_t term = -1; const Input& input : derivation.inputs) {
        if (input.term > term && !std::exchange(isTermMasked, false)) {
            return false;
        }
        term = std::max(term, input.term);
        isTermMasked = isTermMasked || (input.term >= 0 && isMasked(input.cell, depth + 1));
    }
    return isTermMasked;
}

bool MaskedTerms::isMasked(Cell cell, int depth) {
    if (m_maskedLoads.empty() || cell.event < m_maskedLoads.front() || depth > kLongestLane || m_flow.isCarried(cell)) {
        return false;
    }
    if (const auto known = m_known.find(cell.key()); known != m_known.end()) {
        return known->second;
    }
    if (++m_work > kMostCellsForOneSummary) {
        return false;
    }
    const Derivation derivation = m_flow.derive(cell);
    bool result = false;
    if (derivation.kind == Derivation::Kind::Load) {
        const Cell lane = derivation.inputs.front().cell;
        result = std::ranges::binary_search(m_maskedLoads, lane.event) && m_flow.laneOf(lane).isMasked;
    } else if (!derivation.inputs.empty() && derivation.inputs.front().term >= 0) {
        result = areAllMasked(derivation, depth);
    } else {
        result = std::ranges::any_of(derivation.inputs, [&](const Input& input) {
            return input.role == Input::Role::Data && isMasked(input.cell, depth + 1);
        });
    }
    return m_known[cell.key()] = result;
}

std::optional<Cell> MaskedTerms::accumulatorBehind(Cell cell) const {
    while (!m_flow.isCarried(cell)) {
        const Derivation derivation = m_flow.derive(cell);
        if (derivation.kind != Derivation::Kind::Same) {
            return std::nullopt;
        }
        cell = *derivation.data();
    }
    return cell;
}

MaskedPart MaskedTerms::inTerms(Summary::Kind kind, std::span<const TermCells> terms) {
    MaskedPart part;
    if (m_maskedLoads.empty()) {
        return part;
    }
    const bool isExtreme = kind == Summary::Kind::Maximum || kind == Summary::Kind::Minimum;
    const double sign = kind == Summary::Kind::Minimum ? -1 : 1;
    double best = -std::numeric_limits<double>::infinity();
    std::vector<const TermCells*> masked;
    for (const TermCells& term : terms) {
        if (std::ranges::any_of(term.cells, [&](Cell cell) { return isMasked(cell); })) {
            masked.push_back(&term);
            continue;
        }
        best = std::max(best, sign * term.value.real);
        // Each lane of a tile may have summed its own terms in a loop first.
        if (const auto lane = kind == Summary::Kind::Sum ? accumulatorBehind(term.cells[0]) : std::nullopt) {
            part.add(inLoop(m_flow.iterationsOf(*lane)), term.position);
        }
    }
    const bool adds = kind == Summary::Kind::Sum || kind == Summary::Kind::Dot;
    for (const TermCells* term : masked) {
        const bool counts = isExtreme ? sign * term->value.real > best : term->value.real != 0;
        part.add({1, counts ? 1U : 0U, adds ? term->value.real : 0}, term->position);
    }
    return part;
}

MaskedPart MaskedTerms::inIteration(Cell result, EventId start) {
    MaskedPart part;
    std::set<Cell> seen{result};
    for (std::vector<Cell> pending{result}; !pending.empty() && ++m_work <= kMostCellsForOneSummary;) {
        const Cell cell = pending.back();
        pending.pop_back();
        const Derivation derivation = m_flow.derive(cell);
        if (const std::vector<TermCells> terms = termsOf(m_flow, derivation); !terms.empty()) {
            m_work += terms.size();
            const Summary::Kind kind = kindOfReduction(m_flow, cell, derivation, terms);
            part.add(kind == Summary::Kind::Sum || kind == Summary::Kind::Dot ? inTerms(kind, terms) : MaskedPart(), 0);
        }
        // What is scaled on its way to the result has a summary in its own step.
        const triton::Op kind = m_flow.kindOf(cell);
        const bool adds = kind == triton::Op::AddF || kind == triton::Op::AddI;
        if (!adds && derivation.kind == Derivation::Kind::Computed && kind != triton::Op::ConvertF) {
            continue;
        }
        for (const Input& input : derivation.inputs) {
            if (input.role != Input::Role::Data || input.term >= 0 || input.cell.event <= start ||
                m_flow.isCarried(input.cell) || !seen.insert(input.cell).second) {
                continue;
            }
            if (adds && isMasked(input.cell)) {
                const double value = m_flow.valueOf(input.cell).real;
                part.add({1, value != 0 ? 1U : 0U, value}, 0);
            } else {
                pending.push_back(input.cell);
            }
        }
    }
    return part;
}

MaskedPart MaskedTerms::inLoop(std::span<const Cell> iterations) {
    MaskedPart part;
    for (std::size_t at = 0; at + 1 < iterations.size() && m_work <= kMostCellsForOneSummary; ++at) {
        const auto load = std::ranges::upper_bound(m_maskedLoads, iterations[at].event);
        if (load != m_maskedLoads.end() && *load < iterations[at + 1].event) {
            part.add(inIteration(iterations[at + 1], iterations[at].event), static_cast<std::int64_t>(at));
        }
    }
    return part;
}

} // namespace kdbg::explain
