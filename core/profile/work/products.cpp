// Matrix products, convolutions and attention, under the names of the innermost ops, which launch their kernels.

#include "core/profile/work/op_work.h"
#include "core/profile/work/operands.h"

#include <algorithm>
#include <cmath>

namespace kdbg::profile {
namespace {

using session::HostOp;

struct Product {
    tensor::ElementType type{};
    double flops = 0;
    double bytesRead = 0;
    double bytesWritten = 0;
};

struct MatmulForm {
    std::string_view name;
    /// The position of the left operand. Before it is what is added.
    std::size_t left = 0;
    /// 0 for that of the operands.
    double resultBytes = 0;
};

constexpr auto kMatmulForms = std::to_array<MatmulForm>({{"mm"},
                                                         {"bmm"},
                                                         {"mv"},
                                                         {"dot"},
                                                         {"addmm", 1},
                                                         {"addmm_", 1},
                                                         {"_addmm_activation", 1},
                                                         {"baddbmm", 1},
                                                         {"baddbmm_", 1},
                                                         {"addmv", 1},
                                                         {"addmv_", 1},
                                                         {"_int_mm", 0, 4},
                                                         {"_scaled_mm", 0, 2}});

std::optional<Product> matmul(const MatmulForm& form, const HostOp& op) {
    const std::optional<OpTensor> left = tensorAt(op, form.left);
    const std::optional<OpTensor> right = tensorAt(op, form.left + 1);
    if (!left || !right || left->shape.empty()) {
        return std::nullopt;
    }
    const double columns = right->shape.size() < 2 ? 1 : static_cast<double>(right->shape.back());
    const double rows = productOf(std::span(left->shape).first(left->shape.size() - 1));
    // The position after the operands has beta, and with 0 nothing is added.
    const auto added = form.left == 1 && integerAt(op, 3) != 0 ? tensorAt(op, 0) : std::nullopt;
    return Product{left->type, 2 * left->elements() * columns,
                   left->bytes() + right->bytes() + (added ? added->bytes() : 0),
                   rows * columns * (form.resultBytes > 0 ? form.resultBytes : left->elementBytes())};
}

/// The positions of its arguments, after the input and the weight.
struct ConvolutionForm {
    std::string_view name;
    std::size_t padding = 0;
    std::size_t stride = 0;
    std::size_t dilation = 0;
    bool isTransposed = false;
};

constexpr auto kConvolutionForms = std::to_array<ConvolutionForm>({{"cudnn_convolution", 2, 3, 4},
                                                                   {"cudnn_convolution_transpose", 2, 4, 5, true},
                                                                   {"_conv_depthwise2d", 5, 4, 6},
                                                                   {"conv_depthwise3d", 5, 4, 6}});

std::optional<Product> convolution(const ConvolutionForm& form, const HostOp& op) {
    const std::optional<OpTensor> input = tensorAt(op, 0);
    const std::optional<OpTensor> weight = tensorAt(op, 1);
    if (!input || !weight || input->shape.size() < 3 || input->shape.size() != weight->shape.size()) {
        return std::nullopt;
    }
    const std::size_t axes = input->shape.size() - 2;
    const auto listAt = [&](std::size_t position) {
        const Sizes list = integersAt(op, position).value_or(Sizes());
        return std::vector<double>(list.begin(), list.end());
    };
    const std::array lists{listAt(form.padding), listAt(form.stride), listAt(form.dilation), listAt(3)};
    const auto& [padding, stride, dilation, outputPadding] = lists;
    const std::optional<std::int64_t> groups = form.isTransposed ? integerAt(op, 6) : 1;
    if (!groups ||
        std::ranges::any_of(std::span(lists).first(form.isTransposed ? 4 : 3),
                            [&](const auto& list) { return list.size() != axes; }) ||
        std::ranges::min(stride) < 1) {
        return std::nullopt;
    }
    auto positions = static_cast<double>(input->shape[0]);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const auto size = static_cast<double>(input->shape[axis + 2]);
        const double reach = dilation[axis] * static_cast<double>(weight->shape[axis + 2] - 1) + 1 - 2 * padding[axis];
        positions *= form.isTransposed ? (size - 1) * stride[axis] + reach + outputPadding[axis]
                                       : std::floor((size - reach) / stride[axis]) + 1;
    }
    // A transposed convolution applies the whole weight at each position of its input.
    const double applied = form.isTransposed
                               ? static_cast<double>(input->shape[0]) * productOf(std::span(input->shape).subspan(2))
                               : positions;
    const double channels =
        static_cast<double>(weight->shape[form.isTransposed ? 1 : 0]) * static_cast<double>(*groups);
    return Product{input->type, 2 * applied * weight->elements(), input->bytes() + weight->bytes(),
                   positions * channels * input->elementBytes()};
}

std::optional<Product> convolutionBackward(const HostOp& op) {
    const std::optional<OpTensor> gradient = tensorAt(op, 0);
    const std::optional<OpTensor> input = tensorAt(op, 1);
    const std::optional<OpTensor> weight = tensorAt(op, 2);
    const std::optional<std::int64_t> isTransposed = integerAt(op, 7);
    const Sizes wanted = integersAt(op, 10).value_or(Sizes());
    if (!gradient || !input || !weight || !isTransposed || wanted.size() < 2 || gradient->shape.size() < 3 ||
        input->shape.size() < 3) {
        return std::nullopt;
    }
    const Sizes& applied = (*isTransposed != 0 ? input : gradient)->shape;
    const double each =
        2 * static_cast<double>(applied[0]) * productOf(std::span(applied).subspan(2)) * weight->elements();
    const double ofInput = wanted[0] != 0 ? 1 : 0;
    const double ofWeight = wanted[1] != 0 ? 1 : 0;
    return Product{input->type, each * (ofInput + ofWeight),
                   gradient->bytes() + ofInput * weight->bytes() + ofWeight * input->bytes(),
                   ofInput * input->bytes() + ofWeight * weight->bytes()};
}

struct AttentionForm {
    std::string_view name;
    /// The position of the argument that is not 0 for a causal mask.
    std::size_t causal = 0;
    /// The axis of the sequence: 1 or 2. The other has the heads.
    std::size_t sequenceAxis = 2;
};

constexpr auto kAttentionForms = std::to_array<AttentionForm>({
    {"_flash_attention_forward", 8, 1},
    {"_flash_attention_backward", 11, 1},
    {"_efficient_attention_forward", 9, 1},
    {"_efficient_attention_backward", 14, 1},
    {"_cudnn_attention_forward", 10},
    {"_cudnn_attention_backward", 14},
    {"_scaled_dot_product_cudnn_attention", 6},
    {"_scaled_dot_product_cudnn_attention_backward", 14},
});

std::optional<Product> attention(const AttentionForm& form, const HostOp& op) {
    const bool isBackward = form.name.ends_with("backward");
    const std::size_t first = isBackward ? 1 : 0;
    const std::array tensors{tensorAt(op, first), tensorAt(op, first + 1), tensorAt(op, first + 2)};
    const std::optional<std::int64_t> isCausal = integerAt(op, form.causal);
    // Sequences that are packed together have lengths that only the GPU knows.
    if (!isCausal || std::ranges::any_of(tensors, [](const auto& each) { return !each || each->shape.size() != 4; })) {
        return std::nullopt;
    }
    const auto& [query, key, value] = tensors;
    const auto queries = static_cast<double>(query->shape[form.sequenceAxis]);
    const auto keys = static_cast<double>(key->shape[form.sequenceAxis]);
    if (*isCausal != 0 && queries != keys) {
        return std::nullopt;
    }
    const double rows = productOf(std::span(query->shape).first(3));
    const double scores = rows * (*isCausal != 0 ? (keys + 1) / 2 : keys);
    const auto keyWidth = static_cast<double>(query->shape[3]);
    const auto valueWidth = static_cast<double>(value->shape[3]);
    const double inputs = query->bytes() + key->bytes() + value->bytes();
    const double output = rows * valueWidth * query->elementBytes();
    // The backward pass computes the scores again.
    return isBackward ? Product{query->type, 2 * scores * (3 * keyWidth + 2 * valueWidth), inputs + 2 * output, inputs}
                      : Product{query->type, 2 * scores * (keyWidth + valueWidth), inputs, output};
}

template <typename Form, std::size_t Count>
const Form* formNamed(const std::array<Form, Count>& forms, std::string_view name) {
    const auto* found = std::ranges::find(forms, name, &Form::name);
    return found == forms.end() ? nullptr : found;
}

std::optional<Product> productNamed(std::string_view name, const HostOp& op) {
    if (const auto* form = formNamed(kMatmulForms, name)) {
        return matmul(*form, op);
    }
    if (const auto* form = formNamed(kConvolutionForms, name)) {
        return convolution(*form, op);
    }
    if (const auto* form = formNamed(kAttentionForms, name)) {
        return attention(*form, op);
    }
    return name == "convolution_backward" ? convolutionBackward(op) : std::nullopt;
}

} // namespace

std::optional<Work> workOfProduct(std::string_view name, const HostOp& op, std::string_view kernel) {
    const std::optional<Product> product = productNamed(name, op);
    const std::optional<Unit> unit = product ? productUnitOf(product->type, kernel) : std::nullopt;
    if (!unit) {
        return std::nullopt;
    }
    Work work{.bytesRead = toBytes(product->bytesRead), .bytesWritten = toBytes(product->bytesWritten)};
    work[*unit] = product->flops;
    return work;
}

} // namespace kdbg::profile
