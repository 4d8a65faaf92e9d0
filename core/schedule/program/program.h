#pragma once

#include "core/schedule/program/value.h"
#include "core/schedule/schedule.h"
#include "core/triton/integers.h"

#include <array>
#include <utility>

/// A function of the IR, as flat code that is quick to run many times.
namespace kdbg::schedule {

/// Register 0 stands for an absent operand; as a predicate it is true.
using Reg = std::uint32_t;

constexpr std::size_t kMostPartitions = 12;
/// An agent is one partition of one block of a cluster.
constexpr std::size_t kMostAgents = 32;

/// The number of the cluster barrier at which all partitions of all blocks meet.
constexpr std::int64_t kTeamBarrier = -1;

enum class Code : std::uint8_t {
    // Integers and addresses.
    Same,
    Extend,
    Binary,
    Compare,

    Select,
    Address, ///< A base moved by one offset for each dimension.
    Assume,

    // Data in registers. Each gives its result from an input if `input` is set.
    Plain,
    Load,
    Prefetch,
    Store,

    // Control.
    Move,
    Jump,
    Branch,
    LoopBegin,
    LoopTest,
    LoopNext,
    Fork,
    Join,
    Exit,

    // Memory and synchronisation.
    Alloc,
    Subview,
    Dealloc,
    Read,
    Write,
    Copy,
    AsyncStore,
    Commit,
    Wait,
    Dot,
    Mma,
    BarrierInit,
    BarrierEnd,
    Arrive,
    BarrierWait,
    /// A named barrier, or with a negative number a cluster barrier. `first` is its number, and `second` its count.
    SyncArrive,
    SyncWait,
    Doubt,
    BlockBarrier,
};

constexpr bool isArithmetic(Code code) {
    return code <= Code::Compare;
}

/// Whether it touches shared memory or orders async work.
constexpr bool isOrdered(Code code) {
    return code >= Code::Dealloc && code < Code::Doubt;
}

/// Async ops of one partition that finish in the order of their issue.
enum class Queue : std::uint8_t { Copies, Dots, Stores, Tdm, Mma, None };
constexpr std::size_t kQueues = 5;

/// What a wait's number counts.
enum class Counting : std::uint8_t { Groups, GroupsAndTokens, Instructions, Tokens };

/// In which blocks of a cluster an instruction acts.
enum class Reach : std::uint8_t {
    Own,     ///< Those that its views name.
    Pair,    ///< Each even block runs it, for itself and the next.
    Cluster, ///< Block 0 runs it, for all.
    Listed,  ///< `block` has a bit for each.
};

/// The least detailed run that needs an instruction.
enum class Tier : std::uint8_t {
    Record, ///< Draws the chart.
    Check,  ///< Looks for hazards.
    Probe,  ///< Finds trip counts.
};

/// Narrows a view to `size` of its `extent` along one axis.
struct Cut {
    /// A footprint is the memory that a view of another type takes, from the same start.
    enum class Axis : std::uint8_t { Slots, Rows, Columns, Footprint };
    Axis axis = Axis::Slots;
    Reg offset = 0;
    std::int64_t size = 1;
    std::int64_t extent = 1;
};

struct Signal {
    Reg barrier = 0;
    Reg predicate = 0;
};

struct Transfer {
    Reg from = 0;
    Reg to = 0;
    Tier tier = Tier::Record;
};

struct Instruction {
    Code code = Code::Plain;
    EventKind kind = EventKind::Index;
    Tier tier = Tier::Record;
    /// What Extend and Binary compute; Unknown for any other code.
    triton::Op operation = triton::Op::Unknown;
    triton::Predicate relation = triton::Predicate::Eq;
    Queue queue = Queue::None;
    Counting counting = Counting::Groups;
    Reach reach = Reach::Own;
    /// Bits in the result, and in the first operand.
    std::uint8_t width = 64;
    std::uint8_t operandWidth = 64;
    std::uint8_t partition = 0;
    bool tensor = false;
    /// Its result is an integer, an address or a mask, or a tensor of them.
    bool integer = false;
    /// It hands data on without really using it: a change of layout, say.
    bool transparent = false;
    /// It selects element by element, or puts a stated value in place of masked ones. Such a copy has in `second` the
    /// part of its mask that is false past the loop's end, where that value is no iteration's data.
    bool absorbs = false;
    bool asynchronous = false;
    /// It is under a branch within its loop.
    bool conditional = false;
    /// It brings data from global memory to a slot.
    bool fills = false;
    bool transposes = false;
    bool reshapes = false;
    /// A dot wait that says nothing of the other warp groups of the block.
    bool groupLocal = false;
    /// Its number is a lower bound.
    bool estimated = false;
    /// Its outcome depends on an input.
    bool varies = false;
    /// A cluster barrier that orders execution but not memory.
    bool relaxed = false;
    /// Its `number` of arrivals come from as many blocks.
    bool multicast = false;

