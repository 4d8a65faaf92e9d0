#pragma once

#include "core/base/ids.h"

#include <vector>

// Chooses the programs that stand for a grid that is too large to run. The choice is always the same.
namespace kdbg::profile::counting {

std::uint64_t programsIn(const Dim3& grid);
Dim3 middleOf(const Dim3& grid);

struct Stratum {
    std::vector<Dim3> programs;
    /// How many programs each of them stands for.
    double weight = 1;
};

/// About `count` programs, spread evenly. The last along each axis have strata of their own, since their masks differ.
std::vector<Stratum> sampleOfGrid(const Dim3& grid, std::uint64_t count);

/// For each axis longer than 1, neighbours along it around the middle: about `count` in all.
std::vector<std::vector<Dim3>> linesThroughGrid(const Dim3& grid, std::uint64_t count);

} // namespace kdbg::profile::counting
