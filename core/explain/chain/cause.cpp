#include "core/explain/chain/cause.h"

#include "core/analysis/finding_list.h"
#include "core/base/finding_kinds.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/check/check.h"
#include "core/explain/trace/dependences.h"
#include "core/ir/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::explain {
namespace {

std::vector<Finding> faultsOf(Launches& launches, LaunchId launch, std::vector<Dim3> programs) {
    std::vector<Finding> findings = check::checkCall(launches.session(), *launches.callOf(launch),
                                                     {.programs = std::move(programs)}, launches.progress());
    std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::Advice; });
    return analysis::arrangeFindings(launches.session(), std::move(findings));
}

/// A finding stands for all cells of its line. This tells whether one program's part of the chain is among them.
class FindingMatcher {
public:
    FindingMatcher(const ChainEntry& entry, const Progress& progress)
        : m_entry(entry), m_flow(*entry.flow),
          m_cells(dependencesOf(m_flow, entry.stores, Reach::Everything, progress)) {}

    bool hasLineOf(const Finding& finding) const {
        return std::ranges::any_of(m_cells, [&](const auto& it) { return isOnLine(finding, it.first); });
    }

    /// The earliest, and a variable's or an access's where the statement has one.
    std::optional<Cell> cellOf(const Finding& finding) const {
        std::optional<Cell> unnamed;
        for (const auto& [event, numbers] : m_cells) {
            const bool hasStep = m_flow.trace()[event].isAccess() || isVariable(m_flow, {event, 0});
            for (std::size_t at = 0;
                 at < numbers.size() && (hasStep || !unnamed) && (at > 0 || isOnLine(finding, event)); ++at) {
                if (const Cell cell{event, numbers[at]}; shows(finding, cell)) {
                    if (hasStep) {
                        return cell;
                    }
                    unnamed = cell;
                }
            }
        }
        return unnamed;
    }

private:
    bool isOnLine(const Finding& finding, EventId event) const {
        const std::optional<SourcePlace> own = m_flow.trace().statementOf(event);
        const auto isOwn = [&](const SourcePlace& place) {
            return m_flow.trace().kernel().variables().statementAround(place) == own;
        };
        return (finding.source && isOwn(*finding.source)) ||
               (finding.kind == FindingKind::Race && std::ranges::any_of(finding.related, isOwn));
    }

    bool strays(Cell lane) const {
        const Element element = m_flow.elementOf(lane);
        return !element.isMasked && element.offset && !element.index;
    }

    bool hasStrayAccess() const {
        return std::ranges::any_of(m_cells, [&](const auto& it) {
            return m_flow.trace()[it.first].isAccess() &&
                   std::ranges::any_of(it.second, [&](std::uint32_t number) { return strays({it.first, number}); });
        });
    }

    bool shows(const Finding& finding, Cell cell) const {
        using enum FindingKind;
        const bool isAccess = m_flow.eventOf(cell).isAccess();
        const auto isStore = [&] { return m_flow.laneOf(cell).kind == interpreter::Access::Kind::Store; };
        switch (finding.kind) {
        case OutOfBounds: return isAccess && strays(cell);
        case Overflow:
            return finding.program == m_flow.trace().program() ||
                   (m_hasStray ? *m_hasStray : m_hasStray.emplace(hasStrayAccess()));
        case Race: return isAccess && (!isStore() || m_entry.isContested);
        case GpuMismatch: return isAccess && m_entry.disagreesWithGpu;
        case Nan: return std::isnan(m_flow.valueOf(cell).real);
        case Infinity: return !std::isfinite(m_flow.valueOf(cell).real);
        case UndefinedValue: return m_flow.valueOf(cell).state == Value::State::Undefined;
        case Unwritten: return false;
        // With strides that the tensor does not have, even an address inside it is the wrong one.
        case OutsideView:
        case Uninitialised:
        case AutotuneSideEffect:
        case MissingBarrier: return isAccess && !m_flow.laneOf(cell).isMasked;
        default: return true;
        }
    }

