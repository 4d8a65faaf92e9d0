#pragma once

#include "core/base/error.h"

#include <cstring>
#include <string_view>

namespace kdbg::importer {

/// The structure that a spool's record holds. Throws Error if the record has another size.
template <typename Plain>
Plain plainRecord(std::string_view payload) {
    if (payload.size() != sizeof(Plain)) {
        fail("a record has {} bytes where {} belong", payload.size(), sizeof(Plain));
    }
    Plain value;
    std::memcpy(&value, payload.data(), payload.size());
    return value;
}

} // namespace kdbg::importer
