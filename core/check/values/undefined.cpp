#include "core/check/values/undefined.h"

#include "core/check/addresses/address_arithmetic.h"
#include "core/check/values/non_finite.h"
#include "core/check/values/stored_marks.h"
#include "core/triton/operands.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

using interpreter::Mark;

/// Below this, a change is only another rounding, as when a softmax subtracts another maximum.
constexpr double kRoundingShare = 0.01;

/// What to try in place of the zero. The tile's own extremes lose a maximum or a minimum that the zero has won.
enum class Fill : std::uint8_t { Fraction, Lowest, Highest };

/// Gives the undefined lanes of every load another value than zero.
class LaneFiller : public interpreter::Observer {
public:
    LaneFiller(const Makers& loads, ir::OpId watched, Fill fill) : m_loads(loads), m_watched(watched), m_fill(fill) {}

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override {
        const Maker* const load = tile.marks ? m_loads.find(value) : nullptr;
        const std::vector<double> loaded = load ? numbersOf(tile, load->element, load->extent) : std::vector<double>();
        std::vector<std::pair<std::size_t, double>> cells;
        std::optional<double> extreme;
        for (std::size_t cell = 0; cell < loaded.size(); ++cell) {
            if (tile.marks.lanes<Mark>(loaded.size())[cell] == markOf(interpreter::Reason::MaskedLoad, load->op)) {
                cells.emplace_back(cell, tensor::isFloat(load->element) ? 0.75 : 1);
            } else if (m_fill != Fill::Fraction &&
                       (!extreme || (loaded[cell] < *extreme) == (m_fill == Fill::Lowest))) {
                extreme = loaded[cell];
            }
        }
        std::ranges::for_each(cells, [&](auto& cell) { cell.second = extreme.value_or(cell.second); });
        if (!cells.empty()) {
            first = first || load->op != m_watched ? first : spotOf(moment, load->op);
            replaceCells(tile, load->element, load->extent, cells);
        }
    }

    /// The watched load's first execution that has such lanes.
    std::optional<Spot> first;

private:
    const Makers& m_loads;
    ir::OpId m_watched;
    Fill m_fill;
};

} // namespace

UndefinedCheck::UndefinedCheck(const Subject& subject, interpreter::Demand& demand)
    : m_subject(subject), m_loads(subject.module), m_mixers(subject.module) {
    m_loads.watchAll(subject, [&](const Maker& maker) {
        const triton::GlobalAccess& access = subject.accessOf(maker.op);
        const bool isMasked =
            access.mask != ir::ValueId::None || triton::typeOf(subject.module, access.address).isWindow();
        return maker.kind == triton::Op::Load && isMasked &&
               triton::Operands(subject.module, maker.op)[triton::Field::Other] == ir::ValueId::None;
    });
    m_mixers.watchAll(subject, [&](const Maker& maker) { return !m_loads.values().empty() && mixesLanes(maker); });
    m_loads.addTo(demand);
    m_mixers.addTo(demand);
}

void UndefinedCheck::onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) {
    if (!tile.marks) {
        return;
    }
    if (const Maker* const load = m_loads.find(value)) {
        const auto marks = tile.marks.lanes<Mark>(load->extent.cells);
        tile.marks =
            interpreter::sparsePlane<Mark>(tile.marks.isUniform() ? 1 : load->extent.cells, [&](std::size_t cell) {
                return marks[cell] == markOf(interpreter::Reason::MaskedLoad, load->op)
                           ? markOf(Padding::Lane, load->op)
                           : marks[cell];
            });
    } else if (const Maker* const mixer = m_mixers.find(value)) {
        const Mark before = markIn(tile, mixer->extent.cells);
        followPadding(m_subject.module, moment, *mixer, tile);
        const Mark after = markIn(tile, mixer->extent.cells);
        if (paddingOf(after) == Padding::Harmful && paddingOf(before) != Padding::Harmful) {
            m_mixings.add(loadOf(after), {spotOf(moment, mixer->op)});
        }
    }
}

