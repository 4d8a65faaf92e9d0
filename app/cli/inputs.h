#pragma once

#include "core/base/output_file.h"
#include "core/import/importer.h"
#include "core/session/selector.h"

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace kdbg::cli {

/// The options that commands which read something have in common.
struct Inputs {
    std::vector<std::string> paths;
    importer::Options options;
    session::Selector selector;
    bool json = false;

    /// INPUT... and all of the options below.
    void addTo(CLI::App& command);
    /// `--source-root`, `--as`, `--packed`, `--repeat`.
    void addImportOptionsTo(CLI::App& command);
    /// `--kernel`, `--launch`, `--function`.
    void addSelectorTo(CLI::App& command);

    /// Opens the paths as one session and prints its warnings on stderr.
    session::Session open() const;
    /// For a command that shows the warnings itself.
    session::Session openQuietly() const;
    /// For a command about launches, to which a function is a kernel.
    session::Selector kernelSelector() const;
};

void addJsonFlag(CLI::App& command, bool& json);

/// Throws Error if that output cannot or may not be written, so that long work is not done for nothing.
void prepareToWrite(const std::filesystem::path& path, FileKind kind, const Overwrite& overwrite = {});

} // namespace kdbg::cli
