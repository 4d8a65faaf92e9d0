#include "core/explain/chain/statement.h"

#include "core/base/error.h"
#include "core/explain/chain/summaries.h"
#include "core/interpreter/values/cellwise.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

namespace kdbg::explain {
namespace {

constexpr std::size_t kMostOperands = 12;
constexpr std::size_t kMostIntegers = 8;
constexpr std::size_t kMostReads = 8;

bool isParameter(const CellFlow& flow, Cell cell) {
    return flow.eventOf(cell).op == flow.trace().kernel().code().function;
}

/// The variable whose statement computed the value, behind branches and the start of a loop.
Cell settled(const CellFlow& flow, Cell variable) {
    for (Cell cell = variable; isPlumbing(flow, cell);) {
        const std::optional<Cell> next = flow.derive(cell).data();
        if (!next) {
            break;
        }
        cell = *next;
        variable = isVariable(flow, cell) ? cell : variable;
    }
    return variable;
}

/// "-inf - -inf", or "log(-1)".
std::string operationText(const CellFlow& flow, Cell cell, std::span<const Input> inputs) {
    using enum triton::Op;
    std::vector<std::string> values;
    std::ranges::transform(inputs, std::back_inserter(values),
                           [&](const Input& it) { return textOf(flow.valueOf(it.cell)); });
    const ir::Module& module = flow.trace().module();
    const ir::OpId op = flow.eventOf(cell).op;
    switch (const triton::Op kind = flow.kindOf(cell)) {
    case AddF: return fmt::to_string(fmt::join(values, " plus "));
    case SubF: return fmt::to_string(fmt::join(values, " minus "));
    case MulF: return fmt::to_string(fmt::join(values, " times "));
    case DivF:
    case PreciseDivF:
    case ApproximateDivF: return fmt::to_string(fmt::join(values, " divided by "));
    case ConvertF: return fmt::format("{} converted to {}", fmt::join(values, ""), nameOf(flow.valueOf(cell).type));
    case ExternElementwise:
        return fmt::format("{}({})", triton::stringOf(module, op, "symbol"), fmt::join(values, ", "));
    default:
        return fmt::format("{}({})", kind == Math ? triton::mathFunctionOf(module, op) : triton::mnemonicOf(kind),
                           fmt::join(values, ", "));
    }
}

/// Of two addends, the larger has 1. A zero has 1 too, since a term that is missing may be the fault.
double shareOf(const CellFlow& flow, Cell result, const Derivation& derivation, const Input& input) {
    const triton::Op kind = flow.kindOf(result);
    if ((kind != triton::Op::AddF && kind != triton::Op::SubF) || derivation.inputs.size() != 2) {
        return 1;
    }
    const auto sizeOf = [&](const Input& it) { return std::abs(flow.valueOf(it.cell).real); };
    const double share = sizeOf(input) / std::max(sizeOf(derivation.inputs[0]), sizeOf(derivation.inputs[1]));
    return share > 0 ? share : 1;
}

class StatementWalk {
public:
    StatementWalk(const CellFlow& flow, Cell start, MaskedTerms& masked, const Focus& focus)
        : m_flow(flow), m_trace(flow.trace()), m_start(start), m_masked(masked), m_focus(focus) {}

    Statement run() && {
        describeStart();
        if (m_flow.isCarried(m_start)) {
            summariseIterations();
        } else {
            m_pending.push_back({Lead::Kind::Data, m_start});
        }
        while (!m_pending.empty()) {
            const Lead next = m_pending.back();
            m_pending.pop_back();
            if (!m_seen.insert(next.cell).second) {
                continue;
            }
            if (next.cell != m_start && endsStatement(next.cell)) {
                addOperand(next);
            } else {
                expand(next);
            }
        }
        if (m_step.kind == Step::Kind::Value && !m_step.reads.empty()) {
            m_step.kind = Step::Kind::Load;
        }
        return std::move(m_result);
    }

private:
    /// Each value once under each call, so that a walk does not go round a loop.
    using Visited = std::set<std::pair<ir::ValueId, ir::OpId>>;

    void describeStart() {
        const Event& event = m_flow.eventOf(m_start);
        const Operand own = operandAt(m_flow, m_start);
        m_step = {.kind = event.isAccess() ? Step::Kind::Store : Step::Kind::Value,
                  .launch = m_trace.call().launch,
                  .kernel = m_trace.call().kernel,
                  .program = m_trace.program(),
                  .iteration = event.iteration < 0 ? std::nullopt : std::optional<std::int64_t>(event.iteration),
                  .event = static_cast<std::uint32_t>(m_start.event),
                  .op = m_trace.kernel().code().refOf(event.op),
                  .opName = std::string(m_trace.module().name(event.op)),
                  .source = m_trace.statementOf(m_start.event),
                  .code = own.code,
                  .variable = m_flow.nameOf(m_start),
                  .cell = own.cell,
                  .value = own.value,
                  .pointsInto = own.pointsInto};
        if (event.isInDoubt) {
            m_step.notes.emplace_back("It is not known that the program gets here, because a condition is unknown.");
        }
    }

