// Compares two programs whose tiles do not line up. Their cells cannot be paired by place, but the same elements must
// be loaded, and most variables must take the same values, however the work is divided.

#include "core/explain/against/trail.h"
#include "core/explain/chain/statement.h"
#include "core/explain/trace/dependences.h"
#include "core/tensor/codes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <unordered_map>

namespace kdbg::explain {
namespace {

/// Differences in what was loaded are taken to grow by no more than this.
constexpr double kMostGrowth = 100;
constexpr std::size_t kMostMissesChecked = 64;

/// A variable, or an access.
using Place = std::pair<ir::ValueId, ir::OpId>;

struct Contributions {
    Contributions(const CellFlow& ownFlow, std::span<const Cell> stores)
        : flow(ownFlow), sets(dependencesOf(flow, stores, Reach::Contributions)) {
        for (const auto& [event, numbers] : sets) {
            const Place place = placeOf(event);
            for (const std::uint32_t number : numbers) {
                cells[place].push_back({event, number});
            }
        }
    }

    Place placeOf(EventId event) const {
        const Event& own = flow.trace()[event];
        return {own.value, own.isAccess() ? own.op : ir::OpId::None};
    }

    /// The unmasked lanes of a load, by the offsets of their elements.
    std::unordered_map<std::int64_t, Cell> lanesByOffset(const Place& load) const {
        std::unordered_map<std::int64_t, Cell> lanes;
        for (const Cell lane : cells.contains(load) ? cells.at(load) : std::vector<Cell>()) {
            if (const Element element = flow.elementOf(lane); !element.isMasked && element.offset) {
                lanes.emplace(*element.offset, lane);
            }
        }
        return lanes;
    }

    /// Whether any load of the program reads it, for this cell or another.
    bool loads(const Element& element) const {
        const auto& arguments = flow.trace().call().arguments;
        const auto argument = std::ranges::find(arguments, element.tensor, &session::Argument::name);
        if (argument == arguments.end() || !argument->address) {
            return true;
        }
        const std::uint64_t address =
            *argument->address + static_cast<std::uint64_t>(*element.offset) * bytesOf(argument->type);
        return std::ranges::any_of(flow.trace().accesses(),
                                   [&](EventId access) { return !flow.lanesAt(access, address).empty(); });
    }

    /// The cells of a variable that are not zero, in the order of their values.
    std::vector<std::pair<Value, Cell>> valuesOf(const Place& variable) const {
        std::vector<std::pair<Value, Cell>> values;
        for (const Cell cell : cells.contains(variable) ? cells.at(variable) : std::vector<Cell>()) {
            if (const Value value = flow.valueOf(cell);
                value.real != 0 && value.real != -std::numeric_limits<double>::infinity()) {
                values.emplace_back(value, cell);
            }
        }
        std::ranges::sort(values, {}, [](const auto& it) {
            return std::isnan(it.first.real) ? std::numeric_limits<double>::infinity() : it.first.real;
        });
        return values;
    }

    const CellFlow& flow;
    CellSets sets;
    std::map<Place, std::vector<Cell>> cells;
};

class ContributionComparison {
public:
    ContributionComparison(const ProgramPair& pair, std::span<const Cell> stores, std::span<const Cell> goodStores,
                           bool areWhole)
        : m_pair(pair), m_own(*pair.own, stores), m_good(*pair.good, goodStores),
          m_store{&pair, stores.back(), goodStores.back()}, m_areWhole(areWhole) {}

    Trails run() && {
        std::set<Place> done;
        for (const auto& [event, numbers] : m_own.sets) {
            const Cell first{event, numbers.front()};
            const Place place = m_own.placeOf(event);
            const bool isPartial = dependsOnTiles(first) || m_partialPlaces.contains(place);
            if (m_pair.forward.isPairable(event) && done.insert(place).second && !m_trails.ending) {
                m_own.flow.eventOf(first).isAccess() ? compareLoad(first) : compareVariable(first, isPartial);
            }
            if ((isPartial || m_partialPlaces.contains(place)) && !m_wholePlaces.contains(place)) {
                m_partial.insert(event);
            }
        }
        if (!m_trails.ending) {
            endWithoutPair(m_store);
        }
        return std::move(m_trails);
    }

private:
    /// Whether it holds what a loop has summed so far, or comes from that.
    bool dependsOnTiles(Cell cell) const {
        const std::vector<Input> inputs = m_own.flow.derive(cell).inputs;
        const bool isCarried = isBetween(m_own.flow.kindOf(cell), triton::Op::For, triton::Op::While);
        return isCarried ||
               std::ranges::any_of(inputs, [&](const Input& it) { return m_partial.contains(it.cell.event); });
    }

