#include "core/explain/blame/wrong_op.h"

#include "core/base/text.h"
#include "core/ir/diff.h"
#include "core/ir/user_source.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::explain {
namespace {

/// Later missing values only follow from the first few.
constexpr std::size_t kMostCandidates = 8;

/// Whether the wrong IR computes something there that the right IR never does.
bool isNovel(EventId id, const PlacedTrace& right, const PlacedTrace& wrong) {
    const Event& event = wrong.trace()[id];
    return wrong.isComputed(event.value) &&
           right.findAlike(*wrong.placeOf(event.value), wrong.trace().tileAt(id), event.iteration) == EventId::None;
}

/// Follows the right IR's data back from its stores. A value that the wrong IR computes too ends a path, since whatever
/// differs before it is only another way to the same result.
class WrongValueSearch {
public:
    WrongValueSearch(const PlacedTrace& right, const PlacedTrace& wrong)
        : m_right(right), m_wrong(wrong), m_calls(right.module()), m_isSeen(right.module().valueCount()) {}

    /// Each value's first event that is missing, in order. Empty if all that reaches the stores agrees.
    std::vector<EventId> missingBehind(std::span<const ir::OpId> stores) && {
        std::ranges::for_each(stores, [&](ir::OpId op) { addInputsOf(op); });
        std::vector<EventId> all;
        while (!m_pending.empty()) {
            const ir::ValueId value = m_pending.back();
            m_pending.pop_back();
            if (hasCounterpart(value)) {
                const auto [missing, isSure] = firstMissing(value);
                if (missing == EventId::None && isSure) {
                    continue;
                }
                if (missing != EventId::None && !isFoldedAway(missing)) {
                    all.push_back(missing);
                }
            }
            std::ranges::for_each(m_calls.incomingValues(value), [&](ir::ValueId it) { add(it); });
            addInputsOf(m_right.module().definingOp(value));
        }
        std::ranges::sort(all);
        return all;
    }

private:
    void add(ir::ValueId value) {
        if (value != ir::ValueId::None && !m_isSeen[indexOf(value)]) {
            m_isSeen[indexOf(value)] = true;
            m_pending.push_back(value);
        }
    }

    /// With the bounds and conditions that decide whether it runs.
    void addInputsOf(ir::OpId op) {
        for (; op != ir::OpId::None; op = m_right.module()[op].parent) {
            std::ranges::for_each(m_right.module().operands(op), [&](const ir::Operand& it) { add(it.value); });
        }
    }

    bool hasCounterpart(ir::ValueId value) const {
        return m_right.isComputed(value) && !m_wrong.eventsAt(*m_right.placeOf(value)).empty();
    }

    /// One expression has several ops at one place, and the compiler may keep only some of them.
    bool isFoldedAway(EventId missing) const {
        const ir::ValueId value = m_right.trace()[missing].value;
        return missing == m_right.trace().eventsOf(value).front() &&
               std::ranges::none_of(m_wrong.eventsAt(*m_right.placeOf(value)),
                                    [&](EventId it) { return isNovel(it, m_right, m_wrong); });
    }

    /// Also whether all before it agree for sure. Unknown cells, as after a stray load, agree with anything, and so may
    /// the wide bounds of another iteration.
    std::pair<EventId, bool> firstMissing(ir::ValueId value) const {
        const ProgramTrace& trace = m_right.trace();
        bool isSure = true;
        for (const EventId event : trace.eventsOf(value)) {
            const EventId alike = m_wrong.findAlike(*m_right.placeOf(value), trace.tileAt(event),
                                                    trace[event].iteration, m_right.isFinal(value));
            if (alike == EventId::None) {
                return {event, isSure};
            }
            const interpreter::Tile tile = m_wrong.trace().tileAt(alike);
            isSure =
                isSure && !tile.marks && (!tile.errors || m_wrong.trace()[alike].iteration == trace[event].iteration);
        }
        return {EventId::None, isSure};
    }

