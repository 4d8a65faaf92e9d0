"""Tensors that are too large to copy, of which only the extents and the indices can be recorded."""

import torch
import triton
import triton.language as tl

from .common import agrees, empty, listed


@triton.jit
def page_of_a_large_cache(cache, pages, out, page_stride, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    page = tl.load(pages + tl.program_id(0))
    if FIXED:
        page = page.to(tl.int64)
    start = page * page_stride  # FAULT: overflow
    at = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * BLOCK + at, tl.load(cache + start + at))


def scene_page_of_a_large_cache(fixed):
    """The offset wraps all the way round, to another page of the same tensor."""
    cache, out = torch.ones(4100, 2**20, dtype=torch.int8, device="cuda"), empty(2, 128, dtype=torch.int8)
    cache[4097] = 5
    page_of_a_large_cache[(2,)](cache, listed([7, 4097]), out, 2**20, 128, fixed)
    return agrees(out, torch.tensor([[1], [5]]).expand(2, 128))


@triton.jit
def last_of_many_programs(x, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if FIXED:
        tl.store(x + at, 1.0, mask=at < n)
    else:
        tl.store(x + at, 1.0)  # FAULT: out_of_bounds


def scene_last_of_many_programs(fixed):
    n = 400_000_100
    x = empty(n)
    last_of_many_programs[(triton.cdiv(n, 1024),)](x, n, 1024, fixed)
    return x.min().item() == 1
