#pragma once

#include "core/analysis/calls/recorded_calls.h"
#include "core/triton/global_accesses.h"

namespace kdbg::analysis {

/// One stage of a variant's IR, which the interpreter can run.
struct KernelCode {
    KernelId kernel{};
    DocumentId document{};
    ir::Stage stage = ir::Stage::Ttir;
    ir::Module module;
    ir::OpId function = ir::OpId::None;
    /// The ops that can run and use global memory.
    std::vector<triton::GlobalAccess> accesses;

    OpRef refOf(ir::OpId op) const;
    /// The line of the user's own Python that made the op.
    std::optional<SourcePlace> sourceOf(ir::OpId op) const;
    /// With Stores::Skipped, a tensor that the IR can write is unknown unless a snapshot shows that it did not change.
    interpreter::Launch bind(const RecordedCall& call, Stores stores) const;
};

/// The first of the stages that the variant has and that can be read. Null if there is none.
std::shared_ptr<const KernelCode> readKernelCode(const session::Session& session, KernelId kernel,
                                                 std::initializer_list<ir::Stage> stages);

} // namespace kdbg::analysis
