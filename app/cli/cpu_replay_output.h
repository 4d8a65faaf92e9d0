#pragma once

#include "core/replay/cpu/on_cpu.h"

namespace kdbg::cli {

/// The verdicts on stdout, and the warnings on stderr.
void printCpuReplay(const replay::CpuReplay& done, bool json);

} // namespace kdbg::cli
