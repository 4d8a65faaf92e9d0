// Follows block pointers and descriptors to the loads and stores that go through them, and finds those in the TTGIR.

#include "core/instrument/slots.h"
#include "core/instrument/structure.h"
#include "core/instrument/targets.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

constexpr std::size_t kDeepestCalls = 16;

using Place = std::vector<ir::Frame>;

struct PlacedAccess {
    Place place;
    /// The name of the Python function that makes it.
    std::string_view callee;
};

std::string_view calleeOfAccess(const ir::Module& module, OpId op) {
    return roleOf(module, op) == Role::Store || roleOf(module, op) == Role::TmaStore ? "store" : "load";
}

bool isAccess(const ir::Module& module, OpId op) {
    const Role role = roleOf(module, op);
    const Op kind = kindOf(module, op);
    const bool isByRows = kind == Op::DescriptorGather || kind == Op::DescriptorScatter || kind == Op::TmaGather ||
                          kind == Op::TmaScatter || kind == Op::TdmGather;
    return (role == Role::Load || role == Role::Store || role == Role::TmaStore || triton::isCopy(module, op)) &&
           !isByRows;
}

/// Adds where the accesses through `start` will be, once `callers` have been inlined.
void findAccesses(const ir::Module& module, const triton::Calls& calls, ValueId start, const Place& callers,
                  std::vector<PlacedAccess>& places) {
    std::vector<ValueId> pending{start};
    std::set<ValueId> seen{start};
    while (!pending.empty() && callers.size() < kDeepestCalls) {
        const ValueId value = pending.back();
        pending.pop_back();
        for (const ir::Use& use : module.uses(value)) {
            Place place = module.frames(use.op);
            place.insert(place.end(), callers.begin(), callers.end());
            const OpId callee = calls.calleeOf(use.op);
            std::vector<ValueId> next = triton::outgoingValues(module, use);
            if (isAccess(module, use.op)) {
                places.push_back({std::move(place), calleeOfAccess(module, use.op)});
            } else if (kindOf(module, use.op) == Op::Advance) {
                next.assign(module.results(use.op).begin(), module.results(use.op).end());
            } else if (callee != OpId::None && use.operand < module.arguments(module.body(callee)).size()) {
                findAccesses(module, calls, module.arguments(module.body(callee))[use.operand], place, places);
            }
            std::ranges::copy_if(next, std::back_inserter(pending), [&](ValueId it) { return seen.insert(it).second; });
        }
    }
}

/// A pointer made in a helper is followed from there, so its places lack the helper's own callers.
bool startsWith(const Place& frames, const Place& place) {
    return frames.size() >= place.size() &&
           isSamePlace(Place(frames.begin(), frames.begin() + std::ssize(place)), place);
}

ValueId tileOf(const ir::Module& ttgir, OpId access) {
    if (roleOf(ttgir, access) == Role::Store) {
        return ttgir.operand(access, 1);
    }
    if (roleOf(ttgir, access) == Role::Load) {
        return ttgir.results(access).empty() ? ValueId::None : ttgir.results(access).front();
    }
    const ValueId slot = slotOf(ttgir, access);
    const std::optional<SlotRead> read = slot == ValueId::None ? std::nullopt : findRead(ttgir, slot);
    if (!read || roleOf(ttgir, read->reader) != Role::SharedLoad) {
        return read ? read->slot : ValueId::None;
    }
    // Padding other than zero is put in after the read.
    for (const ValueId loaded : ttgir.results(read->reader)) {
        for (const ir::Use& use : ttgir.uses(loaded)) {
            if (kindOf(ttgir, use.op) == Op::Select && isSamePlace(ttgir.frames(use.op), ttgir.frames(access))) {
                return ttgir.results(use.op).front();
            }
        }
    }
    return read->slot;
}

/// Warp specialisation drops the locations of its copies, but keeps those of their descriptors.
bool goesThrough(const ir::Module& ttgir, OpId access, const ir::Frame& descriptor) {
    ValueId value = ttgir.operand(access, 0);
    if (value != ValueId::None && kindOf(ttgir, ttgir[value].op) == Op::WarpSpecialize && ttgir[value].isArgument()) {
        value = ttgir.operand(ttgir[value].op, ttgir[value].index);
    }
    const Place frames = typeOrNothing(ttgir, value).kind == ir::Type::Kind::TensorDescriptor
                             ? ttgir.frames(ttgir.location(value))
                             : Place();
    return !frames.empty() && frames.front() == descriptor;
}

std::vector<OpId> accessesIn(const ir::Module& ttgir) {
    std::vector<OpId> accesses = ttgir.nestedOps(triton::kernelFunction(ttgir));
    std::erase_if(accesses, [&](OpId op) { return !isAccess(ttgir, op); });
    return accesses;
}

