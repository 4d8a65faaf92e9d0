#include "core/ir/ptx_comments.h"

namespace kdbg::ir {

std::string withoutPtxComments(std::string_view text) {
    std::string code;
    const auto endOf = [&](std::size_t found, std::size_t length) {
        return found == std::string_view::npos ? text.size() : found + length;
    };
    while (!text.empty()) {
        std::size_t length = 0;
        if (text.starts_with("//")) {
            length = endOf(text.find('\n'), 0);
        } else if (text.starts_with("/*")) {
            length = endOf(text.find("*/", 2), 2);
            code += ' ';
        } else {
            length = text.starts_with('"') ? endOf(text.find_first_of("\"\n", 1), 1)
                                           : endOf(text.find_first_of("/\"", 1), 0);
            code += text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return code;
}

} // namespace kdbg::ir
