#pragma once

#include "core/analysis/calls/recorded_calls.h"
#include "core/ir/module.h"

namespace kdbg::analysis {

/// One stage of a variant's IR, which the interpreter can run.
struct KernelCode {
    KernelId kernel{};
    DocumentId document{};
    ir::Stage stage = ir::Stage::Ttir;
    Hash hash;
    ir::Module module;
    ir::OpId function = ir::OpId::None;

    OpRef refOf(ir::OpId op) const;
    /// The line of the user's own Python that made the op.
    std::optional<SourcePlace> sourceOf(ir::OpId op) const;
    interpreter::Launch bind(const RecordedCall& call, Stores stores) const;
};

/// The first of the stages that the variant has and that can be read. Null if there is none.
std::shared_ptr<const KernelCode> readKernelCode(const session::Session& session, KernelId kernel,
                                                 std::initializer_list<ir::Stage> stages);

} // namespace kdbg::analysis
