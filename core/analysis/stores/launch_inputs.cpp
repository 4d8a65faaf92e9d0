#include "core/analysis/stores/launch_inputs.h"

#include "core/base/text.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

/// More than the driver's 32 KiB of parameters could hold.
constexpr std::size_t kMostInputs = 8192;

} // namespace

std::optional<std::uint64_t> addressOf(const tensor::Tensor& snapshot) {
    return tensor::parseCode(tensor::ElementType::U64, propertyOf(snapshot, "address"));
}

std::vector<interpreter::Input> inputsOf(const session::Session& session, LaunchId launch) {
    std::vector<interpreter::Input> inputs;
    for (const tensor::Source side : {tensor::Source::After, tensor::Source::Before}) {
        for (const tensor::Tensor& tensor : session.tensors) {
            const std::size_t position =
                tensor.origin.launch == launch && tensor.origin.source == side
                    ? parseNumber<std::size_t>(propertyOf(tensor, "position")).value_or(SIZE_MAX)
                    : SIZE_MAX;
            if (position >= kMostInputs) {
                continue;
            }
            inputs.resize(std::max(inputs.size(), position + 1));
            interpreter::Input& input = inputs[position];
            if (const std::optional<std::uint64_t> address = addressOf(tensor)) {
                input = {.tensor = tensor,
                         .address = address,
                         .isStale = !input.tensor || input.tensor->data->hash() != tensor.data->hash()};
            } else if (const tensor::Cells cells(tensor);
                       cells.count() == 1 && !hasFlag(tensor, tensor::kTypeGuessed)) {
                input = {.bits = cells.code(0)};
            }
        }
    }
    return inputs;
}

std::optional<Dim3> gridOf(const session::Session& session, LaunchId launch) {
    const timeline::Setup& setup = session.launches.setupOf(launch);
    std::optional<Dim3> grid = setup.grid;
    if (grid && setup.cluster) {
        std::ranges::transform(*grid, *setup.cluster, grid->begin(),
                               [](auto all, auto one) { return all / std::max(one, 1U); });
    }
    return grid;
}

} // namespace kdbg::analysis
