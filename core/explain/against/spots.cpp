#include "core/base/units.h"
#include "core/explain/against/trail.h"
#include "core/explain/chain/statement.h"
#include "core/ir/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace kdbg::explain {
namespace {

/// A difference of this size is no rounding, in any type that kernels compute in.
constexpr double kPlainDistance = 0.02;
constexpr std::size_t kMostCellsWithoutCounterparts = 1 << 20;

/// A cell on the way back, and the reduction's term through which it was reached.
struct Reached {
    Input input;
    /// Its user's place in the list; its own for a first input.
    std::size_t user = 0;
};

std::map<Cell, std::int64_t> termsOnTheWay(std::span<const Reached> reached, std::size_t at, Cell start) {
    std::map<Cell, std::int64_t> terms;
    for (bool isFirst = false; !isFirst; at = reached[at].user) {
        isFirst = reached[at].user == at;
        if (reached[at].input.term >= 0) {
            terms[isFirst ? start : reached[reached[at].user].input.cell] = reached[at].input.term;
        }
    }
    return terms;
}

std::string codeOf(const TracedKernel& kernel, const std::optional<SourcePlace>& place) {
    return place ? kernel.variables().codeAt(*place) : std::string();
}

/// Empty if the two statements read alike.
std::string howGoodReads(const ProgramPair& pair, const std::optional<SourcePlace>& own,
                         const std::optional<SourcePlace>& good) {
    const std::string code = codeOf(pair.good->trace().kernel(), good);
    return code.empty() || code == codeOf(pair.own->trace().kernel(), own)
               ? std::string()
               : fmt::format(" There, line {} reads: {}", good->line, code);
}

std::string differenceOfLanes(const Spot& spot) {
    const Element own = spot.pair->own->elementOf(spot.cell);
    const Element good = spot.pair->good->elementOf(spot.goodCell);
    const interpreter::Access::Kind kind = spot.pair->own->laneOf(spot.cell).kind;
    if (spot.pair->differInPlace(spot.cell, spot.goodCell)) {
        return fmt::format("it {} {} where the good session {} {}.",
                           kind == interpreter::Access::Kind::Load ? "reads" : "writes", textOf(own),
                           kind == interpreter::Access::Kind::Load ? "reads" : "writes", textOf(good));
    }
    if (kind != spot.pair->good->laneOf(spot.goodCell).kind) {
        return fmt::format("it writes {} with {} where the good session uses {}.", textOf(own),
                           spot.pair->own->trace().module().name(spot.pair->own->eventOf(spot.cell).op),
                           spot.pair->good->trace().module().name(spot.pair->good->eventOf(spot.goodCell).op));
    }
    return fmt::format("it stores {} in {} where the good session stores {}.", textOf(own.value), textOf(own),
                       textOf(good.value));
}

std::string differenceOfValues(const Spot& spot) {
    const CellFlow& own = *spot.pair->own;
    const CellFlow& good = *spot.pair->good;
    Operand mine = operandAt(own, spot.cell);
    Operand theirs = operandAt(good, spot.goodCell);
    if (mine.name.empty()) {
        mine.name = theirs.name = "the result";
    }
    if (textOf(mine) == textOf(theirs)) {
        return mine.pointsInto.empty()
                   ? fmt::format("{} is {} where the good session has {}.", mine.name, textOf(mine.value, 9),
                                 textOf(theirs.value, 9))
                   : fmt::format("{} has another shape, stride or offset than in the good session.", mine.name);
    }
    const bool isSameCell = mine.name == theirs.name && mine.cell == theirs.cell;
    const std::string other = textOf(theirs);
    std::string text = fmt::format("{} where the good session has {}", textOf(mine),
                                   isSameCell ? other.substr(other.find(" = ") + 3) : other);
    if (own.isCarried(spot.cell) && good.isCarried(spot.goodCell)) {
        const std::size_t trips = own.iterationsOf(spot.cell).size() - 1;
        const std::size_t goodTrips = good.iterationsOf(spot.goodCell).size() - 1;
        text += trips == goodTrips
                    ? ""
                    : fmt::format(", after {} instead of {}", formatCount(trips, "iteration"), goodTrips);
    }
    return text + ".";
}

/// The variable nearest behind the cell whose statement the other kernel lacks.
std::optional<Cell> statementOfOneSide(const ProgramPair& pair, Side side, Cell user) {
    constexpr std::size_t kMostCells = 1 << 14;
    const CellFlow& flow = side == Side::Own ? *pair.own : *pair.good;
    const TracedKernel& other = (side == Side::Own ? pair.good : pair.own)->trace().kernel();
    std::vector<Cell> cells{user};
    std::unordered_set<std::uint64_t> seen;
    std::unordered_set<ir::ValueId> variables;
    for (std::size_t at = 0; at < std::min(cells.size(), kMostCells); ++at) {
        const Cell cell = cells[at];
        if (at > 0 && (side == Side::Own ? pair.forward : pair.backward).isPairable(cell.event)) {
            continue;
        }
        if (at > 0 && isVariable(flow, cell) && variables.insert(flow.eventOf(cell).value).second &&
            isEdited(flow.trace().kernel(), flow.trace().statementOf(cell.event), other)) {
            return cell;
        }
        for (const Input& input : flow.derive(cell).inputs) {
            if (seen.insert(input.cell.key()).second) {
                cells.push_back(input.cell);
            }
        }
    }
    return std::nullopt;
}

/// The branches and loops that the program entered on its way from `since` to `event`, outermost first.
std::vector<ir::OpId> controlsEntered(const ProgramTrace& trace, EventId since, EventId event) {
    const ir::Module& module = trace.module();
    const ir::OpId last = since == EventId::None ? ir::OpId::None : trace[since].op;
    std::vector<ir::OpId> places = trace.callsAround(event);
    places.insert(places.begin(), trace[event].op);
    std::vector<ir::OpId> controls;
    for (const ir::OpId place : places) {
        for (ir::OpId op = place; op != ir::OpId::None && !module.isFunction(op); op = module[op].parent) {
            const bool isNew = last == ir::OpId::None || op == place || !module.isInside(last, op);
            if (isNew && isBetween(trace.kernel().kindOf(op), triton::Op::For, triton::Op::If)) {
                controls.insert(controls.begin(), op);
            }
        }
        // An early `return` is a branch that leaves the rest of the function out.
        for (const ir::OpId op : module.nestedOps(module.functionOf(place))) {
            if (op < place && trace.kernel().kindOf(op) == triton::Op::ConditionalBranch) {
                controls.push_back(op);
            }
        }
    }
    return controls;
}

/// The last event before `event` that both programs have, and the first after that which the other lacks.
std::pair<EventId, EventId> whereTheyPart(const EventPairing& pairing, EventId event) {
    for (std::size_t at = indexOf(event); at-- > 0;) {
        const auto earlier = static_cast<EventId>(at);
        if (pairing.counterpartOf(earlier) != EventId::None) {
            return {earlier, event};
        }
        event = pairing.isPairable(earlier) ? earlier : event;
    }
    return {EventId::None, event};
}

std::vector<Input> decidersOf(const ProgramTrace& trace, std::span<const ir::OpId> controls, EventId before) {
    const ir::Module& module = trace.module();
    std::vector<Input> inputs;
    for (const ir::OpId control : controls) {
        const triton::Op kind = trace.kernel().kindOf(control);
        const ir::OpId op = kind == triton::Op::While ? triton::terminatorOf(module, module.body(control)) : control;
        for (std::size_t at = 0; op != ir::OpId::None && at < (kind == triton::Op::For ? triton::kBoundOperands : 1);
             ++at) {
            if (const EventId event = trace.latest(module.operand(op, at), before); event != EventId::None) {
                inputs.push_back({{event, 0}});
            }
        }
    }
    return inputs;
}

} // namespace