    const ChainEntry& m_entry;
    const CellFlow& m_flow;
    CellSets m_cells;
    mutable std::optional<bool> m_hasStray;
};

std::optional<Finding> whyUnwritten(Launches& launches, const Location& hole) {
    for (Finding& finding :
         launches.callOf(hole.launch()) ? faultsOf(launches, hole.launch(), {Dim3{}}) : std::vector<Finding>()) {
        if (finding.kind == FindingKind::Unwritten &&
            kdbg::propertyOf(finding.evidence, "argument") == hole.snapshot->name) {
            return std::move(finding);
        }
    }
    return std::nullopt;
}

/// Whether lost precision is far too little to explain how wrong the cell is.
bool isTooSlight(const Finding& finding, const Explanation& explanation) {
    constexpr double kMostAmplification = 100;
    const std::optional<Value>& right = explanation.expected ? explanation.expected : explanation.good;
    const std::optional<double> loss = parseNumber<double>(kdbg::propertyOf(finding.evidence, "relative_error"));
    return finding.kind == FindingKind::Precision && right && loss &&
           relativeDistance(explanation.recorded, *right) > *loss * kMostAmplification;
}

struct Suspicion {
    Finding finding;
    std::int64_t start = 0;
    /// Null for a cell that no store wrote.
    FlowPtr flow;
    Cell cell;

    /// Errors come before warnings. A mismatch with the GPU only shows in the end what another finding causes.
    auto rank() const {
        return std::tuple(finding.severity, finding.kind == FindingKind::GpuMismatch, start, cell.event);
    }
};

void addSuspicions(const ChainEntry& entry, std::span<const Finding> findings, Launches& launches,
                   std::vector<Suspicion>& suspicions, std::set<std::string>& notes) {
    const FindingMatcher matcher(entry, launches.progress());
    const std::int64_t start = launches.session().launches[*entry.flow->trace().call().launch].start;
    for (const Finding& finding : findings) {
        if (const std::optional<Cell> cell = matcher.cellOf(finding)) {
            suspicions.push_back({finding, start, entry.flow, *cell});
        } else if (finding.source && matcher.hasLineOf(finding)) {
            notes.insert(fmt::format("kdbg check reports {} at {}:{}, but for other cells.", nameOf(finding.kind),
                                     ir::baseName(finding.source->file), finding.source->line));
        }
    }
}

} // namespace

void findCause(Launches& launches, Chain& chain, Explanation& explanation) {
    std::map<LaunchId, std::vector<ChainEntry>> entries;
    for (ChainEntry& entry : chain.entries()) {
        entries[*entry.flow->trace().call().launch].push_back(std::move(entry));
    }
    std::vector<Suspicion> suspicions;
    std::set<std::string> notes;
    for (const auto& [launch, own] : entries) {
        std::vector<Dim3> programs;
        std::ranges::transform(own, std::back_inserter(programs),
                               [](const ChainEntry& it) { return it.flow->trace().program(); });
        std::vector<Finding> findings = faultsOf(launches, launch, programs);
        std::erase_if(findings, [&](const Finding& finding) { return isTooSlight(finding, explanation); });
        for (const ChainEntry& entry : findings.empty() ? std::span<const ChainEntry>() : std::span(own)) {
            addSuspicions(entry, findings, launches, suspicions, notes);
        }
    }
    for (std::set<const tensor::Tensor*> seen; const Location& hole : chain.holes()) {
        if (const std::optional<Finding> finding =
                seen.insert(hole.snapshot).second ? whyUnwritten(launches, hole) : std::nullopt) {
            suspicions.push_back({*finding, launches.session().launches[hole.launch()].start});
        }
    }
    if (suspicions.empty()) {
        std::ranges::copy(notes, std::back_inserter(explanation.notes));
        return;
    }
    const Suspicion& first = *std::ranges::min_element(suspicions, {}, &Suspicion::rank);
    explanation.cause = first.finding;
    if (first.flow) {
        chain.point(first.flow, first.cell);
    }
}

} // namespace kdbg::explain
