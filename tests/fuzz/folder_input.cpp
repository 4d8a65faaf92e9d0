#include "tests/fuzz/folder_input.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <fstream>

namespace kdbg::fuzz {
namespace {

constexpr std::string_view kBeforeName = "\n==> ";

bool isPlain(std::string_view name) {
    return std::ranges::all_of(name,
                               [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '_' || c == '-'; });
}

} // namespace

std::string asPartOfFolder(std::string_view name, std::string_view content) {
    return fmt::format("{}{} <==\n{}", kBeforeName, name, content);
}

void unpackFolder(std::string_view input, const std::filesystem::path& folder) {
    for (std::size_t at = input.find(kBeforeName); at != std::string_view::npos; at = input.find(kBeforeName)) {
        input.remove_prefix(at + kBeforeName.size());
        const std::string_view title = takeLine(input);
        if (const std::string_view name = title.substr(0, title.find(' ')); isPlain(name)) {
            std::ofstream(folder / name, std::ios::binary) << input.substr(0, input.find(kBeforeName));
        }
    }
}

} // namespace kdbg::fuzz
