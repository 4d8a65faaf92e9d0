#include "core/explain/trace/traced_kernel.h"

#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/tensor/strided_indices.h"

#include <algorithm>
#include <set>

namespace kdbg::explain {
namespace {

/// The ops that a program runs itself, and not in the combiner of a reduction.
std::vector<ir::OpId> opsOfProgram(const ir::Module& module, const triton::Calls& calls, ir::OpId function) {
    std::vector<ir::OpId> ops{function};
    std::set<ir::OpId> seen{function, ir::OpId::None};
    for (std::size_t at = 0; at < ops.size(); ++at) {
        if (module.isFunction(ops[at])) {
            const std::vector<ir::OpId> nested = module.nestedOps(ops[at]);
            std::ranges::copy_if(nested, std::back_inserter(ops),
                                 [&](ir::OpId op) { return triton::runsOncePerProgram(module, op); });
        } else if (const ir::OpId callee = calls.calleeOf(ops[at]); seen.insert(callee).second) {
            ops.push_back(callee);
        }
    }
    return ops;
}

std::vector<ir::ValueId> valuesDefinedBy(const ir::Module& module, ir::OpId op) {
    std::vector<ir::ValueId> values(module.results(op).begin(), module.results(op).end());
    if (isBetween(triton::kindOf(module, op), triton::Op::Function, triton::Op::WarpPartitions)) {
        for (const ir::RegionId region : module.regions(op)) {
            for (const ir::BlockId block : module.blocks(region)) {
                std::ranges::copy(module.arguments(block), std::back_inserter(values));
            }
        }
    }
    return values;
}

/// Every variable, and all on the way to one or to an effect. That leaves out the frontend's unused overflow checks.
interpreter::Demand everyValueOf(const analysis::KernelCode& code, const Variables& variables) {
    const ir::Module& module = code.module;
    const triton::Calls calls(module);
    std::vector<ir::ValueId> all;
    interpreter::Demand demand{.effects = true};
    for (const ir::OpId op : opsOfProgram(module, calls, code.function)) {
        for (const ir::ValueId value : valuesDefinedBy(module, op)) {
            all.push_back(value);
            if (op == code.function || triton::isLoop(module, op) || !variables.nameOf(value).empty()) {
                demand.values.push_back(value);
            }
        }
    }
    const interpreter::Slice slice(module, calls, code.function, demand);
    std::erase_if(all, [&](ir::ValueId value) { return !slice.has(value); });
    return {.effects = true, .values = all};
}

} // namespace

std::shared_ptr<const TracedKernel> TracedKernel::read(const session::Session& session, KernelId kernel) {
    auto code = analysis::readKernelCode(session, kernel, {ir::Stage::Frontend, ir::Stage::Ttir, ir::Stage::Ttgir});
    return code ? std::make_shared<const TracedKernel>(session, std::move(code)) : nullptr;
}

TracedKernel::TracedKernel(const session::Session& session, std::shared_ptr<const analysis::KernelCode> code)
    : m_code(std::move(code)), m_variables(session, *m_code),
      m_kernel(m_code->module, m_code->function, everyValueOf(*m_code, m_variables)), m_types(module().valueCount()) {
    for (std::uint32_t value = 0; value < module().valueCount(); ++value) {
        m_types[value] = triton::typeOf(module(), ir::ValueId{value});
    }
    for (const ir::OpId op : module().allOps()) {
        m_kinds.push_back(triton::kindOf(module(), op));
    }
}

Element elementAt(const analysis::RecordedCall& call, std::uint16_t origin, std::uint64_t address) {
    const auto holds = [&](const session::Argument& argument) {
        return argument.address && address - *argument.address < analysis::spanOf(argument).bytes;
    };
    const std::optional<std::size_t> named = origin > 0 ? call.argumentAt(origin - 1) : std::nullopt;
    const std::size_t at =
        named.value_or(static_cast<std::size_t>(std::ranges::find_if(call.arguments, holds) - call.arguments.begin()));
    if (at >= call.arguments.size()) {
        return {};
    }
    const session::Argument& argument = call.arguments[at];
    Element element{.tensor = argument.name};
    if (argument.address) {
        const auto width = static_cast<std::int64_t>(tensor::bytesOf(argument.type));
        const auto bytes = static_cast<std::int64_t>(address - *argument.address);
        element.offset = bytes / width - (bytes % width < 0 ? 1 : 0);
    }
    if (element.offset && argument.hasShape) {
        const tensor::Shape& shape = argument.shape;
        element.index =
            tensor::StridedIndices(shape, argument.strides.empty() ? tensor::rowMajorStrides(shape) : argument.strides)
                .at(*element.offset);
    }
    return element;
}

} // namespace kdbg::explain
