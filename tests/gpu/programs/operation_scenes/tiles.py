"""Reductions, scans, and the ops that move a tile's cells."""

import torch
import triton
import triton.language as tl

from .common import (
    BF16,
    CELLS,
    COUNT,
    F16,
    F32,
    F64,
    I32,
    any_bits,
    grid_of,
    integers,
    load_row,
    normal,
    store_rows,
    wide,
    zeros,
)


@triton.jit
def reductions(source, by_row, by_column, whole):
    x = tl.load(source + grid_of(16, 64))
    rows = (tl.sum(x, 1), tl.max(x, 1), tl.min(x, 1), tl.argmax(x, 1), tl.argmin(x, 1))
    for index in tl.static_range(5):
        tl.store(by_row + index * 16 + tl.arange(0, 16), rows[index])
    tl.store(by_column + tl.arange(0, 64), tl.sum(x, 0))
    tl.store(whole, tl.sum(x))


@triton.jit
def reduce_with_nans(source, out):
    x = tl.load(source + grid_of(32, 8))
    tl.store(out + tl.arange(0, 32), tl.max(x, 1))
    tl.store(out + 32 + tl.arange(0, 32), tl.min(x, 1))


@triton.jit
def reduce_bits(source, out):
    x = tl.load(source + grid_of(4, 64)).reshape(4, 8, 8)
    tl.store(out + grid_of(4, 8), tl.xor_sum(x, 1))
    tl.store(out + 32 + grid_of(4, 8), tl.reduce_or(x, 2))


@triton.jit
def merge_moments(mean, squares, count, other_mean, other_squares, other_count):
    total = count + other_count
    step = other_mean - mean
    share = other_count / total
    return mean + step * share, squares + other_squares + step * step * count * share, total


@triton.jit
def welford(source, out):
    x = tl.load(source + grid_of(8, 128))
    mean, squares, count = tl.reduce((x, tl.zeros_like(x), tl.full(x.shape, 1, tl.float32)), 1, merge_moments)
    tl.store(out + tl.arange(0, 8), mean)
    tl.store(out + 8 + tl.arange(0, 8), squares / count)


@triton.jit
def scans(source, out):
    at = grid_of(8, 32)
    x = tl.load(source + at)
    rows = (tl.cumsum(x, 1), tl.cumsum(x, 0), tl.cumsum(x, 1, reverse=True), tl.cumprod(x, 0))
    for index in tl.static_range(4):
        tl.store(out + index * CELLS + at, rows[index])


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def linear_recurrence(scales, shifts, out):
    """Its combiner is not commutative."""
    pair = (load_row(scales), load_row(shifts))
    store_rows(out, tl.associative_scan(pair, 0, compose))
    store_rows(out + 2 * CELLS, tl.associative_scan(pair, 0, compose, reverse=True))


@triton.jit
def sort_and_flip(source, out):
    at = grid_of(4, 8)
    x = tl.load(source + at)
    tl.store(out + at, tl.sort(x, descending=True))
    tl.store(out + 32 + at, tl.flip(x, 1))


@triton.jit
def gather(source, indices, out):
    x, picks = tl.load(source + grid_of(16, 16)), tl.load(indices + grid_of(16, 16))
    tl.store(out + grid_of(16, 16), tl.gather(x, picks, 0))
    tl.store(out + CELLS + grid_of(16, 4), tl.gather(x, tl.load(indices + grid_of(16, 4)), 1))


@triton.jit
def histogram(source, out, count):
    x = load_row(source)
    tl.store(out + tl.arange(0, 32), tl.histogram(x, 32))
    tl.store(out + 32 + tl.arange(0, 32), tl.histogram(x, 32, mask=tl.arange(0, CELLS) < count))


@triton.jit
def reshapes(source, out):
    x = load_row(source)
    even, odd = tl.split(x.reshape(128, 2))
    rows = (
        tl.join(odd, even).reshape(CELLS),
        tl.interleave(even, -odd),
        tl.trans(x.reshape(8, 32)).reshape(CELLS),
        tl.permute(x.reshape(4, 8, 8), (2, 0, 1)).reshape(CELLS),
        tl.broadcast_to(even[None, :], (2, 128)).reshape(CELLS),
    )
    store_rows(out, rows)


@triton.jit
def concatenate(source, out):
    """The compiler may put the cells in any order, so only their sum is stored."""
    half = tl.arange(0, 128)
    both = tl.cat(tl.load(source + half), 3 * tl.load(source + 128 + half), can_reorder=True)
    tl.store(out, tl.sum(both))


def launch():
    for dtype in (F16, BF16, F32, F64):
        reductions[(1,)](normal(16, 64, dtype=dtype), *(zeros(count, dtype=dtype) for count in (80, 64, 1)))
    reductions[(1,)](integers(-9, 9, 16, 64), *(zeros(count, dtype=I32) for count in (80, 64, 1)))
    reduce_with_nans[(1,)](wide(F32), zeros(2, 32))
    reduce_bits[(1,)](any_bits(I32), zeros(2, 32, dtype=I32))
    welford[(1,)](normal(8, 128), zeros(2, 8))
    for source in (normal(COUNT), normal(COUNT, dtype=BF16), integers(-9, 9, COUNT)):
        scans[(1,)](source, zeros(4, COUNT, dtype=source.dtype))
    linear_recurrence[(1,)](torch.rand(COUNT).cuda(), normal(COUNT), zeros(4, COUNT))
    linear_recurrence[(1,)](integers(-3, 4, COUNT), integers(-9, 9, COUNT), zeros(4, COUNT, dtype=I32))
    sort_and_flip[(1,)](normal(32), zeros(2, 32))
    gather[(1,)](normal(COUNT), integers(0, 16, COUNT), zeros(COUNT + 64))
    histogram[(1,)](integers(0, 32, COUNT), zeros(2, 32, dtype=I32), 201)
    reshapes[(1,)](normal(COUNT), zeros(5, COUNT))
    concatenate[(1,)](integers(-99, 99, COUNT), zeros(1, dtype=I32))
