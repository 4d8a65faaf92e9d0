#pragma once

#include "core/schedule/run/trace.h"

#include <set>

namespace kdbg::schedule {

/// Chooses inputs for a program. Trip counts are whatever the kernel computes from its arguments, so it searches for
/// them, with probes that run only the arithmetic behind bounds and conditions.
class Planner {
public:
    explicit Planner(const Program& program);

    /// Inputs that give each loop every trip count up to `dense`, and then `longest`, and each condition both outcomes,
    /// as far as they can be found. The first gives every loop a few trips.
    std::vector<Scenario> plan(std::int64_t dense, std::int64_t longest);

    /// Inputs that give the loop at least that many trips, and few more.
    std::optional<Scenario> reach(std::size_t loop, std::int64_t trips);

    struct EmptyLaunch {
        /// The arguments that are 0, and a loop whose length they give.
        std::vector<std::size_t> sizes;
        std::size_t loop = 0;
        /// The same inputs with the least sizes that are not 0.
        Scenario smallest;
    };
    /// Absent unless a run did no work because a size is 0.
    std::optional<EmptyLaunch> asEmptyLaunch(const Scenario& scenario, std::span<const int> tripsMade);

private:
    struct Probe {
        bool feasible = true;
        /// Of each loop's first run; -1 if it is not reached.
        std::vector<std::int64_t> trips;
        /// Of the trip counts and of every comparison's outcome.
        std::uint64_t signature = 0;
    };

    /// In a point, each input is given in multiples of its unit.
    using Point = std::vector<std::int64_t>;

    Scenario scenarioAt(const Point& point) const;
    Probe probe(const Point& point);
    void moveAtOnce(std::span<const Transfer> transfers);
    std::uint32_t probeControl(const Instruction& instruction, std::uint32_t position, const Scenario& scenario,
                               Probe& probe);
    std::int64_t clamp(std::size_t input, std::int64_t value) const;
    Point descend(Point point, std::int64_t trips, std::optional<std::size_t> loop);
    /// The nearest value of one input, in one direction, at which `differs` holds.
    template <typename Differs>
    std::optional<std::int64_t> seek(Point point, std::size_t input, std::int64_t stride, Differs differs);
    void climb(Point point, std::size_t input, std::int64_t direction);
    void combine(const Point& base);
    void add(const Point& point, const Probe& probe);

    const Program& m_program;
    std::vector<std::size_t> m_steering;
    std::vector<std::int64_t> m_registers;
    std::vector<std::int64_t> m_moving;
    std::int64_t m_dense = 0;
    std::uint64_t m_steps = 0;
    std::vector<Point> m_bases;
    /// For each input, the values next to the bases at which something changes.
    std::vector<std::vector<std::int64_t>> m_rungs;
    std::set<std::uint64_t> m_seen;
    std::vector<Scenario> m_planned;
};

} // namespace kdbg::schedule
