#pragma once

#include "core/session/session.h"

// What only the text of a kernel's Python can tell.
namespace kdbg::check {

/// From that line to the one that closes its brackets, without comments.
std::string statementAt(const session::Session& session, SourcePlace place);

/// Whether torch.compile wrote the file.
bool isGenerated(const session::Session& session, const std::string& file);

/// Whether the file is an installed package's, or lies neither in the run's folder nor beside what its command names.
bool isInLibrary(const session::Session& session, const std::string& file);

/// torch.compile copies the user's own kernels into its files. This finds a line of such a copy in the original.
std::optional<SourcePlace> originalOf(const session::Session& session, const SourcePlace& copy);

} // namespace kdbg::check
