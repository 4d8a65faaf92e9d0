#pragma once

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
    /// Throws Error if writing that file would replace one of the paths.
    void requireNotAnInput(const std::filesystem::path& output) const;
};

void addJsonFlag(CLI::App& command, bool& json);

/// Tells of the hidden files that killed runs of kdbg left half-written in the folder of that output.
void mentionAbandonedFiles(const std::filesystem::path& output);

/// Throws Error if no session can be written there, so that long work is not done for nothing.
void requireWritableSession(const std::filesystem::path& path);

} // namespace kdbg::cli
