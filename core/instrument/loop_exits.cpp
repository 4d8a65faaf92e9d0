#include "core/instrument/loop_exits.h"

#include "core/instrument/structure.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;

namespace {

/// The loop's results that the very next op waits for.
std::vector<ValueId> awaitedResults(const ir::Module& module, OpId loop) {
    const OpId next = module[loop].end;
    std::vector<ValueId> awaited;
    if (next != module[module[loop].block].end && triton::waitsForAllDots(module, next)) {
        std::ranges::copy_if(module.results(loop), std::back_inserter(awaited), [&](ValueId result) {
            return std::ranges::count(module.operands(next), result, &ir::Operand::value) > 0;
        });
    }
    return awaited;
}

// The `if` takes the names of the loop's results, which MLIR allows, since those inside it go out of scope first.
void enclose(Editor& editor, OpId loop, const std::vector<ValueId>& awaited,
             std::span<const TripCounters::Carried> counts) {
    const ir::Module& module = editor.module();
    const ir::Op& op = module[loop];
    std::string names(
        module.text({op.text.begin, static_cast<std::uint32_t>(module.text().rfind('=', op.name.begin))}));
    std::vector<std::string> types;
    std::vector<std::string> afterLoop;
    std::vector<std::string> withoutLoop;
    Code ending(editor);
    for (const ValueId result : module.results(loop)) {
        const std::string& type = types.emplace_back(typeOrNothing(module, result).text);
        afterLoop.push_back(std::ranges::count(awaited, result) > 0 ? ending.awaitDots(module.name(result), type)
                                                                    : module.name(result));
        withoutLoop.push_back(editor.edited(module.operands(loop)[triton::kBoundOperands + module[result].index].text));
    }
    for (const TripCounters::Carried& count : counts) {
        names += ", " + count.result;
        types.emplace_back("i32");
        afterLoop.push_back(count.result);
        withoutLoop.push_back(count.initial);
    }

    Code start(editor);
    const ValueId first = module.operand(loop, 0);
    const bool isUnsigned = std::ranges::count(module.keywords(loop), "unsigned") > 0;
    const std::string runs = start.value("arith.cmpi {}, {}, {} : {}", isUnsigned ? "ult" : "slt", module.name(first),
                                         module.name(module.operand(loop, 1)), typeOrNothing(module, first).text);
    start.line("{} = scf.if {} -> ({}) {{", names, runs, fmt::join(types, ", "));
    start.insertAt(op.text.begin);
    ending.line("scf.yield {} : {}", fmt::join(afterLoop, ", "), fmt::join(types, ", "));
    ending.line("}} else {{\nscf.yield {} : {}\n}}", fmt::join(withoutLoop, ", "), fmt::join(types, ", "));
    // In place of the loop's last character, so that it comes before any code that is to follow the loop.
    const ir::Range last{op.text.end - 1, op.text.end};
    editor.replace(last, fmt::format("{}\n{}", module.text(last), ending.text()));
}

} // namespace

void retireDotsAtLoopExits(Editor& editor, const TripCounters& counters) {
    const ir::Module& module = editor.module();
    for (const OpId op : module.nestedOps(triton::kernelFunction(module))) {
        if (kindOf(module, op) != Op::For || module.isGeneric(op) ||
            module.operands(op).size() != triton::kBoundOperands + module.results(op).size()) {
            continue;
        }
        if (const std::vector<ValueId> awaited = awaitedResults(module, op); !awaited.empty()) {
            enclose(editor, op, awaited, counters.carriedThrough(op));
        }
    }
}

} // namespace kdbg::instrument
