#include "core/interpreter/launch.h"

#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"
#include "core/triton/types.h"

namespace kdbg::interpreter {
namespace {

/// Made-up addresses lie above any that a GPU has, and further apart than any offset reaches.
constexpr std::uint64_t kFirstMadeUpAddress = std::uint64_t{1} << 58;
constexpr std::uint64_t kMadeUpSpacing = std::uint64_t{1} << 44;

Window windowOver(const triton::Type& type, const Input& input, ir::ValueId value, Number base) {
    const bool isDescriptor = type.kind == triton::Type::Kind::Descriptor;
    Window window{.maker = value,
                  .isDescriptor = isDescriptor,
                  .checked = isDescriptor ? ~0U : 0,
                  .padding = triton::Padding::Zero,
                  .rank = std::min(type.shape.size(), Window::kMostAxes),
                  .base = base};
    const Number missing{0, markOf(Reason::MissingArgument, value)};
    const bool isKnown = isDescriptor && input.tensor && input.tensor->shape.size() == window.rank;
    for (std::size_t axis = 0; axis < window.rank; ++axis) {
        window.shape[axis] = isKnown ? Number{input.tensor->shape[axis]} : missing;
        window.strides[axis] = isKnown ? Number{tensor::stridesOf(*input.tensor)[axis]} : missing;
        window.offsets[axis] = isDescriptor ? Number() : missing;
    }
    if (isKnown) {
        window.padding = tensor::propertyOf(*input.tensor, "padding") == "nan" ? triton::Padding::Nan : window.padding;
        window.roundsToTf32 = input.roundsToTf32;
    }
    return window;
}

} // namespace

Launch bindLaunch(const ir::Module& module, ir::OpId function, std::span<const Input> inputs,
                  std::optional<Dim3> grid) {
    Launch launch{.grid = grid};
    // Triton passes a descriptor's shape and then its strides as the parameters after it.
    std::vector<Number> following;
    for (const ir::ValueId value : module.arguments(module.body(function))) {
        const std::size_t position = launch.parameters.size();
        const Input input = position < inputs.size() ? inputs[position] : Input();
        const triton::Type type = triton::typeOf(module, value);
        Launch::Parameter& parameter = launch.parameters.emplace_back(Number{0, markOf(Reason::MissingArgument, value)},
                                                                      type.held(), type.isAddress());
        if (input.bits) {
            parameter.number = {static_cast<std::int64_t>(*input.bits)};
        } else if (type.isAddress()) {
            parameter.number = {
                static_cast<std::int64_t>(input.address.value_or(kFirstMadeUpAddress + position * kMadeUpSpacing))};
        } else if (!following.empty() && type.isScalarInteger()) {
            parameter.number = following.back();
        }
        following.resize(std::max<std::size_t>(following.size(), 1) - 1);
        if (type.isAddress() && input.tensor && input.tensor->data) {
            launch.regions.push_back({static_cast<std::uint64_t>(parameter.number.value), input.tensor->data,
                                      input.isStale ? markOf(Reason::ChangedMemory, value) : Mark::None});
        }
        if (type.isWindow()) {
            const Window& window = parameter.window.emplace(windowOver(type, input, value, parameter.number));
            const auto axes = static_cast<std::ptrdiff_t>(window.isDescriptor ? window.rank : 0);
            following.assign(window.strides.rend() - axes, window.strides.rend());
            following.insert(following.end(), window.shape.rend() - axes, window.shape.rend());
        }
    }
    return launch;
}

} // namespace kdbg::interpreter
