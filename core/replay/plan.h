#pragma once

#include "core/replay/job.h"
#include "core/session/selector.h"

#include <filesystem>
#include <span>

namespace kdbg::replay {

/// The launches whose arguments were kept, in the order in which they ran.
std::vector<LaunchId> snapshottedLaunches(const session::Session& session);

/// The selected launch, or else the first snapshotted one of the only kernel that the selector leaves. Absent if the
/// session has no launches. Throws Error, saying what to choose or capture, otherwise.
std::optional<LaunchId> chooseLaunch(const session::Session& session, const session::Selector& selector);

/// A snapshotted launch. Its one variant, "original", is the kernel as it was recorded. Throws Error if the launch has
/// no snapshot or its kernel has no code.
Job planLaunch(const session::Session& session, LaunchId launch);

/// The same with no grid and no values, which the caller then gives.
Job planKernel(const session::Session& session, KernelId kernel);

/// Loose TTIR, TTGIR, PTX or cubin files, a variant each, with no grid and no values.
/// `entry` chooses among the kernels of PTX or a cubin.
Job planFiles(std::span<const std::filesystem::path> files, std::string_view entry = {});

/// Edited code for the job's kernel, of any of those kinds, checked for hazards. Throws Error, naming the variant, if
/// it is none of them or takes other parameters.
Variant editedVariant(const Job& job, const std::string& name, const Bytes& code);
Variant editedVariant(const Job& job, const std::filesystem::path& file);

/// Job::frontend or Job::ttir, with the options that the first variant was compiled with. It has no name.
Variant recompiledVariant(const Job& job, ir::Stage from);

/// The kernel compiled again from Job::ttir with each pair of the counts. An empty list keeps the original's count.
std::vector<Variant> recompiledVariants(const Job& job, std::span<const int> stages, std::span<const int> warps);

} // namespace kdbg::replay
