#include "core/interpreter/ops/global_memory.h"

#include "core/base/error.h"
#include "core/interpreter/ops/shared_memory.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/integers.h"
#include "core/tensor/codes.h"

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;
using triton::Update;

void remarkOnBorderline(Machine& machine, const Access& access) {
    if (!access.addresses.errors && !access.mask.errors) {
        return;
    }
    const Tile used = select(access.mask, access.addresses, {}, ElementType::I64, access.extent);
    if (hasErrors(used, access.extent.cells) || hasErrors(access.mask, access.extent.cells)) {
        machine.remark({Remark::Kind::Borderline, access.op});
    }
}

/// Computes what cells hold after an atomic from what they held. `pick` takes those cells from an operand.
using Change = std::function<Tile(const Tile& old, const std::function<Tile(const Tile&)>& pick, const Extent& extent)>;

/// Splits the cells that may be set into rounds, in none of which an address comes twice.
std::vector<std::vector<std::uint32_t>> roundsOf(const Access& access) {
    const CellReader<std::int64_t> addresses(access.addresses, access.extent);
    const CellReader<std::int64_t> mask(access.mask, access.extent);
    std::vector<std::uint32_t> cells;
    for (std::uint32_t cell = 0; cell < access.extent.cells; ++cell) {
        if (mask.values[cell] != 0 || isUnknown(mask.marks[cell])) {
            cells.push_back(cell);
        }
    }
    const auto addressOf = [&](std::uint32_t cell) { return addresses.values[cell]; };
    if (!std::ranges::is_sorted(cells, {}, addressOf)) {
        std::ranges::stable_sort(cells, {}, addressOf);
    }
    std::vector<std::vector<std::uint32_t>> rounds;
    for (std::size_t at = 0, round = 0; at < cells.size(); ++at) {
        round = at > 0 && addressOf(cells[at]) == addressOf(cells[at - 1]) ? round + 1 : 0;
        rounds.resize(std::max(rounds.size(), round + 1));
        rounds[round].push_back(cells[at]);
    }
    return rounds;
}

bool haveSameCodes(const Tile& first, const Tile& second, ElementType element, const Extent& extent) {
    return codesIn(encoded(first, element, extent), element, extent) ==
           codesIn(encoded(second, element, extent), element, extent);
}

Tile changeCells(Machine& machine, const Access& access, const Change& change, bool needsOld) {
    const Tile allAddresses = reshaped(access.addresses, access.extent);
    const Tile allMask = reshaped(access.mask, access.extent);
    Tile before = markedTile(markOf(Reason::Poison, access.op));
    const std::scoped_lock lock(machine.state().memory.atomicity());
    for (const std::vector<std::uint32_t>& cells : roundsOf(access)) {
        const Extent extent({std::ssize(cells)});
        const auto pick = [&](const Tile& tile) { return picked(tile, access.extent, cells); };
        const Tile addresses = pick(allAddresses);
        const Tile mask = pick(allMask);
        const Access part{access.op, access.kind, addresses, mask, extent, access.element};
        const Tile old = loadCells(machine, part, {});
        const Tile changed = change(old, pick, extent);
        // A failed attempt at a lock changes nothing, and so wakes nobody.
        if (!old.isExact() || !changed.isExact() || !haveSameCodes(old, changed, access.element, extent)) {
            storeCells(machine, part, changed);
        }
        for (std::size_t at = 0; needsOld && at < cells.size(); ++at) {
            place(before, access.extent, {.offset = cells[at]},
                  partOf(old, extent, {.offset = static_cast<std::int64_t>(at)}));
        }
    }
    return before;
}

Tile updated(Update update, const Tile& old, const Tile& operand, ElementType element, const Extent& extent) {
    if (update == Update::Exchange) {
        return operand;
    }
    if (tensor::isFloat(element) && update >= Update::Add) {
        const Op extreme = update == Update::MaxS ? Op::MaxNum : Op::MinNum;
        const Op kind = update <= Update::AddF ? Op::AddF : extreme;
        return combineFloats(kind, old, operand, element, extent, {.mayReorder = true});
    }
    constexpr std::array kKinds{Op::And, Op::Or, Op::Xor, Op::AddI, Op::AddI, Op::MaxS, Op::MinS, Op::MaxU, Op::MinU};
    return combineIntegers(kKinds.at(indexOf(update)), old, operand, tensor::bitsOf(element), extent, ir::OpId::None);
}

