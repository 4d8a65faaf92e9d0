#pragma once

#include "collectors/spool/fields.h"

namespace kdbg::collector {

/// CLOCK_MONOTONIC_RAW, in nanoseconds.
std::uint64_t now();

/// The parts of an environment variable that holds a list. Empty ones are left out.
std::vector<std::string> listIn(const char* variable, char separator);

/// Whether that command of kdbg's, "check" or "profile", has started the capture.
bool purposeIs(std::string_view command);

/// The fields of a Process record that do not depend on the driver.
spool::FieldWriter describeProcess();

/// Runs `work` on a detached thread, on which the target's signals are never handled.
void startThread(void (*work)());

} // namespace kdbg::collector