    /// Where the IR has no names, another line of the same function begins another step.
    bool endsStatement(Cell cell) const {
        const Event& event = m_flow.eventOf(cell);
        const std::optional<SourcePlace>& place = m_trace.kernel().variables().statementOf(event.op);
        const triton::Op kind = m_flow.kindOf(cell);
        const bool computes = triton::isElementwise(kind) || kind > triton::Op::Concatenate;
        return isVariable(m_flow, cell) || (computes && place && place != m_step.source && !event.isAccess() &&
                                            event.call == m_flow.eventOf(m_start).call);
    }

    void addOperand(const Lead& lead) {
        const Cell cell = settled(m_flow, lead.cell);
        if (!isParameter(m_flow, cell)) {
            m_result.leads.push_back({lead.kind, cell, lead.share});
        }
        if (m_step.operands.size() < kMostOperands && !m_flow.nameOf(lead.cell).empty()) {
            m_step.operands.push_back(operandAt(m_flow, lead.cell));
            m_result.operandCells.push_back(lead.cell);
        }
    }

    void expand(const Lead& lead) {
        Derivation derivation = m_flow.derive(lead.cell);
        noteOrigin(lead.cell, derivation);
        if (!derivation.inputs.empty() && derivation.inputs.front().term >= 0) {
            const std::optional<std::int64_t> term = summarise(lead.cell, derivation);
            std::erase_if(derivation.inputs, [&](const Input& it) { return it.term >= 0 && it.term != term; });
        }
        const triton::Op kind = m_flow.kindOf(lead.cell);
        if (derivation.kind == Derivation::Kind::Access) {
            m_step.written = elementAt(lead.cell);
        } else if (derivation.kind == Derivation::Kind::Computed &&
                   !isBetween(kind, triton::Op::ExtendS, triton::Op::Bitcast)) {
            m_result.isTrivial = false;
        }
        // A call, such as that of `tl.sum`, says less than what it computes.
        if (m_step.opName == nameOf(triton::Op::Call) && derivation.kind != Derivation::Kind::Same) {
            m_step.opName = m_trace.module().name(m_flow.eventOf(lead.cell).op);
        }
        for (auto input = derivation.inputs.rbegin(); input != derivation.inputs.rend(); ++input) {
            if (input->role == Input::Role::Memory) {
                addRead(input->cell, lead.share);
            } else if (input->role == Input::Role::Data || input->role == Input::Role::Choice) {
                m_pending.push_back({input->role == Input::Role::Choice ? Lead::Kind::Choice : lead.kind, input->cell,
                                     lead.share * shareOf(m_flow, lead.cell, derivation, *input)});
            }
        }
    }

    void note(std::string sentence) {
        if (std::ranges::count(m_step.notes, sentence) == 0) {
            m_step.notes.push_back(std::move(sentence));
        }
    }

    /// Says so if the op gives something odd from operands that are less so.
    void noteOrigin(Cell cell, const Derivation& derivation) {
        const Value value = m_flow.valueOf(cell);
        const int oddness = oddnessOf(value);
        const bool isPassedOn = std::ranges::any_of(derivation.inputs, [&](const Input& input) {
            return input.role != Input::Role::Memory && oddnessOf(m_flow.valueOf(input.cell)) >= oddness;
        });
        if (derivation.kind == Derivation::Kind::Unfollowed && value.isKnown()) {
            note(fmt::format("kdbg does not follow single cells through {}.",
                             m_trace.module().name(m_flow.eventOf(cell).op)));
        } else if (oddness == 0 || isPassedOn || derivation.kind == Derivation::Kind::Access) {
            return;
        } else if (value.state != Value::State::Known) {
            const interpreter::Tile tile = m_trace.tileAt(cell.event);
            const interpreter::Mark mark = tile.marks.lanes<interpreter::Mark>(cell.number + 1)[cell.number];
            note(fmt::format("It is {} because of {}.", value.isKnown() ? "undefined" : "unknown",
                             mark == interpreter::Mark::None ? "its type" : m_trace.kernel().kernel().describe(mark)));
        } else if (derivation.kind != Derivation::Kind::Origin && derivation.kind != Derivation::Kind::Load) {
            const bool hasTerms = derivation.kind != Derivation::Kind::Computed;
            note(fmt::format("The {} is made here{}.", std::isnan(value.real) ? "NaN" : "infinity",
                             hasTerms ? ", from terms that are not"
                                      : ": " + operationText(m_flow, cell, derivation.inputs)));
            m_result.isAlarming = true;
        }
    }

