#pragma once

#include "core/base/text.h"

namespace kdbg::importer {

/// For a name that a file spells once and many rows copy, such as a host's or a stall reason's. No real one is cut.
inline std::string asLabel(std::string_view name) {
    constexpr std::size_t kLongest = 255;
    return shortened(name.substr(0, 4 * kLongest + 1), kLongest);
}

} // namespace kdbg::importer
