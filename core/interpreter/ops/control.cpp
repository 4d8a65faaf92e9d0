// Loops, branches, calls and partitions. Where a bound or a condition is unknown, only what holds either way is kept.

#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/tasks.h"
#include "core/interpreter/values/cellwise.h"
#include "core/ir/types.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

/// A `while` that goes on for longer is taken to be endless.
constexpr std::uint64_t kLongestWhile = std::uint64_t{1} << 24;
/// A loop that polls may count as it waits, so it cannot always be told from one that works.
constexpr std::uint64_t kTripsInOneTurn = 64;

/// Returns whether that changed any.
bool joinInto(Tiles& tiles, const Tiles& others, Mark doubt) {
    bool hasChanged = false;
    for (std::size_t at = 0; at < std::min(tiles.size(), others.size()); ++at) {
        Tile joined = eitherOf(tiles[at], others[at], doubt);
        hasChanged = hasChanged || !isSame(joined, tiles[at]);
        tiles[at] = std::move(joined);
    }
    return hasChanged;
}

/// Leaves in `carried` what holds after any number of iterations.
void summariseLoop(Machine& machine, Tiles& carried, Mark doubt, const std::function<void(Tiles&)>& iterate) {
    const bool outer = std::exchange(machine.moment().isSummary, true);
    machine.inDoubt(doubt, [&] {
        // The first pass can make memory unknown, and the second reads it.
        for (int passes = 0, quiet = 0; quiet == 0 || passes < 2; ++passes) {
            Tiles next = carried;
            iterate(next);
            quiet = joinInto(carried, next, doubt) ? 0 : 1;
        }
    });
    machine.moment().isSummary = outer;
}

/// Numbers the iterations of a loop for as long as it lives.
class LoopScope {
public:
    LoopScope(Machine& machine, ir::OpId loop)
        : m_moment(machine.moment()), m_trips(machine.tripsOf(loop)), m_outer(m_moment.iteration) {}
    LoopScope(const LoopScope&) = delete;
    LoopScope& operator=(const LoopScope&) = delete;
    ~LoopScope() { m_moment.iteration = m_outer; }

    void next() { m_moment.iteration = m_moment.isSummary ? std::nullopt : std::optional(m_trips++); }

private:
    Moment& m_moment;
    std::int64_t& m_trips;
    std::optional<std::int64_t> m_outer;
};

class ForLoop {
public:
    explicit ForLoop(const Site& site)
        : m_op(site.op), m_bounds{site.operand(0), site.operand(1), site.operand(2)},
          m_initial(site.all(triton::Field::Initial)), m_results(site.results()), m_body(&site.body()) {
        if (m_body->arguments.empty()) {
            fail("it has no induction variable");
        }
        m_bits = site.bitsOf(m_body->arguments.front());
        m_isUnsigned = std::ranges::count(site.module.keywords(m_op), "unsigned") > 0 ||
                       ir::flagAttribute(site.module, m_op, "unsignedCmp");
    }

    void operator()(Machine& machine) const {
        const Number lower = bound(machine, 0);
        const Number upper = bound(machine, 1);
        const Number step = bound(machine, 2);
        const RunOptions& options = machine.state().options;
        Mark doubt = std::max({lower.mark, upper.mark, step.mark});
        if (doubt == Mark::None && step.value <= 0 && lower.value < upper.value) {
            machine.stop(m_op, fmt::format("never ends, because its step is {}", step.value));
        }
        const std::uint64_t trips =
            doubt == Mark::None ? triton::tripCount(lower.value, upper.value, step.value) : options.assumedTrips;

        LoopScope scope(machine, m_op);
        machine.moment().indices.push_back(0);
        const auto iterate = [&](Number index, Tiles& tiles) {
            scope.next();
            machine.moment().indices.back() = index.value;
            machine[m_body->arguments.front()] = tileOf(index);
            machine.run(*m_body, tiles, 1);
        };
        Tiles carried = machine.tilesOf(m_initial);
        machine.inDoubt(doubt, [&] {
            for (std::uint64_t trip = 0; trip < std::min(trips, options.mostTrips); ++trip) {
                iterate({triton::wrapped(lower.value + trip * step.value, m_bits),
                         std::max(lower.mark, trip == 0 ? Mark::None : step.mark)},
                        carried);
            }
        });
        if (doubt != Mark::None || trips > options.mostTrips) {
            const bool isKnown = doubt == Mark::None;
            machine.remark({isKnown ? Remark::Kind::TooManyTrips : Remark::Kind::UnknownTrips, m_op, trips});
            doubt = isKnown ? markOf(Reason::UnfollowedLoop, m_op) : doubt;
            carried = isKnown ? carried : machine.tilesOf(m_initial);
            summariseLoop(machine, carried, doubt, [&](Tiles& tiles) { iterate({0, doubt}, tiles); });
        }
        machine.moment().indices.pop_back();
        machine.assign(m_results, carried);
    }

private:
    Number bound(Machine& machine, std::size_t which) const {
        Number number = machine.decide(machine[m_bounds.at(which)], m_op);
        number.value =
            m_isUnsigned ? static_cast<std::int64_t>(triton::asUnsigned(number.value, m_bits)) : number.value;
        return number;
    }

