#pragma once

#include "core/ir/module.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A *trip* is one pass through a loop's body. An *iteration* is one step of the loop as its author wrote it: in a
/// pipelined loop, one trip does parts of several iterations. Both count from 0.
namespace kdbg::schedule {

enum class Verdict : std::uint8_t { Safe, Hazard, Unknown };

enum class EventKind : std::uint8_t {
    Copy,        ///< Global to shared memory, asynchronously: cp.async, TMA and AMD's forms.
    Load,        ///< Global memory to registers.
    Prefetch,    ///< Global memory to cache.
    Store,       ///< To global memory, at once or asynchronously.
    Commit,      ///< Closes a group of copies.
    CopyWait,    ///< Waits for copies, by count.
    StoreWait,   ///< Waits for TMA stores.
    Dot,         ///< Any matrix multiply.
    DotWait,     ///< Waits for warp-group dots.
    SharedRead,  ///< Shared or tensor memory to registers.
    SharedWrite, ///< Registers to shared or tensor memory.
    Signal,      ///< Arrives on an mbarrier, or tells it how many bytes to expect.
    BarrierWait, ///< Waits for an mbarrier.
    Release,     ///< Frees a buffer.
    Compute,     ///< Any other work on data.
    Index,       ///< Index, pointer and mask arithmetic, which views fold away.
    InnerLoop,   ///< A whole nested loop.
};

enum class Phase : std::uint8_t { Prologue, Steady, Epilogue };

enum class Unit : std::uint8_t { Copies, Matrix, Other };

/// One run of one op.
struct Event {
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    EventKind kind = EventKind::Compute;
    Phase phase = Phase::Steady;
    /// A position in Loop::lanes.
    std::uint32_t lane = 0;
    /// Only in the steady phase.
    std::optional<int> trip;
    /// Absent for work that serves no one iteration, such as the wait after a loop.
    std::optional<int> iteration;
    /// Its place in time: an order, not a duration. Index events take no step of their own, and share that of the next
    /// event. Partitions run side by side, each as early as its barriers allow, so they share steps too.
    std::uint32_t step = 0;
    /// Its predicate or its whole mask is false.
    bool masked = false;
    /// The slot that it fills, reads, signals or waits on; the first, if there are several.
    std::optional<int> slot;
    /// As BodyOp::buffer.
    std::string buffer;
};

/// An async op, from its issue to the wait that retires it. Like all that follows, it holds positions in Chart::events.
struct Span {
    std::uint32_t issue = 0;
    /// Absent if nothing in the chart retires it.
    std::optional<std::uint32_t> retire;
};

struct Edge {
    enum class Kind : std::uint8_t {
        Value,   ///< Through registers, in one trip or between two.
        Memory,  ///< From the write of a slot to its read.
        Barrier, ///< From an arrival to the wait that sees it.
    };
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    Kind kind = Kind::Value;
};

enum class SlotState : std::uint8_t { Free, Filling, Ready, Reading };

/// A slot is free wherever no interval covers it. Intervals of one slot overlap only where there is a hazard.
struct SlotInterval {
    /// A position in Loop::buffers.
    std::uint32_t buffer = 0;
    int slot = 0;
    SlotState state = SlotState::Free;
    /// In steps; `end` is excluded.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    /// Whose data it holds.
    std::optional<int> iteration;
    /// The event that began this state.
    std::uint32_t event = 0;
};

/// One run of a loop, with what leads up to it and what follows.
struct Chart {
    /// How many trips the loop made. Of a long loop with constant bounds, `events` has only the first and last trips.
    int trips = 0;
    /// The inputs that give this run, such as "%K = 384"; empty if it depends on none.
    std::string inputs;
    /// One more than the last event's step.
    std::uint32_t steps = 0;
    /// Sorted by step.
    std::vector<Event> events;
    std::vector<Span> spans;
    std::vector<Edge> edges;
    std::vector<SlotInterval> slots;
};

/// A plain loop has one lane for each unit. A warp-specialised one has one for each partition, and no unit.
struct Lane {
    /// "copies", "matrix", "other"; "default", "partition 0".
    std::string name;
    std::optional<Unit> unit;
};

/// An op of the loop's body.
struct BodyOp {
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    EventKind kind = EventKind::Compute;
    std::uint32_t lane = 0;
    /// On trip t it serves iteration t + ahead. Absent if it never ran.
    std::optional<int> ahead;
    /// 0 runs furthest ahead; never more than stages - 1.
    int stage = 0;
    /// For an async op: how many trips later its wait comes, and which op that is.
    std::optional<int> retiredAfter;
    ir::OpId retiredBy = ir::OpId::None;
    /// What a counting wait leaves in flight.
    std::optional<int> count;
    bool asynchronous = false;
    /// The name of the buffer or barrier that it writes, or else reads or signals; may be empty.
    std::string buffer;
};

enum class Memory : std::uint8_t { Shared, Tensor };

struct Buffer {
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    /// "%a", and the type of one slot: "128x64xf16".
    std::string name;
    std::string slotType;
    Memory memory = Memory::Shared;
    int slots = 1;
    /// Of all its slots.
    std::uint64_t bytes = 0;
};

/// Why a load has no lead.
enum class Obstacle : std::uint8_t {
    OneStage,
    NotInnermostFor,
    FeedsNoDot,
    TooNarrow,
    CarriedDependence,
    Conditional,
    NotYetPipelined,
    UsedAtOnce,
    Other,
};

struct Load {
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    /// Trips from its issue to the first use of its data. Absent if the run could not tell.
    std::optional<int> lead;
    /// The rest is set only where there is no lead.
    std::optional<Obstacle> obstacle;
    std::string reason;
    /// What to change.
    std::string remedy;
    /// The reason follows from the compiler's known rules, and is not stated in the IR.
    bool inferred = false;
};

enum class HazardKind : std::uint8_t {
    ReadBeforeComplete,
    OverwriteWhileInUse,
    WrongIteration,
    EmptySlot,
    SlotOutOfRange,
    DotResultNotReady,
    EndlessWait,
};

struct Hazard {
    HazardKind kind = HazardKind::ReadBeforeComplete;
    /// The op that comes too early or never ends, and the op that it conflicts with, if there is one.
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    ir::OpId other = ir::OpId::None;
    std::optional<std::uint32_t> otherLine;
    /// The first iteration that it strikes.
    std::optional<int> iteration;
    /// Set where the main chart does not show it: the fewest trips that do.
    std::optional<int> onlyWithTrips;
    /// Which inputs it needs: "only if %len is not a multiple of 128". Empty if long enough loops are all that it
    /// needs.
    std::string condition;
    /// Names the ops, the iteration and the condition.
    std::string message;
    std::string fix;
    /// The op that the fix edits, if it is one op.
    ir::OpId fixAt = ir::OpId::None;
    /// The position in Loop::charts of a chart that shows it, and its occurrences there.
    std::uint32_t chart = 0;
    struct Mark {
        std::uint32_t event = 0;
        std::optional<std::uint32_t> other;
    };
    std::vector<Mark> marks;
    /// It belongs to a loop inside this one, whose chart shows it.
    bool inherited = false;
};

enum class AdviceKind : std::uint8_t { StrictWait, MissedOverlap, UnusedSlots, FewerStages, TooMuchMemory, NeedsATrip };

struct Advice {
    AdviceKind kind = AdviceKind::StrictWait;
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    std::string message;
};

/// Where the schedule comes from.
enum class Form : std::uint8_t {
    Executed,        ///< From running the loop.
    WarpSpecialised, ///< From running all its partitions.
    Planned,         ///< From `loop.stage` and `loop.cluster`: the pipeliner has not expanded it yet.
    StraightLine,    ///< A function with async ops and no loop; `op` is the function.
};

/// A value for an integer parameter of a kernel.
struct Argument {
    /// The parameter's name in Python or in the IR, or its position.
    std::string name;
    std::int64_t value = 0;
};

struct Loop {
    ir::OpId op = ir::OpId::None;
    std::uint32_t line = 0;
    std::string function;
    /// How many loops enclose it.
    int depth = 0;
    Form form = Form::Executed;
    /// The loops of the partitions run together, so each holds the same schedule, of them all. In every one but the
    /// first, this is the line of the first: a list of schedules can leave it out.
    std::optional<std::uint32_t> sameAs;

