#include "core/import/pasted_text.h"

namespace kdbg::importer {

Bytes withPlainSpaces(const Bytes& text) {
    constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
    std::string plain;
    std::string_view rest = text.view();
    for (std::size_t at = rest.find(kNoBreakSpace); at != std::string_view::npos; at = rest.find(kNoBreakSpace)) {
        plain.append(rest.substr(0, at)).push_back(' ');
        rest.remove_prefix(at + kNoBreakSpace.size());
    }
    return plain.empty() ? text : Bytes(std::move(plain.append(rest)));
}

std::size_t startOfJson(std::string_view text) {
    constexpr std::string_view kSpaces = " \n\r\t";
    std::size_t at = text.find_first_not_of(kSpaces, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    while (at != std::string_view::npos && (text.substr(at).starts_with("```") || text.substr(at).starts_with("//"))) {
        at = text.find_first_not_of(kSpaces, text.find('\n', at));
    }
    return at;
}

} // namespace kdbg::importer
