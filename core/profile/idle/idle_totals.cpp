#include "core/profile/idle/idle_totals.h"

#include "core/session/host_work.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace kdbg::profile {
namespace {

class IdleTally {
public:
    void add(const IdlePiece& piece) {
        Entry& entry = entryOf(piece.blame);
        entry.total.ns += piece.time.length();
        entry.total.gaps += std::exchange(entry.latest, piece.next) == piece.next ? 0 : 1;
        if (piece.time.length() > entry.longest) {
            entry.longest = piece.time.length();
            entry.total.example = piece.next;
        }
        if (piece.overlappableNs > 0) {
            IdleTotal& wait = entryOf(piece.wait).total;
            wait.overlappableNs += piece.overlappableNs;
            wait.example = wait.ns == 0 ? piece.next : wait.example;
        }
    }

    std::vector<IdleTotal> totals() const {
        std::vector<IdleTotal> all;
        all.reserve(m_entries.size());
        for (const auto& [key, entry] : m_entries) {
            all.push_back(entry.total);
        }
        std::ranges::sort(all, {}, [](const IdleTotal& total) { return std::pair(-total.ns, total.blame); });
        return all;
    }

private:
    struct Entry {
        IdleTotal total;
        std::int64_t longest = 0;
        std::optional<LaunchId> latest;
    };

    Entry& entryOf(const Blame& blame) {
        const std::uint64_t site = blame.site ? indexOf(*blame.site) + 1 : 0;
        return m_entries.try_emplace(site << 16U | indexOf(blame.cause) << 8U | indexOf(blame.detail), Entry{{blame}})
            .first->second;
    }

    std::unordered_map<std::uint64_t, Entry> m_entries;
};

} // namespace

GpuTime measureGpuTime(const Recording& recording, const GpuRun& run) {
    GpuTime time;
    IdleTally tally;
    explainGaps(recording, run, [&](const IdlePiece& piece) {
        const bool isSteady = run.isSteady(piece.time.begin);
        (isSteady ? time.steadyIdle : time.otherIdle)[indexOf(piece.blame.cause)] += piece.time.length();
        if (isSteady) {
            tally.add(piece);
        }
    });
    time.idle = tally.totals();
    time.steadyBusy = run.steadyNs() - std::reduce(time.steadyIdle.begin(), time.steadyIdle.end());
    time.otherBusy = run.time.length() - run.steadyNs() - std::reduce(time.otherIdle.begin(), time.otherIdle.end());
    std::int64_t inCollectives = time.steadyIdle[indexOf(IdleCause::Collective)];

    const session::Session& session = recording.session;
    std::vector<bool> isCollective;
    isCollective.reserve(session.kernels.size());
    for (const session::Kernel& kernel : session.kernels) {
        isCollective.push_back(kernel.name.starts_with("nccl"));
    }
    for (const LaunchId id : run.launches) {
        if (const timeline::Launch& launch = session.launches[id]; run.isSteady(launch.start)) {
            const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel;
            const std::optional<std::size_t> call = recording.issuerOf(id);
            const bool isOfGraph =
                launch.graphNode != 0 || (call && (*session.host)[session.host->calls[*call].function].kind ==
                                                      session::HostCallKind::GraphLaunch);
            ++time.steadyLaunches;
            time.graphLaunches += isOfGraph ? 1 : 0;
            inCollectives += kernel && isCollective[indexOf(*kernel)] ? launch.duration : 0;
        }
    }
    if (session.host || inCollectives > 0) {
        time.collectiveNs = inCollectives;
    }
    return time;
}

} // namespace kdbg::profile
