#pragma once

#include <simdjson.h>

#include <new>

namespace kdbg::importer {

/// simdjson reports a lack of memory as it does bad JSON, and the file must not get the blame.
inline void throwIfOutOfMemory(simdjson::error_code error) {
    if (error == simdjson::MEMALLOC) {
        throw std::bad_alloc();
    }
}

} // namespace kdbg::importer
