#include "core/triton/global_accesses.h"

#include "core/triton/attributes.h"
#include "core/triton/operands.h"
#include "core/triton/ops.h"
#include "core/triton/types.h"

#include <algorithm>
#include <set>

namespace kdbg::triton {
namespace {

void findParameters(const ir::Module& module, const Calls& calls, ir::OpId function, std::vector<ir::ValueId> pending,
                    GlobalAccess& access) {
    std::set<ir::ValueId> seen;
    while (!pending.empty()) {
        const ir::ValueId value = pending.back();
        pending.pop_back();
        if (!triton::typeOf(module, value).isAddress() || !seen.insert(value).second) {
            continue;
        }
        const ir::Value& defined = module[value];
        if (defined.isArgument() && defined.block == module.body(function)) {
            access.parameters.push_back(defined.index);
            continue;
        }
        std::vector<ir::ValueId> sources = calls.incomingValues(value);
        if (sources.empty() && !defined.isArgument() && isPure(module, defined.op)) {
            std::ranges::transform(module.operands(defined.op), std::back_inserter(sources), &ir::Operand::value);
        }
        access.hasOtherSource = access.hasOtherSource || std::ranges::none_of(sources, [&](ir::ValueId source) {
                                    return triton::typeOf(module, source).isAddress();
                                });
        pending.insert(pending.end(), sources.begin(), sources.end());
    }
    std::ranges::sort(access.parameters);
}

} // namespace

bool GlobalAccess::mayUse(std::size_t parameter) const {
    return hasOtherSource || std::ranges::binary_search(parameters, parameter);
}

std::vector<GlobalAccess> globalAccessesOf(const ir::Module& module, ir::OpId function) {
    const Calls calls(module);
    std::vector<GlobalAccess> accesses;
    for (const ir::OpId op : calls.reachableFrom(function)) {
        const Op kind = kindOf(module, op);
        const unsigned effects = effectsOf(module, op);
        const bool isForeign = (effects & Opaque) != 0 && (kind == Op::Unknown || isElementwise(kind) ||
                                                           (kind == Op::Call && calls.calleeOf(op) == ir::OpId::None));
        if (kind == Op::Prefetch || (!isForeign && (effects & (ReadsGlobal | WritesGlobal)) == 0)) {
            continue;
        }
        const Operands named(module, op);
        const bool reduces = kind == Op::DescriptorReduce || kind == Op::TmaReduce;
        GlobalAccess& access = accesses.emplace_back(GlobalAccess{
            .op = op,
            .reads = isForeign || reduces || ((effects & ReadsGlobal) != 0 && kind != Op::AtomicStore),
            .writes = isForeign || (effects & WritesGlobal) != 0,
            .isAtomic = reduces || roleOf(module, op) == Role::Atomic,
            .address = named[named[Field::Pointer] != ir::ValueId::None ? Field::Pointer : Field::Descriptor],
            .mask = named[Field::Mask],
            .data = named[Field::Source]});
        if (roleOf(module, op) == Role::Atomic && !reduces) {
            const Semantics semantics = semanticsOf(module, op);
            access.ordering = {semantics == Semantics::Acquire || semantics == Semantics::Both,
                               semantics == Semantics::Release || semantics == Semantics::Both};
        }
        std::vector addresses{access.address};
        if (access.address == ir::ValueId::None) {
            std::ranges::transform(module.operands(op), std::back_inserter(addresses), &ir::Operand::value);
        }
        findParameters(module, calls, function, std::move(addresses), access);
        access.hasOtherSource = access.hasOtherSource || access.parameters.empty();
    }
    std::ranges::sort(accesses, {}, &GlobalAccess::op);
    return accesses;
}

} // namespace kdbg::triton
