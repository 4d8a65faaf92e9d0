#pragma once

#include "core/explain/blame/blame.h"
#include "core/explain/trace/program_trace.h"

namespace kdbg::explain {

/// One program of a recorded launch, to be traced through any IR of its kernel.
struct SuspectProgram {
    const session::Session& session;
    const analysis::RecordedCall& call;
    Dim3 program{};
    const Progress& progress;
};

/// A program's values by the place in the user's source that computes them. Places survive the compiler's passes, as
/// names, ops and the order of execution do not.
class PlacedTrace {
public:
    /// A line and a column, and a type without its layout.
    using Place =
        std::tuple<std::string, std::uint32_t, std::uint32_t, triton::Type::Kind, tensor::Shape, tensor::ElementType>;

    /// Throws Error if the IR cannot be read.
    PlacedTrace(const SuspectProgram& suspect, ir::Stage stage, const Bytes& code);

    const ProgramTrace& trace() const { return m_trace; }
    const ir::Module& module() const { return m_trace.module(); }
    /// Absent for a block's argument, for what is not in registers, and inside a function of Triton's own.
    const std::optional<Place>& placeOf(ir::ValueId value) const { return m_places[indexOf(value)]; }
    /// In order.
    std::span<const EventId> eventsAt(const Place& place) const;
    /// Whether the value's op does more than make a constant, repeat cells or pass a value on.
    bool isComputed(ir::ValueId value) const;

    /// Whether it is used elsewhere, and so is more than a step in the expression at its place.
    bool isFinal(ir::ValueId value) const { return m_isFinal[indexOf(value)]; }

    /// The first cell in which a tile of the event's type differs from the event's by more than rounding explains.
    std::optional<std::size_t> firstDifference(EventId event, const interpreter::Tile& other) const;
    /// An event at the place that has such a tile, or None. Those of that iteration are tried first.
    EventId findAlike(const Place& place, const interpreter::Tile& tile, std::int32_t iteration,
                      bool mustBeFinal = false) const;
    /// The event's op, and the first cell in which `found` differs from it.
    WrongOp describe(EventId event, const interpreter::Tile& found) const;

private:
    /// Holds the IR as a document.
    std::unique_ptr<const session::Session> m_holder;
    ProgramTrace m_trace;
    std::vector<std::optional<Place>> m_places;
    std::vector<bool> m_isFinal;
    std::map<Place, std::vector<EventId>> m_events;
};

} // namespace kdbg::explain