/// An op that goes through plain pointers, or AMD's base and offsets.
class PointerAccess {
public:
    PointerAccess(const Site& site, Access::Kind kind)
        : m_op(site.op), m_kind(kind), m_movesData(site.movesData), m_pointer(site.operand(Field::Pointer)),
          m_offsets(site.optional(Field::Offsets)), m_mask(site.optional(Field::Mask)),
          m_extent(site.extentOf(m_offsets != ir::ValueId::None ? m_offsets : m_pointer)),
          m_element(site.typeOf(m_pointer).element) {
        if (site.typeOf(m_pointer).kind != triton::Type::Kind::Pointers) {
            fail("its address is not a pointer");
        }
    }

    template <typename Work>
    Action then(Work work) const {
        return [*this, work](Machine& machine) {
            const auto run = [&](const Tile& addresses) {
                const Tile always = integerTile(1);
                const Access access{m_op, m_kind, addresses, machine.valueOr(m_mask, always), m_extent, m_element};
                machine.report(access);
                if (m_movesData) {
                    work(machine, access);
                }
            };
            if (m_offsets == ir::ValueId::None) {
                run(machine[m_pointer]);
            } else {
                run(offsetPointers(reshaped(machine[m_pointer], {}), machine[m_offsets],
                                   static_cast<std::int64_t>(tensor::bytesOf(m_element)), m_extent));
            }
        };
    }

private:
    ir::OpId m_op;
    Access::Kind m_kind;
    bool m_movesData;
    ir::ValueId m_pointer;
    ir::ValueId m_offsets;
    ir::ValueId m_mask;
    Extent m_extent;
    ElementType m_element;
};

Action loadThroughPointers(const Site& site) {
    // An async copy fills masked cells with zeros.
    const bool isCopy = site.optional(Field::Destination) != ir::ValueId::None;
    const TileValue result(site, isCopy ? site.operand(Field::Destination) : site.result());
    return PointerAccess(site, Access::Kind::Load)
        .then([=, other = site.optional(Field::Other)](Machine& machine, const Access& access) {
            const bool isUndefined = other == ir::ValueId::None && !isCopy && !access.mask.isAll(1);
            const Tile blank = isUndefined ? markedTile(markOf(Reason::MaskedLoad, access.op)) : Tile();
            result.write(machine, loadCells(machine, access, machine.valueOr(other, blank)));
        });
}

Action storeThroughPointers(const Site& site) {
    return PointerAccess(site, site.kind == Op::AtomicStore ? Access::Kind::Atomic : Access::Kind::Store)
        .then([source = TileValue(site, site.operand(Field::Source))](Machine& machine, const Access& access) {
            storeCells(machine, access, source.read(machine));
        });
}

Action atomicUpdate(const Site& site) {
    const std::optional<Update> update = triton::updateOf(site.module, site.op);
    if (!update) {
        fail("its kind of update is not known");
    }
    return PointerAccess(site, Access::Kind::Atomic)
        .then([update, source = site.operand(Field::Source), result = site.result(),
               isUsed = site.slice().has(site.result())](Machine& machine, const Access& access) {
            machine[result] = updateCells(machine, access, *update, machine[source], isUsed);
        });
}

Action compareAndSwap(const Site& site) {
    return PointerAccess(site, Access::Kind::Atomic)
        .then([expected = site.operand(Field::Expected), source = site.operand(Field::Source),
               result = site.result()](Machine& machine, const Access& access) {
            const auto change = [&](const Tile& old, const auto& pick, const Extent& extent) {
                const auto codesOf = [&](const Tile& tile) {
                    return bitcast(tile, access.element, ElementType::I64, extent);
                };
                const Tile isExpected =
                    compareIntegers(triton::Predicate::Eq, codesOf(old), codesOf(pick(machine[expected])), 64, extent);
                return select(isExpected, pick(machine[source]), old, access.element, extent);
            };
            machine[result] = changeCells(machine, access, change, true);
        });
}

