// Waits and barriers. Async ops are done at once, so only a partition that waits for another has anything to wait for.

#include "core/base/error.h"
#include "core/interpreter/ops/shared_memory.h"
#include "core/ir/types.h"

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;

/// Null if the value is no known place.
Allocation::Barrier* barrierAt(Machine& machine, ir::ValueId value) {
    const auto* const view = heldBy<SharedView>(machine[value]);
    return view ? &view->allocation->barriers[view->offset] : nullptr;
}

std::int64_t countOf(const Site& site, std::string_view attribute) {
    const std::vector<std::int64_t> numbers = triton::literalsOf(site.module, site.op, attribute);
    return numbers.empty() ? 1 : std::clamp<std::int64_t>(numbers.front(), 0, INT32_MAX);
}

Action signalling(const Site& site, std::int64_t arrivals, std::int64_t bytes = 0) {
    return [=, op = site.op, barrier = site.operand(Field::Barrier),
            predicate = site.optional(Field::Predicate)](Machine& machine) {
        machine.under(predicate, op, [&] { signalBarrier(machine, barrier, arrivals, bytes); });
    };
}

Action initialise(const Site& site) {
    return [place = site.operand(Field::Barrier), count = countOf(site, "count")](Machine& machine) {
        if (Allocation::Barrier* const barrier = barrierAt(machine, place)) {
            *barrier = {count, count};
        }
    };
}

Action await(const Site& site) {
    return [op = site.op, place = site.operand(Field::Barrier), phase = site.operand(Field::Phase),
            predicate = site.optional(Field::Predicate)](Machine& machine) {
        machine.under(predicate, op, [&] {
            const Allocation::Barrier* const barrier = barrierAt(machine, place);
            const Number parity = machine.decide(machine[phase], op);
            const Mark doubt = std::max({machine.moment().doubt, parity.mark, markIn(machine[place])});
            Mark& sharedDoubt = machine.program().sharedDoubt;
            sharedDoubt = std::max(sharedDoubt, doubt);
            // Once it is unknown who has arrived, so is what they have written.
            while (barrier && sharedDoubt == Mark::None && barrier->phase == ((parity.value & 1) != 0)) {
                machine.wait(op, true);
            }
            machine.changes() += doubt != Mark::None ? 1 : 0;
        });
    };
}

/// These hand their operands on as their results.
Action passOn(const Site& site) {
    return [operands = site.operands(), results = site.results()](Machine& machine) {
        Tiles tiles = machine.tilesOf(operands);
        machine.assign(results, tiles);
    };
}

} // namespace

void signalBarrier(Machine& machine, ir::ValueId barrier, std::int64_t arrivals, std::int64_t bytes) {
    if (Allocation::Barrier* const state = barrierAt(machine, barrier)) {
        state->pendingArrivals -= arrivals;
        state->pendingBytes += bytes;
        if (state->pendingArrivals <= 0 && state->pendingBytes == 0) {
            *state = {state->arrivals, state->arrivals, 0, !state->phase};
            ++machine.changes();
        }
    }
}

Action barrierAction(const Site& site) {
    const auto nothing = [](Machine&) {};
    switch (site.kind) {
    case Op::DotWait: return passOn(site);
    case Op::Commit:
    case Op::CopyWait:
    case Op::InstructionWait:
    case Op::TdmWait:
    case Op::TdmInstructionWait:
    case Op::TmaStoreWait:
    case Op::TmaTokenWait:
    case Op::BarrierInvalidate: return nothing;
    default: break;
    }
    if (triton::rowOf(site.kind).role == triton::Role::Fence) {
        return nothing;
    }
    if (!isBetween(site.kind, Op::BarrierInit, Op::CopyArrive) && site.kind != Op::MmaCommit) {
        return {};
    }
    if (!site.hasPartitions()) {
        return nothing;
    }
    switch (site.kind) {
    case Op::BarrierInit: return initialise(site);
    case Op::BarrierExpect: return signalling(site, 1, countOf(site, "size"));
    case Op::BarrierArrive:
    case Op::ThreadArrive: return signalling(site, countOf(site, "count"));
    case Op::MmaCommit: return signalling(site, 1);
    case Op::BarrierWait: return await(site);
    default:
        // Each thread arrives, and unless told otherwise first adds itself to those that are awaited.
        return signalling(
            site, ir::flagAttribute(site.module, site.op, "noIncrement")
                      ? 32 * std::clamp<std::int64_t>(triton::warpsOf(site.module, site.module[site.op].block), 1, 1024)
                      : 0);
    }
}

} // namespace kdbg::interpreter
