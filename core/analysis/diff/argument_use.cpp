#include "core/analysis/diff/argument_use.h"

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

bool isOneOf(std::string_view name, std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

/// The values that an op's operand goes on to be, if the op only moves or offsets an address.
std::optional<std::vector<ir::ValueId>> carriersOf(const ir::Module& module, const ir::Use& use) {
    const std::string_view name = module.name(use.op);
    if (isOneOf(name, {".addptr", ".splat", ".broadcast", ".expand_dims", ".convert_layout", ".reshape", ".trans",
                       ".bitcast", ".select", ".advance", ".make_tensor_ptr", ".make_tensor_descriptor"})) {
        return std::vector(module.results(use.op).begin(), module.results(use.op).end());
    }
    const ir::OpId loop = name == "scf.yield" ? module[use.op].parent : use.op;
    if (loop == ir::OpId::None || module.name(loop) != "scf.for" || module.body(loop) == ir::BlockId::None) {
        return std::nullopt;
    }
    const std::size_t position = loop == use.op ? std::size_t{use.operand} - 3 : use.operand;
    const auto arguments = module.arguments(module.body(loop));
    if (position >= module.results(loop).size() || position + 1 >= arguments.size()) {
        return std::nullopt;
    }
    return std::vector{arguments[position + 1], module.results(loop)[position]};
}

ArgumentUse useOfAddress(const ir::Module& module, ir::ValueId address) {
    std::vector pending{address};
    std::set seen{address};
    bool escapes = false;
    while (!pending.empty()) {
        const ir::ValueId value = pending.back();
        pending.pop_back();
        for (const ir::Use& use : module.uses(value)) {
            const std::string_view name = module.name(use.op);
            if (isOneOf(name, {"load", "_to_local", "gather", ".atomic_rmw", ".atomic_cas", ".descriptor_reduce"})) {
                return ArgumentUse::Read;
            }
            if (const auto carriers = carriersOf(module, use)) {
                std::ranges::copy_if(*carriers, std::back_inserter(pending),
                                     [&](ir::ValueId next) { return seen.insert(next).second; });
            } else {
                escapes = escapes || use.operand != 0 || !isOneOf(name, {"store", "scatter", "local_to_global"});
            }
        }
    }
    return escapes ? ArgumentUse::Unknown : ArgumentUse::OnlyWritten;
}

} // namespace

ArgumentUse useOf(const session::Session& session, const tensor::Tensor& argument) {
    const auto position = parseNumber<std::size_t>(propertyOf(argument, "position"));
    if (!position || !argument.origin.kernel) {
        return ArgumentUse::Unknown;
    }
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir}) {
        const auto document = session.documentOf(*argument.origin.kernel, stage);
        if (!document) {
            continue;
        }
        const ir::Module module(session[*document].content->readAll());
        for (const ir::OpId op : module.allOps()) {
            if (module.isFunction(op) && module.symbol(op) == session[*argument.origin.kernel].name &&
                module.body(op) != ir::BlockId::None && *position < module.arguments(module.body(op)).size()) {
                return useOfAddress(module, module.arguments(module.body(op))[*position]);
            }
        }
    }
    return ArgumentUse::Unknown;
}

} // namespace kdbg::analysis
