"""Faults in kernels that torch.compile launches: the user's own, and those that it generates."""

import torch
import triton
import triton.language as tl
from torch._inductor import config

from .common import agrees, coarse, exact

config.compile_threads = 1
config.triton.autotune_pointwise = False


@triton.jit
def own_kernel_without_a_mask(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n, other=0.0)
    if FIXED:
        tl.store(out + at, values * 2, mask=at < n)
    else:
        tl.store(out + at, values * 2)  # FAULT: out_of_bounds


def scene_own_kernel_without_a_mask(fixed):
    @torch.compile(fullgraph=True)
    def doubled(x):
        out = torch.empty_like(x)
        own_kernel_without_a_mask[(2,)](x + 1, out, 100, 64, fixed)
        return out

    x = coarse(100)
    return agrees(doubled(x), exact(x) * 2 + 2)


def scene_generated_nan(fixed):
    @torch.compile(fullgraph=True)  # FAULT: nan
    def unit_rows(x):
        length = x.square().sum(1, keepdim=True).sqrt()
        if fixed:
            length = length.clamp(min=1e-12)
        return x / length  # MISSED: nan

    x = coarse(4, 32).cpu()
    x[2] = 0
    return agrees(unit_rows(x.cuda()), torch.nn.functional.normalize(x))