std::vector<Spot> differingAmong(const ProgramPair& pair, Side side, std::span<const Input> inputs, Cell user) {
    const CellFlow& flow = side == Side::Own ? *pair.own : *pair.good;
    std::vector<Reached> reached;
    for (const Input& input : inputs) {
        reached.push_back({input, reached.size()});
    }
    std::unordered_set<std::uint64_t> seen;
    std::vector<Spot> spots;
    Derivation derivation;
    for (std::size_t at = 0; at < std::min(reached.size(), kMostCellsWithoutCounterparts); ++at) {
        const Cell cell = reached[at].input.cell;
        if (!seen.insert(cell.key()).second) {
            continue;
        }
        if (const std::optional<Cell> other = side == Side::Own ? pair.goodCellOf(cell) : pair.ownCellOf(cell)) {
            Spot spot{&pair, side == Side::Own ? cell : *other, side == Side::Own ? *other : cell};
            spot.distance = pair.distance(spot.cell, spot.goodCell);
            if (spot.distance > 0) {
                spot.terms = termsOnTheWay(reached, at, user);
                spots.push_back(std::move(spot));
            }
            continue;
        }
        flow.derive(cell, derivation);
        for (const Input& input : derivation.inputs) {
            reached.push_back({input, at});
        }
    }
    const double largest = spots.empty() ? 0 : std::ranges::max(spots, {}, &Spot::distance).distance;
    std::ranges::stable_sort(spots, {}, [&](const Spot& spot) {
        return std::tuple(spot.distance < std::min(kPlainDistance, largest / 4), spot.cell.event, -spot.distance);
    });
    return spots;
}

