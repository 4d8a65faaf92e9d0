#pragma once

#include "core/import/importer.h"

namespace kdbg::importer {

// `kdbg capture` gives each IREE tool that it sees a folder below this one of its spool folder. A run's lies inside
// that of the compilation whose module it ran.
constexpr const char* kIreeFolder = "iree";
/// In each of those folders: `KEY: VALUE` lines. The keys are `flags`, `source`, `pid` and `warning`.
constexpr const char* kIreeManifest = "kdbg-iree.txt";
/// A copy of the file that `source` names.
constexpr const char* kIreeSource = "source";
/// A run's folder has a file for each value of the call. Raw bytes are `NAME.TYPE.bin`, or `NAME.bin` with no type.
constexpr const char* kIreeRawEnding = ".bin";

// Keys of Kernel::properties.
/// The hash of the document that holds the dispatch before code generation.
constexpr const char* kIreeDocument = "iree_document";
/// Flag: the kernel only holds the phases of a compilation.
constexpr const char* kIreePhases = "iree_phases";
/// The compiler's flags, as a shell would take them.
constexpr const char* kIreeFlags = "iree_flags";
/// Such as "384x1x1".
constexpr const char* kWorkgroups = "workgroups";

/// Dump folders, and the logs and captured runs that belong with them. It runs before importIrFiles().
void importIree(const Import& import);

/// The same for the kIreeFolder of a capture, whose timed launches the session has already.
void importIreeRecords(session::Session& session, const std::filesystem::path& folder);

/// Whether it is a `.vmfb`.
bool isIreeModule(std::string_view data);
bool isTracedIreeModule(std::string_view data);

/// The types of a function's arguments and results, as in `2x?xf32` or `i32`. One that is neither is empty.
struct IreeSignature {
    std::vector<std::string> arguments;
    std::vector<std::string> results;
};
/// Empty if the module does not declare it. An empty name stands for the module's only function.
IreeSignature signatureIn(std::string_view module, std::string_view function);

/// The command that would build the module with tracing, as far as the module tells.
std::string rebuildCommand(std::string_view module, const std::filesystem::path& path);

} // namespace kdbg::importer
