#pragma once

#include "collectors/cupti/calls/call_table.h"
#include "collectors/cupti/calls/copier.h"
#include "collectors/cupti/calls/rations.h"

#include <deque>
#include <set>

namespace kdbg::cupti {

/// One tensor as it was before an autotuner's trials, and as the real launch got it.
struct TrialCopies {
    std::size_t value = 0;
    std::shared_ptr<const HostCopy> first;
    std::shared_ptr<const HostCopy> last;
};

/// A launch of which data is being copied.
struct CopiedLaunch {
    enum class Aim : std::uint8_t {
        /// Only its indices are copied, if it has any.
        Indices,
        Snapshot,
        /// All is copied, and stored only if something then goes wrong.
        Recent,
        /// Something has gone wrong, and what the launch has left is copied long after it.
        Rescue,
    };

    Description description;
    AlikeLaunches* alike = nullptr;
    /// The call of which it is the first launch, if there is one yet.
    std::uint32_t call = 0;
    Aim aim = Aim::Indices;
    /// What Rations has set aside for it.
    std::uint64_t granted = 0;
    std::unique_ptr<HostCopy> before;
    std::unique_ptr<HostCopy> after;
    std::vector<TrialCopies> trials;
    bool isBeforeTaken = false;
    bool isBeforeStored = false;
};

/// One of the latest launches, whether or not anything of it is being copied.
struct RememberedLaunch {
    std::uint64_t ticket = 0;
    Description description;
    Selection tensors;
    AlikeLaunches* alike = nullptr;
    /// The call of which it was the first launch from the start, if any.
    std::uint32_t call = 0;
    std::weak_ptr<Copier> copier;
    CUstream stream = nullptr;
};

/// Decides which of the copies are worth keeping once they have arrived, and stores those. Launching threads only hand
/// launches over; the rest happens in update(), on any thread.
class Keeper {
public:
    Keeper(Recorder& recorder, CallTable& calls, Rations& rations)
        : m_recorder(recorder), m_calls(calls), m_rations(rations) {}

    void add(std::shared_ptr<CopiedLaunch> launch);
    /// For as long as a report of its NaNs may come. Returns its ticket, which counts from 1.
    std::uint64_t remember(const RememberedLaunch& launch);
    /// Makes room among the recent launches. False if there are none.
    bool dropOldestRecent();
    void dropAllRecent();

    /// Takes what has arrived. Returns whether more is on its way.
    bool update(std::span<const std::shared_ptr<Copier>> copiers);
    /// After a fault: stores what went into the launches that never finished.
    void keepUnfinished();
    /// After a failed comparison: stores the latest launches of that test. Returns those of them that were not copied,
    /// the latest first.
    std::vector<RememberedLaunch> keepRecent(const std::shared_ptr<const std::string>& test);

private:
    void takeBefore(CopiedLaunch& launch);
    void takeAfter(const std::shared_ptr<CopiedLaunch>& launch);
    void takeIndices(CopiedLaunch& launch, const Contents& before);
    void compareWithTrials(const CopiedLaunch& launch);
    /// False if the launch's other copies have yet to arrive.
    bool takeReport(std::uint64_t ticket, const char* data);
    void judgeNans(RememberedLaunch& launch, const Contents& before, const Contents& after, CopiedLaunch* whole);
    std::shared_ptr<CopiedLaunch> copiesOf(std::uint32_t correlation);
    bool storeWhole(CopiedLaunch& launch);
    /// Gives the launch a call of its own, unless `call` is one already. False if the budget has no room.
    bool store(const Description& launch, std::uint32_t& call, const Contents& before, const Contents& after,
               bool withScalars);

    Recorder& m_recorder;
    CallTable& m_calls;
    Rations& m_rations;

    /// For what launching threads reach.
    std::mutex m_mutex;
    std::vector<std::shared_ptr<CopiedLaunch>> m_pending;
    std::deque<std::shared_ptr<CopiedLaunch>> m_recent;
    std::vector<RememberedLaunch> m_remembered;
    std::uint64_t m_tickets = 0;

    /// Held while storing.
    std::mutex m_turn;
    std::map<const Signature*, int> m_nanLaunches;
    /// By correlation, the calls that launches have got with their data.
    std::unordered_map<std::uint32_t, std::uint32_t> m_lateCalls;
    /// The correlations of the launches whose After is stored.
    std::set<std::uint32_t> m_finished;
};

} // namespace kdbg::cupti