Action poll(const Site& site) {
    return PointerAccess(site, Access::Kind::Load)
        .then(
            [expected = site.operand(Field::Expected), result = site.result()](Machine& machine, const Access& access) {
                for (;; machine.wait(access.op, true)) {
                    machine[result] = compareIntegers(triton::Predicate::Eq, loadCells(machine, access, {}),
                                                      machine[expected], 64, access.extent);
                    const CellReader<std::int64_t> holds(machine[result], access.extent);
                    if (!sparsePlane<float>(access.extent.cells, [&](std::size_t cell) {
                            return holds.values[cell] == 0 && !isUnknown(holds.marks[cell]);
                        })) {
                        return;
                    }
                }
            });
}

} // namespace

Tile loadCells(Machine& machine, const Access& access, const Tile& other) {
    remarkOnBorderline(machine, access);
    Tile tile = machine.state().memory.load(access.addresses, access.mask, access.element, access.extent, access.op);
    tile.marks = mergedMarks(tile.marks, access.addresses.marks, access.extent.cells);
    if (access.mask.isAll(1) || (other.isAll(0) && access.mask.isExact() && !access.addresses.marks)) {
        return tile;
    }
    // Where the mask is unknown, nothing has been read.
    tile.marks = mergedMarks(tile.marks, access.mask.marks, access.extent.cells);
    return select(access.mask, tile, other, access.element, access.extent);
}

void storeCells(Machine& machine, const Access& access, const Tile& cells) {
    remarkOnBorderline(machine, access);
    const std::size_t count = access.extent.cells;
    Tile stored = cells;
    Tile mask = access.mask;
    if (access.addresses.marks || access.mask.marks) {
        const CellReader<std::int64_t> isSet(access.mask, access.extent);
        const Lanes<Mark> places = access.addresses.marks.lanes<Mark>(count);
        Mark astray = Mark::None;
        mask = computedTile<std::int64_t>(count, [&](std::size_t cell) {
            const bool mayStore = isSet.values[cell] != 0 || isUnknown(isSet.marks[cell]);
            astray = mayStore && isUnknown(places[cell]) ? std::max(astray, places[cell]) : astray;
            return mayStore && !isUnknown(places[cell]);
        });
        if (astray != Mark::None) {
            machine.forget(access.addresses.origin, astray);
        }
        stored.marks = mergedMarks(stored.marks, mergedMarks(access.addresses.marks, access.mask.marks, count), count);
    }
    if (const Mark doubt = machine.moment().doubt; doubt != Mark::None) {
        stored.marks = mergedMarks(stored.marks, Plane::splat(doubt), count);
    }
    if (!machine.state().memory.store(access.addresses, mask, stored, access.element, access.extent)) {
        machine.remark({Remark::Kind::StrayStore, access.op});
    }
    ++machine.changes();
}

Tile updateCells(Machine& machine, const Access& access, Update update, const Tile& operand, bool needsOld) {
    const Tile dense = reshaped(operand, access.extent);
    const auto change = [&](const Tile& old, const auto& pick, const Extent& extent) {
        return updated(update, old, pick(dense), access.element, extent);
    };
    return changeCells(machine, access, change, needsOld);
}

Action pointerAction(const Site& site) {
    switch (site.kind) {
    case Op::Load:
    case Op::BufferLoad:
    case Op::AtomicLoad:
    case Op::AsyncCopy:
    case Op::BufferCopy: return loadThroughPointers(site);
    case Op::Store:
    case Op::BufferStore:
    case Op::AtomicStore:
    case Op::AsyncStore: return storeThroughPointers(site);
    case Op::AtomicUpdate: return atomicUpdate(site);
    case Op::AtomicCas: return compareAndSwap(site);
    case Op::AtomicPoll: return poll(site);
    case Op::Prefetch: return [](Machine&) {};
    default: return {};
    }
}

} // namespace kdbg::interpreter
