"""FlexAttention"""

import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from .common import BF16, F16, data, leaf
from .inductor import compiled

TILES = {f"BLOCK_{axis}": 32 for axis in ("M", "N", "M1", "N1", "M2", "N2")}


def scene_causal():
    mask = create_block_mask(lambda batch, head, query, key: query >= key, None, None, 200, 200)

    def attend(q, k, v):
        return flex_attention(q, k, v, block_mask=mask, kernel_options=TILES)

    compiled(attend, *(leaf(1, 2, 200, 32, dtype=F16) for _ in range(3)))


def scene_soft_cap():
    def capped(score, batch, head, query, key):
        return 5 * torch.tanh(score / 5) - (query - key).abs() / (8 << head)

    def attend(q, k, v):
        return flex_attention(q, k, v, capped, enable_gqa=True, kernel_options=TILES)

    compiled(attend, leaf(1, 2, 140, 32, dtype=BF16), *(leaf(1, 1, 99, 32, dtype=BF16) for _ in range(2)))


def scene_decoding():
    def attend(q, k, v):
        return flex_attention(q, k, v)

    compiled(attend, data(1, 2, 3, 32, dtype=F16), *(data(1, 2, 333, 32, dtype=F16) for _ in range(2)))
