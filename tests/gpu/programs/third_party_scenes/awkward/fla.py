"""fla-core, with sequences of 1, 64 and 36 tokens in one batch, and heads that are no power of two wide."""

import torch
from fla import modules, ops
from fla.modules.causal_conv1d.ops import causal_conv1d, causal_conv1d_update
from fla.modules.grpo.ops import fused_grpo_loss
from fla.modules.token_shift import token_shift
from fla.ops.attn.decoding import attn_decoding_one_step
from torch.nn import functional

from ..common import BF16, F16, F32, attempt, data, integers, leaf, offsets
from ..fla import HEADS, decay, heads, rate

TOKENS, WIDTH = 101, 48


def ragged():
    return {"cu_seqlens": offsets(0, 1, 65, TOKENS)}


def vectors(count, dtype=BF16, width=WIDTH):
    return heads(count, dtype, TOKENS, width)


def gates(*width):
    return decay(*width, tokens=TOKENS)


def scene_gla():
    attempt(ops.chunk_gla, *vectors(3), gates(WIDTH), output_final_state=True, **ragged())


def scene_delta_rule():
    attempt(ops.chunk_delta_rule, *vectors(3), rate(TOKENS), output_final_state=True, **ragged())


def scene_comba():
    attempt(torch.no_grad()(ops.chunk_comba), *vectors(4), gates(), rate(TOKENS), **ragged())
    attempt(torch.no_grad()(ops.fused_recurrent_comba), *vectors(4), gates(), rate(TOKENS), **ragged())


def scene_rwkv6():
    attempt(ops.chunk_rwkv6, *vectors(3), gates(WIDTH), leaf(HEADS, WIDTH), **ragged())


def scene_generalised_delta_rule():
    attempt(ops.chunk_dplr_delta_rule, *vectors(5), gates(WIDTH), **ragged())


def scene_slots():
    attempt(ops.chunk_gsa, *vectors(3), *vectors(1, width=24), gates(24), **ragged())


def scene_recurrent():
    attempt(ops.fused_recurrent_iplr_delta_rule, *vectors(5, F32), **ragged())
    attempt(ops.fused_recurrent_gsa, *vectors(3, F32), *vectors(1, F32, 24), gates(24), **ragged())
    attempt(ops.fused_recurrent_simple_gla, *vectors(3, F16), gates(), **ragged())
    attempt(ops.fused_chunk_based, *vectors(2, width=16), *vectors(1))


def scene_attention():
    attempt(ops.parallel_attn, *vectors(3, F16), window_size=20, **ragged())
    attempt(ops.parallel_stickbreaking_attn, *vectors(3), **ragged())
    cache = [data(1, TOKENS, HEADS, WIDTH, dtype=F16) for _ in range(2)]
    attempt(attn_decoding_one_step, data(1, 3, 2 * HEADS, WIDTH, dtype=F16), *cache, **ragged())


def scene_modules():
    start = {"initial_state": leaf(3, 50, 4), "output_final_state": True}
    attempt(causal_conv1d, leaf(1, TOKENS, 50), leaf(50, 4), leaf(50), activation="silu", **start, **ragged())
    attempt(causal_conv1d_update, data(3, 50), data(3, 50, 3), weight=data(50, 3))
    attempt(token_shift, leaf(1, TOKENS, 50), **ragged())
    attempt(modules.RotaryEmbedding(WIDTH, interleaved=True).cuda(), *vectors(2), max_seqlen=TOKENS, **ragged())
    attempt(modules.GroupNorm(3, 75, bias=True).cuda(), leaf(7, 75))
    labels = torch.tensor([[5, -100, 130, 0, -100, 7, 99]]).cuda()
    attempt(modules.FusedLinearCrossEntropyLoss(), leaf(1, 7, 40), labels, leaf(131, 40), leaf(131))
    attempt(modules.FusedCrossEntropyLoss(), leaf(7, 131), labels[0])
    reference, kept = data(2, 5, through=functional.logsigmoid), integers(0, 2, 2, 5, dtype=torch.int32)
    attempt(fused_grpo_loss, leaf(2, 6, 131), reference, integers(0, 131, 2, 8), data(2), 0.1, kept)


def scene_linear_attention():
    positive = [leaf(1, TOKENS, HEADS, WIDTH, dtype=F16, through=torch.sigmoid) for _ in range(2)]
    attempt(ops.chunk_linear_attn, *positive, *vectors(1, F16), normalize=True)
    attempt(torch.no_grad()(ops.chunk_iplr_delta_rule), *vectors(5), **ragged())


def scene_bounded_memory():
    attempt(ops.chunk_abc, *vectors(4, width=32))


def scene_path_attention():
    attempt(ops.parallel_path_attn, *vectors(3, width=32), *vectors(1, F32, 32), rate(TOKENS, F32), **ragged())


def scene_least_squares():
    penalty = leaf(HEADS, 32, through=lambda x: x.sigmoid() + 0.25)
    attempt(ops.chunk_mesa_net, *vectors(3, width=32), gates(), rate(TOKENS), penalty, max_CG_iteration=4, **ragged())
