#include "core/base/command_line.h"
#include "core/import/iree/iree.h"

#include <algorithm>
#include <array>

namespace kdbg::importer {
namespace {

/// The names lie in the module's header, and its weights after that.
constexpr std::size_t kSearched = 64 << 20;

/// The compiler leaves the paths of locations in the module, as strings with their length before them.
std::optional<std::string> sourceOf(std::string_view module) {
    constexpr std::string_view kEnding(".mlir\0", 6);
    for (std::size_t at = module.find(kEnding); at != std::string_view::npos; at = module.find(kEnding, at + 1)) {
        const std::size_t begin = module.rfind('\0', at) + 1;
        std::string path(module.substr(begin, at + kEnding.size() - 1 - begin));
        if (!std::filesystem::path(path).filename().string().starts_with("configured_module_")) {
            return path;
        }
    }
    return std::nullopt;
}

/// Removes the first list such as `(%a: tensor<2xf32> {note}, %b: i32)` from the text.
std::vector<std::string> takeDeclaredTypes(std::string_view& text) {
    std::vector<std::string> types;
    std::size_t at = std::min(text.find('('), text.size());
    for (int depth = 0; at < text.size() && (text[at] != ')' || depth > 1); ++at) {
        depth += std::string_view("({[").find(text[at]) != std::string_view::npos ? 1 : 0;
        depth -= std::string_view(")}]").find(text[at]) != std::string_view::npos ? 1 : 0;
        if (depth == 1 && text[at] == '%') {
            std::string_view type = text.substr(std::min(text.find(": ", at), text.size() - 2) + 2);
            type.remove_prefix(type.starts_with("tensor<") ? 7 : 0);
            type = type.substr(0, type.find_first_of(">,) "));
            types.emplace_back(type.find_first_of("!<") == std::string_view::npos ? type : "");
        }
    }
    text.remove_prefix(at);
    return types;
}

} // namespace

IreeSignature signatureIn(std::string_view module, std::string_view function) {
    // Each function's `iree.abi.declaration` is such as "sync func @main(%input0: tensor<4xf32>) -> (%output0: i32)".
    module = module.substr(0, kSearched);
    const std::string start = "sync func @" + (function.empty() ? "" : std::string(function) + '(');
    const std::size_t at = module.find(start);
    if (at == std::string_view::npos || module.find(start, at + 1) != std::string_view::npos) {
        return {};
    }
    std::string_view declaration = module.substr(at, module.find('\0', at) - at);
    return {takeDeclaredTypes(declaration), takeDeclaredTypes(declaration)};
}

bool isIreeModule(std::string_view data) {
    // A FlatBuffer, alone or as the first file of a zip archive.
    const auto hasAt = [&](std::size_t offset, std::string_view text) {
        return data.size() > offset && data.substr(offset).starts_with(text);
    };
    return (hasAt(0, "PK") && hasAt(30, "module.fb")) || (hasAt(8, "IREE") && data[7] == 0);
}

bool isTracedIreeModule(std::string_view data) {
    return data.substr(0, kSearched).find("hal.buffer_view.trace") != std::string_view::npos;
}

std::string rebuildCommand(std::string_view module, const std::filesystem::path& path) {
    module = module.substr(0, kSearched);
    std::vector<std::string> words{"iree-compile",
                                   sourceOf(module).value_or(std::filesystem::path(path).replace_extension(".mlir"))};
    constexpr std::array<std::array<std::string_view, 3>, 6> kTargets{{{"embedded-elf-", "local", "llvm-cpu"},
                                                                       {"system-elf-", "local", "llvm-cpu"},
                                                                       {"vmvx-bytecode-fb", "local", "vmvx"},
                                                                       {"cuda-nvptx-fb", "cuda"},
                                                                       {"rocm-hsaco-fb", "hip"},
                                                                       {"vulkan-spirv-fb", "vulkan"}}};
    const auto* target =
        std::ranges::find_if(kTargets, [&](const auto& one) { return module.find(one[0]) != std::string_view::npos; });
    if (target != kTargets.end()) {
        words.push_back("--iree-hal-target-device=" + std::string((*target)[1]));
        if (!(*target)[2].empty()) {
            words.push_back("--iree-hal-local-target-device-backends=" + std::string((*target)[2]));
        }
    }
    words.insert(words.end(), {"--iree-flow-trace-dispatch-tensors", "-o", path.string()});
    return joinCommandLine(words);
}

} // namespace kdbg::importer
