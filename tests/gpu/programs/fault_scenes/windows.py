"""Block pointers and tensor descriptors that reach outside their tensors."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .common import agrees, coarse, empty, exact, zeros


@triton.jit
def unchecked_axis(x, out, rows, cols, TILE: tl.constexpr, FIXED: tl.constexpr):
    source = tl.make_block_ptr(x, (rows, cols), (cols, 1), (0, 0), (TILE, 32), (1, 0))
    total = tl.zeros((32,), tl.float32)
    for _ in range(tl.cdiv(rows, TILE)):
        if FIXED:
            tile = tl.load(source, boundary_check=(0, 1), padding_option="zero")
        else:
            tile = tl.load(source, boundary_check=(1,), padding_option="zero")  # FAULT: out_of_bounds
        total += tl.sum(tile, 0)
        source = tl.advance(source, (TILE, 0))
    tl.store(out + tl.arange(0, 32), total, mask=tl.arange(0, 32) < cols)


def scene_unchecked_axis(fixed):
    x, out = coarse(20, 24), empty(24)
    unchecked_axis[(1,)](x, out, 20, 24, 16, fixed)
    return agrees(out, exact(x).sum(0))


@triton.jit
def shape_of_the_whole_batch(out, starts, total, DIM: tl.constexpr, TILE: tl.constexpr, FIXED: tl.constexpr):
    start = tl.load(starts + 1)
    length = total - start if FIXED else total
    target = tl.make_block_ptr(out + start * DIM, (length, DIM), (DIM, 1), (0, 0), (TILE, DIM), (1, 0))
    tl.store(target, tl.full((TILE, DIM), 1.0, tl.float32), boundary_check=(0,))  # FAULT: out_of_bounds


def scene_shape_of_the_whole_batch(fixed):
    out, neighbour, starts = zeros(24, 16), zeros(128), torch.tensor([0, 13, 24], dtype=torch.int32).cuda()
    shape_of_the_whole_batch[(1,)](out, starts, 24, 16, 16, fixed)
    return agrees(out, (torch.arange(24) >= 13)[:, None].expand(24, 16)) and agrees(neighbour, torch.zeros(128))


@triton.jit
def rounded_descriptor(x, out, rows, TILE: tl.constexpr, FIXED: tl.constexpr):
    height = rows if FIXED else tl.cdiv(rows, TILE) * TILE
    source = tl.make_tensor_descriptor(x, [height, 32], [32, 1], [TILE, 32])
    tile = source.load([tl.program_id(0) * TILE, 0])  # FAULT: out_of_bounds
    tl.store(out + tl.program_id(0) * 32 + tl.arange(0, 32), tl.sum(tile, 0))


def scene_rounded_descriptor(fixed):
    x, _after, out = coarse(20, 32), coarse(512), empty(2, 32)
    rounded_descriptor[(2,)](x, out, 20, 16, fixed)
    return agrees(out, torch.stack([part.sum(0) for part in exact(x).split(16)]))


@triton.jit
def stale_host_descriptor(source, target, TILE: tl.constexpr):
    tile = source.load([tl.program_id(0) * TILE, 0])
    target.store([tl.program_id(0) * TILE, 0], tile + 1)  # FAULT: out_of_bounds


def scene_stale_host_descriptor(fixed):
    x, out, neighbour = coarse(20, 32), empty(20, 32), zeros(512)
    target = TensorDescriptor(out, [20 if fixed else 32, 32], [32, 1], [16, 32])
    stale_host_descriptor[(2,)](TensorDescriptor.from_tensor(x, [16, 32]), target, 16)
    return agrees(out, exact(x) + 1) and agrees(neighbour, torch.zeros(512))
