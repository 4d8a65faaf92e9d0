#include "core/check/addresses/races.h"

#include "core/base/units.h"
#include "core/check/addresses/happens_before.h"
#include "core/check/run/experiment.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

/// Of the pairs of executions of two ops, this many are run again to see whether their order matters.
constexpr std::size_t kMostTrials = 48;

struct Conflict {
    const Event* earlier = nullptr;
    const Event* later = nullptr;
    ByteRange range;
};

struct Conflicts {
    ByteSet bytes;
    /// Evenly spread over all of them.
    std::vector<Conflict> sample;
    std::uint64_t count = 0;
    std::uint64_t step = 1;

    void add(const Conflict& conflict) {
        bytes.add(conflict.range);
        const bool isRepeat = !sample.empty() &&
                              sample.back().earlier->spot.program == conflict.earlier->spot.program &&
                              sample.back().later->spot.program == conflict.later->spot.program;
        if (isRepeat || count++ % step != 0) {
            return;
        }
        sample.push_back(conflict);
        if (sample.size() > kMostTrials) {
            std::erase_if(sample, [at = 0](const Conflict&) mutable { return at++ % 2 != 0; });
            step *= 2;
        }
    }
};

using ConflictsByOps = std::map<std::pair<ir::OpId, ir::OpId>, Conflicts>;

bool canRace(const triton::GlobalAccess& first, const triton::GlobalAccess& second) {
    return (first.writes || second.writes) && !(first.isAtomic && second.isAtomic);
}

/// Follows touches in the order of time, and remembers who was last at each byte.
class Shadow {
public:
    Shadow(HappensBefore& order, ConflictsByOps& conflicts) : m_order(order), m_conflicts(conflicts) {}

    void add(const Touch& touch) {
        const auto end = splitAt(touch.range.end);
        for (auto piece = splitAt(touch.range.begin); piece != end; ++piece) {
            visit(piece->second, *touch.event, {piece->first, std::next(piece)->first});
        }
    }

private:
    /// For each op, its last event, and the last one before that of another program.
    using Visitors = std::vector<std::array<const Event*, 2>>;

    std::map<std::uint64_t, Visitors>::iterator splitAt(std::uint64_t address) {
        const auto next = m_pieces.upper_bound(address);
        return m_pieces.try_emplace(next, address, std::prev(next)->second);
    }

    void visit(Visitors& visitors, const Event& event, const ByteRange& range) {
        bool isListed = false;
        for (auto& [last, beforeLast] : visitors) {
            const Event* const rival = last->spot.program != event.spot.program ? last : beforeLast;
            if (rival && canRace(*rival->access, *event.access) && !m_order.orders(*rival, event)) {
                m_conflicts[std::minmax(rival->spot.op, event.spot.op)].add({rival, &event, range});
            }
            if (last->spot.op == event.spot.op) {
                beforeLast = rival;
                last = &event;
                isListed = true;
            }
        }
        if (!isListed) {
            visitors.push_back({&event, nullptr});
        }
    }

    HappensBefore& m_order;
    ConflictsByOps& m_conflicts;
    /// By where each begins.
    std::map<std::uint64_t, Visitors> m_pieces{{0, {}}};
};

bool isContested(std::span<const Touch> overlapping) {
    const auto any = [&](const auto& holds) {
        return std::ranges::any_of(overlapping, [&](const Touch& touch) { return holds(*touch.event); });
    };
    return any([&](const Event& it) { return it.spot.program != overlapping.front().event->spot.program; }) &&
           any([](const Event& it) { return it.access->writes; }) &&
           any([](const Event& it) { return !it.access->isAtomic; });
}

ConflictsByOps conflictsIn(const AccessLog& log, HappensBefore& order) {
    ConflictsByOps conflicts;
    const std::vector<Touch>& touches = log.touches();
    for (std::size_t first = 0, end = 0; first < touches.size(); first = end) {
        std::uint64_t reach = touches[first].range.end;
        for (end = first + 1; end < touches.size() && touches[end].range.begin < reach; ++end) {
            reach = std::max(reach, touches[end].range.end);
        }
        if (const std::span overlapping = std::span(touches).subspan(first, end - first); isContested(overlapping)) {
            std::vector inTime(overlapping.begin(), overlapping.end());
            std::ranges::stable_sort(inTime, [&](const Touch& a, const Touch& b) {
                return log.communicates() || a.event->spot.program == b.event->spot.program
                           ? a.event->time < b.event->time
                           : a.event->spot.isBefore(b.event->spot);
            });
            Shadow shadow(order, conflicts);
            std::ranges::for_each(inTime, [&](const Touch& touch) { shadow.add(touch); });
        }
    }
    return conflicts;
}

