#include "core/instrument/probes.h"

#include "core/base/error.h"
#include "core/instrument/structure.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using schedule::EventKind;
using triton::Role;

namespace {

constexpr std::uint32_t kMostWarps = 32;
constexpr std::size_t kWordsPerStore = 4;

/// Index stands for all that takes no segment of its own.
EventKind eventKindOf(const ir::Module& module, const Iterations& iterations, OpId op) {
    switch (triton::roleOf(module, op)) {
    case Role::Load: return EventKind::Load;
    case Role::Store:
    case Role::Atomic:
    case Role::TmaStore: return EventKind::Store;
    case Role::AsyncCopy:
    case Role::Commit:
    case Role::TmaLoad: return EventKind::Copy;
    case Role::CopyWait: return EventKind::CopyWait;
    case Role::TmaStoreWait:
    case Role::TmaTokenWait: return EventKind::StoreWait;
    case Role::Dot:
    case Role::WarpGroupDot:
    case Role::AsyncDot:
    case Role::Mma: return EventKind::Dot;
    case Role::DotWait: return EventKind::DotWait;
    case Role::BarrierWait: return EventKind::BarrierWait;
    case Role::SharedLoad:
    case Role::SharedStore: return EventKind::Compute;
    default: break;
    }
    const auto isNestedLoop = [&](OpId nested) { return triton::isLoop(module, nested); };
    if (triton::isLoop(module, op) || std::ranges::any_of(module.nestedOps(op), isNestedLoop)) {
        return EventKind::InnerLoop;
    }
    if (const schedule::BodyOp* known = iterations.find(op); known && module.regions(op).empty()) {
        return known->kind == EventKind::Compute || known->kind == EventKind::SharedWrite ? EventKind::Compute
                                                                                          : EventKind::Index;
    }
    const ir::Type type = module.results(op).empty() ? ir::Type() : typeOrNothing(module, module.results(op).front());
    const bool isFloat = (type.element.starts_with('f') || type.element == "bf16") && !isAddress(type) &&
                         type.kind != ir::Type::Kind::MemDesc && triton::kindOf(module, op) != triton::Op::Constant;
    return isFloat || !module.regions(op).empty() ? EventKind::Compute : EventKind::Index;
}

/// Neighbours of one kind share a segment, and each reading ends one segment and begins the next.
Probe planBlock(const ir::Module& module, const Iterations& iterations, OpId owner, BlockId block) {
    Probe probe{.spot = {block, endOf(module, block), triton::isLoop(module, owner) ? owner : OpId::None},
                .readings = {startOf(module, block)}};
    Site& site = probe.site;
    for (const OpId op : module.ops(block)) {
        const EventKind kind =
            op == triton::terminatorOf(module, block) ? EventKind::Index : eventKindOf(module, iterations, op);
        if (kind == EventKind::Index) {
            continue;
        }
        const int ahead = iterations.ahead(op).value_or(0);
        if (site.segments.empty() || site.segments.back().kind != nameOf(kind) ||
            (kind == EventKind::Copy && triton::isCopy(module, op) && site.segments.back().ahead != ahead)) {
            site.segments.push_back({std::string(nameOf(kind)), {}, module[op].line, ahead});
            probe.readings.emplace_back();
        }
        site.segments.back().ops.push_back(module[op].text.begin);
        probe.readings.back() = module[op].text.end;
    }
    if (const OpId first = module[block].begin; site.segments.empty() && probe.readings.back() < probe.spot.offset) {
        site.segments.push_back(
            {std::string(nameOf(EventKind::Compute)), {module[first].text.begin}, module[first].line});
        probe.readings.emplace_back();
    }
    probe.readings.back() = probe.spot.offset;

    const bool isSpecialised = std::ranges::any_of(
        module.allOps(), [&](OpId op) { return triton::kindOf(module, op) == triton::Op::WarpSpecialize; });
    site.name = fmt::format("cycles@{}", module[owner].line);
    site.op = module[owner].text.begin;
    site.line = module[owner].line;
    site.warps = isSpecialised ? kMostWarps : static_cast<std::uint32_t>(triton::warpsOf(module, block));
    return probe;
}

} // namespace

std::vector<Probe> planProbes(const ir::Module& ttgir, const Iterations& iterations) {
    if (!targetsNvidia(ttgir)) {
        fail("probes read the clock of NVIDIA's GPUs, and it is compiled for another");
    }
    const OpId function = triton::kernelFunction(ttgir);
    std::vector<Probe> probes;
    for (const OpId op : ttgir.nestedOps(function)) {
        if (triton::isLoop(ttgir, op) && triton::runsOncePerProgram(ttgir, op)) {
            TripCounters::check(ttgir, op);
            probes.push_back(planBlock(ttgir, iterations, op, triton::loopBody(ttgir, op)));
        }
    }
    if (probes.empty()) {
        const BlockId longest = std::ranges::max(ttgir.blocks(ttgir.regions(function).front()), {},
                                                 [&](BlockId block) { return ttgir.ops(block).size(); });
        probes.push_back(planBlock(ttgir, iterations, function, longest));
    }
    std::erase_if(probes, [](const Probe& probe) { return probe.site.segments.empty(); });
    if (probes.empty()) {
        fail("it does nothing");
    }
    return probes;
}

// Readings stay in registers until the trip ends; a store beside each would cost more than most segments take.
void writeProbe(Recorder& recorder, const Probe& probe) {
    Code code(recorder.editor());
    std::vector<std::string> words;
    for (const std::uint32_t offset : probe.readings) {
        words.push_back(code.readRegister("clock"));
        code.insertAt(offset);
    }
    const Recorder::Record record = recorder.findRecord(code, probe.site, probe.spot);
    const std::string address = code.asI64(record.pointer, "!tt.ptr<i8>");
    const std::string isDue = code.value("arith.extui {} : i1 to i32", record.isDue);
    words.insert(words.begin(), isDue);
    words.resize(probe.site.wordsPerWarp(), isDue);

    // The first thread of each warp stores, and in a cluster only those of its first block. A branch in place of the
    // predicate could make ptxas serialise the dots that are in flight.
    const bool isCluster = triton::moduleNumber(code.module(), "ttg.num-ctas", 1) > 1;
    std::string text = fmt::format("{{ .reg .pred p; .reg .b32 t, w; .reg .b64 g; mov.u32 t, %tid.x; shr.u32 w, t, 5; "
                                   "mad.wide.u32 g, w, {}, $1; and.b32 t, t, 31; {}setp.lt.u32 p, t, $2;",
                                   words.size() * sizeof(std::uint32_t),
                                   isCluster ? "mov.u32 w, %cluster_ctarank; or.b32 t, t, w; " : "");
    for (std::size_t word = 0; word < words.size(); word += kWordsPerStore) {
        text += fmt::format(" @p st.global.v4.u32 [g+{}], {{${}, ${}, ${}, ${}}};", word * sizeof(std::uint32_t),
                            word + 2, word + 3, word + 4, word + 5);
    }
    code.value(
        R"(tt.elementwise_inline_asm "{} mov.u32 $0, 0; }}" {{constraints = "=r,l,{}", packed_element = 1 : i32, )"
        "pure = false}} {}, {} : i64, {} -> i32",
        text, fmt::join(std::vector(words.size(), 'r'), ","), address, fmt::join(words, ", "),
        fmt::join(std::vector<std::string_view>(words.size(), "i32"), ", "));
    code.insertAt(probe.spot.offset);
}

} // namespace kdbg::instrument
