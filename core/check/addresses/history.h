#pragma once

#include "core/analysis/calls/kernel_code.h"
#include "core/check/run/byte_set.h"

#include <mutex>
#include <set>

namespace kdbg::check {

/// What the check of one launch needs to know of a session's other launches. Any thread may use it.
class History {
public:
    History(const session::Session& session, double seconds, const Progress& progress);

    const std::vector<analysis::RecordedCall>& calls() const { return m_calls; }
    /// The TTIR, or else the TTGIR; null if there is neither.
    std::shared_ptr<const analysis::KernelCode> codeOf(KernelId kernel);
    std::shared_ptr<const analysis::KernelCode> ttgirOf(KernelId kernel);

    /// What earlier launches have written to the argument's storage, at the argument's addresses. Absent unless the
    /// storage began without values and all of that is known.
    std::optional<ByteSet> writtenSinceAllocation(const session::Argument& argument);
    /// Whether another launch goes on to write to that storage before anything else does.
    bool isContinued(const analysis::RecordedCall& call, const session::Argument& argument) const;
    /// What the launches just before and after this one write in the range, a set for each.
    std::vector<ByteSet> writtenAround(const analysis::RecordedCall& call, const ByteRange& range);

private:
    std::shared_ptr<const analysis::KernelCode> cachedCode(KernelId kernel, bool isTtgir);
    std::optional<ByteSet> writtenBy(const analysis::RecordedCall& call, const session::Argument& argument);

    const session::Session& m_session;
    double m_seconds;
    const Progress& m_progress;
    std::vector<analysis::RecordedCall> m_calls;
    std::map<CallId, const analysis::RecordedCall*> m_callsById;
    std::set<std::pair<CallId, std::uint32_t>> m_continued;
    std::mutex m_mutex;
    std::map<std::pair<KernelId, bool>, std::shared_ptr<const analysis::KernelCode>> m_codes;
    std::map<const session::Argument*, std::optional<ByteSet>> m_written;
};

} // namespace kdbg::check
