#pragma once

#include "core/base/bytes.h"

// What happens to text on its way through a web page, an issue or a chat.
namespace kdbg::importer {

/// With a space for each no-break space. Text that has none is not copied.
Bytes withPlainSpaces(const Bytes& text);

/// Past a byte-order mark, the fence of a Markdown block and `//` comments. `npos` if nothing follows those.
std::size_t startOfJson(std::string_view text);

} // namespace kdbg::importer
