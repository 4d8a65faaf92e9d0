#include "core/check/addresses/unwritten.h"

#include "core/base/units.h"
#include "core/check/run/access_cells.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

constexpr std::uint64_t kMostExtraPrograms = 1 << 16;

/// What programs beyond the grid would store in one tensor.
struct Beyond {
    /// Of the cells that the launch left out.
    ByteSet filled;
    std::optional<Spot> first;
    bool storesAny = false;
};

/// Counts only the programs that have work to do: their inputs go on, too. The next row of a cache is not left out
/// by a launch that has no next token.
class BeyondWatcher : public interpreter::Observer {
public:
    BeyondWatcher(const Subject& subject, const TensorView& view, const ByteSet& missing,
                  const std::set<ir::OpId>& inputs)
        : m_subject(&subject), m_view(&view), m_missing(&missing), m_inputs(&inputs) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        const TensorView* const view = m_subject->viewOf(access);
        bool isInside = false;
        bool isOutside = false;
        const interpreter::Mark doubt = forEachRange(access, [&](const ByteRange& range) {
            (view && view->roomAt(range.begin) > 0 ? isInside : isOutside) = true;
            if (view == m_view && access.kind == interpreter::Access::Kind::Store) {
                beyond.storesAny = true;
                if (m_missing->meets(range)) {
                    m_ranges.push_back(range);
                    m_store = m_store.value_or(spotOf(moment, access.op));
                }
            }
        });
        const bool isUnknown = std::max(doubt, moment.doubt) != interpreter::Mark::None;
        beyond.storesAny = beyond.storesAny || isUnknown;
        m_isAstray = m_isAstray || isUnknown || (isOutside && !isInside);
        m_hasInput = m_hasInput || (isInside && m_inputs->contains(access.op));
    }

    void onProgramEnd(const interpreter::Moment& /*moment*/) override {
        if (m_store && !m_isAstray && (m_hasInput || m_inputs->empty())) {
            std::ranges::for_each(m_ranges, [&](const ByteRange& range) { beyond.filled.add(range); });
            beyond.first = beyond.first.value_or(*m_store);
        }
        m_ranges.clear();
        m_store.reset();
        m_isAstray = m_hasInput = false;
    }

    Beyond beyond;

private:
    const Subject* m_subject;
    const TensorView* m_view;
    const ByteSet* m_missing;
    const std::set<ir::OpId>* m_inputs;
    std::vector<ByteRange> m_ranges;
    std::optional<Spot> m_store;
    bool m_isAstray = false;
    bool m_hasInput = false;
};

class OutputJudge {
public:
    OutputJudge(const Subject& subject, const TensorView& view, ByteSet missing, ByteSet written)
        : m_subject(subject), m_view(view), m_missing(std::move(missing)), m_written(std::move(written)) {}

    /// The grid stops where one more program would store more of the tensor.
    std::optional<Finding> shortGrid(History& history) const {
        const interpreter::Kernel kernel = m_subject.kernelFor(m_subject.closedOverMemory(m_subject.addressDemand()));
        for (std::size_t axis = 0; axis < 3 && !kernel.communicates(); ++axis) {
            const std::uint64_t size = m_subject.call.grid.at(axis);
            const Beyond next = layerAt(kernel, axis, size);
            if (!next.first || isSharedWork(history, next.filled)) {
                continue;
            }
            // Far beyond the tensor, a kernel that knows where its work ends stores nothing.
            const std::uint64_t far = size * (m_missing.bytes() / m_written.bytes() + 2) + 1;
            const bool isBounded = far <= INT32_MAX && !layerAt(kernel, axis, far).storesAny;
            const bool completes = m_view.without(joined(m_written, next.filled)).value_or(m_missing).isEmpty();
            Finding finding =
                unwritten(*next.first,
                          fmt::format("The grid has {} along axis {}, and program {} would store {}.",
                                      formatCount(size, "program"), axis, programText(next.first->program),
                                      m_view.cellText(firstShared(next.filled))),
                          "Make the grid cover the tensor. To round up, use triton.cdiv and mask the last block.");
            finding.program.reset();
            finding.iteration.reset();
            finding.severity = isBounded || completes ? Severity::Error : Severity::Advice;
            finding.evidence["axis"] = std::to_string(axis);
            return finding;
        }
        return std::nullopt;
    }

    Finding leftEmpty(const Spot& store) const {
        return unwritten(store,
                         fmt::format("The tensor was made without values, as by torch.empty, and {} reads it next. The "
                                     "first such element is {}.",
                                     m_view.argument().nextReader, m_view.cellText(m_missing.first())),
                         "Make the grid and the mask cover the tensor, or make it with torch.zeros.");
    }

private:
    static ByteSet joined(ByteSet first, const ByteSet& second) {
        first.add(second);
        return first;
    }

