"""Output cells that no program stores."""

import torch
import triton
import triton.language as tl

from .common import agrees, coarse, empty, exact, listed, zeros


@triton.jit
def grid_rounds_down(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < n) + 1, mask=at < n)  # FAULT: unwritten


def scene_grid_rounds_down(fixed):
    x, out = coarse(300), empty(300)
    grid_rounds_down[(triton.cdiv(300, 128) if fixed else 300 // 128,)](x, out, 300, 128)
    return agrees(out, exact(x) + 1)


@triton.jit
def short_grid_in_place(weights, grad, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    updated = tl.load(weights + at, mask=at < n) - 0.5 * tl.load(grad + at, mask=at < n)
    tl.store(weights + at, updated, mask=at < n)  # FAULT: unwritten


def scene_short_grid_in_place(fixed):
    """The grid was computed for another block size."""
    weights, grad = coarse(300), coarse(300)
    expected = exact(weights) - 0.5 * exact(grad)
    short_grid_in_place[(triton.cdiv(300, 64 if fixed else 128),)](weights, grad, 300, 64)
    return agrees(weights, expected)


@triton.jit
def swapped_grid(u, v, out, M, N, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)
    tile = tl.load(u + rows, mask=rows < M)[:, None] * tl.load(v + cols, mask=cols < N)[None, :]
    live = (rows < M)[:, None] & (cols < N)[None, :]
    tl.store(out + rows[:, None] * N + cols[None, :], tile, mask=live)  # FAULT: unwritten


def scene_swapped_grid(fixed):
    u, v, out = coarse(20), coarse(40), zeros(20, 40)
    swapped_grid[(2, 3) if fixed else (3, 2)](u, v, out, 20, 40, 16)
    return agrees(out, torch.outer(exact(u), exact(v)))


@triton.jit
def block_narrower_than_the_row(x, out, width, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + cols
    tl.store(out + at, tl.abs(tl.load(x + at, mask=cols < width)), mask=cols < width)  # FAULT: unwritten


def scene_block_narrower_than_the_row(fixed):
    x = coarse(4, 80)
    out = torch.empty_like(x)
    block_narrower_than_the_row[(4,)](x, out, 80, triton.next_power_of_2(80) if fixed else 64)
    return agrees(out, exact(x).abs())


@triton.jit
def skipped_rows(x, labels, grad, WIDTH: tl.constexpr):
    if tl.load(labels + tl.program_id(0)) == -100:
        return
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(grad + at, tl.load(x + at) * 2)  # FAULT: unwritten


def scene_skipped_rows(fixed):
    x, labels, grad = coarse(4, 32), listed([3, -100, 9, 1]), (zeros if fixed else empty)(4, 32)
    skipped_rows[(4,)](x, labels, grad, 32)
    return agrees(grad, exact(x) * 2 * (labels.cpu() != -100)[:, None])
