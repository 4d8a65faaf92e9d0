#include "core/replay/cpu/kernel_stages.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/triton/flow.h"
#include "core/triton/types.h"

namespace kdbg::replay {

KernelStages::KernelStages(const Job& job, std::size_t variant) : m_job(job), m_variant(job.variants.at(variant)) {
    if (variant == 0) {
        m_texts = {{ir::Stage::Frontend, job.frontend}, {ir::Stage::Ttir, job.ttir}};
    }
    m_texts[m_variant.stage] = m_variant.code;
}

const ir::Module* KernelStages::find(ir::Stage stage) {
    if (m_texts[stage].empty()) {
        return nullptr;
    }
    const ir::Module& module = m_modules.try_emplace(stage, m_texts[stage]).first->second;
    if (!module.problems().empty()) {
        const ir::Problem& problem = module.problems().front();
        fail("{}: line {} of its {} cannot be read: {}", printable(m_variant.name), problem.line, nameOf(stage),
             problem.message);
    }
    const auto parameters = module.arguments(module.body(triton::kernelFunction(module)));
    for (const ir::ValueId parameter : parameters) {
        if (const triton::Type type = triton::typeOf(module, parameter); type.isTile() && !type.shape.empty()) {
            fail("{}: its parameter {} is a whole tensor, so this is not yet a kernel; use the IR of a later pass",
                 printable(m_variant.name), printable(module.name(parameter)));
        }
    }
    // Before Hopper, Triton turns each descriptor into several parameters after its first IR.
    return stage == m_variant.stage || parameters.size() == m_job.arguments.size() ? &module : nullptr;
}

ir::Stage KernelStages::firstOf(std::initializer_list<ir::Stage> stages) {
    for (const ir::Stage stage : stages) {
        if (find(stage)) {
            return stage;
        }
    }
    fail("{}: the CPU runs Triton IR, and there is {} of {}", printable(m_variant.name),
         stages.size() == 1 ? fmt::format("no {}", nameOf(*stages.begin())) : "none", printable(m_job.kernel));
}

interpreter::Launch KernelStages::launchOf(ir::Stage stage) {
    std::vector<interpreter::Input> inputs;
    inputs.reserve(m_job.arguments.size());
    for (const Argument& argument : m_job.arguments) {
        inputs.push_back(
            {argument.bits, argument.before, argument.address,
             argument.before && analysis::roundsToTf32(argument.before->properties, argument.before->name)});
    }
    const ir::Module& module = *find(firstOf({stage}));
    return bindLaunch(module, triton::kernelFunction(module), inputs, m_job.grid);
}

} // namespace kdbg::replay
