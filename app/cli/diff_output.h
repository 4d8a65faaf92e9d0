#pragma once

#include "core/analysis/diff/tensor_diff.h"
#include "core/explain/explanation.h"
#include "core/tensor/argmax.h"

namespace kdbg::cli {

/// `line`, which may be null, has the line at which the diverging launch goes wrong.
void printTensorDiff(const session::Session& a, const session::Session& b, const analysis::TensorDiff& diff, bool json,
                     const std::vector<std::string>& exported, const explain::Explanation* line);

void printArgmaxCheck(const tensor::Tensor& indices, const tensor::ArgmaxCheck& check, bool json);

} // namespace kdbg::cli
