#pragma once

#include "core/instrument/kernel_source.h"

#include <functional>

namespace kdbg::instrument {

/// One TTGIR value to record.
struct Target {
    /// In registers or in shared memory.
    ir::ValueId value = ir::ValueId::None;
    /// For a window: the load, store or copy that goes through it, and the frontend's op that made it, if any.
    ir::OpId access = ir::OpId::None;
    ir::OpId maker = ir::OpId::None;
};

/// A statement has several targets where unrolling, inlining or warp specialisation has copied it.
struct Choice {
    Watchable description;
    std::vector<Target> targets;
    /// Why there are none.
    std::string obstacle;
    /// Of a statement that takes several lines.
    std::uint32_t lastLine = 0;
};

/// Every assignment, in source order, whether or not it has survived.
std::vector<Choice> choicesOf(const KernelIr& kernel);

/// Has at least one target. Throws Error, saying why not.
Choice choose(const KernelIr& kernel, const std::vector<Choice>& choices, std::string_view spec);

/// The values in which the chosen ops end, without the copies that pipelining and layout changes have made.
std::vector<ir::ValueId> finalValues(const ir::Module& ttgir, const std::function<bool(ir::OpId)>& isChosen);

/// The block pointers and descriptors that have a name.
std::vector<Choice> windowChoices(const KernelIr& kernel, const KernelSource& source);

/// Whether a watch can record a value of that type.
bool holdsData(const ir::Module& module, ir::ValueId value);
/// Whether two values have one shape and element type, wherever and in whatever layout they are.
bool holdsAlike(const ir::Module& module, ir::ValueId first, ir::ValueId second);

/// Fills in the op, kind, type and `inLoop` from the first target.
void describeTargets(const ir::Module& ttgir, Choice& choice);

} // namespace kdbg::instrument
