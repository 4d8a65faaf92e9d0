"""Kernels that address their output in different ways. Each cell gets the number of the program that stored it.

That number is x + 100 y, and cells that nothing stores keep -1.
"""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

ROWS, COLUMNS, TILE = 70, 88, 32


@triton.jit
def signature(TILE: tl.constexpr):
    return tl.full((TILE, TILE), tl.program_id(0) + 100 * tl.program_id(1), tl.int32)


@triton.jit
def store_tile(out, row, column, rows, columns, row_stride, column_stride, TILE: tl.constexpr):
    down = row * TILE + tl.arange(0, TILE)[:, None]
    across = column * TILE + tl.arange(0, TILE)[None, :]
    at = out + down.to(tl.int64) * row_stride + across * column_stride
    tl.store(at, signature(TILE), mask=(down < rows) & (across < columns))


@triton.jit
def grouped(out, rows, columns, row_stride, column_stride, TILE: tl.constexpr):
    in_group = 2 * tl.cdiv(columns, TILE)
    first = tl.program_id(0) // in_group * 2
    height = min(tl.cdiv(rows, TILE) - first, 2)
    place = tl.program_id(0) % in_group
    store_tile(out, first + place % height, place // height, rows, columns, row_stride, column_stride, TILE)


@triton.jit
def persistent(out, rows, columns, TILE: tl.constexpr):
    across = tl.cdiv(columns, TILE)
    for tile in range(tl.program_id(0), tl.cdiv(rows, TILE) * across, tl.num_programs(0)):
        store_tile(out, tile // across, tile % across, rows, columns, columns, 1, TILE)


@triton.jit
def causal(out, rows, columns, TILE: tl.constexpr):
    if tl.program_id(1) > tl.program_id(0):
        return
    store_tile(out, tl.program_id(0), tl.program_id(1), rows, columns, columns, 1, TILE)


@triton.jit
def block_pointer(out, rows, columns, TILE: tl.constexpr):
    block = tl.make_block_ptr(out, (rows, columns), (columns, 1), (tl.program_id(0) * TILE, 0), (TILE, TILE), (1, 0))
    for _ in range(0, columns, TILE):
        tl.store(block, signature(TILE), boundary_check=(0, 1))
        block = tl.advance(block, (0, TILE))


@triton.jit
def device_descriptor(out, rows, columns, TILE: tl.constexpr):
    descriptor = tl.make_tensor_descriptor(out, (rows, columns), (columns, 1), (TILE, TILE))
    descriptor.store((tl.program_id(0) * TILE, tl.program_id(1) * TILE), signature(TILE))


@triton.jit
def host_descriptor(out, TILE: tl.constexpr):
    out.store((tl.program_id(0) * TILE, tl.program_id(1) * TILE), signature(TILE))


@triton.jit
def scatter(out, targets, columns, TILE: tl.constexpr):
    row = tl.load(targets + tl.program_id(0))
    start = 0
    while start < columns:
        across = start + tl.arange(0, TILE)
        tl.store(out + row * columns + across, tl.program_id(0), mask=across < columns)
        start += TILE


@triton.jit
def atomic(out, TILE: tl.constexpr):
    tl.atomic_max(out + tl.arange(0, TILE), tl.program_id(0))


@triton.jit
def computed_index(out, scores, TILE: tl.constexpr):
    tl.store(out + tl.argmax(tl.load(scores + tl.arange(0, TILE)), 0), tl.program_id(0))


def blank(rows=ROWS, columns=COLUMNS):
    return torch.full((rows, columns), -1, dtype=torch.int32).cuda()


def main():
    torch.manual_seed(0)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    transposed = blank(COLUMNS, ROWS).T
    grouped[(9,)](transposed, ROWS, COLUMNS, *transposed.stride(), TILE)
    persistent[(4,)](blank(), ROWS, COLUMNS, TILE)
    causal[(3, 3)](blank(), ROWS, COLUMNS, TILE)
    if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9):
        block_pointer[(3,)](blank(), ROWS, COLUMNS, TILE)
    device_descriptor[(3, 3)](blank(), ROWS, COLUMNS, TILE)
    host_descriptor[(3, 3)](TensorDescriptor.from_tensor(blank(), [TILE, TILE]), TILE)
    scatter[(50,)](blank(), torch.randperm(ROWS)[:50].cuda(), COLUMNS, TILE)
    atomic[(3,)](blank(), TILE)
    computed_index[(1,)](blank(), torch.randn(TILE).cuda(), TILE)
    torch.cuda.synchronize()


main()
