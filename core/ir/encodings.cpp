#include "core/ir/encodings.h"

#include "core/base/text.h"
#include "core/ir/types.h"

namespace kdbg::ir {

std::string_view encodingField(std::string_view encoding, std::string_view name) {
    constexpr std::size_t kNowhere = std::string_view::npos;
    int depth = 0;
    std::size_t begin = kNowhere;
    for (std::size_t at = encoding.find('{'); at < encoding.size(); ++at) {
        const char c = encoding[at];
        depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
        if (begin != kNowhere && (depth == 0 || (depth == 1 && c == ','))) {
            return trim(encoding.substr(begin, at - begin));
        }
        if (depth == 1 && (c == '{' || c == ',')) {
            const std::size_t equals = encoding.find('=', at);
            const bool isNamed = equals != kNowhere && trim(encoding.substr(at + 1, equals - at - 1)) == name;
            begin = isNamed ? equals + 1 : kNowhere;
        }
    }
    return {};
}

std::vector<std::int64_t> encodingList(std::string_view encoding, std::string_view name) {
    return parseIntegers(encodingField(encoding, name)).value_or(std::vector<std::int64_t>());
}

} // namespace kdbg::ir
