// Ops that read each element once. Memory binds them all, so an op counts as one FLOP for each element, whatever it is.

#include "core/profile/work/operands.h"

#include <algorithm>
#include <map>

namespace kdbg::profile {
namespace {

using session::HostOp;
using session::OperandKind;

enum class Writes : std::uint8_t {
    /// The broadcast shape, in the widest type of the inputs.
    Same,
    Bool,
    /// The first input, which it does not read.
    Over,
    /// The first input without the axes that the second argument lists.
    Reduced,
    /// All the tensors of the first argument.
    Joined,
    /// An optimiser's step: all its lists but the gradients.
    State,
};

struct ElementwiseForm {
    /// How many of its first arguments it may read. A tensor after them is `out`.
    std::size_t inputs = 1;
    Writes writes = Writes::Same;
};

const std::map<std::string_view, ElementwiseForm>& elementwiseForms() {
    static const auto kForms = [] {
        std::map<std::string_view, ElementwiseForm> forms;
        const auto add = [&](ElementwiseForm form, std::string_view names) {
            for (std::size_t at = 0; at < names.size();) {
                const std::size_t end = std::min(names.find(' ', at), names.size());
                forms[names.substr(at, end - at)] = form;
                at = end + 1;
            }
        };
        add({1},
            "abs neg exp exp2 expm1 log log2 log1p sqrt rsqrt reciprocal sin cos tan tanh sigmoid erf floor ceil round "
            "sign relu gelu silu mish elu leaky_relu softplus hardtanh hardswish hardsigmoid threshold clamp clamp_min "
            "clamp_max nan_to_num bitwise_not _softmax _log_softmax cumsum tril triu flip native_dropout "
            "native_layer_norm _fused_rms_norm");
        add({2},
            "add sub rsub mul div pow maximum minimum remainder fmod bitwise_and bitwise_or bitwise_xor masked_fill "
            "gelu_backward silu_backward tanh_backward sigmoid_backward threshold_backward leaky_relu_backward "
            "native_dropout_backward _softmax_backward_data _log_softmax_backward_data native_layer_norm_backward "
            "_fused_rms_norm_backward");
        add({3}, "where addcmul addcdiv lerp");
        add({2, Writes::Bool}, "eq ne lt le gt ge logical_and logical_or");
        add({2, Writes::Over}, "copy");
        add({1, Writes::Over}, "fill zero normal uniform");
        add({1, Writes::Reduced}, "sum mean amax amin");
        add({1, Writes::Joined}, "cat");
        add({5, Writes::State}, "_fused_adam _fused_adamw");
        return forms;
    }();
    return kForms;
}

struct Traffic {
    double read = 0;
    double written = 0;
    double operations = 0;
    tensor::ElementType type{};
};

double broadcastElements(const std::vector<OpTensor>& tensors) {
    Sizes shape;
    for (const OpTensor& tensor : tensors) {
        shape.resize(std::max(shape.size(), tensor.shape.size()), 1);
        for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
            const std::int64_t own = tensor.shape[tensor.shape.size() - 1 - axis];
            shape[axis] = own == 1 ? shape[axis] : own;
        }
    }
    return productOf(shape);
}

/// With no axes, one value is left.
double reducedElements(const OpTensor& input, const Sizes& axes) {
    Sizes shape = axes.empty() ? Sizes() : input.shape;
    const auto rank = static_cast<std::int64_t>(shape.size());
    for (const std::int64_t axis : axes) {
        if (axis >= -rank && axis < rank) {
            shape[static_cast<std::size_t>((axis + rank) % rank)] = 1;
        }
    }
    return productOf(shape);
}

/// `inputs` is not empty.
Traffic trafficOf(const std::vector<OpTensor>& inputs, Writes writes, bool isInPlace, const HostOp& op) {
    // As in PyTorch, a tensor of one value does not widen the result.
    const OpTensor& widest =
        isInPlace ? inputs.front() : *std::ranges::max_element(inputs, {}, [](const OpTensor& each) {
            return std::tuple(!each.shape.empty(), tensor::isFloat(each.type), each.elementBytes());
        });
    Traffic traffic{.operations = broadcastElements(inputs), .type = widest.type};
    for (const OpTensor& input : inputs) {
        traffic.read += input.bytes();
    }
    const OpTensor& first = inputs.front();
    switch (writes) {
    case Writes::Same: traffic.written = traffic.operations * widest.elementBytes(); break;
    case Writes::Bool: traffic.written = traffic.operations; break;
    case Writes::Over: return {traffic.read - first.bytes(), first.bytes()};
    case Writes::Reduced:
        traffic.written = reducedElements(first, integersAt(op, 1).value_or(Sizes())) * first.elementBytes();
        break;
    case Writes::Joined: return {traffic.read, first.elements() * first.elementBytes()};
    case Writes::State: traffic.written = traffic.read - first.bytes(); break;
    }
    return traffic;
}

/// Of an op on lists, those at one position in them. Absent if one that it may read is unknown.
std::optional<std::vector<OpTensor>> tensorsRead(const HostOp& op, std::size_t count, std::size_t item) {
    std::vector<OpTensor> tensors;
    for (const session::Operand& input : std::span(op.inputs).first(std::min(count, op.inputs.size()))) {
        const session::Operand& operand = item < input.items.size() ? input.items[item] : input;
        if (const std::optional<OpTensor> tensor = tensorOf(operand)) {
            tensors.push_back(*tensor);
        } else if (operand.kind == OperandKind::Tensor || operand.kind == OperandKind::Unknown) {
            return std::nullopt;
        }
    }
    return tensors.empty() ? std::nullopt : std::optional(tensors);
}

} // namespace

std::optional<Work> workOfElementwise(std::string_view name, const HostOp& op) {
    constexpr std::string_view kOfLists = "_foreach_";
    const bool isInPlace = name.ends_with('_');
    name.remove_suffix(isInPlace ? 1 : 0);
    name.remove_prefix(name.starts_with(kOfLists) ? kOfLists.size() : 0);
    const auto form = elementwiseForms().find(name);
    if (form == elementwiseForms().end() || op.inputs.empty()) {
        return std::nullopt;
    }
    Work work;
    for (std::size_t item = 0; item < std::max<std::size_t>(op.inputs.front().items.size(), 1); ++item) {
        const auto inputs = tensorsRead(op, form->second.inputs, item);
        if (!inputs) {
            return std::nullopt;
        }
        const Traffic traffic = trafficOf(*inputs, form->second.writes, isInPlace, op);
        work.bytesRead += toBytes(traffic.read);
        work.bytesWritten += toBytes(traffic.written);
        // PyTorch computes with 16-bit floats in f32.
        if (tensor::isFloat(traffic.type)) {
            work[traffic.type == tensor::ElementType::F64 ? Unit::F64 : Unit::F32] += traffic.operations;
        }
    }
    return work;
}

} // namespace kdbg::profile
