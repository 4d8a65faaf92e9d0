"""liger-kernel, with ignored labels, single rows, views and odd widths."""

import torch
from liger_kernel.ops.fused_moe import LigerFusedMoEFunction
from liger_kernel.transformers import functional as liger
from liger_kernel.transformers.grpo_loss import triton_grpo_loss
from liger_kernel.transformers.llama4_rope import liger_llama4_text_rotary_pos_emb
from torch.nn import functional

from ..common import BF16, F16, attempt, data, integers, leaf
from ..liger import log_probabilities, probabilities


def scene_losses():
    labels = torch.tensor([-100, 130, 0, -100, 7]).cuda()
    weights = data(131, through=torch.sigmoid)
    attempt(liger.liger_cross_entropy, leaf(5, 131), labels, weights, reduction="none", return_z_loss=True)
    attempt(liger.liger_fused_linear_cross_entropy, leaf(5, 24, dtype=BF16), leaf(131, 24, dtype=BF16), labels)
    attempt(liger.liger_fused_linear_jsd, leaf(5, 24), leaf(131, 24), data(5, 24), data(131, 24), labels)
    attempt(liger.liger_tvd, leaf(5, 131, through=probabilities), data(5, 131, through=probabilities), labels)
    student, teacher = leaf(1, 7, through=log_probabilities), data(1, 7, through=log_probabilities)
    attempt(liger.liger_kl_div, student, teacher, reduction="none", log_target=True)
    old, reference = (data(2, 5, through=functional.logsigmoid) for _ in range(2))
    kept = integers(0, 2, 2, 5, dtype=torch.int32)
    attempt(triton_grpo_loss, leaf(2, 6, 131), old, reference, integers(0, 131, 2, 5), data(2), kept)


def scene_layers():
    attempt(liger.liger_rms_norm, leaf(1, 3), leaf(3), 1e-6)
    attempt(liger.liger_rms_norm, leaf(33001, 3, dtype=BF16), leaf(3, dtype=BF16), 1e-6)
    attempt(liger.liger_layer_norm, leaf(133, 40, dtype=F16)[:, :33], leaf(33, dtype=F16), leaf(33, dtype=F16), 1e-5)
    attempt(liger.liger_group_norm, leaf(1, 9, 1), leaf(9), leaf(9), 9, 3, 1e-5)
    attempt(liger.liger_swiglu, *leaf(3, 5, 66, dtype=BF16).chunk(2, -1))
    attempt(liger.liger_dyt, leaf(1, 2049), leaf(1), leaf(2049), leaf(2049))
    attempt(liger.liger_sparsemax, leaf(5, 3, 7), 1)
    turns = torch.polar(torch.ones(7, 12), torch.randn(7, 12)).cuda()
    attempt(liger_llama4_text_rotary_pos_emb, leaf(2, 7, 3, 24), leaf(2, 7, 1, 24), turns)


def scene_experts():
    weights, chosen = torch.randn(37, 5).softmax(1).topk(2)
    matrices = leaf(37, 72, dtype=BF16), leaf(5, 80, 72, dtype=BF16), leaf(5, 72, 40, dtype=BF16)
    attempt(LigerFusedMoEFunction.apply, *matrices, chosen.int().cuda(), weights.to(BF16).cuda().requires_grad_())
