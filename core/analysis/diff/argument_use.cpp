#include "core/analysis/diff/argument_use.h"

#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/tensor/properties.h"
#include "core/triton/flow.h"
#include "core/triton/operands.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

/// The values that an op's operand goes on to be, if the op only moves or offsets an address.
std::optional<std::vector<ir::ValueId>> carriersOf(const ir::Module& module, const ir::Use& use) {
    using enum triton::Op;
    constexpr std::array kCarriers{AddPointer, Splat,   Broadcast, ExpandDims, ConvertLayout,    Reshape,
                                   Transpose,  Bitcast, Select,    Advance,    MakeBlockPointer, MakeDescriptor};
    const triton::Op kind = triton::kindOf(module, use.op);
    if (std::ranges::count(kCarriers, kind) > 0) {
        return std::vector(module.results(use.op).begin(), module.results(use.op).end());
    }
    if (triton::kindOf(module, kind == Yield ? module[use.op].parent : use.op) != For) {
        return std::nullopt;
    }
    std::vector<ir::ValueId> carried = triton::outgoingValues(module, use);
    return carried.empty() ? std::nullopt : std::optional(std::move(carried));
}

bool readsMemory(const ir::Module& module, ir::OpId op) {
    using enum triton::Op;
    const triton::Op kind = triton::kindOf(module, op);
    const bool loads = (triton::effectsOf(module, op) & triton::ReadsGlobal) != 0;
    return (loads && kind != Prefetch && kind != AtomicStore) || kind == DescriptorReduce || kind == TmaReduce;
}

bool writesThrough(const ir::Module& module, const ir::Use& use) {
    return use.operand == 0 && (triton::effectsOf(module, use.op) & triton::WritesGlobal) != 0 &&
           triton::Operands(module, use.op)[triton::Field::Source] != module.operand(use.op, 0);
}

/// The uses of an address, and of those computed from it, that do more than compute another.
std::vector<ir::Use> finalUsesOf(const ir::Module& module, ir::ValueId address) {
    std::vector pending{address};
    std::set seen{address};
    std::vector<ir::Use> found;
    while (!pending.empty()) {
        const ir::ValueId value = pending.back();
        pending.pop_back();
        for (const ir::Use& use : module.uses(value)) {
            if (const auto carriers = carriersOf(module, use)) {
                std::ranges::copy_if(*carriers, std::back_inserter(pending),
                                     [&](ir::ValueId next) { return seen.insert(next).second; });
            } else {
                found.push_back(use);
            }
        }
    }
    return found;
}

std::optional<ir::ValueId> parameterOf(const ir::Module& module, std::string_view kernel, std::size_t position) {
    for (const ir::OpId op : module.allOps()) {
        if (module.isFunction(op) && module.symbol(op) == kernel && module.body(op) != ir::BlockId::None &&
            position < module.arguments(module.body(op)).size()) {
            return module.arguments(module.body(op))[position];
        }
    }
    return std::nullopt;
}

/// Where a snapshotted argument stands in its kernel's IR.
struct DeclaredArgument {
    ir::Module module;
    std::string_view kernel;
    std::size_t position = 0;
};

std::optional<DeclaredArgument> declarationOf(const session::Session& session, const tensor::Tensor& argument) {
    const auto position = parseNumber<std::size_t>(propertyOf(argument, "position"));
    if (!position || !argument.origin.kernel) {
        return std::nullopt;
    }
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir}) {
        if (const auto document = session.documentOf(*argument.origin.kernel, stage)) {
            return DeclaredArgument{ir::Module(session[*document].content->readAll()),
                                    session[*argument.origin.kernel].name, *position};
        }
    }
    return std::nullopt;
}

} // namespace

ArgumentUse useOf(const ir::Module& module, std::string_view kernel, std::size_t position) {
    const std::optional<ir::ValueId> parameter = parameterOf(module, kernel, position);
    if (!parameter) {
        return ArgumentUse::Unknown;
    }
    bool escapes = false;
    for (const ir::Use& use : finalUsesOf(module, *parameter)) {
        if (readsMemory(module, use.op)) {
            return ArgumentUse::Read;
        }
        escapes = escapes || !writesThrough(module, use);
    }
    return escapes ? ArgumentUse::Unknown : ArgumentUse::OnlyWritten;
}

ArgumentUse useOf(const session::Session& session, const tensor::Tensor& argument) {
    const auto declared = declarationOf(session, argument);
    return declared ? useOf(declared->module, declared->kernel, declared->position) : ArgumentUse::Unknown;
}

tensor::Shape storedTileOf(const session::Session& session, const tensor::Tensor& argument) {
    const auto declared = declarationOf(session, argument);
    const auto parameter =
        declared ? parameterOf(declared->module, declared->kernel, declared->position) : std::nullopt;
    if (!parameter) {
        return {};
    }
    const ir::Module& module = declared->module;
    std::set<tensor::Shape> tiles;
    for (const ir::Use& use : finalUsesOf(module, *parameter)) {
        const triton::Op kind = triton::kindOf(module, use.op);
        if (use.operand == 0 && (kind == triton::Op::Store || kind == triton::Op::DescriptorStore)) {
            const auto type = ir::typeOf(module, triton::Operands(module, use.op)[triton::Field::Source]);
            if (!type) {
                return {};
            }
            tiles.insert(type->shape.empty() ? tensor::Shape{1} : type->shape);
        }
    }
    return tiles.size() == 1 ? *tiles.begin() : tensor::Shape();
}

} // namespace kdbg::analysis
