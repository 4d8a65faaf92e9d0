#include "core/instrument/watches.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/instrument/effects.h"
#include "core/instrument/slots.h"
#include "core/instrument/structure.h"
#include "core/instrument/tile_store.h"
#include "core/instrument/window.h"
#include "core/instrument/window_fields.h"
#include "core/tensor/properties.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

constexpr std::uint64_t kFieldBytes = 8;

bool isAsyncDot(const ir::Module& module, OpId op) {
    return roleOf(module, op) == Role::WarpGroupDot && ir::flagAttribute(module, op, "isAsync");
}

/// Whether the matrix unit may still be writing the registers.
bool isInFlight(const ir::Module& module, ValueId value, std::set<ValueId>& seen) {
    if (value == ValueId::None || !seen.insert(value).second) {
        return false;
    }
    const OpId op = module.definingOp(value);
    if (roleOf(module, op) == Role::DotWait) {
        return !triton::waitsForAllDots(module, op) &&
               isInFlight(module, module.operand(op, module[value].index), seen);
    }
    return isAsyncDot(module, op) || std::ranges::any_of(triton::incomingValues(module, value), [&](ValueId incoming) {
               return isInFlight(module, incoming, seen);
           });
}

/// The same data where it is cheapest to read: after the dot's own wait, or still in registers.
ValueId settle(const ir::Module& module, ValueId value) {
    const OpId op = module.definingOp(value);
    const Role role = roleOf(module, op);
    if (role == Role::Alloc && module.operand(op, 0) != ValueId::None && kindOf(module, op) == Op::SharedAlloc) {
        return module.operand(op, 0);
    }
    for (const ir::Use& use : module.uses(value)) {
        if (role == Role::WarpGroupDot && triton::waitsForAllDots(module, use.op) &&
            module[use.op].block == module[op].block) {
            return module.results(use.op)[use.operand];
        }
    }
    return value;
}

Spot spotAfter(const ir::Module& module, OpId op) {
    return {module[op].block, module[op].text.end, triton::loopAround(module, op)};
}

Spot spotWhereDefined(const ir::Module& module, ValueId value) {
    const ir::Value& it = module[value];
    if (!it.isArgument()) {
        return spotAfter(module, it.op);
    }
    return {it.block, startOf(module, it.block),
            triton::isLoop(module, it.op) ? it.op : triton::loopAround(module, it.op)};
}

/// The `for` loops whose induction variables a spot sees, outermost first.
std::vector<OpId> indexedLoops(const ir::Module& module, OpId loop) {
    std::vector<OpId> loops;
    for (; loop != OpId::None; loop = triton::loopAround(module, loop)) {
        if (kindOf(module, loop) == Op::For) {
            loops.insert(loops.begin(), loop);
        }
    }
    return loops;
}

/// Settles the value and the spot, and returns the op whose iteration the records belong to; None for an argument.
OpId locate(const ir::Module& module, Watch& watch) {
    watch.value = settle(module, watch.target.value);
    if (typeOrNothing(module, watch.value).kind == ir::Type::Kind::MemDesc) {
        const std::optional<SlotRead> read = findRead(module, watch.value);
        if (!read) {
            fail("the kernel never reads it from shared memory");
        }
        if (roleOf(module, read->reader) != Role::SharedLoad || module.operand(read->reader, 0) != read->slot ||
            read->before != read->reader || kindOf(module, read->reader) != Op::SharedLoad) {
            if (triton::moduleNumber(module, "ttg.num-ctas", 1) > 1) {
                fail("it lies in the shared memory of several blocks");
            }
            watch.value = read->slot;
            watch.spot = {module[read->before].block, module[read->before].text.begin,
                          triton::loopAround(module, read->before)};
            return read->before;
        }
        watch.value = module.results(read->reader).front();
    }
    if (roleOf(module, watch.target.access) == Role::Store) {
        watch.spot = spotAfter(module, watch.target.access);
        return watch.target.access;
    }
    watch.spot = spotWhereDefined(module, watch.value);
    const OpId op = module.definingOp(watch.value);
    // A wait may retire the dot of an earlier trip, but what it returns is what it was given.
    const OpId given = roleOf(module, op) == Role::DotWait
                           ? module.definingOp(module.operand(op, module[watch.value].index))
                           : OpId::None;
    return given != OpId::None && module[given].block == module[op].block ? given : op;
}