    Reg result = 0;
    Reg first = 0;
    Reg second = 0;
    Reg predicate = 0;
    /// The view that it writes, frees or narrows.
    Reg view = 0;
    /// The rank of the block to which a Subview moves its view; see also Reach::Listed.
    Reg block = 0;
    Reg accumulator = 0;
    Reg accumulates = 0;
    /// A wait's count, a barrier's arrivals, a buffer, or the machine instructions in a copy.
    std::int64_t number = 0;
    std::int64_t bytes = 0;
    /// Where it jumps; for Doubt, a position in Program::doubts.
    std::uint32_t target = 0;
    int input = -1;
    /// The innermost loop that holds it. LoopBegin, LoopTest and LoopNext name their own.
    int loop = -1;
    ir::OpId op = ir::OpId::None;

    /// Operands in registers, and results beyond `result`.
    std::vector<Reg> operands;
    std::vector<Reg> moreResults;
    std::vector<Reg> reads;
    std::vector<Signal> signals;
    std::vector<Cut> cuts;
    std::vector<Transfer> transfers;
};

/// An integer that the kernel is given, or that the run cannot compute.
struct Input {
    enum class Kind : std::uint8_t { Argument, ProgramId, ProgramCount, Data, Trips };
    Kind kind = Kind::Argument;
    std::string name;
    /// It is a multiple of this.
    std::int64_t unit = 1;
    std::int64_t least = 0;
    std::int64_t most = std::int64_t{1} << 30;
    int axis = 0;
    /// Trip counts, slots, phases or predicates depend on it.
    bool steers = false;
};

struct LoopCode {
    ir::OpId op = ir::OpId::None;
    int parent = -1;
    int depth = 0;
    std::uint8_t partition = 0;
    bool isWhile = false;
    /// It ends on data, so the run chose when, and predicates on the same data may disagree.
    bool endsOnData = false;
    bool hasInner = false;
    /// It holds an ordered instruction, at any depth.
    bool ordered = false;
    /// Its LoopBegin and LoopNext.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    /// The op that started its partition; None outside any.
    ir::OpId team = ir::OpId::None;
    /// The first of the loops that run side by side with it, or itself.
    int leader = -1;
};

struct BufferCode {
    Buffer description;
    std::vector<std::int64_t> shape;
    std::uint32_t elements = 1;
    bool barrier = false;
    /// It is an argument: whoever calls has filled it.
    bool external = false;
    bool readConditionally = false;
    /// Tensor memory in all of whose views each column follows the one before, so that a view is one range.
    bool linear = false;
    /// An MMA adds into it.
    bool accumulator = false;
    /// The loops in which it is filled on every trip.
    std::vector<int> refilledIn;
    /// The last op that uses it.
    ir::OpId lastUse = ir::OpId::None;
};

struct Program {
    ir::OpId function = ir::OpId::None;
    std::string target;
    std::vector<Instruction> code;
    /// For each tier, the first instruction at or after each position that it runs.
    std::array<std::vector<std::uint32_t>, 3> next;
    /// The registers as a run starts: constants, and made-up addresses.
    std::vector<Value> registers;
    /// For each register, the buffer that it is a view of, or -1.
    std::vector<int> bufferOf;
    std::vector<Input> inputs;
    std::vector<LoopCode> loops;
    std::vector<BufferCode> buffers;
    std::vector<std::string> doubts;
    /// One for each partition, the default one included.
    std::vector<std::string> partitions{"default"};
    /// How many blocks run against each other. It is 1 unless the kernel tells the blocks of its cluster apart.
    std::int64_t blocks = 1;
    /// Holds each block's rank.
    Reg rank = 0;
    /// As Loop::arguments.
    std::vector<Argument> arguments;
    /// The module has been given layouts, as TTGIR has and TTIR has not.
    bool hasLayouts = false;
    bool hasStore = false;
    /// Some instruction touches shared memory or orders async work.
    bool ordered = false;

    std::size_t agents() const { return static_cast<std::size_t>(blocks) * partitions.size(); }
    std::uint8_t blockOf(std::size_t agent) const { return static_cast<std::uint8_t>(agent / partitions.size()); }
};

Program lower(const ir::Module& module, ir::OpId function, const Options& options);

/// Calls `visit` with each register that the instruction uses as a number: to steer, to pick a slot, or to compute.
template <typename Visit>
void forEachNumber(const Instruction& instruction, Visit visit) {
    for (const Reg reg :
         {instruction.first, instruction.second, instruction.predicate, instruction.accumulates, instruction.block}) {
        visit(reg);
    }
    for (const Signal& signal : instruction.signals) {
        visit(signal.predicate);
    }
    for (const Cut& cut : instruction.cuts) {
        visit(cut.offset);
    }
}

} // namespace kdbg::schedule
