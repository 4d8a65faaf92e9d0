#pragma once

#include "app/cli/output.h"
#include "core/profile/kernel/kernel_profile.h"

namespace kdbg::cli {

/// Adds `flops`, `bytes`, `limit_ns`, `occupancy`, `waves`, `accesses` and the rest to a kernel's object.
void addKernelProfile(Json& kernel, const profile::KernelProfile& profile);
/// One launch's rates, limit, occupancy and accesses, without its findings.
void printKernelProfile(const profile::KernelProfile& profile);

} // namespace kdbg::cli
