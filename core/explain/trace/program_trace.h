#pragma once

#include "core/explain/trace/traced_kernel.h"
#include "core/interpreter/run.h"

namespace kdbg::explain {

/// A position in ProgramTrace::events().
enum class EventId : std::uint32_t { None = UINT32_MAX };

/// A position in ProgramTrace::scopes(). The kernel's own body is the first.
enum class ScopeId : std::uint32_t { Kernel };

/// One iteration of a loop, or one call of a function.
struct Scope {
    /// The loop or the call. None for the kernel.
    ir::OpId op = ir::OpId::None;
    ScopeId outer = ScopeId::Kernel;
    /// From 0 each time that the loop starts; -1 for a call.
    std::int32_t trip = -1;
    EventId first = EventId::None;
};

/// A value getting its tile, or an op using global memory. A load has both, the access first.
struct Event {
    /// None for an access.
    ir::ValueId value = ir::ValueId::None;
    /// For a block's argument, the op that owns the block.
    ir::OpId op = ir::OpId::None;
    /// These are as in interpreter::Moment. The iteration is -1 outside loops.
    ir::OpId call = ir::OpId::None;
    std::int32_t iteration = -1;
    ScopeId scope = ScopeId::Kernel;
    /// It is not known that the program gets here.
    bool isInDoubt = false;

    bool isAccess() const { return value == ir::ValueId::None; }
};

/// A copy of an interpreter::Access.
struct TracedAccess {
    interpreter::Access::Kind kind = interpreter::Access::Kind::Load;
    interpreter::Tile addresses;
    interpreter::Tile mask;
    interpreter::Extent extent;
    tensor::ElementType element = tensor::ElementType::I8;
    std::optional<interpreter::Window> window;
};

/// Everything that one program of a launch does, in order. It keeps tiles within a budget, and finds the others by
/// running the program again. Tiles share storage without locks, so only one thread at a time may use it or its tiles.
class ProgramTrace {
public:
    static constexpr std::uint64_t kUsualBudget = std::uint64_t{256} << 20;

    /// Runs the program. If programs communicate, the others run too. Throws Cancelled.
    ProgramTrace(std::shared_ptr<const TracedKernel> kernel, const analysis::RecordedCall& call, const Dim3& program,
                 const Progress& progress = {}, std::uint64_t budget = kUsualBudget);

    const TracedKernel& kernel() const { return *m_kernel; }
    const ir::Module& module() const { return m_kernel->module(); }
    const analysis::RecordedCall& call() const { return m_call; }
    const interpreter::Launch& launch() const { return m_launch; }
    const Dim3& program() const { return m_program; }
    /// Why the events end before the program does. Empty if they do not.
    const std::string& stopped() const { return m_stopped; }

    /// The kernel's parameters come first.
    std::span<const Event> events() const { return m_events; }
    const Event& operator[](EventId id) const { return m_events[indexOf(id)]; }
    const std::vector<Scope>& scopes() const { return m_scopes; }
    const Scope& operator[](ScopeId id) const { return m_scopes[indexOf(id)]; }
    /// The calls that the event lies in, innermost first.
    std::vector<ir::OpId> callsAround(EventId id) const;
    /// The user's statement that it belongs to. Inside one of Triton's own functions, that is the one with the call.
    std::optional<SourcePlace> statementOf(EventId id) const;
    /// In order.
    std::span<const EventId> eventsOf(ir::ValueId value) const { return m_byValue[indexOf(value)]; }
    std::span<const EventId> accesses() const { return m_accesses; }
    /// The value's last event before that one. None if there is none.
    EventId latest(ir::ValueId value, EventId before) const;

    /// Of a value's event.
    interpreter::Tile tileAt(EventId id) const;
    /// `cell` counts in row-major order.
    Value cellAt(EventId id, std::size_t cell) const;
    /// Of an access's event.
    TracedAccess accessAt(EventId id) const;

private:
    class Recorder;
    class Kept;

    /// Returns why the run stopped early, if it did.
    std::string run(interpreter::Observer& observer, const Progress& progress) const;
    /// Runs the program again if the event's tiles have been let go.
    const Kept& keptFor(EventId id) const;

    std::shared_ptr<const TracedKernel> m_kernel;
    analysis::RecordedCall m_call;
    interpreter::Launch m_launch;
    Dim3 m_program;
    std::uint64_t m_budget;
    std::string m_stopped;
    std::vector<Event> m_events;
    std::vector<Scope> m_scopes{Scope()};
    std::vector<std::vector<EventId>> m_byValue;
    std::vector<EventId> m_accesses;
    mutable std::shared_ptr<Kept> m_kept;
};

/// One cell of a tile of that type. Of a block pointer or a descriptor, it is the base address.
Value cellOf(const interpreter::Tile& tile, tensor::ElementType held, const tensor::Shape& shape, std::size_t cell);

} // namespace kdbg::explain