void numberByIteration(const ir::Module& module, const Iterations& iterations, OpId op, Watch& watch) {
    const OpId loop = watch.spot.loop;
    const std::optional<int> ahead = op == OpId::None ? std::nullopt : iterations.assignmentAhead(op);
    Site& site = watch.site;
    if (!ahead && iterations.isPipelined(loop)) {
        site.notes.emplace_back("It is numbered by the trips of the pipelined loop, and may serve a later iteration.");
        site.properties.emplace(tensor::kIterationUncertain, "1");
    }
    if (op != OpId::None && hasEpilogueCopies(module, op)) {
        site.notes.emplace_back("The compiler has moved its last iterations out of the loop; they are not recorded.");
    }
    if (ahead.value_or(0) == 0) {
        return;
    }
    if (*ahead > 0 && canRewind(module, watch.value, loop)) {
        watch.rewound = *ahead;
        return;
    }
    watch.spot.ahead = *ahead;
    const std::vector<OpId> copies = prologueCopies(module, op);
    if (std::cmp_equal(copies.size(), *ahead) && module.definingOp(watch.value) == op &&
        typeOrNothing(module, watch.value).kind != ir::Type::Kind::MemDesc) {
        for (const OpId copy : copies) {
            watch.prologue.push_back(module.results(copy)[module[watch.value].index]);
        }
    } else {
        site.notes.push_back(fmt::format("Pipelining has put {} out of a watch's reach.",
                                         formatCount(static_cast<std::uint64_t>(std::abs(*ahead)), "iteration")));
    }
}

Watch planWatch(const ir::Module& module, const Iterations& iterations, const Target& target) {
    Watch watch{.target = target};
    const OpId op = locate(module, watch);
    if (const OpId loop = watch.spot.loop; loop != OpId::None) {
        TripCounters::check(module, loop);
        if (!module[module[triton::loopBody(module, loop)].region].text.contains(watch.spot.offset)) {
            fail("it is part of a loop's condition");
        }
        numberByIteration(module, iterations, op, watch);
    }
    const ir::Type type = typeOrNothing(module, watch.value);
    const OpId anchor = target.access != OpId::None ? target.access : module[target.value].op;
    Site& site = watch.site;
    site.op = module[anchor].text.begin;
    site.line = module[anchor].line;
    site.type = isAddress(type) ? tensor::ElementType::U64 : *tensor::elementTypeNamed(type.element);
    site.shape = type.shape;
    site.order = storedOrder(module, type, watch.spot.block);
    site.fields.assign(indexedLoops(module, watch.spot.loop).size(), "index");
    if (target.access != OpId::None) {
        if (const OpId loop = triton::loopAround(module, target.access); loop != OpId::None) {
            TripCounters::check(module, loop);
        }
        std::ranges::copy(windowFieldNames(type.shape.size()), std::back_inserter(site.fields));
        const std::vector<ValueId> parameters = parametersBehind(module, module.operand(target.access, 0));
        if (parameters.size() == 1 && parameters.front() != ValueId::None) {
            const std::vector<std::string> names = module.locationNames(module.location(parameters.front()));
            site.properties.emplace(kWindowArgument,
                                    names.empty() ? module.name(parameters.front()).substr(1) : names.front());
            if (typeOrNothing(module, parameters.front()).kind == ir::Type::Kind::TensorDescriptor) {
                site.properties.emplace(kWindowOrigin, "0");
            }
        }
    }
    return watch;
}

class WatchWriter {
public:
    WatchWriter(Recorder& recorder, const KernelIr& kernel, const Iterations& iterations)
        : m_recorder(recorder), m_kernel(kernel), m_module(kernel.ttgir), m_iterations(iterations) {}

    /// The wait is for every program and replaces the value, since a conditional one would make ptxas serialise dots.
    void awaitDot(const Watch& watch) {
        std::set<ValueId> seen;
        const ir::Type type = typeOrNothing(m_module, watch.value);
        if (type.kind != ir::Type::Kind::Tensor || m_awaited.contains(watch.value) ||
            !isInFlight(m_module, watch.value, seen)) {
            return;
        }
        Code code(m_recorder.editor());
        const std::string& ready = m_awaited[watch.value] = code.awaitDots(m_module.name(watch.value), type.text);
        code.insertAt(spotWhereDefined(m_module, watch.value).offset);
        for (const ir::Use& use : m_module.uses(watch.value)) {
            m_recorder.editor().replace(m_module.operands(use.op)[use.operand].text, ready);
        }
    }

    void write(const Watch& watch) {
        writeData(watch, watch.value, watch.spot);
        for (std::size_t iteration = 0; iteration < watch.prologue.size(); ++iteration) {
            writeData(watch, watch.prologue[iteration], spotInPrologue(watch.spot.loop, iteration));
        }
        const OpId access = watch.target.access;
        if (access == OpId::None) {
            return;
        }
        Spot spot = spotAfter(m_module, access);
        const std::optional<int> ahead = m_iterations.ahead(access);
        if (!ahead || (spot.loop == OpId::None) != (watch.spot.loop == OpId::None)) {
            return;
        }
        spot.ahead = *ahead;
        writeWindow(watch, access, spot);
        const std::vector<OpId> copies = *ahead > 0 ? prologueCopies(m_module, access) : std::vector<OpId>();
        for (std::size_t iteration = 0; std::cmp_equal(copies.size(), *ahead) && iteration < copies.size();
             ++iteration) {
            writeWindow(watch, copies[iteration], spotInPrologue(spot.loop, iteration));
        }
    }

private:
    Spot spotInPrologue(OpId loop, std::size_t iteration) const {
        return {m_module[loop].block, m_module[loop].text.begin, loop, static_cast<int>(iteration), true};
    }

