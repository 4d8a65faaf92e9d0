#pragma once

#include "core/session/session.h"

#include <string>
#include <vector>

namespace kdbg::analysis {

/// A kernel's name, or such as "copy host to device".
std::string nameOf(const session::Session& session, const timeline::Setup& setup);

/// A C++ kernel's name without the return type and namespaces that would fill a narrow column.
std::string_view withoutScope(std::string_view name);

/// Such as "rank 3", with the host added where there are several. Empty where only one process did anything.
std::string nameOf(const session::Session& session, ProcessId id);

/// Such as "rank 3 · GPU 1 · NVIDIA H100".
std::string nameOf(const session::Session& session, ProcessId process, std::optional<DeviceId> device);

/// Such as "stream 7", with the device, process and host added where the session has more than one.
std::string nameOf(const session::Session& session, const timeline::Track& track);

/// Such as "BLOCK=64, 3 stages, 4 warps". Empty if the compiler said nothing.
std::string configurationOf(const session::Session& session, KernelId kernel);

/// For each of these variants, what tells it from the others.
std::vector<std::string> configurationLabels(const session::Session& session, const std::vector<KernelId>& variants);

/// What tells a variant from others of its name, such as "3 stages, 8 warps"; empty where there is no other.
std::vector<std::string> variantLabels(const session::Session& session);

/// What is known of one launch or range but its name, in a line.
std::string describeLaunch(const session::Session& session, LaunchId id);
std::string describeRange(const session::Session& session, timeline::RangeId id);

/// The command, the GPUs and how the run ended, in a line. Empty for loose files.
std::string describeRun(const session::Session& session);

} // namespace kdbg::analysis