    ir::OpId m_op;
    std::array<ir::ValueId, 3> m_bounds;
    std::vector<ir::ValueId> m_initial;
    std::vector<ir::ValueId> m_results;
    const Block* m_body;
    int m_bits = 64;
    bool m_isUnsigned = false;
};

class WhileLoop {
public:
    explicit WhileLoop(const Site& site)
        : m_op(site.op), m_initial(site.operands()), m_results(site.results()), m_test(&site.body(0)),
          m_body(&site.body(1)) {}

    void operator()(Machine& machine) const {
        const RunOptions& options = machine.state().options;
        LoopScope scope(machine, m_op);
        Tiles carried = machine.tilesOf(m_initial);
        for (std::uint64_t trip = 0;; ++trip) {
            const std::uint64_t changes = machine.changes();
            Tiles next = carried;
            const Number goesOn = test(machine, next);
            if (goesOn == Number{}) {
                machine.assign(m_results, next);
                return;
            }
            if (goesOn.mark != Mark::None || trip == options.mostTrips) {
                finishInDoubt(machine, scope, next, std::max(goesOn.mark, markOf(Reason::UnfollowedLoop, m_op)),
                              goesOn);
                return;
            }
            if (trip == kLongestWhile) {
                machine.stop(m_op, fmt::format("has not ended after {} iterations", trip));
            }
            scope.next();
            machine.run(*m_body, next);
            const bool isStuck = machine.changes() == changes && std::ranges::equal(next, carried, isSame);
            if (isStuck && (machine.moment().doubt != Mark::None || options.mostTrips != UINT64_MAX)) {
                finishInDoubt(machine, scope, next, markOf(Reason::UnfollowedLoop, m_op), test(machine, next));
                return;
            }
            if (isStuck || trip % kTripsInOneTurn == kTripsInOneTurn - 1) {
                machine.wait(m_op, isStuck);
            }
            carried = std::move(next);
        }
    }

private:
    /// Leaves in `tiles` what the condition passes on.
    Number test(Machine& machine, Tiles& tiles) const {
        machine.run(*m_test, tiles);
        if (tiles.empty()) {
            machine.stop(m_op, "has no condition");
        }
        const Number condition = machine.decide(tiles.front(), m_op);
        tiles.erase(tiles.begin());
        return condition;
    }

    void finishInDoubt(Machine& machine, LoopScope& scope, Tiles& passed, Mark doubt, Number condition) const {
        const RunOptions& options = machine.state().options;
        doubt = condition.mark != Mark::None ? condition.mark : doubt;
        const std::uint64_t assumed = condition.mark != Mark::None ? options.assumedTrips : 0;
        machine.remark({Remark::Kind::UnknownTrips, m_op, assumed > 0 ? assumed : options.mostTrips});
        const auto iterate = [&](Tiles& tiles) {
            scope.next();
            machine.run(*m_body, tiles);
            return test(machine, tiles);
        };
        machine.inDoubt(doubt, [&] {
            Tiles tiles = passed;
            for (std::uint64_t trip = 0; trip < assumed && iterate(tiles) != Number{};) {
                ++trip;
            }
        });
        summariseLoop(machine, passed, doubt, iterate);
        machine.assign(m_results, passed);
    }

