#include "core/capture/job.h"

#include "collectors/spool/format.h"
#include "core/base/command_line.h"
#include "core/base/hash.h"
#include "core/base/secrets.h"

#include <fmt/format.h>

namespace kdbg::capture {
namespace {

constexpr const char* kJobProperty = "job";
/// Separated by spaces.
constexpr const char* kRanksProperty = "job_ranks";

/// A variable that is the same in all ranks of a job, by the variable in which its launcher puts the rank.
constexpr auto kJobVariables = std::to_array<std::pair<std::string_view, const char*>>({
    {"RANK", "TORCHELASTIC_RUN_ID"},
    {"RANK", "MASTER_PORT"},
    {"OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_MCA_ess_base_jobid"},
    {"PMIX_RANK", "PMIX_NAMESPACE"},
    {"PMI_RANK", "PMI_JOBID"},
    {"PMI_RANK", "PMI_KVSNAME"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_JOB_ID"},
    {"SLURM_PROCID", "SLURM_STEP_ID"},
});

std::string valueIn(const Properties& properties, const char* name) {
    const auto found = properties.find(name);
    return found == properties.end() ? "" : found->second;
}

} // namespace

std::optional<JobRank> jobRankOf(const Environment& environment, const std::vector<std::string>& command) {
    // Launchers nest, as when srun starts torchrun, and a stray variable may stand beside a launcher's own.
    std::string job;
    std::string rank;
    for (const char* variable : spool::kRankVariables) {
        if (const std::string value = valueIn(environment, variable); !value.empty()) {
            rank += (rank.empty() ? "" : "/") + value;
        }
    }
    for (const char* variable : spool::kRankVariables) {
        for (const auto& [rankVariable, jobVariable] : kJobVariables) {
            if (rankVariable == variable && environment.contains(variable) && environment.contains(jobVariable)) {
                job += fmt::format("{}={}\n", jobVariable, valueIn(environment, jobVariable));
            }
        }
        if (!job.empty()) {
            break;
        }
    }
    if (rank.empty()) {
        return std::nullopt;
    }
    // Where nothing names the job, only the same command is taken for one.
    return JobRank{hashOf(job.empty() ? withoutSecrets(joinCommandLine(command)) : job).hex(), rank};
}

void addRank(session::Session& session, const JobRank& rank) {
    session.properties[kJobProperty] = rank.job;
    std::string& ranks = session.properties[kRanksProperty];
    ranks += (ranks.empty() ? "" : " ") + rank.rank;
}

bool lacksRank(const session::Session& session, const JobRank& rank) {
    const std::string ranks = ' ' + valueIn(session.properties, kRanksProperty) + ' ';
    return valueIn(session.properties, kJobProperty) == rank.job &&
           ranks.find(' ' + rank.rank + ' ') == std::string::npos;
}

} // namespace kdbg::capture
