// Finds an assignment's value in the frontend's IR, and from its location what has become of it in a later one.

#include "core/instrument/assignments.h"
#include "core/instrument/iterations.h"
#include "core/instrument/structure.h"
#include "core/instrument/targets.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

constexpr std::size_t kDeepestTrace = 32;

/// Frames, innermost first.
using CallChain = std::vector<ir::Frame>;

bool liesAt(const ir::Module& module, OpId op, const CallChain& chain) {
    const auto isSame = [](const ir::Frame& one, const ir::Frame& other) { return isSamePlace(one, other); };
    const CallChain frames = op == OpId::None ? CallChain() : module.frames(op);
    return !std::ranges::search(frames, chain, isSame).empty();
}

/// Where an op of the frontend's will lie, once `callers` have been inlined.
CallChain chainOf(const ir::Module& frontend, OpId op, const CallChain& callers) {
    CallChain chain = frontend.frames(op);
    chain.insert(chain.end(), callers.begin(), callers.end());
    return chain;
}

/// Before whatever only spreads it over a tile, widens it or changes its layout.
ValueId rootOf(const ir::Module& module, ValueId value) {
    for (OpId op = module.definingOp(value); op != OpId::None; op = module.definingOp(value)) {
        const ValueId operand = module.operand(op, 0);
        if ((roleOf(module, op) != Role::Convert && kindOf(module, op) != Op::ExtendS) ||
            (module.definingOp(operand) != OpId::None && module[operand].op >= op)) {
            break;
        }
        value = operand;
    }
    return value;
}

bool areCopies(const ir::Module& module, OpId first, OpId second) {
    return module[first].block == module[second].block && module.name(first) == module.name(second) &&
           !module.results(first).empty() && !module.results(second).empty() &&
           typeOrNothing(module, module.results(first).front()).text ==
               typeOrNothing(module, module.results(second).front()).text &&
           isSamePlace(module.frames(first), module.frames(second));
}

/// In text order, with the op itself. `isChain` leaves out the first addition of `a + b + c`.
std::vector<OpId> copiesOf(const ir::Module& module, OpId op, bool isChain) {
    std::vector<OpId> copies = module.ops(module[op].block);
    std::erase_if(copies, [&](OpId other) {
        const auto feedsCopy = [&](const ir::Use& use) { return use.operand == 0 && areCopies(module, use.op, op); };
        return other != op && (!areCopies(module, other, op) ||
                               (isChain && std::ranges::any_of(module.uses(module.results(other).front()), feedsCopy)));
    });
    return copies;
}

class ValueFinder {
public:
    ValueFinder(const KernelIr& kernel, const KernelSource& source, const Assignment& assignment)
        : m_frontend(*kernel.frontend), m_later(kernel.ttgir), m_source(source), m_assignment(assignment),
          m_isChain(source.locatesAtStart() && (!assignment.python || assignment.python->repeatsOperator)) {}

    AssignedValues find() {
        std::vector<ValueId> values;
        if (const ValueId wanted = resultWanted(); wanted == ValueId::None) {
            m_obstacle = "it holds several values, or kdbg cannot tell which of the statement's results it is";
        } else if (&m_frontend != &m_later) {
            values = follow(wanted, {}, 0);
        } else {
            for (const OpId copy : copiesOf(m_frontend, m_assignment.last, m_isChain)) {
                values.push_back(m_frontend.results(copy)[m_frontend[wanted].index]);
            }
        }
        return {values, m_obstacle};
    }

private:
    ValueId resultWanted() const {
        const std::span<const ValueId> results = m_frontend.results(m_assignment.last);
        const PythonAssignment* python = m_assignment.python;
        if (python && python->elements > 1) {
            return results.size() == python->elements ? results[python->element] : ValueId::None;
        }
        if (results.size() == 1) {
            return results.front();
        }
        // As in `tl.max(x, 0, return_indices=True)[1]`.
        const auto isUsed = [&](ValueId result) { return !m_frontend.uses(result).empty(); };
        const bool isIndexed = python && python->call.callee.empty() && std::ranges::count_if(results, isUsed) == 1;
        return isIndexed ? *std::ranges::find_if(results, isUsed) : ValueId::None;
    }