std::vector<Target> targetsOf(const ir::Module& ttgir, const std::vector<OpId>& accesses, OpId maker) {
    std::vector<Target> targets;
    for (const OpId access : accesses) {
        const bool isPrologue = std::ranges::any_of(accesses, [&](OpId other) {
            return triton::loopDepth(ttgir, other) > triton::loopDepth(ttgir, access) &&
                   isSamePlace(ttgir.frames(other), ttgir.frames(access));
        });
        const ValueId tile = isPrologue ? ValueId::None : tileOf(ttgir, access);
        if (tile != ValueId::None && holdsData(ttgir, tile)) {
            targets.push_back({tile, access, maker});
        }
    }
    return targets;
}

Choice windowChoice(const ir::Module& ttgir, const ir::Frame& variable, const std::vector<OpId>& accesses, OpId maker) {
    Choice choice{{.variable = variable.name, .file = variable.file, .sourceLine = variable.line},
                  targetsOf(ttgir, accesses, maker),
                  "nothing is loaded or stored through it"};
    describeTargets(ttgir, choice);
    return choice;
}

/// `made` is where an op makes the window, or else where it is declared as a parameter.
ir::Frame variableOf(const KernelSource& source, ir::Frame made, bool isParameter,
                     const std::vector<PlacedAccess>& accesses) {
    if (const auto assignments = source.assignmentsAt(made); !isParameter && assignments.size() == 1) {
        made.name = assignments.front()->name;
        made.line = assignments.front()->statement.begin.line;
    }
    for (const PlacedAccess& access : accesses) {
        if (const auto operand = source.operandOf(access.place, access.callee);
            isParameter && made.name.empty() && operand && !operand->assignment) {
            made.name = operand->name;
        }
    }
    return made;
}

/// Triton 3.8 lowers block pointers before its first IR, so only the Python tells which accesses go through one.
std::vector<Choice> loweredWindowChoices(const ir::Module& ttgir, const KernelSource& source) {
    std::map<ir::Frame, std::vector<OpId>> accesses;
    for (const OpId op : accessesIn(ttgir)) {
        const auto operand = source.operandOf(ttgir.frames(op), calleeOfAccess(ttgir, op));
        if (operand && operand->assignment && operand->assignment->call.callee == "make_block_ptr") {
            const std::uint32_t line = operand->assignment->statement.begin.line;
            accesses[{.file = operand->file, .line = line, .name = operand->name}].push_back(op);
        }
    }
    std::vector<Choice> choices;
    choices.reserve(accesses.size());
    for (const auto& [variable, ops] : accesses) {
        choices.push_back(windowChoice(ttgir, variable, ops, OpId::None));
    }
    return choices;
}

} // namespace

std::vector<Choice> windowChoices(const KernelIr& kernel, const KernelSource& source) {
    const ir::Module& module = kernel.earliest();
    const ir::Module& ttgir = kernel.ttgir;
    const OpId function = triton::kernelFunction(module);
    const bool isLowered = !triton::holdsAny(module, Op::MakeBlockPointer);
    const triton::Calls calls(module);
    std::vector<Choice> choices = isLowered ? loweredWindowChoices(ttgir, source) : std::vector<Choice>();
    for (std::uint32_t index = 0; index < module.valueCount(); ++index) {
        const auto value = static_cast<ValueId>(index);
        const OpId op = module[value].op;
        const Op kind = kindOf(module, op);
        const bool isMade =
            kind == Op::MakeBlockPointer || kind == Op::MakeDescriptor || kind == Op::ReinterpretDescriptor;
        if (!isMade && (op != function || !isWindow(typeOrNothing(module, value)))) {
            continue;
        }
        const Place frames = isMade ? module.frames(op) : module.frames(module.location(value));
        if (frames.empty()) {
            continue;
        }
        std::vector<PlacedAccess> places;
        findAccesses(module, calls, value, {}, places);
        const ir::Frame variable = variableOf(source, frames.front(), !isMade, places);
        // Each partition that uses a descriptor may make it again.
        if (variable.name.empty() || std::ranges::any_of(choices, [&](const Choice& choice) {
                return choice.description.variable == variable.name && choice.description.sourceLine == variable.line;
            })) {
            continue;
        }
        // Parameters that have no names all have one location.
        const bool isDistinct = isMade || !frames.front().name.empty();
        std::vector<OpId> accesses = accessesIn(ttgir);
        std::erase_if(accesses, [&](OpId access) {
            const auto isThere = [&](const PlacedAccess& it) {
                return startsWith(ttgir.frames(access), it.place) && it.callee == calleeOfAccess(ttgir, access);
            };
            return !(isDistinct && goesThrough(ttgir, access, frames.front())) && std::ranges::none_of(places, isThere);
        });
        choices.push_back(windowChoice(ttgir, variable, accesses, isMade && kernel.frontend ? op : OpId::None));
    }
    return choices;
}

} // namespace kdbg::instrument
