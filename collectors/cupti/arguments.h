#pragma once

#include "collectors/common/arguments.h"
#include "collectors/cupti/launch_call.h"
#include "collectors/cupti/recorder.h"

namespace kdbg::cupti {

using collector::Argument;
using collector::TensorBatch;

struct ParameterPlace {
    std::size_t offset = 0;
    std::size_t size = 0;

    bool operator==(const ParameterPlace&) const = default;
};

/// Throws std::runtime_error.
std::vector<ParameterPlace> parametersOf(CUfunction function, const Driver& cuda);
/// The parameters of a launch that gives them in one buffer.
std::string_view packedParameters(void** extra);

/// The `argument` fields of a description from the Python hook.
std::vector<Argument> describedArguments(const spool::Fields& description, const Driver& cuda);

/// What the driver alone can tell: small parameters, and whatever in the others points into device memory.
/// Throws std::runtime_error.
std::vector<Argument> rawArguments(const LaunchCall& call, const Driver& cuda);

} // namespace kdbg::cupti
