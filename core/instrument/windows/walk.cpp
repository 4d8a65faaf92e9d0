// The control flow of a walk. Where a bound or a condition is unknown, only what holds either way is kept.

#include "core/instrument/windows/walk.h"

#include "core/base/units.h"
#include "core/instrument/structure.h"
#include "core/instrument/windows/walk_state.h"
#include "core/ir/custom_syntax.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::instrument {
namespace {

using ir::BlockId;
using ir::OpId;
using walking::Number;
using walking::Situation;
using walking::Values;

constexpr std::int64_t kAssumedTrips = 4;
constexpr std::int64_t kMostTrips = 16384;
constexpr std::size_t kMostSteps = 200'000;
constexpr std::size_t kMostOps = 5'000'000;
constexpr int kDeepestCalls = 32;

Situation dependingOn(Situation situation, const Number& number) {
    situation.isCertain = situation.isCertain && number.value;
    situation.inputs |= number.inputs;
    return situation;
}

/// What is unknown for want of these inputs says so.
Values owingTo(Values values, const walking::Inputs& inputs) {
    for (walking::Value& value : values) {
        value.number.inputs |= inputs;
    }
    return values;
}

class Walker {
public:
    Walker(const ir::Module& module, OpId function, const WalkRequest& request, const Progress& progress)
        : m_module(module), m_progress(progress), m_state(module, function, request) {
        runFunction(function, {});
    }

    Walk finish() && {
        if (isSpent()) {
            note("The walk stopped at its limit, so later accesses are missing.");
        }
        Walk walk = std::move(m_state).finish();
        walk.notes = std::move(m_notes);
        return walk;
    }

private:
    bool isSpent() const { return m_ops > kMostOps || m_state.steps() >= kMostSteps; }

    void note(std::string sentence) {
        if (std::ranges::count(m_notes, sentence) == 0) {
            m_notes.push_back(std::move(sentence));
        }
    }

    /// Returns what the block yields.
    Values runBlock(BlockId block, const Situation& situation) {
        if (block == BlockId::None) {
            return {};
        }
        OpId last = OpId::None;
        for (OpId op = m_module[block].begin; op < m_module[block].end && !isSpent(); op = m_module[op].end) {
            if (++m_ops % 4096 == 0) {
                m_progress.report("Following block pointers", static_cast<double>(m_ops) / kMostOps);
            }
            run(last = op, situation);
        }
        const std::string_view name = last == OpId::None ? "" : m_module.name(last);
        const bool yields = name.ends_with("yield") || name.ends_with("return") || name == "scf.condition";
        return yields ? m_state.operandsOf(last) : Values();
    }

    Values runBlock(BlockId block, const Values& arguments, const Situation& situation) {
        if (block != BlockId::None) {
            m_state.assign(m_module.arguments(block), arguments);
        }
        return runBlock(block, situation);
    }

    void run(OpId op, const Situation& situation) {
        const std::string_view name = m_module.name(op);
        if (name == "scf.for" && m_module.operands(op).size() >= 3) {
            m_state.assign(m_module.results(op), runFor(op, situation));
        } else if (name == "scf.while") {
            m_state.assign(m_module.results(op), runWhile(op, situation));
        } else if (name == "scf.if") {
            m_state.assign(m_module.results(op), runIf(op, situation));
        } else if (name == "tt.call") {
            m_state.assign(m_module.results(op), runCall(op, situation));
        } else if (isWarpSpecialize(m_module, op)) {
            for (std::size_t region = 1; region < m_module.regions(op).size(); ++region) {
                runBlock(m_module.body(op, region), m_state.operandsOf(op), situation);
            }
            m_state.assign(m_module.results(op), runBlock(m_module.body(op), situation));
        } else {
            m_state.run(op, situation);
        }
    }

    Situation nextTrip(OpId loop, Situation situation) {
        if (situation.isRecorded) {
            situation.iteration = m_trips[{loop, situation.call}]++;
        }
        return situation;
    }

    Values runFor(OpId loop, const Situation& outer) {
        const Number lower = m_state[m_module.operand(loop, 0)].number;
        const Number upper = m_state[m_module.operand(loop, 1)].number;
        const Number step = m_state[m_module.operand(loop, 2)].number;
        const Situation inner = dependingOn(dependingOn(dependingOn(outer, lower), upper), step);
        const bool isKnown = lower.value && upper.value && step.value;
        const std::int64_t trips =
            isKnown ? schedule::tripCount(*lower.value, *upper.value, *step.value) : kAssumedTrips;
        const auto runTrip = [&](const Number& index, Values carried, const Situation& situation) {
            carried.insert(carried.begin(), {index});
            return runBlock(m_module.body(loop), carried, situation);
        };
        const Values initial = m_state.operandsOf(loop, 3);
        Values carried = initial;
        const std::size_t stepsBefore = m_state.steps();
        for (std::int64_t trip = 0; trip < std::min(trips, kMostTrips) && !isSpent(); ++trip) {
            carried = runTrip(advanced(lower, step, trip), std::move(carried), nextTrip(loop, inner));
        }
        if (!isKnown || trips > kMostTrips) {
            if (m_state.steps() > stepsBefore) {
                note(fmt::format("The loop on line {} {}; its first {} are shown.", m_module[loop].line,
                                 isKnown ? "has " + formatCount(static_cast<std::uint64_t>(trips), "trip")
                                         : "has an unknown number of trips",
                                 formatCount(static_cast<std::uint64_t>(std::min(trips, kMostTrips)))));
            }
            Situation unrecorded = inner;
            unrecorded.isRecorded = false;
            carried = initial;
            for (Values before; carried != before && !isSpent();) {
                before = carried;
                carried = joined(before, runTrip({.inputs = inner.inputs}, before, unrecorded));
            }
        }
        return owingTo(std::move(carried), lower.inputs | upper.inputs | step.inputs);
    }

