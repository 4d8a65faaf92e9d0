#include "collectors/cupti/calls/rations.h"

#include <algorithm>

namespace kdbg::cupti {
namespace {

/// Each call takes room in the session, and time to check, however few its indices.
constexpr std::uint64_t kLeastCostOfIndices = 16 << 10;

} // namespace

std::uint64_t Rations::available() const {
    const std::uint64_t left = m_control.budgetLeft;
    return left - std::min(left, m_setAside + m_control.budget / 8);
}

bool Rations::grantSnapshot(const std::string& kernel, std::uint64_t bytes, bool isFirstOfShape) {
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t budget = m_control.budget;
    const auto taken = m_byKernel.find(kernel);
    // Each takes only a part of what is left, so there is always room for a smaller one.
    const bool isGranted = taken == m_byKernel.end()
                               ? bytes <= available() / 4
                               : taken->second + 4 * bytes <= budget / 16 && 4 * bytes + budget / 2 <= available() &&
                                     (isFirstOfShape || bytes <= budget / 1024);
    if (isGranted) {
        m_byKernel[kernel] += bytes;
        m_setAside += bytes;
    }
    return isGranted;
}

bool Rations::grantFirstIndices(std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    const bool isGranted = bytes <= available() / 2;
    m_setAside += isGranted ? bytes : 0;
    return isGranted;
}

void Rations::release(std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    m_setAside -= bytes;
}

bool Rations::allowsFurtherIndices(std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t total = m_furtherIndices + std::max(bytes, kLeastCostOfIndices);
    const bool isAllowed = total <= m_control.budget / 4 && bytes <= available() / 4;
    m_furtherIndices = isAllowed ? total : m_furtherIndices;
    return isAllowed;
}

bool TimeAllowance::take(std::uint64_t nanoseconds, std::uint64_t now) {
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t passed = now - std::min(now, m_updated);
    m_updated += passed;
    const std::uint64_t left = std::min(m_most, m_left + passed / 100 * m_percent);
    m_left = left - (nanoseconds <= left ? nanoseconds : 0);
    return nanoseconds <= left;
}

} // namespace kdbg::cupti
