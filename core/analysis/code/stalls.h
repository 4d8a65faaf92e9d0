#pragma once

#include "core/analysis/code/ir_index.h"

namespace kdbg::analysis {

struct StallReason {
    std::string reason;
    std::uint64_t samples = 0;
};

struct LineStalls {
    std::uint32_t line = 0;
    std::uint64_t samples = 0;
    /// How many of those could as well belong to another line, since their location names several. They are counted
    /// on each.
    std::uint64_t shared = 0;
    /// The most frequent first.
    std::vector<StallReason> reasons;
};

/// A profile's samples, laid on the lines of one text.
struct StallsByLine {
    std::uint64_t total = 0;
    /// Samples that belong to no line of this text.
    std::uint64_t unplaced = 0;
    /// In order of line; only lines with samples.
    std::vector<LineStalls> lines;
};

/// For SASS, TTGIR or any other document of the profile's kernel.
StallsByLine stallsInDocument(const IrIndex& index, const session::StallProfile& profile, DocumentId document);

/// For a source file, named as IrIndex::sourceFiles() names it. A sample counts on its innermost line in the file.
StallsByLine stallsInSource(const IrIndex& index, const session::StallProfile& profile, std::string_view file);

/// Over the whole kernel, the most frequent first.
std::vector<StallReason> stallReasons(const session::StallProfile& profile);

/// Such as "62% barrier, 20% wait", for the leading reasons.
std::string describeReasons(const std::vector<StallReason>& reasons);

} // namespace kdbg::analysis
