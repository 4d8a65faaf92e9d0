#include "core/ir/user_source.h"

#include <algorithm>

namespace kdbg::ir {

bool isInCompilerLibrary(std::string_view file) {
    constexpr auto kFolders =
        std::to_array<std::string_view>({"/triton/language/", "/triton/experimental/", "/triton/tools/",
                                         "/torch/_inductor/", "/jax/_src/", "/jax/experimental/"});
    return std::ranges::any_of(kFolders,
                               [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; });
}

std::optional<SourcePlace> userSourceOf(std::span<const Frame> frames) {
    std::optional<SourcePlace> place;
    for (const Frame& frame : frames) {
        if (!frame.emitter && !frame.file.empty() && frame.line > 0) {
            place = {frame.file, frame.line};
            if (!isInCompilerLibrary(frame.file)) {
                break;
            }
        }
    }
    return place;
}

} // namespace kdbg::ir
