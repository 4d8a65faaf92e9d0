#pragma once

#include "collectors/cupti/calls/call_table.h"
#include "collectors/cupti/calls/copier.h"
#include "collectors/cupti/calls/rations.h"

#include <deque>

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

/// Decides which of the copies are worth keeping once they have arrived, and stores those. Launching threads only hand
/// launches over; the rest happens in update(), on any thread.
class Keeper {
public:
    Keeper(Recorder& recorder, CallTable& calls, Rations& rations)
        : m_recorder(recorder), m_calls(calls), m_rations(rations) {}

    void add(std::shared_ptr<CopiedLaunch> launch);
    /// Remembers a launch for as long as a report of its NaNs may come. Returns the ticket for that.
    std::uint64_t expectReport(const Description& launch, const Selection& selection, AlikeLaunches& alike,
                               std::uint32_t call);
    /// Makes room among the recent launches. False if there are none.
    bool dropOldestRecent();

    /// Takes what has arrived. Returns whether more is on its way.
    bool update(std::span<const std::shared_ptr<Copier>> copiers);
    /// After a fault: stores what went into the launches that never finished.
    void keepUnfinished();
    /// After a failed comparison: stores the latest launches of that test.
    void keepRecent(const std::shared_ptr<const std::string>& test);

private:
    struct Searched {
        std::uint64_t ticket = 0;
        Description description;
        Selection selection;
        AlikeLaunches* alike = nullptr;
        std::uint32_t call = 0;
    };

    void takeBefore(CopiedLaunch& launch);
    void takeAfter(const std::shared_ptr<CopiedLaunch>& launch);
    void takeIndices(CopiedLaunch& launch, const Contents& before);
    void compareWithTrials(const CopiedLaunch& launch);
    /// False if the launch's other copies have yet to arrive.
    bool takeReport(std::uint64_t ticket, const char* data);
    void judgeNans(Searched& launch, const Contents& before, const Contents& after, CopiedLaunch* whole);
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
    std::vector<Searched> m_searched;
    std::uint64_t m_tickets = 0;

    /// Held while storing.
    std::mutex m_turn;
    std::map<const Signature*, int> m_nanLaunches;
};

} // namespace kdbg::cupti