    /// Returns the term to follow.
    std::optional<std::int64_t> adopt(Summary summary, Cell result, std::int64_t first) {
        const auto chosen = m_focus.terms.find(result);
        if (m_focus.term && m_step.summaries.empty()) {
            const std::int64_t last = first + static_cast<std::int64_t>(summary.terms) - 1;
            if (*m_focus.term < first || *m_focus.term > last) {
                fail("its {} are numbered {} to {}", summary.kind == Summary::Kind::Loop ? "iterations" : "terms",
                     first, last);
            }
            summary.followed = m_focus.term;
        } else if (chosen != m_focus.terms.end()) {
            summary.followed = chosen->second;
        }
        summary.isMaskedLowerBound = m_masked.renew();
        m_result.isAlarming = m_result.isAlarming || summary.maskedThatCount > 0;
        m_result.isTrivial = false;
        return m_step.summaries.emplace_back(std::move(summary)).followed;
    }

    std::optional<std::int64_t> summarise(Cell result, const Derivation& derivation) {
        const std::vector<TermCells> cells = termsOf(m_flow, derivation);
        const Summary::Kind kind = kindOfReduction(m_flow, result, derivation, cells);
        std::vector<Term> terms;
        std::ranges::transform(cells, std::back_inserter(terms),
                               [](const TermCells& it) { return Term{it.position, it.value}; });
        return adopt(summariseTerms(kind, terms, m_flow.valueOf(result), m_masked.inTerms(kind, cells), m_focus.listed),
                     result, terms.front().position);
    }

    void summariseIterations() {
        const std::vector<Cell> iterations = m_flow.iterationsOf(m_start);
        const std::int64_t first = numberOfIteration(m_flow, iterations, 0);
        const std::optional<std::int64_t> followed =
            adopt(summariseLoop(m_flow, iterations, m_masked, m_focus.listed), m_start, first);
        const auto leadTo = [&](Cell carried, bool isShown) {
            for (const Input& input : m_flow.derive(carried).inputs) {
                if (input.role == Input::Role::Data && !isParameter(m_flow, settled(m_flow, input.cell))) {
                    m_result.leads.push_back({Lead::Kind::Data, settled(m_flow, input.cell)});
                } else if (isShown) {
                    m_pending.push_back({Lead::Kind::Index, input.cell});
                }
            }
        };
        if (const auto at = static_cast<std::size_t>(followed.value_or(first) - first) + 1; at < iterations.size()) {
            leadTo(iterations[at], false);
        }
        leadTo(iterations.front(), true);
        for (const Input& input : m_flow.derive(m_start).inputs) {
            if (input.role == Input::Role::Choice) {
                m_pending.push_back({Lead::Kind::Index, input.cell});
            }
        }
    }

    void addRead(Cell lane, double share) {
        m_result.isTrivial = false;
        if (m_step.reads.size() < kMostReads && m_seen.insert(lane).second) {
            Element element = elementAt(lane);
            m_step.reads.push_back(std::move(element));
            m_result.readLanes.push_back(lane);
            m_result.leads.push_back({Lead::Kind::Memory, lane, share});
        }
    }

    Element elementAt(Cell lane) {
        Element element = m_flow.elementOf(lane);
        m_result.isAlarming = m_result.isAlarming || (!element.isMasked && element.offset && !element.index);
        const std::vector<Input> inputs = m_flow.derive(lane).inputs;
        Visited seen;
        for (const Input::Role role : {Input::Role::Address, Input::Role::Mask}) {
            std::deque<Ancestor> pending;
            for (const Input& input : inputs) {
                if (input.role == role) {
                    pending.push_back({input.cell});
                }
            }
            addIntegers(std::move(pending), seen, element.chosenBy);
        }
        return element;
    }

    /// A cell behind an address, and the nearest variable on the way to it.
    struct Ancestor {
        Cell cell;
        std::optional<Cell> variable;
    };

    /// Variables come in the order of their distance in statements.
    void addIntegers(std::deque<Ancestor> pending, Visited& seen, std::vector<Operand>& integers) {
        while (!pending.empty()) {
            Ancestor next = pending.front();
            pending.pop_front();
            if (!seen.emplace(m_flow.eventOf(next.cell).value, m_flow.eventOf(next.cell).call).second) {
                continue;
            }
            const bool isNamed = isVariable(m_flow, next.cell);
            if (isNamed) {
                addInteger(next, integers);
                next.variable = settled(m_flow, next.cell);
            }
            Derivation derivation = m_flow.derive(next.cell);
            if (derivation.kind > Derivation::Kind::Computed && next.variable) {
                m_result.leads.push_back({Lead::Kind::LoadedIndex, *next.variable});
            } else if (derivation.kind > Derivation::Kind::Computed) {
                m_pending.push_back({Lead::Kind::LoadedIndex, next.cell});
            } else if (m_flow.isCarried(next.cell)) {
                const std::optional<Cell> initial = m_flow.derive(m_flow.iterationsOf(next.cell).front()).data();
                derivation.inputs.push_back({initial.value_or(next.cell)});
            }
            for (const Input& input :
                 derivation.kind > Derivation::Kind::Computed ? std::vector<Input>() : derivation.inputs) {
                const bool isFurther = isNamed || isVariable(m_flow, input.cell);
                pending.insert(isFurther ? pending.end() : pending.begin(), {input.cell, next.variable});
            }
        }
    }

