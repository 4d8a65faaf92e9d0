#include "core/interpreter/ops/handlers.h"

#include <algorithm>

namespace kdbg::interpreter {

Action actionFor(const Site& site) {
    for (const auto family :
         {elementwiseAction, constantAction, shapeAction, controlAction, reductionAction, dotAction, windowAction,
          pointerAction, sharedMemoryAction, barrierAction, inlineAsmAction, xlaAction}) {
        if (Action action = family(site)) {
            return action;
        }
    }
    return {};
}

Action actionForUnsupported(const Site& site) {
    std::vector<ir::OpId> ops = site.module.nestedOps(site.op);
    ops.push_back(site.op);
    unsigned effects = 0;
    std::vector<ir::ValueId> given;
    bool mayWriteShared = false;
    bool mayWriteAnywhere = false;
    for (const ir::OpId op : ops) {
        effects |= triton::effectsOf(site.module, op);
        for (const ir::Operand& operand : site.module.operands(op)) {
            const triton::Type& type = site.typeOf(operand.value);
            mayWriteShared = mayWriteShared || type.kind == triton::Type::Kind::Shared;
            mayWriteAnywhere = mayWriteAnywhere || (op != site.op && type.isAddress());
            if (op == site.op && (type.isAddress() || (type.isInteger() && tensor::bitsOf(type.element) == 64))) {
                given.push_back(operand.value);
            }
        }
    }
    const bool mayWrite = (effects & (triton::WritesGlobal | triton::Opaque)) != 0;
    mayWriteShared = mayWriteShared && (effects & (triton::WritesShared | triton::Opaque)) != 0;
    std::vector<bool> isAddress;
    std::ranges::transform(given, std::back_inserter(isAddress), [&](auto it) { return site.typeOf(it).isAddress(); });

    return [=, op = site.op, results = site.results(), movesData = site.movesData](Machine& machine) {
        const Mark mark = markOf(Reason::UnsupportedOp, op);
        const auto overwrite = [&](std::uint16_t origin) {
            Tile addresses = markedTile(mark);
            addresses.origin = origin;
            machine.report({op, Access::Kind::Opaque, addresses, integerTile(1), Extent()});
            if (movesData) {
                machine.forget(origin, mark);
            }
        };
        for (std::size_t at = 0; at < given.size() && mayWrite; ++at) {
            if (isAddress[at] || machine[given[at]].origin != 0) {
                overwrite(machine[given[at]].origin);
            }
        }
        if (mayWrite && mayWriteAnywhere) {
            overwrite(0);
        }
        if (mayWriteShared) {
            machine.program().sharedDoubt = mark;
        }
        std::ranges::for_each(results, [&](ir::ValueId result) { machine[result] = markedTile(mark); });
    };
}

} // namespace kdbg::interpreter
