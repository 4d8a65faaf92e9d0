#include "core/interpreter/machine.h"

#include "core/interpreter/tasks.h"
#include "core/interpreter/values/conversions.h"

#include <fmt/ranges.h>

namespace kdbg::interpreter {
namespace {

/// Of regions, calls and branches whose condition is unknown.
constexpr int kDeepestRun = 200;
constexpr std::uint64_t kOpsBetweenChecks = 1024;
constexpr double kSecondsBetweenReports = 0.02;

Tile tileOfParameter(const Launch::Parameter& parameter, std::size_t position, bool isWide) {
    const auto origin = static_cast<std::uint16_t>(parameter.isAddress ? position + 1 : 0);
    if (parameter.window) {
        Window window = *parameter.window;
        window.origin = origin;
        return tileOf(std::move(window));
    }
    Tile tile = tileOf(parameter.number);
    tile.origin = origin;
    if (!parameter.isAddress) {
        tile.base = triton::wrapped(tile.base, tensor::bitsOf(parameter.element));
        tile = bitcast(tile, ElementType::I64, parameter.element, {});
        tile = isWide && tensor::isFloat(parameter.element)
                   ? convertFloats(tile, parameter.element, ElementType::F64, {})
                   : tile;
    }
    return tile;
}

} // namespace

Machine::Machine(RunState& state, std::uint64_t& changes, Task* task, Observer* observer)
    : m_state(state), m_changes(changes), m_task(task), m_observer(observer),
      m_values(state.kernel.module().valueCount() + 1), m_mayReorder(state.kernel.communicates()) {
    m_moment.values = m_values;
    m_values.back() = markedTile(markOf(Reason::UnsupportedOp, state.kernel.function()));
    const std::vector<ir::ValueId>& parameters = state.kernel.entry().arguments;
    for (std::size_t at = 0; at < std::min(parameters.size(), state.launch.parameters.size()); ++at) {
        (*this)[parameters[at]] = tileOfParameter(state.launch.parameters[at], at, state.kernel.isWide());
    }
}

Machine::Machine(const Machine& parent, Task& task)
    : Machine(parent.m_state, parent.m_changes, &task, parent.m_observer) {
    m_moment = parent.m_moment;
    m_moment.values = m_values;
    m_program = parent.m_program;
}

void Machine::runProgram(const Dim3& program) {
    const Block& entry = m_state.kernel.entry();
    m_moment.program = program;
    *m_program = {};
    for (auto& [loop, trips] : m_trips) {
        trips = 0;
    }
    if (!entry.arguments.empty() &&
        triton::kindOf(m_state.kernel.module(), m_state.kernel.function()) == triton::Op::TileFunction) {
        (*this)[entry.arguments.back()] = integerTile(program[0]);
    }
    Tiles none;
    run(entry, none, entry.arguments.size());
    if (m_observer) {
        m_observer->onProgramEnd(m_moment);
    }
    ++m_state.finished;
}

Tiles Machine::tilesOf(std::span<const ir::ValueId> values) {
    Tiles tiles;
    tiles.reserve(values.size());
    std::ranges::transform(values, std::back_inserter(tiles), [&](ir::ValueId value) { return (*this)[value]; });
    return tiles;
}

void Machine::assign(std::span<const ir::ValueId> values, Tiles& tiles) {
    for (std::size_t at = 0; at < values.size(); ++at) {
        (*this)[values[at]] = at < tiles.size() ? std::move(tiles[at]) : Tile(m_values.back());
    }
}

void Machine::runSteps(const Block& block) {
    const auto show = [&](const std::vector<ir::ValueId>& values) {
        for (const ir::ValueId value : values) {
            if (m_observer && !m_cells) {
                m_observer->onValue(m_moment, value, (*this)[value]);
            }
        }
    };
    show(block.observed);
    for (const Block::Step& step : block.steps) {
        step.action(*this);
        show(step.observed);
        for (const ir::ValueId value : step.spent) {
            Tile& tile = (*this)[value];
            if (tile.values || !tile.isExact()) {
                tile = {};
            }
        }
    }
    m_uncountedOps += block.steps.size() + 1;
    if (m_uncountedOps >= kOpsBetweenChecks) {
        checkLimits();
    }
}

void Machine::run(const Block& block, Tiles& tiles, std::size_t first) {
    if (++m_depth > kDeepestRun) {
        stop(m_state.kernel.function(), "nests its calls and regions too deeply");
    }
    for (const Block* next = &block; next; first = 0) {
        const Block& current = *std::exchange(next, nullptr);
        assign(std::span(current.arguments).subspan(std::min(first, current.arguments.size())), tiles);
        runSteps(current);
        const Number condition = current.exits.size() == 2 && !current.operands.empty()
                                     ? decide((*this)[current.operands[0]], current.terminator)
                                     : Number{1};
        if (current.exits.empty()) {
            tiles.resize(current.operands.size());
            std::ranges::transform(current.operands, tiles.begin(), [&](ir::ValueId it) { return (*this)[it]; });
        } else if (condition.mark == Mark::None) {
            const Block::Exit& exit = current.exits[condition.value != 0 ? 0 : 1];
            tiles = tilesOf(exit.operands);
            next = exit.block;
        } else {
            remark({Remark::Kind::UnknownCondition, current.terminator});
            Tiles others = tilesOf(current.exits[1].operands);
            tiles = tilesOf(current.exits[0].operands);
            inDoubt(condition.mark, [&] {
                run(*current.exits[0].block, tiles);
                run(*current.exits[1].block, others);
            });
            for (std::size_t at = 0; at < std::min(tiles.size(), others.size()); ++at) {
                tiles[at] = eitherOf(tiles[at], others[at], condition.mark);
            }
        }
    }
    --m_depth;
}

void Machine::runOnCells(const Block& block, Tiles& tiles, const Extent& extent, bool mayReorder) {
    const Extent* const outerCells = std::exchange(m_cells, &extent);
    const bool outerOrder = std::exchange(m_mayReorder, m_mayReorder || mayReorder);
    run(block, tiles);
    m_cells = outerCells;
    m_mayReorder = outerOrder;
}

Number Machine::decide(const Tile& scalar, ir::OpId op) {
    if (scalar.isExact()) {
        return {firstInteger(scalar)};
    }
    if (const Mark mark = markIn(scalar); isUnknown(mark)) {
        return {0, mark};
    }
    if (hasErrors(scalar)) {
        remark({Remark::Kind::Borderline, op});
    }
    return {firstInteger(scalar)};
}

void Machine::wait(ir::OpId op, bool isBlocked) {
    if (m_task) {
        m_task->pause(isBlocked);
    } else if (isBlocked) {
        stop(op, "never ends, because nothing changes what it waits for");
    }
}

void Machine::remark(const Remark& remark) {
    const std::scoped_lock lock(m_state.mutex);
    const auto next = m_state.remarks.lower_bound({remark.kind, remark.op});
    if (next == m_state.remarks.end() || next->kind != remark.kind || next->op != remark.op) {
        m_state.remarks.insert(next, remark);
    }
}

void Machine::forget(std::uint16_t origin, Mark mark) {
    const auto& parameters = m_state.launch.parameters;
    const bool isKnown = origin > 0 && origin <= parameters.size();
    m_state.memory.forget(isKnown ? std::optional<std::uint64_t>(parameters[origin - 1].number.value) : std::nullopt,
                          mark);
    ++m_changes;
}

void Machine::stop(ir::OpId op, std::string_view why) const {
    throw Stopped(
        fmt::format("in program ({}), {} {}", fmt::join(m_moment.program, ", "), m_state.kernel.describe(op), why));
}

void Machine::checkLimits() {
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - m_state.start).count();
    if (m_state.isOver) {
        throw Cancelled();
    }
    const auto ops = m_state.ops += std::exchange(m_uncountedOps, 0);
    if (ops > m_state.options.mostOps || seconds > m_state.options.seconds) {
        throw Stopped(
            fmt::format("it reached its limit after {} of {} programs", m_state.finished.load(), m_state.programCount),
            true);
    }
    if (seconds - m_state.lastReport > kSecondsBetweenReports) {
        m_state.lastReport = seconds;
        m_state.progress.report("Running on the CPU",
                                static_cast<double>(m_state.finished) / static_cast<double>(m_state.programCount));
    }
}

} // namespace kdbg::interpreter
