"""torchao"""

import torch

from .common import BF16, F16, FP8, attempt, data, integers, offsets


def by_columns(tensor):
    return tensor.transpose(-1, -2).contiguous().transpose(-1, -2)


def scene_blockwise():
    from torchao.kernel import blockwise_quantization as inference
    from torchao.prototype.blockwise_fp8_training import kernels as training

    attempt(training.triton_fp8_blockwise_act_quant_lhs, data(37, 256, dtype=BF16))
    attempt(training.triton_fp8_blockwise_act_quant_rhs, data(128, 128, dtype=BF16))
    attempt(training.triton_fp8_blockwise_act_quant_transposed_lhs, data(256, 40, dtype=BF16))
    attempt(training.triton_fp8_blockwise_weight_quant_rhs, data(128, 256, dtype=BF16))
    attempt(training.triton_fp8_blockwise_weight_quant_transposed_rhs, data(128, 256, dtype=BF16))
    left, right = data(72, 384, dtype=FP8), data(128, 384, dtype=FP8)
    scales = data(72, 3, through=torch.abs)
    attempt(training.triton_fp8_gemm_1x128_128x128, left, right.T, by_columns(scales), data(1, 3).T)
    attempt(training.triton_fp8_gemm_1x128_128x1, left, right.T, by_columns(scales), data(3, 128))
    attempt(inference.fp8_blockwise_act_quant, data(5, 256))
    attempt(inference.fp8_blockwise_weight_quant, data(128, 128))
    attempt(inference.fp8_blockwise_weight_dequant, right, data(1, 3))
    attempt(inference.blockwise_fp8_gemm, left, scales, right, data(1, 3))


def scene_experts():
    from torchao.prototype.moe_training.ep.kernels import generate_permute_indices
    from torchao.prototype.moe_training.kernels import float8_rowwise, jagged_float8_scales
    from torchao.prototype.mx_formats import kernels as microscaling
    from torchao.prototype.quantized_training.int8_mm import scaled_int8_mm

    groups = offsets(48, 64, 208)
    attempt(jagged_float8_scales.triton_fp8_per_group_rowwise_scales, data(40, 208, dtype=BF16), groups)
    attempt(jagged_float8_scales.triton_fp8_per_group_colwise_scales, data(208, 40, dtype=BF16), groups, FP8, True)
    weights = by_columns(data(2, 72, 136, dtype=BF16))
    attempt(float8_rowwise.triton_fp8_rowwise_3d_transpose_rhs, weights)
    attempt(float8_rowwise.triton_fp8_rowwise_3d_transpose_rhs_fused_reduction, weights)
    attempt(float8_rowwise.triton_fp8_colwise_3d_scale_and_cast, weights)
    attempt(float8_rowwise.triton_fp8_rowwise_2d_scale_and_cast, data(19, 1100, dtype=BF16))
    attempt(generate_permute_indices, integers(1, 20, 6, dtype=torch.int32), 3, 2, 160, 16)
    exponents = integers(120, 130, 128, 4, dtype=torch.uint8)
    attempt(microscaling.triton_mx_block_rearrange, integers(0, 255, 150, 7, dtype=torch.uint8))
    attempt(microscaling.triton_mxfp8_dequant_dim0, data(128, 128, dtype=FP8), exponents, BF16)
    left, right = (integers(-128, 128, *shape, dtype=torch.int8) for shape in ((70, 208), (88, 208)))
    attempt(scaled_int8_mm, left, right.T, data(70, dtype=BF16), data(88, dtype=BF16))


def scene_attention():
    from torchao.prototype.attention.quantization.triton_hadamard_qkv_quantization import (
        triton_fp8_hadamard_sdpa_quantize,
    )
    from torchao.prototype.attention.quantization.triton_qkv_quantization import triton_fp8_sdpa_quantize
    from torchao.prototype.attention.quantization.triton_rope_qkv_quantization import triton_fp8_rope_sdpa_quantize

    attempt(triton_fp8_sdpa_quantize, *(data(1, 2, 75, 64, dtype=BF16) for _ in range(3)), 2)
    attempt(triton_fp8_hadamard_sdpa_quantize, *(data(1, 2, 21, 64, dtype=BF16) for _ in range(3)), 2)
    angles = [data(75, 64, through=function) for function in (torch.cos, torch.sin)]
    attempt(triton_fp8_rope_sdpa_quantize, *(data(1, 75, 2, 64, dtype=F16) for _ in range(3)), *angles, 2)
