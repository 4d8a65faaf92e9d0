#pragma once

#include <filesystem>

namespace kdbg {

/// Removes the temporary file of each FileReplacement that is still open. A signal handler may call it, before it ends
/// the program.
void removeUnfinishedFiles() noexcept;

// FileReplacement calls these.
void noteUnfinished(const std::filesystem::path& temporary) noexcept;
void forgetUnfinished(const std::filesystem::path& temporary) noexcept;

} // namespace kdbg
