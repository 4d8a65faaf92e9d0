#include "core/instrument/proposals.h"

#include "core/instrument/block_order.h"
#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <set>

namespace kdbg::instrument {
namespace {

/// The checker runs once for each order that is tried, so their number is bounded too.
constexpr std::size_t kTriesPerProposal = 12;

/// A candidate takes its steps in this order, so that no combination is reached twice.
enum class StepKind : std::uint8_t { Loads, Copies, Sink, Relax };

struct Candidate {
    BlockOrder order;
    std::vector<std::string> names;
    std::vector<std::string> steps;
    /// The first kind of step that may still follow.
    StepKind next = StepKind::Loads;

    Candidate then(BlockOrder changed, std::string name, std::string step, StepKind following) const {
        Candidate result{std::move(changed), names, steps, following};
        result.names.push_back(std::move(name));
        result.steps.push_back(std::move(step));
        return result;
    }
};

/// Where ops can be hoisted to.
struct HoistTarget {
    std::size_t anchor = 0;
    bool after = false;
    std::string name;
    std::string words;
};

struct Checked {
    Safety safety;
    /// It is the original, or has been proposed.
    bool isTaken = false;
};

class LoopSearch {
public:
    LoopSearch(const ir::Module& module, ir::OpId loop, std::size_t limit, const Progress& progress)
        : m_block(module, module.body(loop)), m_line(module[loop].line), m_limit(limit), m_progress(progress) {
        for (std::size_t place = 0; place < m_block.size(); ++place) {
            m_matters.push_back(m_block.effects(place) != 0 || computesTile(m_block.op(place)));
        }
    }

    /// Breadth first, and onward only from safe orders.
    Proposals run() {
        m_queue.push_back({BlockOrder(m_block, BlockOrder::Ties::ValuesAndEffects), {}, {}});
        m_seen[keyOf(m_queue.front().order)].isTaken = true;
        for (; !m_queue.empty() && !m_found.truncated; m_queue.pop_front()) {
            const Candidate& from = m_queue.front();
            if (from.next <= StepKind::Loads) {
                hoistLoads(from);
            }
            if (from.next <= StepKind::Copies) {
                hoistCopies(from);
            }
            if (from.next <= StepKind::Sink) {
                sinkDotWaits(from);
            }
            relaxWaits(from);
        }
        return std::move(m_found);
    }

private:
    bool computesTile(ir::OpId op) const {
        const ir::Module& module = m_block.module();
        const auto type = module.results(op).empty() ? std::nullopt : ir::typeOf(module, module.results(op).front());
        return type && type->kind == ir::Type::Kind::Tensor &&
               (type->element.starts_with('f') || type->element == "bf16" ||
                triton::kindOf(module, op) == triton::Op::AddPointer);
    }

    std::vector<std::size_t> opsWith(const BlockOrder& order, unsigned anyOf) const {
        std::vector<std::size_t> ops;
        std::ranges::copy_if(order.places(), std::back_inserter(ops),
                             [&](std::size_t op) { return m_block.has(op, anyOf); });
        return ops;
    }

    /// "dot", or "dot-2" where the loop has several.
    std::string nameOf(std::size_t op, Effect effect, std::string_view word) const {
        std::size_t all = 0;
        std::size_t number = 0;
        for (std::size_t place = 0; place < m_block.size(); ++place) {
            all += m_block.has(place, effect) ? 1 : 0;
            number = place == op ? all : number;
        }
        return all > 1 ? fmt::format("{}-{}", word, number) : std::string(word);
    }

    std::string waitName(std::size_t op) const {
        if (m_block.has(op, AwaitsMbarrier)) {
            return nameOf(op, AwaitsMbarrier, "barrier-wait");
        }
        return m_block.has(op, AwaitsDots) ? nameOf(op, AwaitsDots, "dot-wait") : nameOf(op, AwaitsCopies, "copy-wait");
    }

    std::string describeAll(const std::vector<std::size_t>& ops, std::string_view plural) const {
        std::vector<std::uint32_t> lines;
        lines.reserve(ops.size());
        for (const std::size_t op : ops) {
            lines.push_back(m_block.module()[m_block.op(op)].line);
        }
        return ops.size() == 1 ? m_block.describe(ops[0])
                               : fmt::format("the {} on lines {}", plural, fmt::join(lines, ", "));
    }