    /// An element that one side's cell uses, and that the other's program never loads.
    static std::optional<Cell> strangerAmong(const std::unordered_map<std::int64_t, Cell>& used,
                                             const Contributions& user,
                                             const std::unordered_map<std::int64_t, Cell>& known,
                                             const Contributions& other) {
        std::vector<Cell> misses;
        for (const auto& [offset, lane] : used) {
            if (!known.contains(offset)) {
                misses.push_back(lane);
            }
        }
        std::ranges::sort(misses);
        const std::size_t stride = misses.size() / kMostMissesChecked + 1;
        for (std::size_t at = 0; at < misses.size(); at += stride) {
            if (!other.loads(user.flow.elementOf(misses[at]))) {
                return misses[at];
            }
        }
        return std::nullopt;
    }

    void compareLoad(Cell first) {
        const Place place = m_own.placeOf(first.event);
        if (m_own.flow.laneOf(first).kind != interpreter::Access::Kind::Load) {
            return;
        }
        const auto lanes = m_own.lanesByOffset(place);
        const auto goodLanes =
            m_good.lanesByOffset({ir::ValueId::None, m_pair.forward.kernels().counterpartOf(place.second)});
        const std::optional<SourcePlace> source = m_own.flow.trace().statementOf(first.event);
        const std::optional<Cell> missed = m_areWhole ? strangerAmong(goodLanes, m_good, lanes, m_own) : std::nullopt;
        if (const std::optional<Cell> lane =
                m_areWhole ? strangerAmong(lanes, m_own, goodLanes, m_good) : std::nullopt) {
            m_trails.ending = {.source = source,
                               .message =
                                   fmt::format("it reads {}, which the good session does not read for this cell{}.",
                                               textOf(m_own.flow.elementOf(*lane)),
                                               missed ? "; that reads " + textOf(m_good.flow.elementOf(*missed)) : ""),
                               .spots = {{.pair = &m_pair, .cell = *lane}},
                               .isInconclusive = true};
            // The right elements may have been loaded, and their result stored in the wrong place.
            if (!firstEditBehind(*lane) && m_pair.isEdited(m_store.cell)) {
                blameEdit(m_store.cell.event);
                m_trails.ending->spots.clear();
            }
            return;
        }
        if (missed && m_missed.empty()) {
            m_missed = fmt::format(" The good session also reads {}.", textOf(m_good.flow.elementOf(*missed)));
        }
        Spot widest{.pair = &m_pair, .distance = 0};
        for (const auto& [offset, lane] : lanes) {
            const auto good = goodLanes.find(offset);
            const double distance = good == goodLanes.end() ? 0 : m_pair.distance(lane, good->second);
            if (std::pair(distance, widest.cell) > std::pair(widest.distance, lane) && distance > 0) {
                widest = {&m_pair, lane, good->second, distance};
            }
        }
        if (widest.distance > 0) {
            m_noise = std::max(m_noise, widest.distance);
            m_trails.spots.push_back(widest);
            std::ranges::stable_sort(m_trails.spots, std::greater(), &Spot::distance);
        }
    }

    bool isPlain(const Value& value, const Value& good) const {
        return relativeDistance(value, good) > std::min(m_noise * kMostGrowth, 0.5);
    }