    void addInteger(const Ancestor& ancestor, std::vector<Operand>& integers) {
        if (const Cell cell = settled(m_flow, ancestor.cell); !ancestor.variable && !isParameter(m_flow, cell)) {
            m_result.leads.push_back({Lead::Kind::Index, cell});
        }
        const triton::Type& type = m_trace.kernel().typeOf(m_flow.eventOf(ancestor.cell).value);
        const std::string& name = m_flow.nameOf(ancestor.cell);
        if (type.isInteger() && type.element != tensor::ElementType::I1 && integers.size() < kMostIntegers &&
            !name.empty() && std::ranges::count(integers, name, &Operand::name) == 0) {
            integers.push_back(operandAt(m_flow, ancestor.cell));
        }
    }

    const CellFlow& m_flow;
    const ProgramTrace& m_trace;
    Cell m_start;
    MaskedTerms& m_masked;
    const Focus& m_focus;
    Statement m_result;
    Step& m_step = m_result.step;
    std::vector<Lead> m_pending;
    std::set<Cell> m_seen;
};

} // namespace

StatementKey keyOf(const CellFlow& flow, Cell cell) {
    const Event& event = flow.eventOf(cell);
    ir::ValueId value = event.value;
    // What a loop carries, and its result, are one variable.
    if (const ir::Module& module = flow.trace().module(); flow.isCarried(cell) && module[value].isArgument()) {
        const std::size_t position = module[value].index - (flow.kindOf(cell) == triton::Op::For ? 1 : 0);
        value = position < module.results(event.op).size() ? module.results(event.op)[position] : value;
    }
    return {flow.trace().call().launch, event.op, value, event.call};
}

bool isVariable(const CellFlow& flow, Cell cell) {
    const bool isHelperParameter = flow.kindOf(cell) == triton::Op::Function && !isParameter(flow, cell);
    return (!flow.nameOf(cell).empty() && !isHelperParameter) || flow.isCarried(cell);
}

bool isPlumbing(const CellFlow& flow, Cell cell) {
    const triton::Op kind = flow.kindOf(cell);
    if (flow.eventOf(cell).isAccess() || flow.isCarried(cell) || isParameter(flow, cell)) {
        return false;
    }
    const bool isInduction = kind == triton::Op::For && flow.trace().module()[flow.eventOf(cell).value].index == 0;
    return (triton::isStructuredControl(kind) && !isInduction) || kind == triton::Op::Function;
}

Cell holderOf(const CellFlow& flow, Cell lane) {
    const ProgramTrace& trace = flow.trace();
    const Cell loaded{static_cast<EventId>(std::min(indexOf(lane.event) + 1, trace.events().size() - 1)), lane.number};
    Cell holder = loaded;
    for (std::size_t at = indexOf(loaded.event) + 1; !isVariable(flow, holder) && at < trace.events().size(); ++at) {
        const Cell cell{static_cast<EventId>(at), lane.number};
        if (trace.statementOf(cell.event) != trace.statementOf(lane.event)) {
            return loaded;
        }
        if (!trace[cell.event].isAccess() && !trace[holder.event].isAccess() &&
            trace.kernel().typeOf(trace[cell.event].value).shape ==
                trace.kernel().typeOf(trace[holder.event].value).shape &&
            std::ranges::count(flow.derive(cell).inputs, holder, &Input::cell) > 0) {
            holder = cell;
        }
    }
    return holder;
}

Operand operandAt(const CellFlow& flow, Cell cell) {
    Operand operand{.name = flow.nameOf(cell), .cell = flow.indexOf(cell), .value = flow.valueOf(cell)};
    if (const std::optional<Element> target = flow.targetOf(cell); target && target->offset) {
        operand.pointsInto = target->tensor;
        operand.value.integer = *target->offset;
        operand.value.real = static_cast<double>(*target->offset);
    }
    if (!isParameter(flow, cell)) {
        operand.source = flow.trace().statementOf(cell.event);
        operand.code = operand.source ? flow.trace().kernel().variables().codeAt(*operand.source) : std::string();
    }
    return operand;
}

Statement statementOf(const CellFlow& flow, Cell cell, MaskedTerms& masked, const Focus& focus) {
    return StatementWalk(flow, cell, masked, focus).run();
}

} // namespace kdbg::explain
