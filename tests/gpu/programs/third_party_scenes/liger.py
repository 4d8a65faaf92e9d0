"""liger-kernel"""

import torch
from liger_kernel.transformers import functional as liger
from liger_kernel.transformers.experimental.embedding import LigerEmbedding

from .common import BF16, F16, attempt, data, integers, leaf


def log_probabilities(x):
    return x.log_softmax(-1)


def probabilities(x):
    return x.softmax(-1)


def scene_norms():
    attempt(liger.liger_rms_norm, leaf(3, 7, 300, dtype=BF16), leaf(300, dtype=BF16), 1e-6)
    attempt(liger.liger_rms_norm, leaf(5, 77, dtype=F16), leaf(77, dtype=F16), 1e-6, 1.0, "gemma")
    attempt(liger.liger_layer_norm, leaf(150, 50), leaf(50), leaf(50), 1e-5)
    attempt(liger.liger_group_norm, leaf(3, 6, 70), leaf(6), leaf(6), 6, 2, 1e-5)
    attempt(liger.liger_poly_norm, leaf(9, 130, dtype=BF16), leaf(3, dtype=BF16), leaf(dtype=BF16))
    attempt(liger.liger_fused_add_rms_norm, leaf(11, 90, dtype=F16), leaf(11, 90, dtype=F16), leaf(90, dtype=F16), 1e-6)
    attempt(liger.liger_modulated_rms_norm, leaf(2, 5, 72), leaf(72), leaf(2, 72), leaf(2, 72))
    attempt(liger.liger_dyt, leaf(37, 100), leaf(1), leaf(100), leaf(100))
    attempt(liger.liger_attn_res, leaf(3, 2, 5, 72), leaf(72), leaf(72))


def scene_activations():
    attempt(liger.liger_swiglu, leaf(2, 7, 333, dtype=BF16), leaf(2, 7, 333, dtype=BF16))
    attempt(liger.liger_geglu, leaf(2, 7, 200, dtype=F16), leaf(2, 7, 200, dtype=F16))
    attempt(liger.liger_relu_squared, leaf(9, 123))
    attempt(liger.liger_softmax, leaf(13, 211))
    attempt(liger.liger_sparsemax, leaf(7, 95))
    heads = [leaf(2, 9, count, 24, dtype=BF16).transpose(1, 2) for count in (5, 3, 5, 3)]
    attempt(liger.liger_rope, *heads[:2], data(1, 9, 24, dtype=BF16), data(1, 9, 24, dtype=BF16))
    angles = [data(3, 2, 9, 24, dtype=BF16) for _ in range(2)]
    attempt(liger.liger_qwen2vl_mrope, *heads[2:], *angles, [2, 4, 6])
    attempt(LigerEmbedding(50, 70).cuda(), integers(0, 50, 3, 45))


def scene_losses():
    targets = integers(0, 501, 11)
    attempt(liger.liger_cross_entropy, leaf(11, 501), targets, label_smoothing=0.1, softcap=20.0, lse_square_scale=1e-3)
    attempt(liger.liger_cross_entropy, leaf(2, 33001, dtype=BF16), integers(0, 33001, 2))
    attempt(liger.liger_kl_div, leaf(7, 301, through=log_probabilities), data(7, 301, through=probabilities))
    attempt(liger.liger_jsd, leaf(7, 301, through=log_probabilities), data(7, 301, through=log_probabilities))
    attempt(liger.liger_tvd, leaf(7, 301, through=probabilities), data(7, 301, through=probabilities))
    attempt(liger.liger_fused_linear_kl_div, leaf(6, 40), leaf(90, 40), data(6, 90, through=probabilities))


def scene_attention():
    attempt(liger.liger_fused_neighborhood_attention, *(leaf(1, 2, 75, 32) for _ in range(3)))
    attempt(liger.liger_multi_token_attention, leaf(1, 2, 37, 37), leaf(2, 2, 3, 3), leaf(2), padding=1)


def scene_hyper_connections():
    def layer(x):
        return torch.tanh(x).to(BF16)

    streams, width = 4, 80
    mixes = streams * streams + 2 * streams
    x, weights = leaf(2, 9, streams, width, dtype=BF16), leaf(streams * width, mixes, dtype=BF16)
    attempt(liger.liger_mhc_forward, x, layer, weights, leaf(mixes), leaf(), leaf(), leaf(), tmax=4)