    const PlacedTrace& m_right;
    const PlacedTrace& m_wrong;
    triton::Calls m_calls;
    std::vector<bool> m_isSeen;
    std::vector<ir::ValueId> m_pending;
};

/// What the wrong IR computes instead of that event of the right IR.
EventId substituteFor(EventId missing, const PlacedTrace& right, const PlacedTrace& wrong) {
    const Event& wanted = right.trace()[missing];
    const PlacedTrace::Place& place = *right.placeOf(wanted.value);
    const auto likeness = [&](EventId id) {
        const Event& event = wrong.trace()[id];
        return std::tuple(isNovel(id, right, wrong), wrong.isComputed(event.value),
                          -std::abs(event.iteration - wanted.iteration),
                          wrong.trace().kernel().kindOf(event.op) == right.trace().kernel().kindOf(wanted.op));
    };
    return std::ranges::max(wrong.eventsAt(place), {}, likeness);
}

/// The right IR's final value at the place of an event of the wrong IR, in the nearest iteration. None if it has none.
EventId originalOf(EventId id, const PlacedTrace& right, const PlacedTrace& wrong) {
    const Event& event = wrong.trace()[id];
    EventId nearest = EventId::None;
    const auto distance = [&](EventId it) { return std::abs(right.trace()[it].iteration - event.iteration); };
    for (const EventId other : right.eventsAt(*wrong.placeOf(event.value))) {
        const ir::ValueId value = right.trace()[other].value;
        if (right.isComputed(value) && right.isFinal(value) &&
            (nearest == EventId::None || distance(other) < distance(nearest))) {
            nearest = other;
        }
    }
    return nearest;
}

/// The compiler copies ops, for other layouts or other iterations. If only one copy is wrong, no value is missing until
/// a later op. So this follows the operands of a novel event back to the first that is novel too.
EventId firstNovelBehind(EventId novel, const PlacedTrace& right, const PlacedTrace& wrong) {
    const ProgramTrace& trace = wrong.trace();
    EventId first = novel;
    std::set<EventId> seen{EventId::None};
    for (std::vector<EventId> pending{novel}; !pending.empty();) {
        const EventId user = pending.back();
        pending.pop_back();
        for (const ir::Operand& operand : wrong.module().operands(trace[user].op)) {
            const EventId id = trace.latest(operand.value, user);
            if (!seen.insert(id).second || wrong.module()[operand.value].isArgument()) {
                continue;
            }
            const bool isPaired = wrong.isComputed(operand.value) && wrong.isFinal(operand.value) &&
                                  originalOf(id, right, wrong) != EventId::None;
            if (!isPaired || isNovel(id, right, wrong)) {
                first = isPaired ? std::min(first, id) : first;
                pending.push_back(id);
            }
        }
    }
    return first;
}

/// The event of the right IR at which the difference begins, and what the wrong IR has instead.
std::pair<EventId, EventId> rootOf(EventId missing, const PlacedTrace& right, const PlacedTrace& wrong) {
    const EventId substitute = substituteFor(missing, right, wrong);
    const EventId earlier = isNovel(substitute, right, wrong) ? firstNovelBehind(substitute, right, wrong) : substitute;
    return {earlier == substitute ? missing : originalOf(earlier, right, wrong), earlier};
}

/// With no parameter, all of them.
std::vector<ir::OpId> storesTo(const PlacedTrace& trace, std::optional<std::size_t> parameter) {
    std::vector<ir::OpId> stores;
    for (const triton::GlobalAccess& access : trace.trace().kernel().code().accesses) {
        if (access.writes && (!parameter || access.mayUse(*parameter))) {
            stores.push_back(access.op);
        }
    }
    return stores;
}

} // namespace

std::optional<WrongOp> firstWrongOp(const PlacedTrace& right, const PlacedTrace& wrong, std::size_t parameter) {
    const std::vector<ir::OpId> stores = storesTo(right, parameter);
    std::vector<EventId> candidates = WrongValueSearch(right, wrong).missingBehind(stores);
    if (candidates.empty()) {
        // A store that was meant for another tensor may have gone astray.
        candidates = WrongValueSearch(right, wrong).missingBehind(storesTo(right, {}));
    }
    if (candidates.empty()) {
        const std::optional<SourcePlace> source =
            stores.size() == 1 ? right.trace().kernel().code().sourceOf(stores.front()) : std::nullopt;
        return source
                   ? std::optional(WrongOp{.name = std::string(right.module().name(stores.front())), .source = source})
                   : std::nullopt;
    }
    std::pair<EventId, EventId> first{EventId::None, EventId::None};
    for (const EventId candidate : candidates | std::views::take(kMostCandidates)) {
        first = std::min(first, rootOf(candidate, right, wrong));
    }
    const auto [missing, substitute] = first;
    WrongOp op = right.describe(missing, wrong.trace().tileAt(substitute));
    if (!isNovel(substitute, right, wrong) && wrong.trace()[substitute].iteration != right.trace()[missing].iteration) {
        op = right.describe(missing, right.trace().tileAt(missing));
        op.found = "never computed";
    }
    op.name = wrong.module().name(wrong.trace()[substitute].op);
    op.source = wrong.trace().kernel().code().sourceOf(wrong.trace()[substitute].op);
    op.op = wrong.module().refOf(wrong.trace()[substitute].op);
    return op;
}

std::optional<WrongOp> firstOtherInstruction(const Bytes& recorded, const Bytes& again) {
    const ir::Listing left(recorded, ir::Stage::Ptx);
    const ir::Listing right(again, ir::Stage::Ptx);
    for (const ir::DiffRow& row : ir::diff(left, right).rows) {
        if (row.kind == ir::DiffRow::Kind::Same || (row.left == ir::ItemId::None && row.right == ir::ItemId::None)) {
            continue;
        }
        const bool isRecorded = row.left != ir::ItemId::None;
        const ir::Listing& holder = isRecorded ? left : right;
        const ir::ItemId item = isRecorded ? row.left : row.right;
        const auto textAt = [](const ir::Listing& listing, ir::ItemId it) {
            std::string text(it == ir::ItemId::None ? "nothing" : trim(listing[it].text.of(listing.text())));
            std::erase(text, '\t');
            return text;
        };
        return WrongOp{.name = std::string(holder.name(item)),
                       .source = ir::userSourceOf(holder.frames(item)),
                       .op = isRecorded ? std::optional(left.refOf(item)) : std::nullopt,
                       .computed = textAt(right, row.right),
                       .found = textAt(left, row.left),
                       .evidence = WrongOp::Evidence::Text};
    }
    return std::nullopt;
}

} // namespace kdbg::explain
