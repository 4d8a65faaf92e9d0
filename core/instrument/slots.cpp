#include "core/instrument/slots.h"

#include "core/instrument/structure.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::Role;
using triton::roleOf;

namespace {

bool isView(const ir::Module& module, OpId op) {
    return roleOf(module, op) == Role::Subview || roleOf(module, op) == Role::Reinterpret;
}

bool readsSharedMemory(const ir::Module& module, OpId op) {
    const Role role = roleOf(module, op);
    return role == Role::SharedLoad || role == Role::WarpGroupDot || role == Role::AsyncDot || role == Role::Mma ||
           role == Role::TmaStore || role == Role::TensorCopy;
}

ValueId allocationOf(const ir::Module& module, ValueId view) {
    for (std::set<ValueId> seen; view != ValueId::None && seen.insert(view).second;) {
        const std::vector<ValueId> incoming = triton::incomingValues(module, view);
        if (!incoming.empty()) {
            view = incoming.front();
        } else if (isView(module, module.definingOp(view))) {
            view = module.operand(module.definingOp(view), 0);
        }
    }
    return view;
}

std::vector<ValueId> viewsOf(const ir::Module& module, ValueId allocation) {
    std::vector<ValueId> views{allocation};
    for (std::size_t next = 0; next < views.size(); ++next) {
        for (const ir::Use& use : module.uses(views[next])) {
            const std::vector<ValueId> derived =
                isView(module, use.op) ? std::vector(module.results(use.op).begin(), module.results(use.op).end())
                                       : triton::outgoingValues(module, use);
            std::ranges::copy_if(derived, std::back_inserter(views),
                                 [&](ValueId view) { return std::ranges::count(views, view) == 0; });
        }
    }
    return views;
}

/// The first op at least that deep in loops to read all or part of the view.
OpId firstReader(const ir::Module& module, ValueId view, int depth) {
    OpId first = OpId::None;
    // In damaged IR, views can be views of each other.
    std::set<ValueId> seen{view};
    for (std::vector<ValueId> pending{view}; !pending.empty();) {
        const ValueId next = pending.back();
        pending.pop_back();
        for (const ir::Use& use : module.uses(next)) {
            if (isView(module, use.op) && !module.results(use.op).empty()) {
                if (const ValueId part = module.results(use.op).front(); seen.insert(part).second) {
                    pending.push_back(part);
                }
            } else if (readsSharedMemory(module, use.op) && triton::loopDepth(module, use.op) >= depth) {
                first = std::min(first, use.op);
            }
        }
    }
    return first;
}

} // namespace

ValueId slotOf(const ir::Module& module, OpId copy) {
    for (const ir::Operand& operand : module.operands(copy)) {
        if (typeOrNothing(module, operand.value).kind == ir::Type::Kind::MemDesc) {
            return operand.value;
        }
    }
    return ValueId::None;
}

std::optional<SlotRead> findRead(const ir::Module& module, ValueId view) {
    const ir::Type type = typeOrNothing(module, view);
    const ValueId allocation = allocationOf(module, view);
    if (allocation == ValueId::None || type.text.find("tensor_memory") != std::string::npos) {
        return std::nullopt;
    }
    std::vector<ValueId> views = viewsOf(module, allocation);
    int writeDepth = triton::loopDepth(module, module[allocation].op);
    for (const ValueId other : views) {
        for (const ir::Use& use : module.uses(other)) {
            if (triton::isCopy(module, use.op) || roleOf(module, use.op) == Role::SharedStore) {
                writeDepth = std::max(writeDepth, triton::loopDepth(module, use.op));
            }
        }
    }
    // A whole ring of slots is never ready at once.
    const bool isRing = std::ranges::any_of(module.uses(view), [&](const ir::Use& use) {
        return roleOf(module, use.op) == Role::Subview && !module.results(use.op).empty() &&
               typeOrNothing(module, module.results(use.op).front()).shape.size() < type.shape.size();
    });
    views.insert(views.begin(), view);
    for (const ValueId slot : views) {
        const OpId reader = firstReader(module, slot, writeDepth);
        if (isRing || reader == OpId::None || typeOrNothing(module, slot).shape != type.shape) {
            continue;
        }
        OpId before = reader;
        while (triton::loopDepth(module, before) > writeDepth && triton::loopAround(module, before) > module[slot].op) {
            before = triton::loopAround(module, before);
        }
        return SlotRead{slot, reader, before};
    }
    return std::nullopt;
}

} // namespace kdbg::instrument
