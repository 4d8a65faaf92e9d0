#include "core/explain/against/good_session.h"

#include "core/analysis/values/tensor_series.h"
#include "core/explain/chain/summaries.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"
#include "core/tensor/strided_indices.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::explain {
namespace {

/// Of loads that are followed into earlier launches. Most searches need one for each launch.
constexpr std::size_t kMostCrossings = 48;
constexpr std::size_t kMostRivalStores = 64;

bool isInGrid(const Dim3& program, const Dim3& grid) {
    return std::ranges::equal(program, grid, std::less());
}

Step stepOfLaunch(const session::Session& session, LaunchId launch, std::string note) {
    return {.kind = Step::Kind::Opaque,
            .launch = launch,
            .kernel = session.launches.setupOf(launch).kernel,
            .notes = {std::move(note)}};
}

bool hasAny(const Trails& trails) {
    return !trails.spots.empty() || trails.ending;
}

std::vector<Cell> lanesOfProgram(std::span<const Store> stores, const Dim3& program) {
    std::vector<Cell> lanes;
    for (const Store& store : stores) {
        if (store.program == program) {
            lanes.push_back(store.lane);
        }
    }
    return lanes;
}

Value totalOf(std::span<const Store> stores) {
    Value total = stores.back().value;
    for (const Store& store : stores.first(stores.back().isAtomic ? stores.size() - 1 : 0)) {
        total.real += store.value.real;
        total.integer = triton::evaluate(triton::Op::AddI, total.integer, store.value.integer, 64);
        total.error += store.value.error;
    }
    return total;
}

} // namespace

GoodSession::GoodSession(Launches& own, const session::Session& good)
    : m_own(own), m_good(good, own.progress()), m_launches(pairLaunches(own.session(), good)) {}

std::optional<Location> GoodSession::counterpartOf(const Location& location) const {
    const tensor::Tensor& own = *location.snapshot;
    const auto launch = m_launches.find(location.launch());
    const tensor::Tensor* best = nullptr;
    for (const tensor::Tensor& other : m_good.session().tensors) {
        if (launch != m_launches.end() && other.origin.launch == launch->second &&
            other.origin.source == own.origin.source &&
            (other.name == own.name || (!best && propertyOf(other, "position") == propertyOf(own, "position")))) {
            best = &other;
        }
    }
    const std::optional<std::uint64_t> start = best ? analysis::addressOf(*best) : std::nullopt;
    if (!start) {
        return std::nullopt;
    }
    const auto index = tensor::StridedIndices(own.shape, stridesOf(own))
                           .at(static_cast<std::int64_t>(location.offset / location.width));
    return index && best->shape == own.shape && !hasFlag(own, tensor::kOpenEnded)
               ? locationOf(*best, *index)
               : locationAt(best, *start + location.offset, location.width);
}

const ProgramPair& GoodSession::pairOf(LaunchId launch, const Dim3& program, LaunchId goodLaunch,
                                       const Dim3& goodProgram) {
    const FlowPtr own = m_own.flowOf(launch, program);
    const FlowPtr good = m_good.flowOf(goodLaunch, goodProgram);
    std::unique_ptr<ProgramPair>& pair = m_pairs[{own.get(), good.get()}];
    if (!pair) {
        pair = std::make_unique<ProgramPair>(own, good);
    }
    return *(m_latestPairs[own.get()] = pair.get());
}

Trails GoodSession::trailsInPlace(const Store& store, Side side) {
    const bool isOwn = side == Side::Own;
    const auto launches = std::ranges::find_if(
        m_launches, [&](const auto& it) { return (isOwn ? it.first : it.second) == store.launch; });
    if (launches == m_launches.end() || !m_own.callOf(launches->first) || !m_good.callOf(launches->second)) {
        return {.ending =
                    Ending{.message = fmt::format("{}{} writes the element, and {} has no such launch with its values.",
                                                  isOwn ? "" : "the good session's ",
                                                  (isOwn ? m_own : m_good).describe(store.launch),
                                                  isOwn ? "the good session" : "this one"),
                           .isOutside = true}};
    }
    const auto [launch, goodLaunch] = *launches;
    const analysis::RecordedCall& call = *m_own.callOf(launch);
    const Dim3& goodGrid = m_good.callOf(goodLaunch)->grid;
    const bool hasSameTiles = KernelPairing(*m_own.kernelOf(launch), *m_good.kernelOf(goodLaunch)).hasSameTiles();
    if (!hasSameTiles || !isInGrid(store.program, isOwn ? goodGrid : call.grid)) {
        const std::string message =
            fmt::format("{} has a grid of {}, and {} in the good session. Only {} program {} writes the element.",
                        m_own.describe(launch), analysis::programText(call.grid), analysis::programText(goodGrid),
                        isOwn ? "this session's" : "the good session's", analysis::programText(store.program));
        return {.ending = Ending{.source = call.source, .message = message}};
    }
    const ProgramPair& pair = pairOf(launch, store.program, goodLaunch, store.program);
    const std::optional<Cell> other = isOwn ? pair.goodCellOf(store.lane) : pair.ownCellOf(store.lane);
    if (!other) {
        return whyOnlyOneRuns(pair, side, store.lane);
    }
    Spot spot{&pair, isOwn ? store.lane : *other, isOwn ? *other : store.lane};
    spot.distance = pair.distance(spot.cell, spot.goodCell);
    return {spot.distance > 0 ? std::vector{spot} : std::vector<Spot>()};
}

