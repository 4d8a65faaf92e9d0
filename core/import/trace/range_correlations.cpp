#include "core/import/trace/range_correlations.h"

#include <algorithm>

namespace kdbg::importer::trace {
namespace {

/// Driver calls that issued launches.
class IssuingCalls {
public:
    void add(const timeline::Range& call) { m_calls.emplace_back(call.start, call.firstCorrelation); }

    void finish() {
        std::ranges::sort(m_calls);
        m_tree.resize(2 * m_calls.size());
        for (std::size_t node = m_tree.size(); node-- > 1;) {
            const bool isLeaf = node >= m_calls.size();
            const std::uint32_t correlation = isLeaf ? m_calls[node - m_calls.size()].second : 0;
            m_tree[node] = isLeaf ? Bounds{correlation, correlation} : m_tree[2 * node].with(m_tree[2 * node + 1]);
        }
    }

    void giveCorrelations(timeline::Range& range) const {
        const auto leafAt = [&](std::int64_t time) {
            const auto call = std::ranges::lower_bound(m_calls, time, {}, [](const auto& it) { return it.first; });
            return m_calls.size() + static_cast<std::size_t>(call - m_calls.begin());
        };
        Bounds bounds;
        for (std::size_t left = leafAt(range.start), right = leafAt(range.end()); left < right; left /= 2, right /= 2) {
            bounds = left % 2 == 1 ? bounds.with(m_tree[left++]) : bounds;
            bounds = right % 2 == 1 ? bounds.with(m_tree[--right]) : bounds;
        }
        if (bounds.last != 0) {
            range.firstCorrelation = bounds.first;
            range.lastCorrelation = bounds.last;
        }
    }

private:
    struct Bounds {
        std::uint32_t first = UINT32_MAX;
        std::uint32_t last = 0;

        Bounds with(Bounds other) const { return {std::min(first, other.first), std::max(last, other.last)}; }
    };

    /// The start and the correlation of each. Calls from several threads need not have both in one order.
    std::vector<std::pair<std::int64_t, std::uint32_t>> m_calls;
    /// A segment tree, whose second half is the calls.
    std::vector<Bounds> m_tree;
};

/// For each process, sorted.
std::vector<std::vector<std::uint32_t>> launchedCorrelations(const session::Session& session) {
    std::vector<std::vector<std::uint32_t>> launched(session.processes.size());
    for (const timeline::Launch& launch : session.launches.all()) {
        if (launch.correlation != 0) {
            launched[indexOf(session.launches.trackOf(launch).process)].push_back(launch.correlation);
        }
    }
    for (std::vector<std::uint32_t>& correlations : launched) {
        std::ranges::sort(correlations);
    }
    return launched;
}

} // namespace

void inferRangeCorrelations(session::Session& session) {
    timeline::RangeTable& ranges = session.ranges;
    if (std::ranges::none_of(ranges.all(), &timeline::Range::lastCorrelation)) {
        return;
    }
    const auto launched = launchedCorrelations(session);
    std::vector<IssuingCalls> byThread(ranges.tracks().size());
    std::vector<IssuingCalls> byProcess(session.processes.size());
    for (const timeline::Range& range : ranges.all()) {
        const std::size_t process = indexOf(ranges.trackOf(range).process);
        if (range.firstCorrelation != 0 && std::ranges::binary_search(launched[process], range.firstCorrelation)) {
            byThread[indexOf(range.track)].add(range);
            byProcess[process].add(range);
        }
    }
    std::ranges::for_each(byThread, &IssuingCalls::finish);
    std::ranges::for_each(byProcess, &IssuingCalls::finish);
    for (timeline::Range& range : ranges.edit()) {
        if (range.lastCorrelation == 0) {
            const bool isAnnotation = ranges.labelOf(range).category == "user_annotation";
            (isAnnotation ? byProcess[indexOf(ranges.trackOf(range).process)] : byThread[indexOf(range.track)])
                .giveCorrelations(range);
        }
    }
}

} // namespace kdbg::importer::trace
