#include "core/ir/ptx_scratch.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/ir/demangle.h"

#include <algorithm>

namespace kdbg::ir {
namespace {

/// Reads the number that follows `mark`.
std::optional<std::uint32_t> ptxNumberAfter(std::string_view line, std::string_view mark) {
    const std::size_t at = line.find(mark);
    if (at == std::string_view::npos) {
        return std::nullopt;
    }
    line.remove_prefix(at + mark.size());
    return parseNumber<std::uint32_t>(line.substr(0, line.find_first_not_of("0123456789")));
}

} // namespace

std::optional<std::uint64_t> declaredLocalBytes(std::string_view ptx, std::string_view kernel) {
    constexpr std::string_view kEntry = ".entry ";
    constexpr std::uint64_t kFrameAlignment = 8;
    std::uint64_t bytes = 0;
    bool hasKernel = false;
    bool isInAnotherKernel = false;
    while (!ptx.empty()) {
        std::string_view line = trim(takeLine(ptx));
        line = line.substr(0, line.find("//"));
        if (const std::size_t entry = line.find(kEntry); entry != std::string_view::npos) {
            const std::string_view rest = line.substr(entry + kEntry.size());
            const std::string name(trim(rest.substr(0, rest.find('('))));
            isInAnotherKernel = name != kernel && demangle(name) != kernel;
            hasKernel = hasKernel || !isInAnotherKernel;
        } else if (contains(line, ".func")) {
            isInAnotherKernel = false;
        } else if (line.starts_with(".local") && !isInAnotherKernel) {
            // LLVM declares each function's frame as one array of bytes: `.local .align 4 .b8 __local_depot0[28];`.
            const std::uint64_t alignment =
                std::max<std::uint64_t>(ptxNumberAfter(line, ".align ").value_or(0), kFrameAlignment);
            bytes += (ptxNumberAfter(line, "[").value_or(kFrameAlignment) + alignment - 1) / alignment * alignment;
        }
    }
    return hasKernel ? std::optional(bytes) : std::nullopt;
}

} // namespace kdbg::ir
