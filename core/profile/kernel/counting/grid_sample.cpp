#include "core/profile/kernel/counting/grid_sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace kdbg::profile::counting {
namespace {

/// Steps of about the golden ratio cover any range evenly, and do not resonate with tiles or heads.
std::uint64_t goldenStep(std::uint64_t size) {
    auto step = static_cast<std::uint64_t>(static_cast<double>(size) / std::numbers::phi);
    while (std::gcd(step, size) != 1) {
        ++step;
    }
    return step;
}

Stratum sampleOfBox(const Dim3& first, const Dim3& sizes, double share) {
    const std::uint64_t all = programsIn(sizes);
    const auto count = std::clamp<std::uint64_t>(std::llround(share * static_cast<double>(all)), 1, all);
    Stratum stratum{.weight = static_cast<double>(all) / static_cast<double>(count)};
    const std::uint64_t step = goldenStep(all);
    for (std::uint64_t number = all / 2; stratum.programs.size() < count; number = (number + step) % all) {
        stratum.programs.push_back({first[0] + static_cast<std::uint32_t>(number % sizes[0]),
                                    first[1] + static_cast<std::uint32_t>(number / sizes[0] % sizes[1]),
                                    first[2] + static_cast<std::uint32_t>(number / sizes[0] / sizes[1])});
    }
    return stratum;
}

} // namespace

std::uint64_t programsIn(const Dim3& grid) {
    return static_cast<std::uint64_t>(std::min<__uint128_t>(__uint128_t{grid[0]} * grid[1] * grid[2], INT64_MAX));
}

Dim3 middleOf(const Dim3& grid) {
    return {(grid[0] - 1) / 2, (grid[1] - 1) / 2, (grid[2] - 1) / 2};
}

std::vector<Stratum> sampleOfGrid(const Dim3& grid, std::uint64_t count) {
    std::vector<Stratum> strata;
    for (unsigned edges = 0; edges < 8; ++edges) {
        Dim3 first{};
        Dim3 sizes{};
        for (std::size_t axis = 0; axis < grid.size(); ++axis) {
            const bool isLast = (edges >> axis & 1U) != 0;
            first[axis] = isLast ? grid[axis] - 1 : 0;
            sizes[axis] = isLast ? 1 : grid[axis] - 1;
        }
        if (programsIn(sizes) > 0) {
            strata.push_back(
                sampleOfBox(first, sizes, static_cast<double>(count) / static_cast<double>(programsIn(grid))));
        }
    }
    return strata;
}

std::vector<std::vector<Dim3>> linesThroughGrid(const Dim3& grid, std::uint64_t count) {
    const auto axes =
        static_cast<std::uint64_t>(std::ranges::count_if(grid, [](std::uint32_t size) { return size > 1; }));
    std::vector<std::vector<Dim3>> lines;
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
        if (grid[axis] <= 1) {
            continue;
        }
        const auto length = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(count / axes, 2, grid[axis]));
        Dim3 program = middleOf(grid);
        program[axis] = program[axis] / length * length;
        std::vector<Dim3>& line = lines.emplace_back();
        for (; line.size() < length && program[axis] < grid[axis]; ++program[axis]) {
            line.push_back(program);
        }
    }
    return lines;
}

} // namespace kdbg::profile::counting
