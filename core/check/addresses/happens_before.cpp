#include "core/check/addresses/happens_before.h"

namespace kdbg::check {
namespace {

constexpr std::uint64_t kMostSearchSteps = 20'000'000;

} // namespace

HappensBefore::HappensBefore(const Subject& subject, const AccessLog& log) {
    for (const Touch& touch : log.communicates() ? std::span(log.touches()) : std::span<const Touch>()) {
        const triton::GlobalAccess& access = *touch.event->access;
        // A program that drops the result has not waited for anything: it only happened to come later.
        const bool acquires = access.ordering.acquires &&
                              (triton::kindOf(subject.module, access.op) == triton::Op::AtomicPoll ||
                               std::ranges::any_of(subject.module.results(access.op), [&](ir::ValueId result) {
                                   return !subject.module.uses(result).empty();
                               }));
        if (acquires || access.ordering.releases) {
            m_all.push_back(
                {touch.event->time, touch.event->spot.program, touch.range, acquires, access.ordering.releases});
        }
    }
    std::ranges::stable_sort(m_all, {}, &Handover::time);
    for (std::size_t at = 0; at < m_all.size(); ++at) {
        if (m_all[at].releases) {
            m_releases[m_all[at].program].push_back(at);
        }
        if (m_all[at].acquires) {
            m_acquires[m_all[at].program].push_back(at);
        }
    }
}

bool HappensBefore::orders(const Event& earlier, const Event& later) {
    if (m_all.empty()) {
        return false;
    }
    const auto timeOf = [&](std::size_t at) { return m_all[at].time; };
    const std::vector<std::size_t>& releases = m_releases[earlier.spot.program];
    const std::vector<std::size_t>& acquires = m_acquires[later.spot.program];
    const auto release = std::ranges::lower_bound(releases, earlier.time, {}, timeOf);
    const auto afterAcquire = std::ranges::upper_bound(acquires, later.time, {}, timeOf);
    if (release == releases.end() || afterAcquire == acquires.begin() || *release >= *std::prev(afterAcquire)) {
        return false;
    }
    // Nearly always, the two use one lock or counter.
    constexpr std::ptrdiff_t kNear = 4;
    for (const std::size_t given : std::span(release, std::min(kNear, releases.end() - release))) {
        for (const std::size_t taken :
             std::span(afterAcquire - std::min(kNear, afterAcquire - acquires.begin()), afterAcquire)) {
            if (given < taken && m_all[given].range.meets(m_all[taken].range)) {
                return true;
            }
        }
    }
    const auto [entry, isNew] = m_known.try_emplace({*release, *std::prev(afterAcquire)});
    return entry->second = isNew ? search(*release, *std::prev(afterAcquire)) : entry->second;
}

bool HappensBefore::search(std::size_t release, std::size_t acquire) {
    m_steps += acquire - release;
    std::set informed{m_all[release].program};
    ByteSet released;
    for (std::size_t at = release; at <= acquire && !hasGivenUp(); ++at) {
        const Handover& handover = m_all[at];
        if (handover.acquires && released.meets(handover.range)) {
            informed.insert(handover.program);
        }
        if (handover.releases && informed.contains(handover.program)) {
            released.add(handover.range);
        }
    }
    return hasGivenUp() || informed.contains(m_all[acquire].program);
}

bool HappensBefore::hasGivenUp() const {
    return m_steps > kMostSearchSteps;
}

} // namespace kdbg::check