    std::uint64_t firstShared(const ByteSet& filled) const {
        std::optional<std::uint64_t> first;
        filled.forEach([&](const ByteRange& range) {
            m_written.forEachGap(range & m_view.span(),
                                 [&](const ByteRange& gap) { first = first.value_or(gap.begin); });
        });
        return first.value_or(m_missing.first());
    }

    /// Runs the programs whose id along the axis is `index`.
    Beyond layerAt(const interpreter::Kernel& kernel, std::size_t axis, std::uint64_t index) const {
        Dim3 sizes = m_subject.call.grid;
        sizes.at(axis) = 1;
        std::vector<Dim3> programs;
        for (std::uint64_t number = 0;
             number <
             std::min<std::uint64_t>(m_subject.programCount() / m_subject.call.grid.at(axis), kMostExtraPrograms);
             ++number) {
            programs.push_back(programNumbered(sizes, number));
            programs.back().at(axis) = static_cast<std::uint32_t>(index);
        }
        const std::set<ir::OpId> inputs = loadsAlong(axis);
        Workers watchers(BeyondWatcher(m_subject, m_view, m_missing, inputs));
        Beyond all{.storesAny = !m_subject.run(kernel, watchers, std::move(programs)).stopped.empty()};
        for (const BeyondWatcher& watcher : watchers.all()) {
            const Beyond& part = watcher.beyond;
            all.filled.add(part.filled);
            all.storesAny = all.storesAny || part.storesAny;
            all.first = part.first && (!all.first || part.first->isBefore(*all.first)) ? part.first : all.first;
        }
        return all;
    }

    /// Those whose addresses depend on the program's id along the axis.
    std::set<ir::OpId> loadsAlong(std::size_t axis) const {
        std::vector<ir::OpId> ids = m_subject.calls.reachableFrom(m_subject.code.function);
        std::erase_if(ids, [&](ir::OpId op) {
            return triton::kindOf(m_subject.module, op) != triton::Op::ProgramId ||
                   triton::gridAxisOf(m_subject.module, op) != axis;
        });
        std::set<ir::OpId> loads;
        for (const triton::GlobalAccess& access : m_subject.code.accesses) {
            const interpreter::Slice slice = m_subject.sliceFor({.accesses = {access.op}});
            if (!access.writes && std::ranges::any_of(ids, [&](ir::OpId id) { return slice.has(id); })) {
                loads.insert(access.op);
            }
        }
        return loads;
    }

    /// Whether a launch next to this one stores the rest, and only the rest.
    bool isSharedWork(History& history, const ByteSet& filled) const {
        return std::ranges::any_of(history.writtenAround(m_subject.call, m_view.span()), [&](const ByteSet& other) {
            return other.holds(firstShared(filled)) && !other.meets(m_written);
        });
    }

    Finding unwritten(const Spot& store, const std::string& why, std::string remedy) const {
        const std::uint64_t elements = m_missing.bytes() / m_view.width();
        Finding finding = m_subject.findingAt(
            FindingKind::Unwritten, store,
            fmt::format("No program stores {} of {}. {}", formatCount(elements, "element"), m_view.text(), why),
            std::move(remedy));
        finding.evidence["elements"] = std::to_string(elements);
        finding.evidence["offending"] = offsetsText(m_view, m_missing);
        m_subject.pointAt(finding, m_view, m_missing.first());
        if (m_subject.call.source) {
            finding.related.push_back(*m_subject.call.source);
        }
        return finding;
    }

    const Subject& m_subject;
    const TensorView& m_view;
    ByteSet m_missing;
    ByteSet m_written;
};

} // namespace

std::vector<Finding> findUnwritten(const Subject& subject, const AccessLog& log, History& history) {
    std::vector<Finding> findings;
    for (const TensorView& view : subject.views()) {
        const session::Argument& argument = view.argument();
        const auto store = std::ranges::find_if(log.touches().rbegin(), log.touches().rend(), [&](const Touch& touch) {
            return touch.range.meets(view.span()) && touch.event->isPlainStore() &&
                   touch.event->access->mayUse(argument.position);
        });
        if (store == log.touches().rend() || history.isContinued(subject.call, argument)) {
            continue;
        }
        ByteSet written = log.written(view.span());
        if (view.without(written).value_or(ByteSet()).isEmpty()) {
            continue;
        }
        const std::optional<ByteSet> earlier = history.writtenSinceAllocation(argument);
        written.add(earlier.value_or(ByteSet()));
        ByteSet missing = view.without(written).value_or(ByteSet());
        if (missing.isEmpty()) {
            continue;
        }
        const OutputJudge judge(subject, view, std::move(missing), std::move(written));
        std::optional<Finding> finding = judge.shortGrid(history);
        if (earlier && !argument.nextReader.empty()) {
            finding = finding ? finding : judge.leftEmpty(store->event->spot);
            finding->severity = Severity::Error;
        }
        if (finding) {
            findings.push_back(std::move(*finding));
        }
    }
    return findings;
}

} // namespace kdbg::check
