#pragma once

#include "core/session/calls.h"
#include "core/session/database.h"
#include "core/session/session.h"

// The tables of a session file that hold its Calls. A file without any has none of them.
namespace kdbg::session {

void writeCalls(const Database& database, const Session& session);

struct StoredCalls {
    /// Null if the file has none.
    std::shared_ptr<const Calls> calls;
    std::map<std::size_t, CallId> setupCalls;

    std::optional<CallId> callOfSetup(std::size_t setup) const;
    /// Launches are read after calls. Throws Error if a call names one that is missing.
    void checkLaunches(const Database& database, std::size_t launches) const;
};

/// Throws Error if they are damaged.
StoredCalls readCalls(const Database& database, std::size_t kernels);

/// Whether its shape and strides could be those of a tensor, so that no sum of them overflows.
bool hasPossibleShape(const Argument& argument);

} // namespace kdbg::session