    void compareVariable(Cell first, bool isPartial) {
        const Event& event = m_own.flow.eventOf(first);
        if (!m_areWhole || !tensor::isFloat(m_own.flow.valueOf(first).type)) {
            return;
        }
        const Place place = m_own.placeOf(first.event);
        const auto values = m_own.valuesOf(place);
        const auto goodValues = m_good.valuesOf({m_pair.forward.kernels().counterpartOf(event.value), ir::OpId::None});
        const bool isInLoop = event.iteration >= 0;
        if (!isInLoop && !isPartial && values.size() > goodValues.size()) {
            m_trails.ending = {.source = m_own.flow.trace().statementOf(first.event),
                               .message =
                                   fmt::format("{} cells of {} contribute to the result, and {} in the good session.",
                                               values.size(), m_own.flow.nameOf(first), goodValues.size()),
                               .spots = {{.pair = &m_pair, .cell = m_own.cells.at(place).back()}}};
            return;
        }
        if (values.size() != goodValues.size() || (isInLoop && isPartial)) {
            m_partialPlaces.insert(place);
            return;
        }
        m_wholePlaces.insert(place);
        for (std::size_t at = 0; at < values.size() && !m_trails.ending; ++at) {
            if (isPlain(values[at].first, goodValues[at].first)) {
                const Spot spot{&m_pair, values[at].second, goodValues[at].second};
                isPartial || !m_missed.empty() ? endWithoutPair(spot) : end(spot);
            }
        }
    }

    void end(const Spot& spot) {
        m_trails.ending = endingAt(spot, nullptr);
        m_trails.ending->spots.insert(m_trails.ending->spots.begin(), spot);
    }

    /// The values on the way to the spot could not be compared, so the first edited line among them is the suspect.
    void endWithoutPair(const Spot& spot) {
        end(spot);
        if (!m_areWhole) {
            m_trails.ending = {
                .source = m_own.flow.trace().statementOf(spot.cell.event),
                .message = fmt::format("the programs that update {} leave another total than in the good session.",
                                       textOf(m_own.flow.elementOf(spot.cell))),
                .spots = {spot}};
        }
        m_trails.ending->message += m_missed;
        const std::optional<EventId> edit = firstEditBehind(spot.cell);
        if (!edit) {
            m_trails.ending->message += " The work is divided differently, so the cause may lie earlier.";
            m_trails.ending->isInconclusive = !m_areWhole;
        } else if (m_own.flow.trace().statementOf(*edit) != m_trails.ending->source) {
            blameEdit(*edit);
        }
    }

    void blameEdit(EventId edit) {
        Ending& ending = *m_trails.ending;
        ending.message = fmt::format("the work is divided differently, so this is inferred: it is the first edited "
                                     "line that bears on line {}. There, {}",
                                     ending.source.value_or(SourcePlace()).line, ending.message);
        ending.source = m_own.flow.trace().statementOf(edit);
    }

    /// Among the cell's statement and those that it depends on, but for variables that have been found to agree.
    std::optional<EventId> firstEditBehind(Cell cell) const {
        std::set<std::optional<SourcePlace>> seen;
        for (const auto& entry : dependencesOf(m_own.flow, std::array{cell}, Reach::Everything)) {
            const EventId event = entry.first;
            const bool isSuspect = event == cell.event || (!m_own.flow.nameOf({event, 0}).empty() &&
                                                           !m_wholePlaces.contains(m_own.placeOf(event)));
            if (isSuspect && seen.insert(m_own.flow.trace().statementOf(event)).second && m_pair.isEdited({event, 0})) {
                return event;
            }
        }
        return std::nullopt;
    }

    const ProgramPair& m_pair;
    Contributions m_own;
    Contributions m_good;
    Spot m_store;
    bool m_areWhole;
    Trails m_trails;
    /// Values that rightly depend on how the work is divided, and variables that have been found not to.
    std::set<EventId> m_partial;
    std::set<Place> m_partialPlaces;
    std::set<Place> m_wholePlaces;
    /// The largest relative difference in what both load.
    double m_noise = 0;
    std::string m_missed;
};

} // namespace

Trails compareContributions(const ProgramPair& pair, std::span<const Cell> stores, std::span<const Cell> goodStores,
                            bool areWhole) {
    return ContributionComparison(pair, stores, goodStores, areWhole).run();
}

} // namespace kdbg::explain
