"""Integer wrap-around that reaches an address or a mask, in launches with small tensors."""

import torch
import triton
import triton.language as tl

from .common import agrees, coarse, empty, exact, listed, zeros


@triton.jit
def byte_codes(codes, book, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    code = tl.load(codes + at)
    if FIXED:
        code = code.to(tl.int32)
    entry = code * 4  # FAULT: overflow
    tl.store(out + at, tl.load(book + entry))


def scene_byte_codes(fixed):
    codes, book, out = torch.arange(128, dtype=torch.uint8).cuda(), coarse(128, 4), empty(128)
    byte_codes[(1,)](codes, book, out, 128, fixed)
    return agrees(out, exact(book)[:, 0])


@triton.jit
def short_indices(rows, table, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row = tl.load(rows + tl.program_id(0))
    if FIXED:
        row = row.to(tl.int64)
    start = row * WIDTH  # FAULT: overflow
    cols = tl.arange(0, WIDTH)
    tl.store(out + tl.program_id(0) * WIDTH + cols, tl.load(table + start + cols))


def scene_short_indices(fixed):
    table = (torch.arange(1100) % 100).to(torch.int8)[:, None].repeat(1, 64).cuda()
    rows, out = listed([3, 1090], torch.int16), empty(2, 64, dtype=torch.int8)
    short_indices[(2,)](rows, table, out, 64, fixed)
    return agrees(out, exact(table)[[3, 1090]])


@triton.jit
def position_in_a_mask(x, out, first, end, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    if FIXED:
        first = first.to(tl.int64)
    position = first + at  # FAULT: overflow
    tl.store(out + at, tl.load(x + at), mask=position < end)


def scene_position_in_a_mask(fixed):
    x, out = coarse(128), zeros(128)
    position_in_a_mask[(1,)](x, out, 2**31 - 50, 2**31 - 10, 128, fixed)
    return agrees(out, exact(x) * (torch.arange(128) < 40))


@triton.jit
def count_in_a_mask(out, rows, cols, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    """Fills the first block of a rows x cols causal mask."""
    at = tl.arange(0, BLOCK)
    if FIXED:
        rows = rows.to(tl.int64)
    count = rows * cols  # FAULT: overflow
    tl.store(out + at, (at // cols >= at % cols).to(tl.float32), mask=at < count)


def scene_count_in_a_mask(fixed):
    out = zeros(128)
    count_in_a_mask[(1,)](out, 50000, 50000, 128, fixed)
    return agrees(out, torch.arange(128) == 0)


@triton.jit
def will_wrap_when_larger(x, out, row_stride, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row = tl.program_id(0)
    if FIXED:
        row = row.to(tl.int64)
    start = row * row_stride  # ADVICE: overflow
    tl.store(out + row, tl.max(tl.load(x + start + tl.arange(0, WIDTH))))


def scene_will_wrap_when_larger(fixed):
    x, out = coarse(8, 128), empty(8)
    will_wrap_when_larger[(8,)](x, out, 128, 128, fixed)
    return agrees(out, exact(x).amax(1))