Trails GoodSession::trailsOfStores(std::span<const Store> stores, std::span<const Store> goodStores) {
    const Store& store = stores.back();
    const Store& goodStore = goodStores.back();
    const ProgramPair& pair = pairOf(store.launch, store.program, goodStore.launch, goodStore.program);
    const bool hasSameTiles = pair.forward.kernels().hasSameTiles();
    const bool isSingle = stores.size() == 1 && goodStores.size() == 1;
    if (hasSameTiles && isSingle && store.program == goodStore.program && store.lane.number == goodStore.lane.number &&
        pair.own->eventOf(store.lane).iteration == pair.good->eventOf(goodStore.lane).iteration) {
        const Spot spot{&pair, store.lane, goodStore.lane, pair.distance(store.lane, goodStore.lane)};
        return {spot.distance > 0 ? std::vector{spot} : std::vector<Spot>()};
    }
    if (!differ(totalOf(stores), totalOf(goodStores)) && store.value.isKnown() == goodStore.value.isKnown() &&
        store.isAtomic == goodStore.isAtomic) {
        return {};
    }
    // Another program may write it because a store has gone astray, or because the work is shared out differently.
    Trails inPlace;
    for (const auto& [side, list] : {std::pair(Side::Own, stores), std::pair(Side::Good, goodStores)}) {
        for (std::size_t back = 1; hasSameTiles && !hasAny(inPlace) && back <= std::min(list.size(), kMostRivalStores);
             ++back) {
            inPlace = trailsInPlace(list[list.size() - back], side);
        }
    }
    const auto keepsItsValue = [](const Spot& it) {
        return relativeDistance(it.pair->own->valueOf(it.cell), it.pair->good->valueOf(it.goodCell)) == 0;
    };
    const bool hasSameGrid = pair.own->trace().call().grid == pair.good->trace().call().grid;
    if (hasAny(inPlace) && (isSingle ? std::ranges::any_of(inPlace.spots, keepsItsValue) : hasSameGrid)) {
        return inPlace;
    }
    const std::vector<Cell> lanes = lanesOfProgram(stores, store.program);
    const std::vector<Cell> goodLanes = lanesOfProgram(goodStores, goodStore.program);
    Trails trails = compareContributions(pair, lanes, goodLanes,
                                         lanes.size() == stores.size() && goodLanes.size() == goodStores.size());
    if (hasAny(inPlace) && trails.ending->isInconclusive) {
        return inPlace;
    }
    return {{{.pair = &pair,
              .cell = store.lane,
              .goodCell = goodStore.lane,
              .found = std::make_shared<Trails>(std::move(trails))}}};
}

Trails GoodSession::trailsAcross(const Writer& writer, const Writer& goodWriter, const std::string& what) {
    if (writer.stores.empty() && goodWriter.stores.empty()) {
        Ending ending{.message = what + " Neither session shows what wrote it; the inputs may differ.",
                      .isOutside = true};
        if (writer.opaque) {
            ending.message =
                fmt::format("{} It comes from {}, which kdbg cannot look into.", what, m_own.describe(*writer.opaque));
            ending.step = stepOfLaunch(m_own.session(), *writer.opaque, "It has no Triton IR, so the chain ends here.");
        }
        return {.ending = ending};
    }
    if (goodWriter.stores.empty()) {
        return trailsInPlace(writer.stores.back(), Side::Own);
    }
    if (writer.stores.empty()) {
        return trailsInPlace(goodWriter.stores.back(), Side::Good);
    }
    const LaunchId goodLaunch = goodWriter.stores.back().launch;
    const auto paired = m_launches.find(writer.stores.back().launch);
    if (paired != m_launches.end() && paired->second != goodLaunch) {
        return m_good.isEarlier(goodLaunch, paired->second) ? trailsInPlace(writer.stores.back(), Side::Own)
                                                            : trailsInPlace(goodWriter.stores.back(), Side::Good);
    }
    Trails trails = trailsOfStores(writer.stores, goodWriter.stores);
    if (!hasAny(trails) && writer.before && goodWriter.before && writer.before->bytes() != goodWriter.before->bytes()) {
        return trailsAcross(m_own.writerOf(*writer.before), m_good.writerOf(*goodWriter.before),
                            "the element differs already before the atomic updates.");
    }
    return trails;
}

