#pragma once

#include "core/draw/theme.h"
#include "core/profile/kernel/kernel_profile.h"

namespace kdbg::draw {

/// A kernel's source, with a row for each line and each further access or finding of a line.
struct AnnotatedSource {
    struct Row {
        enum class Kind : std::uint8_t { File, Line, Gap, Finding };

        Kind kind = Kind::Line;
        /// 0 where the row continues a line.
        std::uint32_t line = 0;
        std::string text;
        /// Positions in the profile's lists.
        std::optional<std::size_t> access;
        std::optional<std::size_t> sharedAccess;
        std::optional<std::size_t> finding;
    };

    std::vector<Row> rows;
};

/// Reads the session's source files. Long stretches with no access are left out.
AnnotatedSource annotateSource(const session::Session& session, const profile::KernelProfile& profile);

/// With each access's figures in the gutter. It is as high as its rows, and each has a hit whose id is its position.
DrawList drawAnnotatedSource(const AnnotatedSource& source, const profile::KernelProfile& profile,
                             std::optional<std::size_t> selectedAccess, double width, const Theme& theme);

} // namespace kdbg::draw
