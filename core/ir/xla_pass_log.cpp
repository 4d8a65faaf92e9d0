#include "core/ir/xla_pass_log.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/ir/mlir/lexer.h"
#include "core/ir/text/scanning.h"

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

/// Triton writes its `.ttgir` before any of these.
bool startsLowering(std::string_view header) {
    constexpr auto kPasses = std::to_array<std::string_view>(
        {"AllocateWarpGroups", "SCFToControlFlow", "AllocateSharedMemory", "AllocateAMDGPUSharedMemory", "GPUToLLVM"});
    return std::ranges::any_of(kPasses, [&](std::string_view pass) { return contains(header, pass); });
}

} // namespace

TritonStages findTritonStages(std::string_view log) {
    log = log.substr(0, kLargestDocument);
    const auto offsetOf = [&](std::string_view rest) { return static_cast<std::uint32_t>(log.size() - rest.size()); };
    TritonStages stages;
    std::string_view header;
    std::uint32_t begin = 0;
    for (std::string_view rest = log; !rest.empty();) {
        const std::uint32_t end = offsetOf(rest);
        const std::string_view line = takeLine(rest);
        if (!isDumpHeader(line)) {
            continue;
        }
        // A dump counts once the next header shows that it is whole.
        const std::string_view dump = Range{begin, end}.of(log);
        const bool layouts = contains(dump, "ttg.num-warps") || contains(dump, "triton_gpu.num-warps");
        if (layouts && startsLowering(header)) {
            stages.ttgir = {begin, end};
            break;
        }
        if (!layouts && contains(header, "TritonToTritonGPU")) {
            stages.ttir = {begin, end};
        }
        header = line;
        begin = offsetOf(rest);
    }
    return stages;
}

std::string_view xlaKernelIn(std::string_view text) {
    while (!text.empty()) {
        std::string_view line = trim(takeLine(text));
        std::string_view first = takeWord(line, "(");
        const bool generic = first.size() > 2 && first.starts_with('"');
        first = generic ? first.substr(1, first.size() - 2) : first;
        const std::size_t at = isFunctionName(first) ? line.find(generic ? "sym_name = \"" : "@") : std::string::npos;
        if (at != std::string_view::npos) {
            line.remove_prefix(at + (generic ? 0 : 1));
            std::string_view name = generic ? takeString(line).value_or("") : takeWord(line, "(");
            name.remove_suffix(name.ends_with("_impl") ? 5 : 0);
            return name;
        }
    }
    return {};
}

} // namespace kdbg::ir
