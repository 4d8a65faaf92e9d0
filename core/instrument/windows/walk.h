#pragma once

#include "core/base/progress.h"
#include "core/instrument/window.h"
#include "core/interpreter/launch.h"

#include <map>

// Works out where block pointers and descriptors go from the IR alone, by interpreting one program's addresses.
namespace kdbg::instrument {

struct WalkRequest {
    Dim3 program{};
    std::optional<Dim3> grid;
    /// Intel's subgroup-level IR computes offsets from it.
    std::int64_t subgroup = 0;
    /// By WalkInput::name.
    std::map<std::string, std::int64_t, std::less<>> values;
    /// A snapshot, if there is one. It gives what `values` does not, and the indices that the kernel loads.
    std::vector<interpreter::Input> snapshot;
};

/// Something outside the IR that a window depends on.
struct WalkInput {
    enum class Kind : std::uint8_t { Program, Grid, Subgroup, Parameter, Computed };

    Kind kind = Kind::Parameter;
    /// A parameter's name without its `%`; the SSA name of a value that is loaded or otherwise not followed.
    std::string name;
    std::optional<std::int64_t> value;
};

enum class Access : std::uint8_t {
    Load,
    Store,
    Prefetch,
    /// A part of a loaded tile, or several parts put together.
    Extract,
    Glue,
};

using triton::Padding;

/// One run of an access.
struct WindowStep {
    Window window;
    /// The trip of the loop around it, numbered on through the trips of outer loops, as a watch does.
    std::optional<std::int64_t> iteration;
    /// False if it rests on a bound or a condition that is unknown, so that it may never happen.
    bool isCertain = true;
};

/// All the runs of one op that goes through a window.
struct WindowPath {
    ir::OpId op = ir::OpId::None;
    Access access = Access::Load;
    /// The pointer's Python variable, or else the SSA name under which it was made.
    std::string name;
    std::vector<std::int64_t> block;
    std::string element;
    /// For each axis, whether cells beyond the shape are padded or left unwritten.
    std::vector<bool> checked;
    Padding padding = Padding::Undefined;
    std::vector<WindowStep> steps;
};

struct Walk {
    /// In the order of their first runs.
    std::vector<WindowPath> paths;
    std::vector<WalkInput> inputs;
    /// The names of all that WalkRequest::values could give a value.
    std::vector<std::string> accepted;
    /// Where the walk falls short, a sentence each.
    std::vector<std::string> notes;
};

/// Whether the text has block pointers or descriptors that Triton has not lowered. Far quicker than reading it.
bool mentionsWindows(std::string_view text);

Walk walkWindows(const ir::Module& module, ir::OpId function, const WalkRequest& request,
                 const Progress& progress = {});

/// The fields of an interpreter's window that are known, with its base as an offset into one of the kernel's
/// parameters.
Window windowFrom(const interpreter::Window& held, tensor::ElementType element, const ir::Module& module,
                  ir::OpId function, const interpreter::Launch& launch);

/// "load", "store", "prefetch", "extract" or "glue".
std::string_view nameOf(Access access);

} // namespace kdbg::instrument
