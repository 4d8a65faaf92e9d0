#pragma once

#include "core/base/ids.h"
#include "core/base/secrets.h"
#include "core/capture/options.h"

#include <filesystem>
#include <span>

namespace kdbg::capture {

using Environment = Properties;

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

std::filesystem::path collectorPath();
std::filesystem::path hookFolder();

Environment currentEnvironment();
/// Adds an item to a list such as PATH, unless it is there already.
void appendToList(Environment& environment, const std::string& variable, const std::string& item);
/// After the user's own. `library` must hold no space and no colon, at which the loader splits its list.
void addPreload(Environment& environment, const std::string& library);

/// The user's environment, with what makes the driver and Python load the collectors.
Environment targetEnvironment(Environment user, const Options& options, const std::filesystem::path& spoolFolder);

/// The few variables that change how kernels are compiled or run. Only these are stored, so a session leaks no secret.
Environment relevantVariables(const Environment& user);

/// The tokens and passwords that the target is given, and so may print.
Secrets secretsOf(std::span<const std::string> command, const Environment& user);

} // namespace kdbg::capture
