#pragma once

#include "core/interpreter/values/handle.h"

#include <optional>
#include <span>

namespace kdbg::interpreter {

/// Where in its control flow a program is.
struct Moment {
    Dim3 program{};
    /// The call whose callee is running; None in the kernel itself.
    ir::OpId call = ir::OpId::None;
    /// Of the innermost loop, from 0. The count does not reset: a 2 x 3 loop nest gives 0 to 5.
    std::optional<std::int64_t> iteration;
    /// The induction variable of each `for` around it, outermost first.
    std::vector<std::int64_t> indices;
    /// If set, it is not known that the program gets here, because a bound or a condition has this mark.
    Mark doubt = Mark::None;
    /// This is no one iteration, but stands for all that a loop of unknown length may have.
    bool isSummary = false;
    /// What each value holds, by its id. Only those in Demand::values are sure to be there.
    std::span<const Tile> values;
};

/// One execution of an op that uses global memory.
struct Access {
    enum class Kind : std::uint8_t {
        Load,
        Store,
        Atomic,
        Prefetch,
        /// An op that kdbg cannot run was given the address, and may write anywhere in its tensor.
        Opaque,
        /// Intel's: a part of a loaded tile, or several parts put together. Only `window` says where.
        Extract,
        Glue,
    };

    ir::OpId op = ir::OpId::None;
    Kind kind = Kind::Load;
    const Tile& addresses;
    const Tile& mask;
    const Extent& extent;
    ElementType element = ElementType::I8;
    /// What it went through, with the access's own offsets, checks and padding; null for plain pointers.
    const Window* window = nullptr;
};

/// Is told what programs do. Several threads may call it at once, each for programs of its own. A tile must not be
/// kept: copy out what is needed.
class Observer {
public:
    virtual ~Observer() = default;

    /// Each worker asks once, and tells what is returned about its own programs, one program at a time.
    virtual Observer& forWorker() { return *this; }

    /// For each of Demand::visits, before it runs.
    virtual void onOp(const Moment& /*moment*/, ir::OpId /*op*/) {}
    virtual void onProgramEnd(const Moment& /*moment*/) {}
    virtual void onAccess(const Moment& /*moment*/, const Access& /*access*/) {}
    /// For each of Demand::values, when it gets a tile, except inside a reduction. The observer may put in another.
    virtual void onValue(const Moment& /*moment*/, ir::ValueId /*value*/, Tile& /*tile*/) {}
};

} // namespace kdbg::interpreter