    static void storeField(Code& code, const std::string& record, std::size_t word, const std::string& value) {
        code.line("tt.store {}, {} : !tt.ptr<i64>", Recorder::fieldAt(code, record, word * kFieldBytes, "i64"), value);
    }

    std::string inductionValue(Code& code, OpId loop, const Spot& spot) const {
        const ValueId index = m_module.arguments(triton::loopBody(m_module, loop)).front();
        const std::string type = typeOrNothing(m_module, index).text;
        const bool isOwn = loop == spot.loop;
        const std::string from =
            code.asI64(m_module.name(isOwn && spot.isPrologue ? m_module.operand(loop, 0) : index), type);
        const std::string step = code.asI64(m_module.name(m_module.operand(loop, 2)), type);
        return code.binary("addi", from, code.binary("muli", step, code.constant(isOwn ? spot.ahead : 0, "i64"), "i64"),
                           "i64");
    }

    void writeData(const Watch& watch, ValueId value, const Spot& spot) {
        Code code(m_recorder.editor());
        const std::string record = m_recorder.openRecord(code, watch.site, spot);
        std::size_t word = 0;
        storeField(code, record, word++, code.constant(1, "i64"));
        for (const OpId loop : indexedLoops(m_module, spot.loop)) {
            storeField(code, record, word++, inductionValue(code, loop, spot));
        }
        Data data{m_module.name(value), typeOrNothing(m_module, value)};
        if (const auto awaited = m_awaited.find(value); awaited != m_awaited.end()) {
            data.name = awaited->second;
        } else if (watch.rewound > 0) {
            data.name = rewind(code, value, spot.loop, watch.rewound);
        }
        const std::string cells = Recorder::fieldAt(code, record, watch.site.dataOffset(), storedElement(data.type));
        storeData(code, data, watch.site.order, cells, spot.block);
        code.line("}}");
        code.insertAt(spot.offset);
    }

    void writeWindow(const Watch& watch, OpId access, const Spot& spot) {
        Code code(m_recorder.editor());
        const std::string record = m_recorder.openRecord(code, watch.site, spot);
        std::size_t word = 1 + static_cast<std::size_t>(std::ranges::count(watch.site.fields, "index"));
        for (const std::string& field :
             computeWindowFields(code, m_kernel, access, watch.target.maker, watch.site.shape.size())) {
            storeField(code, record, word++, field);
        }
        code.line("}}");
        code.insertAt(spot.offset);
    }

    Recorder& m_recorder;
    const KernelIr& m_kernel;
    const ir::Module& m_module;
    const Iterations& m_iterations;
    std::map<ValueId, std::string> m_awaited;
};

} // namespace

std::vector<Watch> planWatches(const KernelIr& kernel, const Iterations& iterations, const Choice& choice) {
    std::vector<Watch> watches;
    watches.reserve(choice.targets.size());
    for (const Target& target : choice.targets) {
        watches.push_back(planWatch(kernel.ttgir, iterations, target));
    }
    const bool hasLoop = std::ranges::any_of(watches, [](const Watch& watch) { return watch.spot.loop != OpId::None; });
    const bool isShared = std::ranges::any_of(watches, [&](const Watch& watch) {
        return triton::partitionAround(kernel.ttgir, watch.spot.block) != BlockId::None;
    });
    for (std::size_t copy = 0; copy < watches.size(); ++copy) {
        Site& site = watches[copy].site;
        site.name = choice.description.spec;
        if (watches.size() > 1 && !hasLoop && !isShared) {
            site.iteration = static_cast<std::int64_t>(copy);
        } else if (watches.size() > 1) {
            site.name += fmt::format(".{}", copy);
            site.notes.push_back(fmt::format("{} has {} copies of it, which are numbered in the order of the TTGIR.",
                                             isShared ? "Split among partitions, the kernel" : "The kernel",
                                             watches.size()));
        }
    }
    return watches;
}

void writeWatches(Recorder& recorder, const KernelIr& kernel, const Iterations& iterations,
                  const std::vector<Watch>& watches) {
    WatchWriter writer(recorder, kernel, iterations);
    for (const Watch& watch : watches) {
        writer.awaitDot(watch);
    }
    for (const Watch& watch : watches) {
        writer.write(watch);
    }
}

} // namespace kdbg::instrument