Trails GoodSession::trailsFrom(const Spot& spot) {
    if (spot.found) {
        return *spot.found;
    }
    const ProgramPair& pair = *spot.pair;
    std::vector<Input> inputs = pair.own->derive(spot.cell).inputs;
    if (pair.own->eventOf(spot.cell).isAccess()) {
        const bool isElsewhere = pair.differInPlace(spot.cell, spot.goodCell);
        if (!isElsewhere && pair.own->laneOf(spot.cell).kind == interpreter::Access::Kind::Load) {
            const Element element = pair.own->elementOf(spot.cell);
            const std::string what = fmt::format("{} = {} where the good session has {}.", textOf(element),
                                                 textOf(element.value), textOf(pair.good->valueOf(spot.goodCell)));
            Trails trails{.ending =
                              Ending{.message = what + " The search stopped there, at its limit.", .isOutside = true}};
            if (++m_crossings <= kMostCrossings) {
                trails = trailsAcross(m_own.writerOfLoad(*pair.own, spot.cell),
                                      m_good.writerOfLoad(*pair.good, spot.goodCell), what);
            }
            if (trails.ending && trails.ending->isOutside) {
                trails.ending->source = pair.own->trace().statementOf(spot.cell.event);
            }
            return trails;
        }
        std::erase_if(inputs, [&](const Input& input) { return (input.role == Input::Role::Data) == isElsewhere; });
    }
    return {differingAmong(pair, Side::Own, inputs, spot.cell)};
}

std::optional<Ending> GoodSession::firstDifference(const Location& location, const Location& goodLocation) {
    const tensor::ElementType type = location.snapshot->type;
    const std::string what =
        fmt::format("'{}' holds {} where the good session has {}.", location.snapshot->name,
                    textOf(location.valueAs(type)), textOf(goodLocation.valueAs(goodLocation.snapshot->type)));
    // This also pairs the two programs, for annotate().
    Trails first = trailsAcross(m_own.writerOf(location), m_good.writerOf(goodLocation), what);
    if (location.bytes() == goodLocation.bytes()) {
        return std::nullopt;
    }
    return searchTrails(std::move(first), [&](const Spot& spot) { return trailsFrom(spot); });
}

void GoodSession::annotate(const CellFlow& flow, Cell cell, std::optional<Cell> goodCell, Statement& statement) const {
    const auto found = m_latestPairs.find(&flow);
    if (found == m_latestPairs.end()) {
        return;
    }
    const ProgramPair& pair = *found->second;
    Step& step = statement.step;
    const bool linesUp = flow.trace().program() == pair.good->trace().program();
    const auto goodOf = [&](Cell own) { return linesUp ? pair.goodCellOf(own) : std::nullopt; };
    for (std::size_t at = 0; at < step.operands.size(); ++at) {
        if (const auto other = goodOf(statement.operandCells[at]);
            other && pair.distance(statement.operandCells[at], *other) > 0) {
            step.operands[at].good = operandAt(*pair.good, *other).value;
        }
    }
    goodCell = goodCell ? goodCell : goodOf(cell);
    if (!goodCell) {
        return;
    }
    const Operand good = operandAt(*pair.good, *goodCell);
    step.good = {pair.good->trace().call().launch,  good.source, good.code, good.value, {},
                 pair.distance(cell, *goodCell) > 0};
    if (step.written) {
        step.good->element = pair.good->elementOf(*goodCell);
    }
    for (const Cell lane : step.written ? std::vector<Cell>() : statement.readLanes) {
        if (const auto other = goodOf(lane); other && (!step.good->element || pair.differInPlace(lane, *other))) {
            step.good->element = pair.good->elementOf(*other);
        }
    }
    const std::vector<Cell> iterations = flow.isCarried(cell) ? flow.iterationsOf(cell) : std::vector<Cell>();
    for (std::size_t at = 0; at < iterations.size(); ++at) {
        if (const auto other = goodOf(iterations[at]); other && pair.distance(iterations[at], *other) > 0) {
            if (at > 0 &&
                (at + 1 < iterations.size() || pair.good->iterationsOf(*goodCell).size() == iterations.size())) {
                step.summaries.front().unusual = {numberOfIteration(flow, iterations, at - 1),
                                                  flow.valueOf(iterations[at])};
                step.summaries.front().whyUnusual = "makes it differ from the good session's";
            }
            break;
        }
    }
}

} // namespace kdbg::explain
