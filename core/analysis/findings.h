#pragma once

#include "core/base/progress.h"
#include "core/session/selector.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::analysis {

enum class Severity {
    /// The program computes something wrong, or can.
    Error,
    /// Something is slow, or what kdbg shows is incomplete.
    Warning,
    Advice,
};

struct Finding {
    Severity severity = Severity::Warning;
    /// A stable name, as in JSON: "hazard", "first_nan", "spills".
    std::string kind;
    std::string message;
    /// What to change; may be empty.
    std::string remedy;

    // Its place. Any part may be absent.
    std::optional<KernelId> kernel;
    std::optional<LaunchId> launch;
    std::optional<DocumentId> document;
    std::optional<std::uint32_t> line;
    std::optional<OpRef> op;
    std::optional<std::int64_t> iteration;
    std::optional<TensorId> tensor;
    /// What tells its kernel from others of that name; empty where there is none.
    std::string variant;
};

/// All that deserves the user's attention, the gravest first. Variants that ran only as autotune trials are checked
/// for hazards alone. Throws Error if the selector matches nothing.
std::vector<Finding> gatherFindings(const session::Session& session, const session::Selector& selector = {},
                                    const Progress& progress = {});

/// A sentence on what `session.lost` means for the figures.
std::string describeLostRecords(const session::Session& session);

std::string_view nameOf(Severity severity);

/// Such as "matmul.ttgir:120 (3 stages)", or a kernel's name; empty for what concerns the whole session.
std::string placeOf(const session::Session& session, const Finding& finding);

} // namespace kdbg::analysis