Ending endingAt(const Spot& spot, const Spot* user) {
    const ProgramTrace& own = spot.pair->own->trace();
    const Event& event = own[spot.cell.event];
    const std::string what = event.isAccess() ? differenceOfLanes(spot) : differenceOfValues(spot);
    if (event.op == own.kernel().code().function) {
        const std::optional<SourcePlace>& launched = own.call().source;
        return {.source = user ? user->pair->own->trace().statementOf(user->cell.event) : launched,
                .message = fmt::format("the argument {}{}", what,
                                       launched ? fmt::format(" The kernel is launched at {}:{}.",
                                                              ir::baseName(launched->file), launched->line)
                                                : "")};
    }
    const std::optional<SourcePlace> source = own.statementOf(spot.cell.event);
    const ProgramPair& pair = *spot.pair;
    const std::string edit = howGoodReads(pair, source, pair.good->trace().statementOf(spot.goodCell.event));
    if (const auto added = edit.empty() ? statementOfOneSide(pair, Side::Own, spot.cell) : std::nullopt) {
        return {.source = own.statementOf(added->event),
                .message = fmt::format("the good session has no such line. It gives {}, and on line {} {}",
                                       textOf(operandAt(*pair.own, *added)), source.value_or(SourcePlace()).line, what),
                .spots = {{.pair = &pair, .cell = *added}}};
    }
    if (const auto removed = edit.empty() ? statementOfOneSide(pair, Side::Good, spot.goodCell) : std::nullopt) {
        const Operand good = operandAt(*pair.good, *removed);
        return {.source = source,
                .message = fmt::format("{} Before it, only the good session runs its line {}: {}", what,
                                       good.source.value_or(SourcePlace()).line, good.code)};
    }
    return {.source = source, .message = what + edit};
}

Trails whyOnlyOneRuns(const ProgramPair& pair, Side side, Cell store) {
    const bool isOwn = side == Side::Own;
    const CellFlow& flow = isOwn ? *pair.own : *pair.good;
    const ProgramTrace& trace = flow.trace();
    const EventPairing& pairing = isOwn ? pair.forward : pair.backward;
    const auto [shared, first] = whereTheyPart(pairing, store.event);
    const std::vector<ir::OpId> controls = controlsEntered(trace, shared, first);
    const std::optional<SourcePlace> storeLine = trace.statementOf(store.event);
    const std::string what = isOwn ? fmt::format("the store to {} on line {} runs here, and not in the good session.",
                                                 textOf(flow.elementOf(store)), storeLine ? storeLine->line : 0)
                                   : fmt::format("the store to {}, on the good session's line {}, does not run here.",
                                                 textOf(flow.elementOf(store)), storeLine ? storeLine->line : 0);

    const TracedKernel& kernel = pair.own->trace().kernel();
    const TracedKernel& goodKernel = pair.good->trace().kernel();
    const auto placeOf = [](const TracedKernel& in, ir::OpId op) {
        return op == ir::OpId::None ? std::nullopt : in.variables().statementOf(op);
    };
    const auto edited = std::ranges::find_if(controls, [&](ir::OpId op) {
        return isEdited(trace.kernel(), placeOf(trace.kernel(), op), isOwn ? goodKernel : kernel);
    });
    const bool hasControl = !controls.empty() && pairing.isPairable(store.event);
    const ir::OpId decider =
        hasControl ? *(edited == controls.end() ? controls.begin() : edited) : trace[store.event].op;
    const ir::OpId own = isOwn ? decider : pairing.kernels().counterpartOf(decider);
    const std::optional<SourcePlace> source = placeOf(kernel, own);
    const ir::OpId good = isOwn ? pairing.kernels().counterpartOf(decider) : decider;

    Trails trails{differingAmong(pair, side, decidersOf(trace, controls, store.event), store),
                  Ending{.source = source, .message = what + howGoodReads(pair, source, placeOf(goodKernel, good))}};
    std::ranges::for_each(trails.spots, [&](Spot& spot) { spot.note = "So " + what; });
    trails.ending->step = Step{.kind = Step::Kind::Opaque,
                               .launch = pair.own->trace().call().launch,
                               .kernel = pair.own->trace().call().kernel,
                               .program = pair.own->trace().program(),
                               .op = own == ir::OpId::None ? std::nullopt : std::optional(kernel.code().refOf(own)),
                               .opName = own == ir::OpId::None ? "" : std::string(kernel.module().name(own)),
                               .source = source,
                               .code = codeOf(kernel, source),
                               .notes = {"So " + what}};
    return trails;
}

} // namespace kdbg::explain