    /// The top of the trip, under each async dot and, if asked, after each wait and each read of shared memory.
    std::vector<HoistTarget> targets(const BlockOrder& order, bool afterWaits) const {
        constexpr unsigned kWaits = AwaitsCopies | AwaitsDots | AwaitsMbarrier;
        std::vector<HoistTarget> targets;
        const std::vector<std::size_t> blocking = opsWith(order, kWaits | IssuesDot | ReadsShared | WritesShared);
        if (!blocking.empty()) {
            targets.push_back({blocking[0], false, "first", "before " + m_block.describe(blocking[0])});
        }
        for (const std::size_t op : blocking) {
            if (m_block.has(op, IssuesDot)) {
                targets.push_back({op, true, "under-" + nameOf(op, IssuesDot, "dot"), "under " + m_block.describe(op)});
            } else if (afterWaits && m_block.has(op, kWaits)) {
                targets.push_back({op, true, "after-" + waitName(op), "right after " + m_block.describe(op)});
            } else if (afterWaits && triton::roleOf(m_block.module(), m_block.op(op)) == triton::Role::SharedLoad) {
                targets.push_back(
                    {op, true, "after-" + nameOf(op, ReadsShared, "read"), "right after " + m_block.describe(op)});
            }
        }
        return targets;
    }

    /// Keeps the ops' own order. Returns those that moved.
    static std::vector<std::size_t> hoistAll(BlockOrder& order, std::span<const std::size_t> ops,
                                             const HoistTarget& target) {
        std::vector<std::size_t> hoisted;
        std::size_t position = order.positionOf(target.anchor) + (target.after ? 1 : 0);
        for (const std::size_t op : ops) {
            const std::size_t moved = position < order.places().size() ? order.hoist(op, position).size() : 0;
            if (moved > 0) {
                hoisted.push_back(op);
            }
            position += moved;
        }
        return hoisted;
    }

    void hoistLoads(const Candidate& from) {
        std::vector<std::size_t> loads = opsWith(from.order, ReadsGlobal);
        std::erase_if(loads, [&](std::size_t op) { return m_block.effects(op) != ReadsGlobal; });
        for (const HoistTarget& target : targets(from.order, false)) {
            if (m_found.truncated) {
                return;
            }
            BlockOrder order = from.order;
            if (const std::vector<std::size_t> moved = hoistAll(order, loads, target); !moved.empty()) {
                offer(from.then(order, "loads-" + target.name,
                                fmt::format("issue {} {}", describeAll(moved, "loads"), target.words),
                                StepKind::Copies));
            }
        }
    }

    /// As many of the copies as are safe there, since the slots of the later ones may still be in use.
    void hoistCopies(const Candidate& from) {
        const std::vector<std::size_t> copies = opsWith(from.order, Fills);
        for (const HoistTarget& target : targets(from.order, true)) {
            offerFurthest(copies.size(), [&](std::size_t count) -> std::optional<Candidate> {
                BlockOrder order = from.order;
                const std::vector<std::size_t> moved = hoistAll(order, std::span(copies).first(count), target);
                if (moved.empty()) {
                    return std::nullopt;
                }
                const std::string name = count == copies.size() ? "copies" : fmt::format("{}-of-the-copies", count);
                return from.then(order, fmt::format("{}-{}", name, target.name),
                                 fmt::format("issue {} {}", describeAll(moved, "copies"), target.words),
                                 StepKind::Sink);
            });
        }
    }

    /// As far as is safe: to the end, or else to just before a copy or a dot.
    void sinkDotWaits(const Candidate& from) {
        std::vector<std::size_t> stops = opsWith(from.order, Fills | IssuesDot);
        std::ranges::transform(stops, stops.begin(), [&](std::size_t op) { return from.order.positionOf(op); });
        stops.push_back(from.order.places().size());
        for (const std::size_t wait : opsWith(from.order, AwaitsDots)) {
            offerFurthest(stops.size(), [&](std::size_t reach) -> std::optional<Candidate> {
                BlockOrder order = from.order;
                if (order.sink(wait, stops[reach - 1]).empty()) {
                    return std::nullopt;
                }
                return from.then(order, waitName(wait) + "-sunk",
                                 fmt::format("sink {} below the work that does not need it", m_block.describe(wait)),
                                 StepKind::Sink);
            });
        }
    }

    void relaxWaits(const Candidate& from) {
        for (const std::size_t wait : opsWith(from.order, AwaitsCopies | AwaitsDots)) {
            const std::string name = waitName(wait) + "-relaxed";
            BlockOrder order = from.order;
            order.relax(wait);
            // A wait that nothing depends on could be relaxed for ever.
            if (!m_found.truncated && order.countOf(wait) && std::ranges::count(from.names, name) < 2) {
                offer(from.then(order, name,
                                fmt::format("let {} leave {} in flight", m_block.describe(wait), *order.countOf(wait)),
                                StepKind::Relax));
            }
        }
    }

