#pragma once

#include "core/explain/trace/program_trace.h"

#include <unordered_map>

namespace kdbg::explain {

/// One cell of a value's tile, or one lane of an access, at one moment of a program.
struct Cell {
    EventId event = EventId::None;
    /// In row-major order.
    std::uint32_t number = 0;

    std::uint64_t key() const { return std::uint64_t{indexOf(event)} << 32 | number; }
    auto operator<=>(const Cell&) const = default;
};

/// A cell that another one is computed from directly.
struct Input {
    enum class Role : std::uint8_t {
        Data,
        /// It decides which data is taken: a condition, an index, or the bound of a loop.
        Choice,
        /// The lane of the access that a load got its cell from.
        Memory,
        Address,
        Mask,
    };

    Cell cell;
    Role role = Role::Data;
    /// Its place along the axis of a reduction, a scan or a dot; otherwise -1. The inputs of a term come together.
    std::int32_t term = -1;
};

struct Derivation {
    enum class Kind : std::uint8_t {
        /// A constant, a range, a program's id or a parameter of the kernel.
        Origin,
        /// Its one Data input, unchanged: moved in its tile, selected, or handed to or from a block.
        Same,
        Computed,
        Reduction,
        Scan,
        Dot,
        Load,
        Access,
        /// kdbg does not know which cells it comes from.
        Unfollowed,
    };

    Kind kind = Kind::Origin;
    std::vector<Input> inputs;

    /// The first Data input that is no term.
    std::optional<Cell> data() const;
};

/// What one lane of an access does.
struct Lane {
    interpreter::Access::Kind kind = interpreter::Access::Kind::Load;
    tensor::ElementType element = tensor::ElementType::I8;
    /// As Tile::origin.
    std::uint16_t origin = 0;
    std::optional<std::uint64_t> address;
    bool isMasked = false;
};

/// Follows single cells backwards through a program. Like its trace, it is for one thread at a time.
class CellFlow {
public:
    explicit CellFlow(std::shared_ptr<const ProgramTrace> trace) : m_trace(std::move(trace)) {}

    const ProgramTrace& trace() const { return *m_trace; }
    const Event& eventOf(Cell cell) const { return (*m_trace)[cell.event]; }
    triton::Op kindOf(Cell cell) const { return m_trace->kernel().kindOf(eventOf(cell).op); }
    /// Empty for an access.
    const std::string& nameOf(Cell cell) const;
    /// Of the cell in its tile.
    tensor::Shape indexOf(Cell cell) const;
    /// For an access, what it loads or stores.
    Value valueOf(Cell cell) const;

    Derivation derive(Cell cell) const;
    /// The same, but reuses the storage.
    void derive(Cell cell, Derivation& into) const;

    Lane laneOf(Cell access) const;
    /// Without Element::chosenBy.
    Element elementOf(Cell access) const;
    /// Where a pointer points, or where a block pointer's tensor starts. Absent for a value of another type.
    std::optional<Element> targetOf(Cell pointer) const;
    /// The lanes of the access that may touch the byte.
    std::vector<Cell> lanesAt(EventId access, std::uint64_t address) const;

    /// Whether it is a loop's result, or what a loop carries into an iteration after its first.
    bool isCarried(Cell cell) const;
    /// For such a cell, what it held before the loop's first iteration, and then after each.
    std::vector<Cell> iterationsOf(Cell carried) const;

private:
    class Deriver;
    /// What is read once from an op's text.
    struct Plan {
        ir::ValueId pointer = ir::ValueId::None;
        ir::ValueId source = ir::ValueId::None;
        ir::ValueId mask = ir::ValueId::None;
        ir::ValueId other = ir::ValueId::None;
        std::size_t axis = 0;
        std::size_t pack = 1;
        bool isReversed = false;
        std::vector<std::int64_t> order;
    };

    const Plan& planOf(ir::OpId op) const;
    const TracedAccess& accessAt(EventId event) const;

    std::shared_ptr<const ProgramTrace> m_trace;
    triton::Calls m_calls{m_trace->module()};
    mutable std::unordered_map<ir::OpId, Plan> m_plans;
    mutable std::pair<EventId, TracedAccess> m_lastAccess{EventId::None, {}};
};

using FlowPtr = std::shared_ptr<const CellFlow>;

/// The cells of an access whose mask is not false, and whose element holds the byte.
std::vector<std::uint32_t> cellsAtAddress(const TracedAccess& access, std::uint64_t address);

} // namespace kdbg::explain
