#pragma once

#include "app/cli/output.h"
#include "core/analysis/launches/autotuning.h"
#include "core/analysis/launches/idle_time.h"

/// The parts of `kdbg report` that are not about single kernels.
namespace kdbg::cli {

/// "FROM:TO", where each is such as "1.5ms" or empty and counts from the beginning of `extent`. Throws Error.
timeline::TimeRange parseRange(const std::string& text, timeline::TimeRange extent);

Json autotuningJson(const session::Session& session, const analysis::Autotuning& tuning);
void printAutotuning(const session::Session& session, const analysis::Autotuning& tuning);

/// Times count from `origin`.
Json usageJson(const session::Session& session, const std::vector<analysis::DeviceUsage>& devices, std::int64_t origin);
void printUsage(const session::Session& session, const std::vector<analysis::DeviceUsage>& devices);

Json lossesJson(const session::Session& session, std::int64_t origin);

} // namespace kdbg::cli
