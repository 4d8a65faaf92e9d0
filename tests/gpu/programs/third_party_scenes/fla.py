"""fla-core. Sequences of 150 tokens make two whole chunks and a partial one."""

import torch
from fla import modules, ops
from fla.modules import activations
from fla.modules.token_shift import token_shift
from fla.ops import utils
from fla.ops.hgrn import chunk_hgrn
from torch.nn import functional

from .common import BF16, F16, F32, attempt, data, integers, leaf, offsets

TOKENS, HEADS, WIDTH = 150, 2, 32


def heads(count, dtype=BF16, tokens=TOKENS, width=WIDTH):
    """Vectors of length one, which keep the recurrences stable."""
    shape = (1, tokens, HEADS, width)
    return [leaf(*shape, dtype=dtype, through=lambda x: functional.normalize(x, dim=-1)) for _ in range(count)]


def decay(*width, tokens=TOKENS, dtype=F32):
    return leaf(1, tokens, HEADS, *width, dtype=dtype, through=lambda x: functional.logsigmoid(x) / 8)


def rate(tokens=TOKENS, dtype=BF16):
    return leaf(1, tokens, HEADS, dtype=dtype, through=torch.sigmoid)


def state(sequences=1):
    return {"initial_state": leaf(sequences, HEADS, WIDTH, WIDTH), "output_final_state": True}


def scene_gla():
    attempt(ops.chunk_gla, *heads(3), decay(WIDTH), **state())


def scene_retention():
    attempt(ops.chunk_retention, *heads(3, F16), cu_seqlens=offsets(0, 13, TOKENS), **state(2))
    attempt(ops.fused_chunk_simple_gla, *heads(3), decay())
    attempt(ops.parallel_simple_gla, *heads(3, F16), decay())


def scene_delta_rule():
    attempt(ops.chunk_delta_rule, *heads(3), rate(), use_qk_l2norm_in_kernel=True, **state())


def scene_gated_delta_rule():
    # The library refuses to run this one backward on Hopper with Triton 3.4 to 3.6.
    attempt(torch.no_grad()(ops.chunk_gated_delta_rule), *heads(3), decay(), rate(), **state())
    attempt(torch.no_grad()(ops.chunk_kda), *heads(3), decay(WIDTH), rate(), **state())


def scene_recurrent():
    tokens = 21
    gate = decay(WIDTH, tokens=tokens)
    attempt(ops.fused_recurrent_gla, *heads(3, F32, tokens), gate, **state())
    attempt(ops.fused_recurrent_delta_rule, *heads(3, F16, tokens), rate(tokens, F16), **state())
    attempt(ops.fused_recurrent_rwkv6, *heads(3, F32, tokens), decay(WIDTH, tokens=tokens), leaf(HEADS, WIDTH))
    with torch.no_grad():
        attempt(ops.fused_recurrent_gated_delta_rule, *heads(3, BF16, tokens), decay(tokens=tokens), beta=rate(tokens))
        attempt(ops.fused_recurrent_kda, *heads(3, BF16, tokens), gate, rate(tokens))
        receptance, *others = heads(5, F32, tokens)
        attempt(ops.fused_recurrent_rwkv7, receptance, gate, *others)
    for function in (ops.fused_recurrent_hgrn, chunk_hgrn):
        attempt(function, leaf(1, TOKENS, 40), leaf(1, TOKENS, 40, through=functional.logsigmoid))


def scene_attention():
    attempt(ops.parallel_forgetting_attn, *heads(3, F16), decay())
    attempt(ops.parallel_based, *heads(2, width=16), *heads(1))


def scene_norms():
    for module in (modules.RMSNorm(90), modules.LayerNorm(600, bias=True), modules.L2Norm()):
        attempt(module.cuda(), leaf(2, 19, getattr(module, "hidden_size", 700), dtype=BF16))
    attempt(modules.FusedRMSNormGated(72).cuda(), leaf(45, 72, dtype=F16), leaf(45, 72, dtype=F16))
    attempt(modules.RotaryEmbedding(WIDTH).cuda(), *heads(2, tokens=37))
    attempt(modules.ShortConvolution(40, 4).cuda(), leaf(2, 70, 40))
    attempt(token_shift, leaf(2, 37, 50))


def scene_activations():
    for function in (activations.sigmoid, activations.logsigmoid, activations.swish):
        attempt(function, leaf(7, 333, dtype=BF16))
    for function in (activations.swiglu, activations.powglu):
        attempt(function, leaf(7, 333), leaf(7, 333))
    attempt(modules.FusedCrossEntropyLoss(label_smoothing=0.1), leaf(9, 1001), integers(0, 1001, 9))
    attempt(modules.FusedKLDivLoss(), leaf(9, 40), data(9, 40), leaf(130, 40), data(130, 40))
    attempt(utils.chunk_global_cumsum, data(1, TOKENS, HEADS, 20), reverse=True)
    attempt(utils.mean_pooling, *heads(1), 32)
    attempt(utils.logsumexp_fwd, data(9, 777))
    attempt(utils.softmax_fwd, data(9, 77, dtype=F16))
    attempt(utils.matmul, data(70, 200, dtype=F16), data(200, 90, dtype=F16))
    attempt(utils.prepare_position_ids, offsets(0, 13, TOKENS))
    attempt(utils.pack_sequence, data(2, 20, 24), offsets(0, 13, 33))