void UndefinedCheck::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    std::map<std::pair<ir::OpId, bool>, std::uint64_t> arrivals;
    forEachStoredMark(m_subject, moment, access, [&](const StoredMark& stored) {
        const Mark mark = std::max(stored.ofValue, stored.ofPlace);
        const bool addsNothing = stored.value == 0 && (access.kind == interpreter::Access::Kind::Atomic ||
                                                       paddingOf(stored.ofPlace) != Padding::Lane);
        if (paddingOf(mark) != Padding::None) {
            const bool isHarmful =
                paddingOf(mark) == Padding::Harmful || (paddingOf(mark) == Padding::Lane && !addsNothing);
            arrivals.try_emplace({loadOf(mark), isHarmful}, stored.address);
        }
    });
    for (const auto& [key, address] : moment.doubt == Mark::None ? arrivals : decltype(arrivals)()) {
        m_arrivals.add(key, {spotOf(moment, access.op), address});
    }
}

Finding UndefinedCheck::findingFor(ir::OpId load, const Arrival& arrival, bool isHarmful) const {
    const bool isWindow = usesBlockPointer(m_subject, load);
    const auto mixing = m_mixings.all().find(load);
    const ir::OpId mixer = isHarmful && mixing != m_mixings.all().end() ? mixing->second.first.spot.op : ir::OpId::None;
    const std::string way = mixer == ir::OpId::None
                                ? ""
                                : fmt::format(", through the {} on {}", operationText(m_subject.module, mixer),
                                              m_subject.lineText(mixer, load));
    const std::string reach =
        fmt::format("In program {} they reach {}, which {} stores{}.", programText(arrival.spot.program),
                    m_subject.cellText(arrival.address), m_subject.lineText(arrival.spot.op, load), way);
    Finding finding =
        m_subject.findingAt(FindingKind::UndefinedValue, Spot{load, arrival.spot.program},
                            isHarmful ? fmt::format("The masked lanes of this load are undefined, and change a stored "
                                                    "value. {} The GPU gives them zero, which is not neutral there.",
                                                    reach)
                                      : fmt::format("The masked lanes of this load are undefined, though the zero that "
                                                    "the GPU gives them does no harm here. {}",
                                                    reach));
    if (isHarmful) {
        finding.remedy =
            isWindow ? "Replace those lanes with a neutral value, with tl.where."
                     : "Give the load an `other` that is neutral, such as -float(\"inf\") for a maximum, or leave "
                       "those lanes out with tl.where.";
    } else {
        finding.remedy = isWindow ? "Say so with padding_option=\"zero\"." : "Say so with other=0.";
        finding.severity = Severity::Advice;
    }
    if (mixer != ir::OpId::None) {
        m_subject.relate(finding, mixer);
    }
    return finding;
}

/// A lane that counts in a maximum and again in a sum can cancel itself, which only a run shows.
std::optional<Finding> UndefinedCheck::confirmHarm(const Experiment& experiment, ir::OpId load,
                                                   const Arrival& arrival) const {
    const std::optional<StoredCells> withZeros = experiment.storesOf(arrival.spot.program);
    for (const Fill fill : {Fill::Fraction, Fill::Lowest, Fill::Highest}) {
        LaneFiller filler(m_loads, load, fill);
        if (firstChange(withZeros, experiment.storesOf(arrival.spot.program, &filler), kRoundingShare)) {
            Finding finding = findingFor(load, arrival, true);
            finding.iteration = filler.first ? filler.first->iteration : std::nullopt;
            return finding;
        }
    }
    return std::nullopt;
}

std::vector<Finding> UndefinedCheck::findings() const {
    std::map<ir::OpId, Finding> byLoad;
    std::optional<Experiment> experiment;
    for (const auto& [key, entry] : m_arrivals.all()) {
        const auto [load, seemsHarmful] = key;
        Finding finding = findingFor(load, entry.first, false);
        if (seemsHarmful) {
            const Experiment& trials =
                experiment ? *experiment
                           : experiment.emplace(m_subject, interpreter::Demand{.values = m_loads.values()});
            for (const Arrival* arrival : {&entry.first, &entry.last}) {
                if (std::optional<Finding> harm = confirmHarm(trials, load, *arrival)) {
                    finding = std::move(*harm);
                    break;
                }
            }
        }
        byLoad.insert_or_assign(load, std::move(finding));
    }
    std::vector<Finding> findings;
    std::ranges::transform(byLoad, std::back_inserter(findings), [](auto& entry) { return std::move(entry.second); });
    return findings;
}

} // namespace kdbg::check