    /// Orders that differ only in scalar and mask arithmetic are one: the assembler schedules that anyway.
    std::vector<std::int64_t> keyOf(const BlockOrder& order) const {
        std::vector<std::int64_t> key;
        for (const std::size_t op : order.places()) {
            if (m_matters[op]) {
                key.push_back(static_cast<std::int64_t>(op));
                key.push_back(order.countOf(op).value_or(0));
            }
        }
        return key;
    }

    /// Null if the checker objects to the order, or the search is over.
    Checked* checkedIfSafe(const BlockOrder& order) {
        const std::vector<std::int64_t> key = keyOf(order);
        auto seen = m_seen.find(key);
        if (seen == m_seen.end()) {
            if (m_found.safe.size() >= m_limit || m_seen.size() > m_limit * kTriesPerProposal) {
                m_found.truncated = true;
                return nullptr;
            }
            m_progress.report("Checking orders",
                              static_cast<double>(m_found.safe.size()) / static_cast<double>(m_limit));
            const bool waitsTooEarly = std::ranges::min(key) < 0;
            const Safety safety =
                waitsTooEarly ? Safety{schedule::Verdict::Hazard} : safetyOf(ir::Module(order.write().module));
            seen = m_seen.emplace(key, Checked{safety}).first;
            m_found.rejected += safety.hasObjection() ? 1 : 0;
        }
        return seen->second.safety.hasObjection() ? nullptr : &seen->second;
    }

    void offer(Candidate candidate) {
        Checked* checked = checkedIfSafe(candidate.order);
        if (checked != nullptr && !std::exchange(checked->isTaken, true)) {
            m_found.safe.push_back({fmt::format("{}", fmt::join(candidate.names, "+")), m_line, candidate.steps,
                                    candidate.order.write().module, checked->safety.verdict});
            m_queue.push_back(std::move(candidate));
        }
    }

    /// Of a move that can reach from 1 to `most`, offers the furthest safe form. What is unsafe stays so further on, so
    /// it bisects, after trying the two ends. `move` gives nothing where no op moves.
    void offerFurthest(std::size_t most, const std::function<std::optional<Candidate>(std::size_t)>& move) {
        std::optional<Candidate> best;
        std::size_t safe = 0;
        std::size_t unsafe = most + 1;
        for (std::size_t reach = most; safe + 1 < unsafe && !m_found.truncated;) {
            std::optional<Candidate> candidate = move(reach);
            if (!candidate || checkedIfSafe(candidate->order) != nullptr) {
                safe = reach;
                best = std::move(candidate);
            } else {
                unsafe = reach;
            }
            reach = safe == 0 ? 1 : (safe + unsafe) / 2;
        }
        if (best) {
            offer(std::move(*best));
        }
    }

    Dependences m_block;
    std::uint32_t m_line;
    std::size_t m_limit;
    const Progress& m_progress;
    std::vector<bool> m_matters;
    std::deque<Candidate> m_queue;
    std::map<std::vector<std::int64_t>, Checked> m_seen;
    Proposals m_found;
};

} // namespace

Proposals proposeOrders(const ir::Module& module, std::size_t limit, const Progress& progress) {
    Proposals all;
    if (const Safety safety = safetyOf(module); safety.hasObjection()) {
        all.reason = fmt::format("the kernel itself is not known to be safe: {}", safety.reason);
        return all;
    }
    std::vector<ir::OpId> loops = module.allOps();
    std::erase_if(loops, [&](ir::OpId op) {
        return triton::kindOf(module, op) != triton::Op::For || module.regions(op).empty();
    });
    std::set<std::string> names;
    for (const ir::OpId loop : loops) {
        Proposals found = LoopSearch(module, loop, limit, progress).run();
        all.rejected += found.rejected;
        all.truncated = all.truncated || found.truncated;
        for (Proposal& proposal : found.safe) {
            const std::string name =
                loops.size() > 1 ? fmt::format("line-{}-{}", proposal.loopLine, proposal.name) : proposal.name;
            proposal.name = name;
            for (int number = 2; !names.insert(proposal.name).second; ++number) {
                proposal.name = fmt::format("{}-{}", name, number);
            }
            all.safe.push_back(std::move(proposal));
        }
    }
    std::ranges::stable_sort(all.safe, {}, [](const Proposal& proposal) { return proposal.steps.size(); });
    if (all.safe.size() > limit) {
        all.safe.resize(limit);
        all.truncated = true;
    }
    if (loops.empty()) {
        all.reason = "it has no loop";
    } else if (all.safe.empty()) {
        all.reason = all.rejected > 0 ? "the checker finds no other order safe"
                                      : "no load, copy or wait of its loops can move without breaking a dependence";
    }
    return all;
}

} // namespace kdbg::instrument
