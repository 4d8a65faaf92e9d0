"""Inputs are made on the CPU, so that a capture has none of PyTorch's kernels."""

import math

import torch
import triton
import triton.language as tl

COUNT = 256
CELLS = tl.constexpr(COUNT)
F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
I8, I16, I32, I64 = torch.int8, torch.int16, torch.int32, torch.int64
U8, U16, U32, U64 = torch.uint8, torch.uint16, torch.uint32, torch.uint64
SPECIAL = [0.0, -0.0, math.inf, -math.inf, math.nan, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0, 1e-40, -1e-40, 3e38]


def zeros(*shape, dtype=F32):
    return torch.zeros(shape, dtype=dtype).cuda()


def normal(*shape, dtype=F32):
    return torch.randn(shape, dtype=F64).to(dtype).cuda()


def integers(low, high, *shape, dtype=I32):
    return torch.randint(low, high, shape).to(dtype).cuda()


def any_bits(dtype):
    """Integers of every magnitude, with the extremes first."""
    width = 8 * dtype.itemsize
    values = torch.randint(-(2**63), 2**63 - 1, (COUNT,)) >> torch.randint(64 - width, 64, (COUNT,))
    values[:6] = torch.tensor([0, 1, -1, 2 ** (width - 1) - 1, -(2 ** (width - 1)), 2 ** (width - 2) + 1])
    return values.to(dtype).cuda()


def wide(dtype, shuffled=False):
    """Special values, then values below 1, around 1, and from 2^-30 to 2^30."""
    spread = torch.randn(80, dtype=F64) * 2.0 ** torch.randint(-30, 30, (80,))
    parts = [
        torch.tensor(SPECIAL, dtype=F64),
        torch.rand(80, dtype=F64) * 2 - 1,
        torch.randn(80, dtype=F64) * 6,
        spread,
    ]
    values = torch.cat(parts)
    if shuffled:  # So that special values meet each other, and ordinary ones.
        values[:24] = values[torch.randperm(24)]
        values[24:] = values[24 + torch.randperm(COUNT - 24)]
    return values.to(dtype).cuda()


@triton.jit
def load_row(source):
    return tl.load(source + tl.arange(0, CELLS))


@triton.jit
def store_rows(out, rows):
    for row in tl.static_range(len(rows)):
        tl.store(out + row * CELLS + tl.arange(0, CELLS), rows[row])


@triton.jit
def grid_of(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The offsets of a contiguous tile."""
    return tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