    ir::OpId m_op;
    std::vector<ir::ValueId> m_initial;
    std::vector<ir::ValueId> m_results;
    const Block* m_test;
    const Block* m_body;
};

Action branch(const Site& site) {
    const std::array<const Block*, 2> blocks{&site.body(0),
                                             site.module.regions(site.op).size() > 1 ? &site.body(1) : nullptr};
    return [=, op = site.op, condition = site.operand(0), results = site.results()](Machine& machine) {
        const auto take = [&](const Block* block) {
            Tiles tiles;
            if (block) {
                machine.run(*block, tiles);
            }
            return tiles;
        };
        const Number holds = machine.decide(machine[condition], op);
        Tiles tiles;
        machine.inDoubt(holds.mark, [&] {
            tiles = take(blocks[holds == Number{} ? 1 : 0]);
            if (holds.mark != Mark::None) {
                joinInto(tiles, take(blocks[1]), holds.mark);
            }
        });
        machine.assign(results, tiles);
    };
}

Action enter(const Site& site, const Block& block, bool isCall) {
    return [&block, isCall, op = site.op, operands = site.operands(), results = site.results()](Machine& machine) {
        Tiles tiles = machine.tilesOf(operands);
        const ir::OpId outer = std::exchange(machine.moment().call, isCall ? op : machine.moment().call);
        machine.run(block, tiles);
        machine.moment().call = outer;
        machine.assign(results, tiles);
    };
}

Action specialise(const Site& site) {
    const triton::Partitions partitions = triton::partitionsOf(site.module, site.op);
    std::vector<const Block*> blocks;
    std::ranges::transform(partitions.blocks, std::back_inserter(blocks), [&](auto id) { return &site.block(id); });
    return [=, op = site.op, &main = site.body(), results = site.results()](Machine& machine) {
        Task* const outer = machine.task();
        Tiles yielded;
        Tasks tasks(machine.changes());
        for (const Block* block : blocks) {
            tasks.start([&machine, &partitions, block](Task& task) {
                Machine partition(machine, task);
                Tiles captured = machine.tilesOf(partitions.captures);
                partition.run(*block, captured);
            });
        }
        tasks.start([&](Task& task) {
            machine.task() = &task;
            machine.run(main, yielded);
        });
        while (tasks.size() > 0) {
            if (!tasks.resume()) {
                Task* const inner = std::exchange(machine.task(), outer);
                machine.wait(op, true);
                machine.task() = inner;
            }
        }
        machine.task() = outer;
        machine.assign(results, yielded);
    };
}

/// Only a failure that is certain is reported.
Action assertion(const Site& site) {
    return [op = site.op, condition = site.operand(0), extent = site.extentOf(site.operand(0))](Machine& machine) {
        if (machine[condition].isAll(1) || machine.moment().doubt != Mark::None) {
            return;
        }
        const CellReader<std::int64_t> holds(machine[condition], machine.extent(extent));
        for (std::size_t cell = 0; cell < machine.extent(extent).cells; ++cell) {
            if (holds.values[cell] == 0 && holds.marks[cell] == Mark::None && holds.errors[cell] == 0) {
                machine.remark({Remark::Kind::FailedAssertion, op});
                return;
            }
        }
    };
}

} // namespace

Action controlAction(const Site& site) {
    using enum triton::Op;
    switch (site.kind) {
    case For: return ForLoop(site);
    case While: return WhileLoop(site);
    case If: return branch(site);
    case ExecuteRegion: return enter(site, site.body(), false);
    case WarpSpecialize: return specialise(site);
    case Call:
        if (site.calls().calleeOf(site.op) == ir::OpId::None) {
            fail("the IR does not hold the function");
        }
        return enter(site, site.block(site.module.body(site.calls().calleeOf(site.op))), true);
    case Assert: return assertion(site);
    case Print:
    case Assume: return [](Machine&) {};
    default: return {};
    }
}

} // namespace kdbg::interpreter
