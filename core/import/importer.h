#pragma once

#include "core/base/bytes.h"
#include "core/base/progress.h"
#include "core/session/session.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kdbg::importer {

/// What the user can say about inputs that do not say it themselves.
struct Options {
    std::vector<std::filesystem::path> sourceRoots;
    /// A shape and an MLIR element type, or the type alone: "4x4xi1", "f8E4M3FN".
    std::optional<std::string> as;
    /// Elements narrower than a byte share bytes.
    bool packed = false;
    /// The caller applies `as` and `packed` itself, with applyTypeOptions(), once it has chosen its tensors.
    bool typesComeLater = false;
    /// How often each printed value is repeated by threads that hold a copy.
    std::optional<std::uint32_t> repeat;
};

struct InputFile {
    std::filesystem::path path;
    /// The file's name without a `.gz` or `.zst` ending.
    std::string name;
    /// Unpacked, if the file was compressed; otherwise untouched.
    Bytes bytes;
    /// The user named this file; the others were found in a folder.
    bool named = false;
    /// Set by each importer that took something from the file. A log can serve several.
    bool claimed = false;
};

/// One run of the importers. Each sees every file, since some files only make sense beside others.
struct Import {
    std::span<InputFile> files;
    const Options& options;
    const Progress& progress;
    session::Session& session;
};

/// Says that a file found in a folder could not be used. `error` begins with the file's path.
void warnOfSkippedFile(session::Session& session, const std::filesystem::path& file, std::string error);

// An importer recognises its files by content, and throws Error, naming the file, if one of them is unusable.
// They run in this order.
void importSpools(const Import& import);
void importIrFiles(const Import& import);
void importProfiles(const Import& import);
void importTensorFiles(const Import& import);
void importPrintLogs(const Import& import);

} // namespace kdbg::importer
