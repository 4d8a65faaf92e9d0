#pragma once

#include "core/ir/stage.h"
#include "core/schedule/schedule.h"

#include <string>
#include <vector>

namespace kdbg::views {

/// Something that keeps a text from being safe.
struct LineRemark {
    std::uint32_t line = 0;
    /// Otherwise it is something that the reader or the checker could not follow.
    bool isHazard = false;
    std::string message;
};

/// What the checker says of a text in the editor.
struct CheckedText {
    /// Absent if there was nothing to check.
    std::optional<schedule::Verdict> verdict;
    /// In a line.
    std::string summary;
    std::vector<LineRemark> remarks;
    /// Where the op starts that best stands for the text: its first hazard, or else its main loop.
    std::uint64_t offset = 0;
};

CheckedText checkText(std::string text, ir::Stage stage);

} // namespace kdbg::views
