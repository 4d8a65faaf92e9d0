#pragma once

#include "core/session/selector.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::analysis {

/// The two numbers by which users know a kernel launch.
class LaunchNumbers {
public:
    explicit LaunchNumbers(const session::Session& session);

    /// Among all kernel launches, as `--launch` takes it.
    std::optional<std::size_t> overall(LaunchId launch) const { return m_order.numberOf(launch); }
    /// Among those of the same name, as in `KERNEL#N`. Absent for an autotune trial.
    std::optional<std::size_t> ofKernel(LaunchId launch) const;

private:
    timeline::LaunchOrder m_order;
    std::vector<std::uint32_t> m_ofKernel;
};

/// The tensors that the selector covers. Throws Error if its function holds none.
std::vector<TensorId> tensorsIn(const session::Session& session, const session::Selector& selector);

/// Those of `among` that `pattern` names: an id, `NAME[#N]`, `KERNEL[#N]`, or `KERNEL[#N]:ARG[@before|@after]`, with
/// globs for names. An argument means its value after the launch unless it says otherwise.
/// Throws Error, with the nearest names, if there are none.
std::vector<TensorId> findTensors(const session::Session& session, std::span<const TensorId> among,
                                  std::string_view pattern);

/// One label's prints as program x iteration x tile. Absent unless the tensors are several such, and nothing else.
std::optional<tensor::Tensor> stackPrints(const session::Session& session, std::span<const TensorId> ids);

/// The only tensor of `ids`, or their stack. Throws Error, saying how to choose, if they are more than that.
tensor::Tensor singleTensor(const session::Session& session, std::span<const TensorId> ids);

/// Such as "matmul#2:c@after" or "tile (program 0,1,0, iteration 3)".
std::string describeTensor(const session::Session& session, const LaunchNumbers& numbers, const tensor::Tensor& tensor);

/// "file", "print", "before", "after", "saved" or "constant".
std::string_view sourceName(tensor::Source source);

/// `FILE:PATTERN`, split after the longest part that is a file's path.
struct TensorPath {
    std::string path;
    std::optional<std::string> pattern;
};
TensorPath splitTensorPath(std::string_view text);

} // namespace kdbg::analysis
