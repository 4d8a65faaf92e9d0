// Turns a function's control flow into jumps. Other files lower the ops between.
#include "core/schedule/arguments.h"
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace kdbg::schedule {
namespace {

using ir::OpId;
using triton::Op;

constexpr std::int64_t kMostBlocks = 16;
constexpr std::int64_t kLargestUnit = 1 << 20;

std::int64_t boundedNumber(const ir::Module& module, OpId op, std::string_view name, std::int64_t fallback) {
    const auto spelled = triton::moduleAttribute(module, op, name);
    return spelled ? std::clamp<std::int64_t>(ir::parseInteger(*spelled).value_or(fallback), 0, 4096) : fallback;
}

class Lowering {
public:
    Lowering(const ir::Module& module, OpId function, const Options& options)
        : m_module(module), m_options(options), m_builder(module, function) {}

    Program run() {
        const OpId function = program().function;
        m_builder.grid = m_options.grid;
        readTarget(m_options.target);
        readCluster();
        reportProblems();
        for (const ir::ValueId argument : m_module.arguments(m_module.body(function))) {
            lowerArgument(argument);
        }
        lowerRegion(m_module.regions(function).front(), {});
        m_builder.add(function, Code::Exit);
        finish(m_builder);
        return std::move(program());
    }

private:
    Program& program() { return m_builder.program; }
    Op kindOf(OpId op) const { return triton::kindOf(m_module, op); }
    Instruction& at(std::uint32_t position) { return program().code[position]; }

    std::vector<Reg> argumentsOf(ir::BlockId block) { return m_builder.registers(m_module.arguments(block)); }
    std::vector<Reg> resultsOf(OpId op) { return m_builder.registers(m_module.results(op)); }

    void readTarget(std::string_view fallback) {
        const OpId function = program().function;
        const std::int64_t capability = boundedNumber(m_module, function, "compute-capability", 0);
        if (const auto target = triton::moduleAttribute(m_module, function, "target")) {
            program().target = ir::unescape(*target);
        } else {
            program().target = capability > 0 ? fmt::format("cuda:{}", capability) : std::string(fallback);
        }
        program().hasLayouts = triton::moduleAttribute(m_module, function, "num-warps").has_value();
        m_builder.threads = threadsIn(boundedNumber(m_module, function, "num-warps", 4));
    }

    std::int64_t threadsIn(std::int64_t warps) {
        return std::max<std::int64_t>(1, std::clamp<std::int64_t>(warps, 0, 4096) *
                                             boundedNumber(m_module, program().function, "threads-per-warp", 32));
    }

    /// Blocks that cannot tell each other apart all do the same, so one stands for them all.
    void readCluster() {
        const OpId function = program().function;
        ClusterUse use = ClusterUse::None;
        for (const OpId op : m_module.nestedOps(function)) {
            use = std::max(use, clusterUseOf(kindOf(op)));
            m_builder.pairsBlocks = m_builder.pairsBlocks || (triton::roleOf(m_module, op) == triton::Role::Mma &&
                                                              ir::flagAttribute(m_module, op, "two_ctas"));
        }
        const OpId owner = m_module[function].parent;
        m_builder.pairsBlocks =
            m_builder.pairsBlocks || (owner != OpId::None && ir::flagAttribute(m_module, owner, "ttng.two-ctas"));
        const auto size = [&](std::string_view name) {
            return std::max<std::int64_t>(boundedNumber(m_module, function, name, 1), 1);
        };
        const std::array cluster{size("cluster-dim-x"), size("cluster-dim-y"), size("cluster-dim-z")};
        const std::int64_t programs = cluster[0] * cluster[1] * cluster[2];
        const std::int64_t blocks = programs > 1 ? programs : size("num-ctas");
        if (blocks == 1 || use < (programs > 1 ? ClusterUse::Rank : ClusterUse::Remote)) {
            return;
        }
        if (blocks > kMostBlocks) {
            m_builder.doubt(function, fmt::format("clusters of more than {} blocks are not followed", kMostBlocks));
            return;
        }
        m_builder.cluster = cluster;
        program().blocks = blocks;
        program().rank = m_builder.temporary(m_builder.integerType());
    }

    void reportProblems() {
        const ir::Op& function = m_module[program().function];
        const auto lines = std::ranges::count(m_module.text(function.text), '\n');
        for (const ir::Problem& problem : m_module.problems()) {
            if (problem.line >= function.line && problem.line <= function.line + lines + 1) {
                m_builder.doubt(program().function, "");
                program().doubts.back() = fmt::format("line {} cannot be read: {}", problem.line, problem.message);
                return;
            }
        }
    }

    void lowerArgument(ir::ValueId argument) {
        const Reg reg = m_builder.reg(argument);
        if (m_builder.isView(reg)) {
            const int buffer = m_builder.addBuffer(program().function, argument);
            program().buffers.back().external = true;
            Instruction& alloc = m_builder.add(OpId::None, Code::Alloc);
            alloc.number = buffer;
            alloc.result = reg;
        } else if (m_builder[reg].type.kind == ir::Type::Kind::Scalar && m_builder.isInteger(reg)) {
            if (const std::optional<std::int64_t> value = givenValue(m_module, argument, m_options)) {
                const std::int64_t number = triton::wrapped(*value, m_builder.width(reg));
                m_builder.setConstant(reg, number);
                program().arguments.push_back({m_module.name(argument), number});
                return;
            }
            Input input{.name = m_module.name(argument),
                        .unit = std::min(triton::divisibilityOf(m_module, argument), kLargestUnit)};
            input.most = std::max<std::int64_t>(1, (std::int64_t{1} << std::min(m_builder.width(reg) - 1, 30)) - 1);
            m_builder[reg].definition = static_cast<int>(m_builder.here());
            Instruction& given = m_builder.add(OpId::None, Code::Plain);
            given.result = reg;
            given.integer = true;
            given.input = m_builder.input(m_builder[reg].identity, std::move(input));
        }
    }

    /// `results` take what the region yields.
    void lowerRegion(ir::RegionId region, const std::vector<Reg>& results) {
        std::vector<std::pair<std::uint32_t, ir::BlockId>> outerJumps = std::exchange(m_jumps, {});
        std::map<ir::BlockId, std::uint32_t> starts;
        for (const ir::BlockId block : m_module.blocks(region)) {
            starts[block] = m_builder.here();
            for (const OpId op : m_module.ops(block)) {
                lowerOp(op, results);
            }
            // A block that yields must not run on into the next.
            if (block != m_module.blocks(region).back()) {
                m_jumps.emplace_back(m_builder.here(), ir::BlockId::None);
                m_builder.add(m_module[region].op, Code::Jump);
            }
        }
        starts[ir::BlockId::None] = m_builder.here();
        for (const auto& [jump, block] : m_jumps) {
            at(jump).target = starts[block];
        }
        m_jumps = std::move(outerJumps);
    }

    void lowerOp(OpId op, const std::vector<Reg>& results) {
        const Op kind = kindOf(op);
        const triton::Role role = triton::rowOf(kind).role;
        const std::size_t regions = m_module.regions(op).size();
        if (kind == Op::For && regions == 1 && m_module.operands(op).size() >= 3) {
            lowerFor(op);
        } else if (kind == Op::While && regions == 2) {
            lowerWhile(op);
        } else if (kind == Op::If && regions >= 1 && !m_module.operands(op).empty()) {
            lowerIf(op);
        } else if (kind == Op::ExecuteRegion && regions == 1) {
            lowerRegion(m_module.regions(op).front(), resultsOf(op));
        } else if (role == triton::Role::WarpSpecialize && regions >= 1) {
            lowerPartitions(op);
        } else if (!lowerTerminator(op, results) && !lowerClusterOp(m_builder, op) &&
                   !lowerOrderedOp(m_builder, op, role)) {
            lowerUnknownRegions(op);
            lowerRegisterOp(m_builder, op, role);
        }
    }

    /// The text need not name an op's results, and then nothing uses them.
    void passOut(OpId op, std::span<const Reg> values, std::span<const Reg> results) {
        if (!results.empty()) {
            m_builder.move(op, values, results);
        }
    }

    bool lowerTerminator(OpId op, const std::vector<Reg>& results) {
        const Op kind = kindOf(op);
        if (kind == Op::Yield) {
            passOut(op, m_builder.operands(op), results);
        } else if (kind == Op::Condition && m_builder.loop >= 0 && !m_module.operands(op).empty()) {
            lowerCondition(op, results);
        } else if (kind == Op::Return) {
            if (!m_module.operands(op).empty()) {
                m_builder.add(op, Code::Store, EventKind::Store).operands = m_builder.operands(op);
            }
            m_builder.add(op, Code::Exit);
        } else if (kind == Op::Branch || kind == Op::ConditionalBranch) {
            lowerBranch(op);
        } else {
            return false;
        }
        return true;
    }

    void lowerBranch(OpId op) {
        const std::vector<Reg> operands = m_builder.operands(op);
        std::optional<std::uint32_t> branch;
        if (kindOf(op) == Op::ConditionalBranch && !operands.empty()) {
            branch = m_builder.here();
            m_builder.add(op, Code::Branch).first = operands.front();
            at(*branch).target = *branch + 1;
        }
        for (const triton::Successor& successor : triton::successorsOf(m_module, op)) {
            if (successor.block == ir::BlockId::None || m_module[successor.block].begin <= op) {
                m_builder.doubt(op, "a loop made of branches is not followed");
                break;
            }
            m_builder.move(op, m_builder.registers(successor.operands), argumentsOf(successor.block));
            m_jumps.emplace_back(m_builder.here(), successor.block);
            m_builder.add(op, Code::Jump);
            if (const auto first = std::exchange(branch, std::nullopt)) {
                at(*first).target = m_builder.here();
            }
        }
    }

    std::uint32_t beginLoop(OpId op, std::span<const Reg> carried) {
        for (const Reg reg : carried) {
            m_builder[reg].identity = mix(m_builder[reg].identity, 3);
        }
        LoopCode loop{.op = op, .parent = m_builder.loop, .partition = m_builder.partition, .team = m_team};
        if (loop.parent >= 0) {
            LoopCode& parent = program().loops[static_cast<std::size_t>(loop.parent)];
            parent.hasInner = true;
            loop.depth = parent.depth + 1;
        }
        loop.isWhile = kindOf(op) == Op::While;
        loop.begin = m_builder.here();
        m_builder.loop = static_cast<int>(program().loops.size());
        program().loops.push_back(loop);
        m_builder.add(op, Code::LoopBegin, EventKind::InnerLoop);
        m_builder.conditional = false;
        return loop.begin;
    }

    void endLoop(OpId op) {
        LoopCode& loop = program().loops[static_cast<std::size_t>(m_builder.loop)];
        loop.end = m_builder.here();
        m_builder.add(op, Code::LoopNext).target = loop.begin + 1;
        at(loop.begin).target = m_builder.here();
        m_builder.loop = loop.parent;
        m_builder.conditional = at(loop.begin).conditional;
    }

    void lowerFor(OpId op) {
        const std::vector<Reg> operands = m_builder.operands(op);
        std::vector<Reg> arguments = argumentsOf(m_module.body(op));
        const Reg counter = arguments.empty() ? m_builder.temporary() : arguments.front();
        arguments.erase(arguments.begin(), arguments.begin() + (arguments.empty() ? 0 : 1));
        m_builder.move(op, std::span(operands).subspan(3), arguments);
        m_builder[counter].identity = mix(m_builder[operands[0]].identity, m_builder[operands[2]].identity);
        if (m_builder[counter].type.text.empty()) {
            m_builder[counter].type = m_builder[operands[0]].type;
        }
        Instruction& begin = at(beginLoop(op, arguments));
        begin.first = operands[0];
        begin.second = operands[1];
        begin.accumulates = operands[2];
        begin.result = counter;
        lowerRegion(m_module.regions(op).front(), arguments);
        endLoop(op);
        passOut(op, arguments, resultsOf(op));
    }

    void lowerWhile(OpId op) {
        const std::vector<Reg> arguments = argumentsOf(m_module.body(op));
        m_builder.move(op, m_builder.operands(op), arguments);
        beginLoop(op, arguments);
        lowerRegion(m_module.regions(op)[0], argumentsOf(m_module.body(op, 1)));
        lowerRegion(m_module.regions(op)[1], arguments);
        endLoop(op);
    }

    void lowerCondition(OpId op, const std::vector<Reg>& bodyArguments) {
        const std::vector<Reg> operands = m_builder.operands(op);
        m_builder.move(op, std::span(operands).subspan(1), bodyArguments);
        passOut(op, std::span(operands).subspan(1), resultsOf(m_module[op].parent));
        m_builder.add(op, Code::LoopTest).first = operands.front();
    }

    bool holdsSchedule(OpId op) const {
        return std::ranges::any_of(m_module.nestedOps(op), [&](OpId nested) {
            const triton::Role role = triton::roleOf(m_module, nested);
            return triton::isLoop(m_module, nested) ||
                   (role >= triton::Role::Alloc && role <= triton::Role::CopyArrive) ||
                   clusterUseOf(kindOf(nested)) != ClusterUse::None;
        });
    }

    void lowerIf(OpId op) {
        const Reg condition = m_builder.operands(op).front();
        const std::vector<Reg> results = resultsOf(op);
        if (m_builder[condition].perThread && holdsSchedule(op)) {
            // Before ttg.warp_specialize, each group of warps took a branch of its own.
            if (m_builder.loop < 0 && m_builder.partition == 0 && results.empty()) {
                m_team = program().function;
                for (const ir::RegionId region : m_module.regions(op)) {
                    const std::size_t partition = program().partitions.size();
                    fork(op, region, partition, fmt::format("task {}", partition - 1));
                }
                m_team = OpId::None;
                return;
            }
            m_builder.doubt(op, "only some threads take this branch");
        }
        const bool outer = std::exchange(m_builder.conditional, true);
        const std::uint32_t branch = m_builder.here();
        m_builder.add(op, Code::Branch).first = condition;
        lowerRegion(m_module.regions(op)[0], results);
        const std::uint32_t jump = m_builder.here();
        m_builder.add(op, Code::Jump);
        at(branch).target = m_builder.here();
        if (m_module.regions(op).size() > 1) {
            lowerRegion(m_module.regions(op)[1], results);
        }
        at(jump).target = m_builder.here();
        m_builder.conditional = outer;
    }

    void fork(OpId op, ir::RegionId region, std::size_t partition, std::string name) {
        const std::size_t most = std::min(kMostPartitions, kMostAgents / static_cast<std::size_t>(program().blocks));
        if (partition >= most || m_builder.partition != 0) {
            m_builder.doubt(op, fmt::format("nested partitions, or more than {}, are not followed", most));
            lowerRegion(region, {});
            return;
        }
        if (partition == program().partitions.size()) {
            program().partitions.push_back(std::move(name));
        }
        const std::uint32_t fork = m_builder.here();
        m_builder.add(op, Code::Fork).number = static_cast<std::int64_t>(partition);
        m_builder.partition = static_cast<std::uint8_t>(partition);
        lowerRegion(region, {});
        m_builder.add(op, Code::Exit);
        m_builder.partition = 0;
        at(fork).target = m_builder.here();
    }

    void lowerPartitions(OpId op) {
        const auto [partitions, captured] = triton::partitionsOf(m_module, op);
        const std::vector<Reg> captures = m_builder.registers(captured);
        const OpId outer = std::exchange(m_team, op);
        const std::int64_t outerSize = std::exchange(m_builder.teamSize, std::ssize(partitions) + 1);
        const std::int64_t threads = m_builder.threads;
        for (std::size_t i = 0; i < partitions.size(); ++i) {
            const std::optional<std::int64_t> warps = triton::warpsOfPartition(m_module, partitions[i]);
            m_builder.threads = warps ? threadsIn(*warps) : threads;
            m_builder.move(op, captures, argumentsOf(partitions[i]));
            fork(op, m_module[partitions[i]].region, i + 1, fmt::format("partition {}", i));
        }
        m_builder.threads = threads;
        lowerRegion(m_module.regions(op).front(), resultsOf(op));
        m_builder.add(op, Code::Join);
        m_builder.teamSize = outerSize;
        m_team = outer;
    }

    /// Runs them once, so that their loops are drawn, if never called safe.
    void lowerUnknownRegions(OpId op) {
        if (!m_module.regions(op).empty() && holdsSchedule(op)) {
            m_builder.doubt(op, fmt::format("how {} runs its body is not known", m_module.name(op)));
            for (const ir::RegionId region : m_module.regions(op)) {
                lowerRegion(region, resultsOf(op));
            }
        }
    }

    const ir::Module& m_module;
    const Options& m_options;
    Builder m_builder;
    OpId m_team = OpId::None;
    std::vector<std::pair<std::uint32_t, ir::BlockId>> m_jumps;
};

} // namespace

Program lower(const ir::Module& module, ir::OpId function, const Options& options) {
    return Lowering(module, function, options).run();
}

} // namespace kdbg::schedule
