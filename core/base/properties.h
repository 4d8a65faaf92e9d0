#pragma once

#include "core/base/ids.h"

#include <string_view>

namespace kdbg {

/// Empty if it is absent.
inline std::string_view propertyOf(const Properties& properties, std::string_view key) {
    const auto found = properties.find(key);
    return found == properties.end() ? std::string_view() : found->second;
}

} // namespace kdbg
