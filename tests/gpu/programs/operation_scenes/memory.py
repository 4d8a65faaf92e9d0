"""Atomics, locks, block pointers and descriptors. No result depends on the order in which programs run."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .common import (
    BF16,
    CELLS,
    COUNT,
    F16,
    F32,
    F64,
    I32,
    I64,
    U32,
    any_bits,
    integers,
    load_row,
    normal,
    store_rows,
    zeros,
)


@triton.jit
def integer_atomics(source, cells, old):
    x, at = load_row(source), cells + tl.arange(0, CELLS)
    rows = (
        tl.atomic_add(at, x),
        tl.atomic_max(at + CELLS, x),
        tl.atomic_min(at + 2 * CELLS, x, sem="relaxed"),
        tl.atomic_and(at + 3 * CELLS, x),
        tl.atomic_or(at + 4 * CELLS, x),
        tl.atomic_xor(at + 5 * CELLS, x, scope="cta"),
        tl.atomic_xchg(at + 6 * CELLS, x),
        tl.atomic_cas(at + 7 * CELLS, x & 3, x),
    )
    store_rows(old, rows)


@triton.jit
def float_atomics(source, cells, old):
    x, at = load_row(source), cells + tl.arange(0, CELLS)
    store_rows(old, (tl.atomic_add(at, x),))
    if x.dtype.primitive_bitwidth >= 32:
        store_rows(old + CELLS, (tl.atomic_max(at + CELLS, x), tl.atomic_min(at + 2 * CELLS, x)))


@triton.jit
def contended_atomics(source, bins, sums, counts, count):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    chosen = tl.load(bins + at, at < count)
    tl.atomic_add(sums + chosen, tl.load(source + at, at < count), at < count)
    tl.atomic_add(counts + chosen, 1, at < count)


@triton.jit
def spin_lock(source, total, lock):
    at = tl.arange(0, 32)
    x = tl.load(source + tl.program_id(0) * 32 + at)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + at, tl.load(total + at, volatile=True) + x)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def take_turns(value, turn):
    """The last program goes first, so running the programs one after another would never end."""
    program = tl.program_id(0)
    while tl.atomic_add(turn, 0) != tl.num_programs(0) - 1 - program:
        pass
    tl.store(value, tl.load(value, volatile=True) * 3 + program)
    tl.debug_barrier()
    tl.atomic_add(turn, 1)


@triton.jit
def block_pointers(source, padded, transposed, M, N, PADDING: tl.constexpr):
    row = tl.program_id(0) * 16
    window = tl.make_block_ptr(source, (M, N), (N, 1), (row, 0), (16, 16), (1, 0))
    target = tl.make_block_ptr(transposed, (M, N), (1, M), (row, 0), (16, 16), (0, 1))
    for column in range(0, N, 16):
        tile = tl.load(window, boundary_check=(0, 1), padding_option=PADDING)
        tl.store(padded + (row + tl.arange(0, 16))[:, None] * 48 + column + tl.arange(0, 16)[None, :], tile)
        tl.store(target, tile, boundary_check=(0, 1))
        window = tl.advance(window, (0, 16))
        target = tl.advance(target, (0, 16))


@triton.jit
def host_descriptors(source, doubled, sums, padded):
    row, column = tl.program_id(0) * 16, tl.program_id(1) * 16
    tile = source.load([row, column])
    doubled.store([row, column], tile * 2)
    sums.atomic_add([row, column], tile)
    tl.store(padded + (row + tl.arange(0, 16))[:, None] * 48 + column + tl.arange(0, 16)[None, :], tile)


@triton.jit
def device_descriptors(source, doubled, sums, padded, M, N, PADDING: tl.constexpr):
    host_descriptors(
        tl.make_tensor_descriptor(source, [M, N], [N, 1], [16, 16], PADDING),
        tl.make_tensor_descriptor(doubled, [M, N], [N, 1], [16, 16]),
        tl.make_tensor_descriptor(sums, [M, N], [N, 1], [16, 16]),
        padded,
    )


def launch():
    for dtype in (I32, U32, I64):
        integer_atomics[(1,)](any_bits(dtype), integers(-2, 4, 8, COUNT, dtype=dtype), zeros(8, COUNT, dtype=dtype))
    for dtype in (F16, BF16, F32, F64):
        float_atomics[(1,)](normal(COUNT, dtype=dtype), normal(3, COUNT, dtype=dtype), zeros(3, COUNT, dtype=dtype))
    contended_atomics[(4,)](normal(250), integers(0, 7, 250), zeros(7), zeros(7, dtype=I32), 250)
    spin_lock[(8,)](integers(-99, 99, COUNT), zeros(32, dtype=I32), zeros(1, dtype=I32), num_warps=1)
    take_turns[(6,)](zeros(1, dtype=I32), zeros(1, dtype=I32), num_warps=1)
    source = normal(21, 40)
    for padding in ("zero", "nan"):
        block_pointers[(2,)](source, zeros(32, 48), zeros(40, 21), 21, 40, padding)
        device_descriptors[(2, 3)](source, zeros(21, 40), normal(21, 40), zeros(32, 48), 21, 40, padding)
        tensors = ((source, padding), (zeros(21, 40), "zero"), (normal(21, 40), "zero"))
        descriptors = (TensorDescriptor.from_tensor(tensor, [16, 16], fill) for tensor, fill in tensors)
        host_descriptors[(2, 3)](*descriptors, zeros(32, 48))
