#pragma once

#include "core/ir/module.h"
#include "core/session/session.h"

namespace kdbg::analysis {

enum class ArgumentUse { Unknown, Read, OnlyWritten };

/// What the kernel's IR does with the memory behind a snapshotted argument.
ArgumentUse useOf(const session::Session& session, const tensor::Tensor& argument);
/// The same for the parameter at that position of the function `kernel`.
ArgumentUse useOf(const ir::Module& module, std::string_view kernel, std::size_t position);

/// The shape in which the kernel stores to a snapshotted argument: {1} for single values. Empty if the IR does not
/// say, or has several.
tensor::Shape storedTileOf(const session::Session& session, const tensor::Tensor& argument);

} // namespace kdbg::analysis