    /// An op with several results leaves one location for them all, so each is followed to the op that computes it.
    std::vector<ValueId> follow(ValueId value, const CallChain& callers, std::size_t depth) {
        const OpId op = m_frontend.definingOp(value);
        if (op == OpId::None || depth > kDeepestTrace) {
            m_obstacle = "the function returns its argument unchanged; watch that argument";
            return {};
        }
        const CallChain chain = chainOf(m_frontend, op, callers);
        const std::size_t index = m_frontend[value].index;
        if (kindOf(m_frontend, op) == Op::For) {
            const OpId yield = triton::terminatorOf(m_frontend, triton::loopBody(m_frontend, op));
            return afterLoop(
                follow(yield == OpId::None ? ValueId::None : m_frontend.operand(yield, index), callers, depth + 1),
                chain);
        }
        if (kindOf(m_frontend, op) == Op::Call && m_frontend.results(op).size() > 1) {
            const ValueId returned = returnedBy(triton::Calls(m_frontend).calleeOf(op), index);
            return returned == ValueId::None ? std::vector<ValueId>() : follow(returned, chain, depth + 1);
        }
        std::vector<ValueId> values = sameResults(value, chain);
        if (values.empty() && m_frontend.results(op).size() == 1) {
            values = finalValuesOf(value, callers, depth == 0);
        }
        return values;
    }

    ValueId returnedBy(OpId function, std::size_t index) {
        std::vector<ValueId> returned;
        for (const OpId op : function == OpId::None ? std::vector<OpId>() : m_frontend.nestedOps(function)) {
            const ValueId value = kindOf(m_frontend, op) == Op::Return ? m_frontend.operand(op, index) : ValueId::None;
            // Triton closes each function with a block that nothing reaches.
            if (value != ValueId::None && kindOf(m_frontend, m_frontend[value].op) != Op::Poison) {
                returned.push_back(value);
            }
        }
        if (returned.size() != 1) {
            m_obstacle = "its function returns in several places; watch the value inside that function";
        }
        return returned.size() == 1 ? returned.front() : ValueId::None;
    }

    /// For a branch, or an op with several results, that is still the same op.
    std::vector<ValueId> sameResults(ValueId value, const CallChain& chain) const {
        const OpId op = m_frontend[value].op;
        const std::span<const ValueId> results = m_frontend.results(op);
        std::vector<ValueId> values;
        if (results.size() == 1 && kindOf(m_frontend, op) != Op::If) {
            return values;
        }
        for (const OpId other : m_later.nestedOps(triton::kernelFunction(m_later))) {
            if (m_later.name(other) == m_frontend.name(op) && m_later.results(other).size() == results.size() &&
                liesAt(m_later, other, chain)) {
                values.push_back(m_later.results(other)[m_frontend[value].index]);
            }
        }
        std::erase_if(values, [&](ValueId found) { return !holdsData(m_later, found) || !hasTypeOf(value, found); });
        return values;
    }

    /// The results of the loop at `chain` that these values of its body end in.
    std::vector<ValueId> afterLoop(std::vector<ValueId> pending, const CallChain& chain) const {
        std::vector<ValueId> results;
        const Iterations iterations(m_later);
        // A value that the pipeliner computes early or late leaves the loop with another iteration's number.
        std::erase_if(pending, [&](ValueId value) {
            return iterations.ahead(m_later[value].op) != 0 || hasEpilogueCopies(m_later, m_later[value].op);
        });
        for (std::size_t next = 0; next < pending.size(); ++next) {
            for (const ir::Use& use : m_later.uses(pending[next])) {
                const OpId loop = m_later[use.op].parent;
                const bool passesOn =
                    roleOf(m_later, use.op) == Role::DotWait || kindOf(m_later, use.op) == Op::ConvertLayout;
                if (passesOn && use.op > m_later[pending[next]].op && use.operand < m_later.results(use.op).size()) {
                    pending.push_back(m_later.results(use.op)[use.operand]);
                } else if (kindOf(m_later, use.op) == Op::Yield && liesAt(m_later, loop, chain) &&
                           kindOf(m_later, loop) == Op::For && use.operand < m_later.results(loop).size() &&
                           std::ranges::none_of(results, [&](ValueId known) { return m_later[known].op == loop; })) {
                    results.push_back(m_later.results(loop)[use.operand]);
                }
            }
        }
        return results;
    }

