#pragma once

#include "core/base/progress.h"
#include "core/session/session.h"

#include <filesystem>

namespace kdbg::importer {

// Traces in Chrome's event format, plain or compressed, such as torch.profiler's. Unlike other inputs they are read as
// a stream, since they can be larger than memory. Each gives nothing for a file that is no trace, and throws Error,
// naming the file, for a trace that cannot be read.

/// Of a regular file.
std::optional<session::Session> readTrace(const std::filesystem::path& path, const Progress& progress = {});
std::optional<session::Session> readTrace(const Bytes& content, const std::filesystem::path& name,
                                          const Progress& progress = {});

/// Equal for two traces of the same events in the same processes, however the files are compressed or ordered.
std::uint64_t fingerprintOf(const session::Session& trace);

} // namespace kdbg::importer
