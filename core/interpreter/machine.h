#pragma once

#include "core/interpreter/run.h"
#include "core/interpreter/values/floats.h"

#include <atomic>
#include <chrono>

namespace kdbg::interpreter {

class Task;

using Tiles = std::vector<Tile>;

/// Ends a run that cannot go on.
struct Stopped : std::runtime_error {
    explicit Stopped(const std::string& why, bool isLimit = false) : runtime_error(why), isOutOfBudget(isLimit) {}

    bool isOutOfBudget;
};

/// What all programs of a run share.
struct RunState {
    const Kernel& kernel;
    const Launch& launch;
    Memory& memory;
    const RunOptions& options;
    const Progress& progress;
    std::uint64_t programCount = 0;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    std::atomic<double> lastReport = 0;
    std::atomic<std::uint64_t> ops = 0;
    std::atomic<std::uint64_t> finished = 0;
    std::atomic<bool> isOver = false;
    std::mutex mutex;
    std::set<Remark> remarks;
};

/// What the partitions of one program share.
struct ProgramState {
    /// By the address at which the GPU would keep them.
    std::map<std::int64_t, Window> tensorMaps;
    /// If set, something unknown may have been written anywhere in shared memory.
    Mark sharedDoubt = Mark::None;
};

/// The registers of one program, or of one of its partitions, and its place in the control flow.
class Machine {
public:
    /// `changes` counts what could end another task's wait. `task` is null if nothing else can run meanwhile.
    Machine(RunState& state, std::uint64_t& changes, Task* task, Observer* observer);
    /// For a partition of the parent's program.
    Machine(const Machine& parent, Task& task);

    void runProgram(const Dim3& program);

    Tile& operator[](ir::ValueId value) { return m_values[std::min(indexOf(value), m_values.size() - 1)]; }
    const Tile& valueOr(ir::ValueId value, const Tile& otherwise) {
        // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as std::min does, to spare each op a copy
        return value == ir::ValueId::None ? otherwise : (*this)[value];
    }
    Tiles tilesOf(std::span<const ir::ValueId> values);
    void assign(std::span<const ir::ValueId> values, Tiles& tiles);

    /// Gives the tiles to the block's arguments from the `first` on, runs it and the blocks that it branches to, and
    /// leaves in `tiles` what is yielded or returned.
    void run(const Block& block, Tiles& tiles, std::size_t first = 0);
    /// Runs a block of scalar ops on whole tiles at once.
    void runOnCells(const Block& block, Tiles& tiles, const Extent& extent, bool mayReorder);
    /// That of the tiles that stand in for scalars, if any do.
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): `own` belongs to the op, which outlives the call
    const Extent& extent(const Extent& own) const { return m_cells ? *m_cells : own; }
    bool mayReorder() const { return m_mayReorder; }

    /// A scalar that decides where control goes. Its mark is None unless it is unknown.
    Number decide(const Tile& scalar, ir::OpId op);
    /// Runs `work` as something that may not happen.
    template <typename Work>
    void inDoubt(Mark doubt, const Work& work) {
        const Mark outer = std::exchange(m_moment.doubt, std::max(m_moment.doubt, doubt));
        work();
        m_moment.doubt = outer;
    }
    /// Runs `work` unless the predicate is false. None counts as true.
    template <typename Work>
    void under(ir::ValueId predicate, ir::OpId op, const Work& work) {
        const Number number = predicate == ir::ValueId::None ? Number{1} : decide((*this)[predicate], op);
        if (number.value != 0 || number.mark != Mark::None) {
            inDoubt(number.mark, work);
        }
    }
    /// The count of the loop's iterations so far in this program, under the current call.
    std::int64_t& tripsOf(ir::OpId loop) { return m_trips[{loop, m_moment.call}]; }

    /// Lets other programs or partitions run. Throws Stopped if it is blocked and there are none.
    void wait(ir::OpId op, bool isBlocked);
    Task*& task() { return m_task; }
    std::uint64_t& changes() { return m_changes; }

    void report(const Access& access) const {
        if (m_observer) {
            m_observer->onAccess(m_moment, access);
        }
    }
    void visit(ir::OpId op) const {
        if (m_observer && !m_cells) {
            m_observer->onOp(m_moment, op);
        }
    }
    void remark(const Remark& remark);
    /// Makes the tensor of a Tile::origin unknown, or all memory if there is none.
    void forget(std::uint16_t origin, Mark mark);
    [[noreturn]] void stop(ir::OpId op, std::string_view why) const;

    Moment& moment() { return m_moment; }
    ProgramState& program() { return *m_program; }
    RunState& state() { return m_state; }

private:
    void runSteps(const Block& block);
    void checkLimits();

    RunState& m_state;
    std::uint64_t& m_changes;
    Task* m_task;
    Observer* m_observer;
    /// The last stands for a name that nothing defines.
    Tiles m_values;
    Moment m_moment;
    std::shared_ptr<ProgramState> m_program = std::make_shared<ProgramState>();
    std::map<std::pair<ir::OpId, ir::OpId>, std::int64_t> m_trips;
    const Extent* m_cells = nullptr;
    bool m_mayReorder = false;
    int m_depth = 0;
    std::uint64_t m_uncountedOps = 0;
};

} // namespace kdbg::interpreter
