#pragma once

#include "core/capture/environment.h"
#include "core/session/session.h"

#include <optional>

namespace kdbg::capture {

/// A capture's place in a parallel job, where a launcher such as mpirun starts one kdbg for each rank.
struct JobRank {
    /// A hash that the job's ranks have in common, and that other jobs do not.
    std::string job;
    std::string rank;
};

/// Absent if no launcher has given this process a rank.
std::optional<JobRank> jobRankOf(const Environment& environment, const std::vector<std::string>& command);

/// Notes in a session that it holds this rank.
void addRank(session::Session& session, const JobRank& rank);
/// Whether the session is that of other ranks of the same job.
bool lacksRank(const session::Session& session, const JobRank& rank);

} // namespace kdbg::capture