/// What programs can wait for each other with, but kdbg cannot follow. None if there is nothing like that.
ir::OpId unfollowedWaitIn(const Subject& subject) {
    for (const ir::OpId op : subject.calls.reachableFrom(subject.code.function)) {
        const bool isAssembly = triton::kindOf(subject.module, op) == triton::Op::InlineAsm;
        const std::string text = isAssembly ? triton::stringOf(subject.module, op, "asm_string") : "";
        if (subject.module.attribute(op, "isVolatile") == "true" ||
            std::ranges::any_of(std::array{"membar", "fence", ".acquire", ".release"},
                                [&](const char* word) { return text.find(word) != std::string::npos; })) {
            return op;
        }
    }
    return ir::OpId::None;
}

class RaceJudge {
public:
    explicit RaceJudge(const Subject& subject) : m_subject(subject), m_before(subject.launch().regions) {}

    std::optional<Finding> judge(const Conflicts& conflicts) {
        for (const Conflict& conflict : conflicts.sample) {
            const triton::GlobalAccess& first = *conflict.earlier->access;
            const triton::GlobalAccess& second = *conflict.later->access;
            std::optional<Finding> finding;
            if (!first.writes || !second.writes) {
                finding = judgeRead(first.writes ? *conflict.later : *conflict.earlier,
                                    first.writes ? *conflict.earlier : *conflict.later, conflict, conflicts);
            } else if (first.isAtomic || second.isAtomic) {
                finding = storeAmidAtomics(first.isAtomic ? *conflict.later : *conflict.earlier,
                                           first.isAtomic ? *conflict.earlier : *conflict.later, conflict);
            } else {
                finding = judgeStores(conflict);
            }
            if (finding) {
                return finding;
            }
        }
        return std::nullopt;
    }

private:
    Finding race(const Event& own, const Event& other, std::uint64_t address, std::string message,
                 std::string remedy) const {
        const TensorView* const view = viewThrough(own, address);
        if (const TensorView* const alias = viewThrough(other, address); view && alias && alias != view) {
            message += fmt::format(" The arguments '{}' and '{}' share that memory.", view->argument().name,
                                   alias->argument().name);
            remedy = "Give the launch an output that does not overlap its inputs.";
        }
        Finding finding = m_subject.findingAt(FindingKind::Race, own.spot, std::move(message), std::move(remedy));
        m_subject.relate(finding, other.spot);
        if (view) {
            m_subject.pointAt(finding, *view, address);
        }
        return finding;
    }

    const TensorView* viewThrough(const Event& event, std::uint64_t address) const {
        const auto found = std::ranges::find_if(m_subject.views(), [&](const TensorView& view) {
            return event.access->mayUse(view.argument().position) && view.span().holds(address);
        });
        return found == m_subject.views().end() ? nullptr : &*found;
    }

    std::string cellText(const Event& event, std::uint64_t address) const {
        const TensorView* const view = viewThrough(event, address);
        return view ? view->cellText(address) : m_subject.cellText(address);
    }

    std::string elsewhere(const Event& own, const Event& other) const {
        return m_subject.sourceOf(own.spot.op) == m_subject.sourceOf(other.spot.op)
                   ? ""
                   : " on " + m_subject.lineText(other.spot.op, own.spot.op);
    }

    const StoredCells& lastStoresOf(const Dim3& program) {
        const auto [entry, isNew] = m_stores.try_emplace(program);
        if (isNew) {
            const Experiment& experiment = m_experiment ? *m_experiment : m_experiment.emplace(m_subject);
            entry->second = check::lastStoresOf(experiment.storesOf(program).value_or(StoredCells()));
        }
        return entry->second;
    }

    /// Many programs may store one value.
    std::optional<Finding> judgeStores(const Conflict& conflict) {
        const Event& own = *conflict.later;
        const Event& other = *conflict.earlier;
        const StoredCells& theirs = lastStoresOf(other.spot.program);
        for (const StoredCell& cell : lastStoresOf(own.spot.program)) {
            const auto rival = std::ranges::lower_bound(theirs, cell.address, {}, &StoredCell::address);
            if (cell.spot.op != own.spot.op || rival == theirs.end() || rival->address != cell.address ||
                rival->spot.op != other.spot.op || !cell.differsFrom(*rival, slackBetween(cell, *rival))) {
                continue;
            }
            const std::string values =
                m_subject.call.hasValues()
                    ? fmt::format("Program {} stores {}, and program {} stores {}", programText(own.spot.program),
                                  numberText(cell.value), programText(other.spot.program), numberText(rival->value))
                    : fmt::format("They are {} and {}", programText(own.spot.program), programText(other.spot.program));
            return race({cell.spot, 0, own.access}, {rival->spot, 0, other.access}, cell.address,
                        fmt::format("Two programs store different values to {}, in no order. {}{}.",
                                    cellText(own, cell.address), values, elsewhere(own, other)),
                        "Give each cell to one program, with a mask or the right stride. To add them up, use "
                        "tl.atomic_add.");
        }
        return std::nullopt;
    }

