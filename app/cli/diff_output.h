#pragma once

#include "core/analysis/diff/tensor_diff.h"
#include "core/tensor/argmax.h"

namespace kdbg::cli {

void printTensorDiff(const session::Session& a, const session::Session& b, const analysis::TensorDiff& diff, bool json,
                     const std::vector<std::string>& exported = {});

void printArgmaxCheck(const tensor::Tensor& indices, const tensor::ArgmaxCheck& check, bool json);

} // namespace kdbg::cli
