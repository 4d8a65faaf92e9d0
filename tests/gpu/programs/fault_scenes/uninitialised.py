"""Results that depend on memory that nothing has written."""

import torch
import triton
import triton.language as tl

from .common import I32, agrees, coarse, empty, exact, zeros


@triton.jit
def add_into_empty(x, out, WIDTH: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    tl.atomic_add(out + cols, tl.load(x + tl.program_id(0) * WIDTH + cols))  # FAULT: uninitialised


def scene_add_into_empty(fixed):
    x, out = coarse(4, 64), (zeros if fixed else empty)(64)
    add_into_empty[(4,)](x, out, 64)
    return agrees(out, exact(x).sum(0))


@triton.jit
def maximum_into_empty(lengths, longest, BLOCK: tl.constexpr):
    part = tl.max(tl.load(lengths + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)))
    tl.atomic_max(longest, part)  # FAULT: uninitialised


def scene_maximum_into_empty(fixed):
    lengths = torch.randint(1, 500, (128,), dtype=I32).cuda()
    longest = lengths.new_zeros(1) if fixed else lengths.new_empty(1)
    maximum_into_empty[(2,)](lengths, longest, 64)
    return agrees(longest, exact(lengths).max())


@triton.jit
def accumulate_into_empty(grad, total, rows, WIDTH: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    for row in range(rows):
        so_far = tl.load(total + cols)  # FAULT: uninitialised
        tl.store(total + cols, so_far + tl.load(grad + row * WIDTH + cols))


def scene_accumulate_into_empty(fixed):
    grad = coarse(3, 128)
    total = torch.zeros_like(grad[0]) if fixed else torch.empty_like(grad[0])
    accumulate_into_empty[(1,)](grad, total, 3, 128)
    return agrees(total, exact(grad).sum(0))


@triton.jit
def sum_used_splits(x, parts, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if tl.program_id(0) * BLOCK < n:
        tl.store(parts + tl.program_id(0), tl.sum(tl.load(x + at, mask=at < n, other=0.0)))  # ALSO: unwritten


@triton.jit
def merge_all_splits(parts, out, SPLITS: tl.constexpr):
    tl.store(out, tl.sum(tl.load(parts + tl.arange(0, SPLITS))))  # FAULT: uninitialised


def scene_merge_all_splits(fixed):
    x, parts, out = coarse(150), (zeros if fixed else empty)(8), empty(1)
    sum_used_splits[(8,)](x, parts, 150, 64)
    merge_all_splits[(1,)](parts, out, 8)
    return agrees(out, exact(x).sum())


@triton.jit
def padding_that_pytorch_left(padded, out, BLOCK: tl.constexpr):
    row = tl.load(padded + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))  # MISSED: uninitialised
    tl.store(out + tl.program_id(0), tl.sum(row))


def scene_padding_that_pytorch_left(fixed):
    x, padded, out = coarse(3, 64), (zeros if fixed else empty)(4, 64), empty(4)
    padded[:3] = x
    padding_that_pytorch_left[(4,)](padded, out, 64)
    return agrees(out, torch.nn.functional.pad(exact(x).sum(1), (0, 1)))
