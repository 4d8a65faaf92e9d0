#pragma once

#include "core/interpreter/launch.h"
#include "core/replay/job.h"

#include <map>

namespace kdbg::replay {

/// The stages of one variant that the interpreter can run with the job's arguments. Each is read when it is first used.
class KernelStages {
public:
    KernelStages(const Job& job, std::size_t variant);

    /// Null if there is no such IR, or it takes other parameters.
    const ir::Module* find(ir::Stage stage);
    /// The first of them that there is. Throws Error if there is none.
    ir::Stage firstOf(std::initializer_list<ir::Stage> stages);

    interpreter::Launch launchOf(ir::Stage stage);

private:
    const Job& m_job;
    const Variant& m_variant;
    std::map<ir::Stage, Bytes> m_texts;
    std::map<ir::Stage, ir::Module> m_modules;
};

} // namespace kdbg::replay
