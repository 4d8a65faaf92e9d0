#pragma once

#include "collectors/spool/control.h"

#include <map>
#include <mutex>
#include <string>

namespace kdbg::cupti {

/// Shares the budget out, so that no launch, kernel or loop takes what later ones need. Any thread may use it.
class Rations {
public:
    explicit Rations(const spool::Control& control) : m_control(control) {}

    /// What is granted is set aside until release(), when it is stored or given up.
    bool grantSnapshot(const std::string& kernel, std::uint64_t bytes, bool isFirstOfShape);
    bool grantFirstIndices(std::uint64_t bytes);
    void release(std::uint64_t bytes);

    /// For a launch that is like an earlier one but for its indices.
    bool allowsFurtherIndices(std::uint64_t bytes);
    /// The most that a launch which wrote a NaN may take.
    std::uint64_t mostForNan() const { return m_control.budget / 4; }

private:
    /// Less what is kept back for NaNs, faults and failed comparisons, which come last and matter most.
    std::uint64_t available() const;

    const spool::Control& m_control;
    std::mutex m_mutex;
    std::uint64_t m_setAside = 0;
    std::uint64_t m_furtherIndices = 0;
    std::map<std::string, std::uint64_t> m_byKernel;
};

/// Time that kdbg may add to the target's, which builds up as a share of the time that passes. Any thread may use it.
class TimeAllowance {
public:
    /// It does not build up beyond the time that it starts with.
    TimeAllowance(std::uint64_t nanoseconds, std::uint64_t percent)
        : m_most(nanoseconds), m_percent(percent), m_left(nanoseconds) {}

    /// Takes all of the cost, or none.
    bool take(std::uint64_t nanoseconds, std::uint64_t now);

private:
    std::uint64_t m_most;
    std::uint64_t m_percent;
    std::mutex m_mutex;
    std::uint64_t m_left;
    std::uint64_t m_updated = 0;
};

} // namespace kdbg::cupti
