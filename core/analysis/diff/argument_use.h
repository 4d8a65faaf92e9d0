#pragma once

#include "core/session/session.h"

namespace kdbg::analysis {

enum class ArgumentUse { Unknown, Read, OnlyWritten };

/// What the kernel's IR does with the memory behind a snapshotted argument.
ArgumentUse useOf(const session::Session& session, const tensor::Tensor& argument);

} // namespace kdbg::analysis
