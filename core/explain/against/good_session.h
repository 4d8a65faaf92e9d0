#pragma once

#include "core/explain/against/trail.h"
#include "core/explain/chain/launches.h"
#include "core/explain/chain/statement.h"

#include <set>

namespace kdbg::explain {

/// Compares the history of cells with that in a session of a working version.
class GoodSession {
public:
    GoodSession(Launches& own, const session::Session& good);

    /// The same element in the good session's snapshot of the same launch.
    std::optional<Location> counterpartOf(const Location& location) const;

    /// Follows what differs backwards, to the first value whose own inputs agree. The ending's spots lead there from
    /// the store. Absent if nothing differs by more than rounding explains.
    std::optional<Ending> firstDifference(const Location& location, const Location& goodLocation);

    /// Adds the good session's values to a step, where it has them.
    void annotate(const CellFlow& flow, Cell cell, std::optional<Cell> goodCell, Statement& statement) const;

private:
    const ProgramPair& pairOf(LaunchId launch, const Dim3& program, LaunchId goodLaunch, const Dim3& goodProgram);
    Trails trailsFrom(const Spot& spot);
    Trails trailsAcross(const Writer& writer, const Writer& goodWriter, const std::string& what);
    Trails trailsOfStores(std::span<const Store> stores, std::span<const Store> goodStores);
    /// Compares a store of one side with what the other side does in the same program and lane.
    Trails trailsInPlace(const Store& store, Side side);

    Launches& m_own;
    Launches m_good;
    std::map<LaunchId, LaunchId> m_launches;
    std::map<std::pair<const CellFlow*, const CellFlow*>, std::unique_ptr<ProgramPair>> m_pairs;
    /// For each of the session's programs, the pair that was last used.
    std::map<const CellFlow*, const ProgramPair*> m_latestPairs;
    std::size_t m_crossings = 0;
};

} // namespace kdbg::explain