    bool hasTypeOf(ValueId wanted, ValueId found) const {
        const ir::Type type = typeOrNothing(m_frontend, wanted);
        const ir::Type other = typeOrNothing(m_later, found);
        const bool isShare = triton::partitionAround(m_later, m_later[m_later[found].op].block) != ir::BlockId::None;
        return other.element == type.element && (other.shape == type.shape || isShare);
    }

    /// Triton turns `sum + dot(a, b)` into `dot(a, b, sum)`, which keeps the dot's location but holds the sum.
    bool isFoldedSum(OpId sum, OpId dot) const {
        const Op kind = kindOf(m_frontend, sum);
        if (roleOf(m_frontend, dot) != Role::Dot || (kind != Op::AddF && kind != Op::AddI)) {
            return false;
        }
        const CallChain sumPlace = m_frontend.frames(sum);
        const CallChain dotPlace = m_frontend.frames(dot);
        if (sumPlace.empty() || dotPlace.empty()) {
            return false;
        }
        const std::vector<OpId> ops = m_later.allOps();
        const auto takesEarlierSum = [&](OpId op) {
            const Role role = roleOf(m_later, op);
            return (role == Role::Dot || role == Role::WarpGroupDot) && liesAt(m_later, op, dotPlace) &&
                   liesAt(m_later, m_later.definingOp(rootOf(m_later, m_later.operand(op, 2))), sumPlace);
        };
        return std::ranges::none_of(ops, [&](OpId op) { return liesAt(m_later, op, sumPlace); }) ||
               std::ranges::any_of(ops, takesEarlierSum);
    }

    bool takesOperandOf(OpId found, OpId original) const {
        const ValueId wanted = rootOf(m_frontend, m_frontend.operand(original, 1));
        return wanted != ValueId::None && std::ranges::any_of(m_later.operands(found), [&](const ir::Operand& operand) {
                   const ValueId root = rootOf(m_later, operand.value);
                   if (const auto number = ir::constantInteger(m_frontend, wanted); number || root == ValueId::None) {
                       return root != ValueId::None && number == ir::constantInteger(m_later, root);
                   }
                   const CallChain frames = m_later.frames(m_later.location(root));
                   const CallChain place = m_frontend.frames(m_frontend.location(wanted));
                   return !place.empty() && std::ranges::count(frames, place.front()) > 0;
               });
    }

    bool changesNothing(OpId op) const {
        const Op kind = kindOf(m_frontend, op);
        const ValueId operand = rootOf(m_frontend, m_frontend.operand(op, 1));
        const std::int64_t neutral = kind == Op::MulI || kind == Op::DivS ? 1 : 0;
        return operand != ValueId::None && ir::constantInteger(m_frontend, operand) == neutral;
    }

    /// Whether only the `a * b` of `a * b + c` is left, where both have one location.
    bool isOnlyAStep(OpId found, OpId last) const {
        const auto stepBefore = [&](OpId op) {
            const OpId step = m_frontend.definingOp(m_frontend.operand(op, 0));
            return step < op && isSamePlace(m_frontend.frames(step), m_frontend.frames(op)) ? step : OpId::None;
        };
        while (changesNothing(last) && stepBefore(last) != OpId::None) {
            last = stepBefore(last);
        }
        for (OpId step = stepBefore(last); step != OpId::None; step = stepBefore(step)) {
            const Role role = roleOf(m_frontend, step);
            const bool isOtherKind = m_frontend.name(step) != m_frontend.name(last);
            if (m_later.name(found) == m_frontend.name(step) && role != Role::Convert && role != Role::Dot &&
                (isOtherKind || (takesOperandOf(found, step) && !takesOperandOf(found, last)))) {
                return true;
            }
        }
        return false;
    }

