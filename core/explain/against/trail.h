#pragma once

#include "core/explain/against/program_pair.h"

// What the search for the first difference passes between its parts.
namespace kdbg::explain {

struct Trails;

/// A cell that differs from its counterpart.
struct Spot {
    const ProgramPair* pair = nullptr;
    Cell cell;
    /// Its event is None where the good session has no one cell in its place.
    Cell goodCell;
    /// As ProgramPair::distance().
    double distance = 1;
    /// The terms through which the spot before it uses this one, by the result of each reduction or dot.
    std::map<Cell, std::int64_t> terms;
    /// For its step.
    std::string note;
    /// What lies behind it, if that is known already.
    std::shared_ptr<const Trails> found;
};

/// Where a search ends, if not at a spot whose inputs all agree.
struct Ending {
    std::optional<SourcePlace> source;
    /// A sentence or two, which can follow "first difference: ".
    std::string message;
    /// These lead to it.
    std::vector<Spot> spots;
    /// For what is no cell of the session's, such as a loop that ends too soon.
    std::optional<Step> step;
    /// It lies outside the kernels that kdbg can look into, so a difference inside one is the better answer.
    bool isOutside = false;
    /// Of compareContributions(): a store that has gone astray, or another grid, would explain it as well.
    bool isInconclusive = false;
};

/// What a difference may come from. The ending holds if none of the spots leads anywhere.
struct Trails {
    std::vector<Spot> spots;
    std::optional<Ending> ending;
};

/// Follows the trails to the first spot whose inputs agree, or to another ending. Absent if all turn out to be
/// rounding.
std::optional<Ending> searchTrails(Trails first, std::function<Trails(const Spot&)> trailsFrom);

enum class Side : std::uint8_t { Own, Good };

/// Walks back from these cells of one side to the nearest that have counterparts, and returns those that differ. The
/// plainly different come first, the earliest of them before the others.
std::vector<Spot> differingAmong(const ProgramPair& pair, Side side, std::span<const Input> inputs, Cell user);

/// What is wrong at a spot whose inputs all agree. `user` is the spot before it, if there is one.
Ending endingAt(const Spot& spot, const Spot* user);

/// For a store that only one side runs: the condition or the loop that decides that.
Trails whyOnlyOneRuns(const ProgramPair& pair, Side side, Cell store);

/// For programs whose tiles do not line up, compares for each variable the values that contribute to the two stores.
/// Unless `areWhole`, other programs add to the element too, so only what both programs load can be compared.
Trails compareContributions(const ProgramPair& pair, std::span<const Cell> stores, std::span<const Cell> goodStores,
                            bool areWhole);

} // namespace kdbg::explain
