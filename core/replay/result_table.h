#pragma once

#include "core/replay/replay.h"

#include <array>

namespace kdbg::replay {

constexpr auto kResultColumns = std::to_array<std::string_view>(
    {"Variant", "Median", "Interquartile range", "Speed-up", "Registers", "Spills", "Shared", "Check", "Output"});

/// One variant's cells, as the CLI and the app show them. What is unknown is a dash.
std::vector<std::string> resultRow(const Result& result, std::size_t variant);

/// Such as "out: 3 of 64 cells differ, by up to 0.25, first at [0, 1]".
std::string describe(const Difference& difference);

/// What the Check column covers, and what it does not.
std::string_view describeChecks(const Result& result);

/// Such as "NVIDIA H200, Triton 3.6.0, 50 runs each".
std::string describeSetting(const Result& result);

} // namespace kdbg::replay
