#include "core/analysis/calls/kernel_code.h"

#include "core/ir/user_source.h"

#include <algorithm>

namespace kdbg::analysis {

OpRef KernelCode::refOf(ir::OpId op) const {
    return module.refOf(op);
}

std::optional<SourcePlace> KernelCode::sourceOf(ir::OpId op) const {
    return ir::userSourceOf(module.frames(op));
}

interpreter::Launch KernelCode::bind(const RecordedCall& call, Stores stores) const {
    std::vector<interpreter::Input> inputs = inputsOf(call, stores);
    for (std::size_t at = 0; stores == Stores::Skipped && at < call.arguments.size(); ++at) {
        const std::size_t position = call.arguments[at].position;
        if (!call.after[at] && position < inputs.size()) {
            inputs[position].isStale = std::ranges::any_of(accesses, [&](const triton::GlobalAccess& access) {
                return access.writes && std::ranges::count(access.parameters, position) > 0;
            });
        }
    }
    return bindLaunch(module, function, inputs, call.grid);
}

std::shared_ptr<const KernelCode> readKernelCode(const session::Session& session, KernelId kernel,
                                                 std::initializer_list<ir::Stage> stages) {
    for (const ir::Stage stage : stages) {
        const std::optional<DocumentId> document = session.documentOf(kernel, stage);
        if (!document) {
            continue;
        }
        auto code = std::make_shared<KernelCode>(
            KernelCode{kernel, *document, stage, ir::Module(session[*document].content->readAll())});
        for (const ir::OpId op : code->module.allOps()) {
            if (triton::isKernel(code->module, op) &&
                (code->function == ir::OpId::None || code->module.symbol(op) == session[kernel].name)) {
                code->function = op;
            }
        }
        if (code->function != ir::OpId::None && code->module.problems().empty()) {
            code->accesses = triton::globalAccessesOf(code->module, code->function);
            return code;
        }
    }
    return nullptr;
}

} // namespace kdbg::analysis
