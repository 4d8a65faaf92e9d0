#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace kdbg::cupti {

/// A moment on the host: its time, and CUPTI's correlation id of the last launch before it.
struct Moment {
    std::uint64_t time = 0;
    std::uint32_t correlation = 0;
};

/// When a switch was on. Records arrive long after their work was issued, and are sorted by this.
class Periods {
public:
    void set(bool isOn, Moment moment) {
        if (isOn != (m_changes.size() % 2 == 1)) {
            moment.correlation = std::max(moment.correlation, m_changes.empty() ? 0 : m_changes.back().correlation);
            m_changes.push_back(moment);
        }
    }

    bool holdsKernel(std::uint32_t correlation) const { return holdsCopy(correlation, UINT64_MAX); }

    /// Only launches are followed on the host, so between two of them a copy or memset is placed by its start.
    bool holdsCopy(std::uint32_t correlation, std::uint64_t start) const {
        const auto next = std::ranges::partition_point(
            m_changes, [&](const Moment& change) { return correlation > change.correlation && start >= change.time; });
        return (next - m_changes.begin()) % 2 == 1;
    }

private:
    std::vector<Moment> m_changes;
};

} // namespace kdbg::cupti