    /// One value can be computed in two orders. A wide bound on that says nothing.
    static double slackBetween(const StoredCell& first, const StoredCell& second) {
        const double size = std::min(std::abs(first.value), std::abs(second.value));
        return std::min(first.error + second.error, std::isfinite(size) ? size / 32 : 0);
    }

    Finding storeAmidAtomics(const Event& store, const Event& atomic, const Conflict& conflict) const {
        return race(
            store, atomic, conflict.range.begin,
            fmt::format("This store can undo another program's atomic. Program {} stores {}, and nothing orders "
                        "that with the atomic of program {}{}.",
                        programText(store.spot.program), cellText(store, conflict.range.begin),
                        programText(atomic.spot.program), elsewhere(store, atomic)),
            "Set the tensor before the launch, as with torch.zeros, and only update it with atomics here.");
    }

    std::optional<double> oldValueAt(std::uint64_t address, tensor::ElementType element) const {
        const interpreter::Tile cell = m_before.load(interpreter::integerTile(static_cast<std::int64_t>(address)),
                                                     interpreter::integerTile(1), element, {}, ir::OpId::None);
        return cell.marks ? std::nullopt : std::optional(numbersOf(cell, element, {}).front());
    }

    /// The load reads the old values or the new ones. If it makes no difference which, the race does no harm.
    std::optional<Finding> judgeRead(const Event& load, const Event& store, const Conflict& conflict,
                                     const Conflicts& all) {
        const StoredCells& stored = lastStoresOf(store.spot.program);
        const std::optional<triton::Update> update = triton::updateOf(m_subject.module, store.spot.op);
        const bool isSum = update == triton::Update::Add || update == triton::Update::AddF;
        const auto newValue = [&](std::uint64_t address, double loaded, tensor::ElementType element) {
            const auto cell = std::ranges::lower_bound(stored, address, {}, &StoredCell::address);
            if (cell == stored.end() || cell->address != address) {
                return loaded;
            }
            if (cell->isKnown && !cell->isAtomic) {
                // Where programs take turns, the load has seen the new value.
                return cell->value != loaded
                           ? cell->value
                           : oldValueAt(address, element).value_or(LoadTweak::another(address, loaded, element));
            }
            return cell->isKnown && cell->value == 0 && isSum ? loaded : LoadTweak::another(address, loaded, element);
        };
        if (!effectOfLoad(m_subject, load.spot, all.bytes, newValue)) {
            return std::nullopt;
        }
        const std::uint64_t address = conflict.range.begin;
        const bool updates =
            std::ranges::binary_search(lastStoresOf(load.spot.program), address, {}, &StoredCell::address);
        std::string remedy = "Store to another tensor than the one that is read, or split the work into two launches.";
        if (std::ranges::any_of(m_subject.code.accesses, [](const triton::GlobalAccess& it) {
                return it.isAtomic && !it.ordering.acquires && !it.ordering.releases;
            })) {
            remedy = R"(Relaxed atomics order nothing. Signal with sem="release", and wait with sem="acquire".)";
        } else if (updates) {
            remedy = "Programs that update one cell need an atomic, such as tl.atomic_add.";
        }
        return race(load, store, address,
                    fmt::format("This load races with another program's {}. Program {} reads {}, which program {} "
                                "writes{}. Nothing orders the two, and the result depends on which comes first.",
                                m_subject.accessText(store.spot.op), programText(load.spot.program),
                                cellText(load, address), programText(store.spot.program), elsewhere(load, store)),
                    std::move(remedy));
    }

    const Subject& m_subject;
    interpreter::Memory m_before;
    std::optional<Experiment> m_experiment;
    std::map<Dim3, StoredCells> m_stores;
};

} // namespace

Races findRaces(const Subject& subject, const AccessLog& log) {
    HappensBefore order(subject, log);
    const ConflictsByOps conflicts = conflictsIn(log, order);
    Races races{.gap = order.hasGivenUp() ? "its atomics were too many to follow in the search for races" : "",
                .hasConflicts = !conflicts.empty()};
    if (const ir::OpId wait = races.hasConflicts ? unfollowedWaitIn(subject) : ir::OpId::None; wait != ir::OpId::None) {
        races.gap =
            fmt::format("races were not checked, because {} may order programs in a way that kdbg cannot follow",
                        subject.lineText(wait, ir::OpId::None));
        return races;
    }
    RaceJudge judge(subject);
    for (const auto& [ops, pairs] : conflicts) {
        if (std::optional<Finding> finding = judge.judge(pairs)) {
            const TensorView* const view = subject.viewAt(pairs.bytes.first());
            finding->evidence["elements"] = std::to_string(pairs.bytes.bytes() / (view ? view->width() : 1));
            races.findings.push_back(std::move(*finding));
        }
    }
    return races;
}

} // namespace kdbg::check
