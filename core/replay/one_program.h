#pragma once

#include "core/replay/job.h"

namespace kdbg::replay {

/// The job with a grid of one program, which does the work of `program`. The code still asks for its program's number,
/// and adds to it, so that the compiler can fold nothing that it could not before. Absent unless every variant is
/// Triton IR, or PTX without clusters. A program that waits for another would never end.
std::optional<Job> cutToOneProgram(Job job, const Dim3& program);

} // namespace kdbg::replay