    int stages = 1;
    std::optional<int> stagesAsked;
    Verdict verdict = Verdict::Unknown;
    /// Why it is unknown, or what was run to call it safe.
    std::string reason;
    /// The parameters that Options::arguments fixed, by their names in the IR.
    std::vector<Argument> arguments;

    std::vector<Lane> lanes;
    /// In text order.
    std::vector<BodyOp> body;
    /// The first is the one to draw; others show hazards that need another trip count. Empty if the loop never ran.
    std::vector<Chart> charts;

    /// Those that hold data and are live in the loop.
    std::vector<Buffer> buffers;
    std::vector<Buffer> barriers;
    /// Of the shared buffers and barriers above. The compiler's own scratch space comes on top.
    std::uint64_t sharedBytes = 0;
    /// What the target lets one block have, if the target is known.
    std::optional<std::uint64_t> sharedLimit;
    /// "cuda:90", "hip:gfx942"; may be empty.
    std::string target;

    std::vector<Load> loads;
    std::vector<Hazard> hazards;
    std::vector<Advice> advice;

    /// Null if the op is not directly in this loop's body.
    const BodyOp* find(ir::OpId bodyOp) const;
};

/// What the IR does not say, and a kernel's metadata or a launch does.
struct Options {
    std::optional<int> stagesAsked;
    /// As Loop::target. The module's own attribute comes first.
    std::string target;
    /// Analyse only this function, unless it is None.
    ir::OpId function = ir::OpId::None;
    /// Verdicts and hazards do not depend on it, and finding it takes further runs.
    bool advice = true;
    /// Verdicts hold for these values alone. The first that names a parameter counts.
    std::vector<Argument> arguments;
    /// In programs.
    std::optional<Dim3> grid;
};

/// Every loop of the module, in text order. A pure function: what it cannot follow makes a verdict unknown.
std::vector<Loop> analyse(const ir::Module& module, const Options& options = {});

// Stable snake_case names, as in JSON.
std::string_view nameOf(Verdict verdict);
std::string_view nameOf(EventKind kind);
std::string_view nameOf(Phase phase);
std::string_view nameOf(SlotState state);
std::string_view nameOf(Obstacle obstacle);
std::string_view nameOf(HazardKind kind);
std::string_view nameOf(AdviceKind kind);
std::string_view nameOf(Form form);

/// For sentences and labels: "copy wait".
std::string_view wordsFor(EventKind kind);

Unit unitOf(EventKind kind);

} // namespace kdbg::schedule
