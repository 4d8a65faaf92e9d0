"""A launch that faults on the GPU, and so ends its process."""

import torch
import triton
import triton.language as tl

from .common import agrees, coarse, empty, exact, listed


@triton.jit
def sentinel_page(cache, pages, used, out, DIM: tl.constexpr, FIXED: tl.constexpr):
    dims = tl.arange(0, DIM)
    total = tl.zeros((DIM,), tl.float32)
    for index in range(used if FIXED else used + 1):
        page = tl.load(pages + index)
        total += tl.load(cache + page * DIM + dims)  # FAULT: out_of_bounds
    tl.store(out + dims, total)


def scene_sentinel_page(fixed):
    cache, pages, out = coarse(8, 32), listed([4, 1, 2**36, 2**36], torch.int64), empty(32)
    expected = exact(cache)[[4, 1]].sum(0)
    sentinel_page[(1,)](cache, pages, 2, out, 32, fixed)
    return agrees(out, expected)