    /// `isOwn` says that the value is the statement's own result, and not one inside a function that it calls.
    std::vector<ValueId> finalValuesOf(ValueId wanted, const CallChain& callers, bool isOwn) {
        const OpId last = m_frontend[wanted].op;
        OpId located = last;
        for (const ir::Operand& operand : m_frontend.operands(last)) {
            const OpId dot = m_frontend.definingOp(operand.value);
            located = dot != OpId::None && isFoldedSum(last, dot) ? dot : located;
        }
        if (const auto uses = m_frontend.uses(wanted); uses.size() == 1 && isFoldedSum(uses[0].op, last)) {
            m_obstacle =
                fmt::format("Triton adds this dot straight into the sum on line {}, so it never exists by itself",
                            m_frontend.frames(uses[0].op).front().line);
            return {};
        }
        const CallChain chain = chainOf(m_frontend, located, callers);
        std::vector<ValueId> values = finalValues(m_later, [&](OpId op) { return liesAt(m_later, op, chain); });
        std::erase_if(values, [&](ValueId value) {
            return !hasTypeOf(wanted, value) || (m_source.locatesAtStart() && isOnlyAStep(m_later[value].op, last));
        });
        const bool isUnrolled = copiesOf(m_frontend, last, m_isChain).size() > 1;
        if (!isOwn) {
            // Of a function's unrolled statement, only the last copy is returned.
            return isUnrolled && values.size() > 1 ? std::vector<ValueId>() : values;
        }
        const bool hasUnrolledLoop = m_frontend.text().find("loop_unroll_factor") != std::string::npos;
        return isUnrolled || hasUnrolledLoop ? withUnrolledCopies(values) : values;
    }

    /// Adds the earlier copies of an unrolled statement, which look like steps on the way to its last.
    std::vector<ValueId> withUnrolledCopies(const std::vector<ValueId>& finals) const {
        std::vector<ValueId> values = finals;
        for (const ValueId value : finals) {
            if (typeOrNothing(m_later, value).kind != ir::Type::Kind::MemDesc) {
                for (const OpId copy : copiesOf(m_later, m_later[value].op, m_isChain)) {
                    values.push_back(m_later.results(copy).front());
                }
            }
        }
        std::ranges::sort(values, {}, [&](ValueId value) { return m_later[value].op; });
        values.erase(std::ranges::unique(values).begin(), values.end());
        return values;
    }

    const ir::Module& m_frontend;
    const ir::Module& m_later;
    const KernelSource& m_source;
    const Assignment& m_assignment;
    const bool m_isChain;
    std::string m_obstacle;
};

/// Without the frontend's IR, the last value counts. Others are steps on the way that later statements happen to share.
AssignedValues valuesByStatement(const ir::Module& module, const KernelSource& source, const Assignment& assignment) {
    const ir::Frame& statement = assignment.statement;
    const PythonAssignment* python = assignment.python;
    const auto isInStatement = [&](const ir::Frame& frame) {
        return python ? std::ranges::count(source.assignmentsAt(frame), python) > 0
                      : frame.name == statement.name && frame.line == statement.line && frame.file == statement.file;
    };
    std::vector<ValueId> values =
        finalValues(module, [&](OpId op) { return std::ranges::any_of(module.frames(op), isInStatement); });
    const ValueId last = values.empty() ? ValueId::None : values.back();
    std::erase_if(values, [&](ValueId value) { return !holdsAlike(module, value, last); });
    const std::size_t elements = python ? python->elements : 1;
    for (ValueId& value : values) {
        const OpId op = module[value].op;
        if (elements == 1 && module.results(op).size() == 1) {
            continue;
        }
        // Triton's own functions return an op's results in their order, but the user's need not.
        const CallChain frames = module.frames(op);
        const auto outer = std::ranges::find_if_not(frames, isInTriton);
        if (!python || module.results(op).size() != elements || outer == frames.end() || !isInStatement(*outer)) {
            return {{}, "only Triton's .source file tells which of the statement's results it is"};
        }
        value = module.results(op)[python->element];
    }
    return {values, {}};
}

} // namespace

AssignedValues valuesOf(const KernelIr& kernel, const KernelSource& source, const Assignment& assignment) {
    if (const PythonAssignment* python = assignment.python) {
        if (python->isSequence) {
            return {{}, "it holds a tuple; assign the element to a variable, and watch that"};
        }
        if (python->call.callee == "make_block_ptr" || python->call.callee == "advance") {
            return {{}, "nothing is loaded or stored through it under this name"};
        }
    }
    AssignedValues found = kernel.frontend ? ValueFinder(kernel, source, assignment).find()
                                           : valuesByStatement(kernel.ttgir, source, assignment);
    if (found.obstacle.empty()) {
        found.obstacle = "the compiler has removed it, merged it with another value, or keeps it in tensor memory";
    }
    return found;
}

} // namespace kdbg::instrument
