#pragma once

#include "core/session/host_work.h"

namespace kdbg::importer::trace {

/// What torch.profiler says of an op's arguments with record_shapes: four lists, each as the JSON spells it.
struct TorchInputs {
    std::string dims;
    std::string types;
    std::string strides;
    std::string values;
};

/// Empty if they are absent or malformed.
std::vector<session::Operand> operandsOf(const TorchInputs& inputs);

} // namespace kdbg::importer::trace
