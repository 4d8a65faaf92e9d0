"""Different threads of one program store and load a global cell, with no barrier between."""

import torch
import triton
import triton.language as tl

from .common import agrees, coarse, empty, exact, listed, zeros


@triton.jit
def permute_through_scratch(x, order, scratch, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(scratch + at, tl.load(x + at) * 2)
    if FIXED:
        tl.debug_barrier()
    moved = tl.load(scratch + tl.load(order + at))  # FAULT: missing_barrier
    tl.store(out + at, moved)


def scene_permute_through_scratch(fixed):
    x, order, out = coarse(128), torch.randperm(128).int().cuda(), empty(128)
    permute_through_scratch[(1,)](x, order, zeros(128), out, 128, fixed)
    return agrees(out, exact(x)[order.cpu()] * 2)


@triton.jit
def scalar_then_tile(x, scale, out, step, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    """One thread stores a scalar, and every thread loads one."""
    at = tl.arange(0, BLOCK)
    tl.store(scale, step * 0.5)
    if FIXED:
        tl.debug_barrier()
    factor = tl.load(scale)  # FAULT: missing_barrier
    tl.store(out + at, tl.load(x + at) * factor)


def scene_scalar_then_tile(fixed):
    x, out = coarse(256), empty(256)
    scalar_then_tile[(1,)](x, listed([1.0], torch.float32), out, 6, 256, fixed)
    return agrees(out, exact(x) * 3)


@triton.jit
def rows_of_a_table(table, steps, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    """Each row of a dynamic program reads the row before it, one place to the left."""
    cols = tl.arange(0, WIDTH)
    for step in range(1, steps):
        above = table + (step - 1) * WIDTH + cols
        left = tl.load(above - 1, mask=cols > 0, other=0.0)  # FAULT: missing_barrier
        tl.store(above + WIDTH, left + 1)
        if FIXED:
            tl.debug_barrier()


def scene_rows_of_a_table(fixed):
    table = zeros(5, 128)
    rows_of_a_table[(1,)](table, 5, 128, fixed)
    return agrees(table, torch.minimum(torch.arange(5)[:, None], torch.arange(128) + 1))


@triton.jit
def reverse_in_place(x, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    """The store can overtake another warp's load."""
    at = tl.arange(0, BLOCK)
    values = tl.load(x + BLOCK - 1 - at)
    if FIXED:
        tl.debug_barrier()
    tl.store(x + at, values)  # FAULT: missing_barrier


def scene_reverse_in_place(fixed):
    x = coarse(128)
    expected = exact(x).flip(0)
    reverse_in_place[(1,)](x, 128, fixed)
    return agrees(x, expected)