    Values runWhile(OpId loop, Situation situation) {
        Values carried = m_state.operandsOf(loop);
        std::int64_t assumed = 0;
        for (std::int64_t trip = 0; trip < kMostTrips && assumed < kAssumedTrips && !isSpent(); ++trip) {
            Values passed = runBlock(m_module.body(loop), carried, situation);
            if (passed.empty()) {
                break;
            }
            const Number condition = passed.front().number;
            passed.erase(passed.begin());
            if (condition.value == 0) {
                return assumed == 0 ? passed : Values();
            }
            assumed += condition.value ? 0 : 1;
            situation = dependingOn(situation, condition);
            carried = runBlock(m_module.body(loop, 1), passed, nextTrip(loop, situation));
        }
        note(fmt::format("The loop on line {} was not followed to its end.", m_module[loop].line));
        return owingTo(Values(m_module.results(loop).size()), situation.inputs);
    }

    Values runIf(OpId op, const Situation& outer) {
        const Number condition = m_state[m_module.operand(op, 0)].number;
        const Situation inner = dependingOn(outer, condition);
        Values results = runBlock(m_module.body(op, condition.value == 0 ? 1 : 0), inner);
        if (!condition.value) {
            results = joined(results, runBlock(m_module.body(op, 1), inner));
        }
        return owingTo(std::move(results), condition.inputs);
    }

    Values runCall(OpId call, Situation situation) {
        const auto [entry, isNew] = m_callees.try_emplace(call);
        const OpId callee = entry->second = isNew ? calleeOf(m_module, call) : entry->second;
        if (callee == OpId::None || m_module.body(callee) == BlockId::None || m_depth >= kDeepestCalls) {
            return {};
        }
        m_state.assign(m_module.arguments(m_module.body(callee)), m_state.operandsOf(call));
        situation.call = call;
        ++m_depth;
        Values results = runFunction(callee, situation);
        --m_depth;
        return results;
    }

    /// Only an early return gives a function several blocks.
    Values runFunction(OpId function, Situation situation) {
        bool hasGuessed = false;
        for (BlockId block = m_module.body(function); !isSpent();) {
            Values results = runBlock(block, situation);
            const OpId last = terminatorOf(m_module, block);
            std::vector<ir::Successor> successors =
                last == OpId::None ? std::vector<ir::Successor>() : ir::successorsOf(m_module, last);
            std::erase_if(successors, [](const ir::Successor& it) { return it.block == BlockId::None; });
            if (successors.empty()) {
                return hasGuessed ? Values() : results;
            }
            const ir::Successor* next = &successors.front();
            if (successors.size() == 2) {
                const Number condition = m_state[m_module.operand(last, 0)].number;
                const bool leavesAtOnce = m_module.ops(next->block).size() == 1;
                if (condition.value ? *condition.value == 0 : leavesAtOnce) {
                    next = &successors.back();
                }
                situation = dependingOn(situation, condition);
                if (!condition.value) {
                    hasGuessed = true;
                    note(fmt::format("The condition on line {} is unknown; one way on is shown.", m_module[last].line));
                }
            }
            Values arguments;
            std::ranges::transform(next->operands, std::back_inserter(arguments),
                                   [&](ir::ValueId value) { return m_state[value]; });
            block = next->block;
            m_state.assign(m_module.arguments(block), arguments);
        }
        return {};
    }

    const ir::Module& m_module;
    const Progress& m_progress;
    walking::State m_state;
    /// By loop and call.
    std::map<std::pair<OpId, OpId>, std::int64_t> m_trips;
    std::map<OpId, OpId> m_callees;
    std::vector<std::string> m_notes;
    std::size_t m_ops = 0;
    int m_depth = 0;
};

} // namespace

bool mentionsWindows(std::string_view text) {
    return std::ranges::any_of(std::array{"make_tensor_ptr", "ptr<tensor<", "tensordesc<"},
                               [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

Walk walkWindows(const ir::Module& module, OpId function, const WalkRequest& request, const Progress& progress) {
    return module.body(function) == BlockId::None ? Walk() : Walker(module, function, request, progress).finish();
}

std::string_view nameOf(Access access) {
    constexpr auto kNames = std::to_array<std::string_view>({"load", "store", "prefetch", "extract", "glue"});
    return kNames.at(static_cast<std::size_t>(access));
}

} // namespace kdbg::instrument
