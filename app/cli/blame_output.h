#pragma once

#include "app/cli/output.h"
#include "core/explain/blame/blame.h"

#include <CLI/CLI.hpp>

// The part of `kdbg explain` that says whose fault a wrong value is.
namespace kdbg::cli {

/// `--gpu`, `--python`, `--timeout` and `--reproducer`. The request must outlive the command.
void addBlameOptions(CLI::App& command, explain::BlameRequest& request);

Json blameJson(const session::Session& session, const explain::Blame& blame);
/// A line or two if the kernel computes what its source says, and a paragraph if not.
void printBlame(const session::Session& session, const explain::Blame& blame);

} // namespace kdbg::cli
