// Finds the argument of a launch that a saved or compared tensor is, or is a copy of.

#include "core/analysis/values/tensor_choice.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/text.h"
#include "core/explain/chain/target.h"
#include "core/session/call_properties.h"
#include "core/tensor/codes.h"
#include "core/tensor/compare.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace kdbg::explain {
namespace {

using tensor::Tensor;

constexpr std::size_t kMostPermutedAxes = 5;

/// A failed comparison records where its tensors lay on the GPU.
std::optional<Location> locationByAddress(const Launches& launches, const Tensor& tensor, const tensor::Shape& cell) {
    const std::optional<std::uint64_t> start = analysis::addressOf(tensor);
    tensor::Shape strides;
    for (const auto part : std::views::split(propertyOf(tensor, session::kGpuStridesProperty), ',')) {
        strides.push_back(parseNumber<std::int64_t>(std::string_view(part.begin(), part.end())).value_or(0));
    }
    if (!start || !tensor.origin.launch || strides.size() != cell.size()) {
        return std::nullopt;
    }
    const std::size_t width = tensor::bytesOf(tensor.type);
    const auto element =
        static_cast<std::uint64_t>(std::inner_product(cell.begin(), cell.end(), strides.begin(), std::int64_t{0}));
    const std::optional<Location> seen = launches.lastSeen(*tensor.origin.launch, *start + element * width, width);
    return seen && seen->bytes() == locationOf(tensor, cell).bytes() ? seen : std::nullopt;
}

/// The snapshot with its axes in that order. Absent unless it then has the copy's shape, or can be reshaped to it.
std::optional<Tensor> viewOf(const Tensor& snapshot, std::span<const std::size_t> order, const tensor::Shape& shape) {
    Tensor view = snapshot;
    const tensor::Shape strides = stridesOf(snapshot);
    view.strides = strides;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
        view.shape[axis] = snapshot.shape[order[axis]];
        view.strides[axis] = strides[order[axis]];
    }
    if (view.shape != shape && isRowMajor(view)) {
        view.shape = shape;
        view.strides.clear();
    }
    return view.shape == shape ? std::optional(view) : std::nullopt;
}

/// Where the cell lies in the snapshot, if all of `copy` equals that, but for a change of type, shape or order of axes.
std::optional<Location> locationInOriginal(const Tensor& snapshot, const Tensor& copy, const tensor::Shape& cell,
                                           const Progress& progress) {
    if (tensor::cellCount(snapshot.shape) != tensor::cellCount(copy.shape)) {
        return std::nullopt;
    }
    const bool keepsAll = snapshot.type == copy.type || bitsOf(snapshot.type) < bitsOf(copy.type);
    const tensor::CompareOptions options = keepsAll ? tensor::CompareOptions{0.0, 0.0} : tensor::CompareOptions();
    std::vector<std::size_t> order(snapshot.shape.size());
    std::iota(order.begin(), order.end(), 0);
    do {
        const std::optional<Tensor> view = viewOf(snapshot, order, copy.shape);
        if (view && tensor::compare(*view, copy, options, progress).mismatches == 0) {
            Location location = locationOf(*view, cell);
            location.snapshot = &snapshot;
            return location;
        }
    } while (order.size() <= kMostPermutedAxes && std::ranges::next_permutation(order).found);
    return std::nullopt;
}

/// The last launch that changed such a tensor is preferred to later ones that only read it.
std::optional<Location> locationByValues(const Launches& launches, const Tensor& copy, const tensor::Shape& cell) {
    std::optional<Location> unchanged;
    for (const analysis::RecordedCall& call : std::views::reverse(launches.calls())) {
        if (copy.origin.launch && launches.isEarlier(*copy.origin.launch, *call.launch)) {
            continue;
        }
        for (std::size_t at = 0; at < call.after.size(); ++at) {
            const Tensor* const after = call.after[at];
            const auto location = after ? locationInOriginal(*after, copy, cell, launches.progress()) : std::nullopt;
            if (location && (!call.before[at] || call.before[at]->data->hash() != after->data->hash())) {
                return location;
            }
            unchanged = unchanged ? unchanged : location;
        }
    }
    return unchanged;
}

} // namespace

std::vector<Candidate> candidatesOf(const Launches& launches, const Target& target) {
    const session::Session& session = launches.session();
    const Tensor& tensor = session[target.tensor];
    const bool isArgument =
        tensor.origin.source == tensor::Source::Before || tensor.origin.source == tensor::Source::After;
    if (isArgument) {
        return tensor.origin.launch && analysis::addressOf(tensor)
                   ? std::vector<Candidate>{{locationOf(tensor, target.cell)}}
                   : std::vector<Candidate>();
    }
    // A test may pass the kernel's result as the second of the two.
    std::vector<const Tensor*> sides{&tensor};
    if (const auto expected = analysis::companionsOf(session, target.tensor).expected;
        expected && session[*expected].shape == tensor.shape) {
        sides.push_back(&session[*expected]);
    }
    std::vector<Candidate> candidates;
    for (const Tensor* side : sides) {
        const std::string lead = side == &tensor
                                     ? ""
                                     : fmt::format("No recorded kernel wrote '{}', so this is the history of '{}'. ",
                                                   tensor.name, side->name);
        if (const std::optional<Location> location = locationByAddress(launches, *side, target.cell)) {
            candidates.push_back({*location, std::string(trim(lead))});
        } else if (const std::optional<Location> original = locationByValues(launches, *side, target.cell)) {
            candidates.push_back(
                {*original,
                 fmt::format("{}'{}' is taken for a copy of '{}' after {}, because all their values agree.", lead,
                             side->name, original->snapshot->name, launches.describe(original->launch()))});
        }
    }
    return candidates;
}

} // namespace kdbg::explain
