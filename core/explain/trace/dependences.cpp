#include "core/explain/trace/dependences.h"

#include <algorithm>
#include <limits>
#include <set>

namespace kdbg::explain {
namespace {

bool writesMemory(const ProgramTrace& trace, EventId access) {
    return (triton::rowOf(trace.kernel().kindOf(trace[access].op)).effects & triton::WritesGlobal) != 0;
}

/// Leaves only the data, and of that only the terms that are neither zero nor a masked-out `-inf`.
void keepContributions(const CellFlow& flow, Derivation& derivation) {
    std::vector<std::int32_t> idle;
    for (const Input& input : derivation.inputs) {
        const Value value = input.term < 0 ? Value() : flow.valueOf(input.cell);
        if (value.isKnown() && (value.real == 0 || (value.real == -std::numeric_limits<double>::infinity() &&
                                                    derivation.kind != Derivation::Kind::Dot))) {
            idle.push_back(input.term);
        }
    }
    std::erase_if(derivation.inputs, [&](const Input& input) {
        return (input.role != Input::Role::Data && input.role != Input::Role::Memory) ||
               std::ranges::binary_search(idle, input.term);
    });
}

/// The parameters through which the program writes, as Tile::origin names them.
std::set<std::uint16_t> writtenOrigins(const CellFlow& flow) {
    std::set<std::uint16_t> origins;
    for (const EventId access : flow.trace().accesses()) {
        if (writesMemory(flow.trace(), access)) {
            origins.insert(flow.laneOf({access, 0}).origin);
        }
    }
    return origins;
}

} // namespace

CellSets dependencesOf(const CellFlow& flow, std::span<const Cell> results, Reach reach, const Progress& progress) {
    const std::set<std::uint16_t> written = writtenOrigins(flow);
    CellSets sets;
    std::ranges::for_each(results, [&](Cell cell) { sets[cell.event].push_back(cell.number); });
    Derivation derivation;
    // Inputs come earlier, so an event's set is complete when its turn comes.
    for (auto next = sets.end(); next != sets.begin();) {
        auto& [event, numbers] = *--next;
        progress.report("Following the cell", Progress::kUnknown);
        std::ranges::sort(numbers);
        numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
        for (const std::uint32_t number : numbers) {
            flow.derive({event, number}, derivation);
            if (reach == Reach::Contributions) {
                keepContributions(flow, derivation);
            }
            const Lane lane = derivation.kind == Derivation::Kind::Access ? flow.laneOf({event, number}) : Lane();
            if (lane.address && !lane.isMasked && lane.kind != interpreter::Access::Kind::Store &&
                written.contains(lane.origin)) {
                for (const Cell store : storesBefore(flow, event, *lane.address)) {
                    derivation.inputs.push_back({store});
                }
            }
            for (const Input& input : derivation.inputs) {
                std::vector<std::uint32_t>& earlier = sets[input.cell.event];
                if (earlier.empty() || earlier.back() != input.cell.number) {
                    earlier.push_back(input.cell.number);
                }
            }
        }
    }
    return sets;
}

std::vector<Cell> storesBefore(const CellFlow& flow, EventId before, std::uint64_t address) {
    const std::span<const EventId> all = flow.trace().accesses();
    std::vector<Cell> stores;
    for (auto access = std::ranges::lower_bound(all, before); access != all.begin();) {
        if (!writesMemory(flow.trace(), *--access)) {
            continue;
        }
        const std::vector<Cell> lanes = flow.lanesAt(*access, address);
        stores.insert(stores.end(), lanes.rbegin(), lanes.rend());
        if (!lanes.empty() && flow.laneOf(lanes.front()).kind == interpreter::Access::Kind::Store) {
            break;
        }
    }
    std::ranges::reverse(stores);
    return stores;
}

} // namespace kdbg::explain
