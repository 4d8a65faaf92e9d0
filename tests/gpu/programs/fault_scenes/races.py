"""Two programs touch one cell, one of them writes, and nothing orders them."""

import torch
import triton
import triton.language as tl

from .common import I32, agrees, coarse, empty, exact, listed, zeros


@triton.jit
def splits_store(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    part = tl.load(x + tl.program_id(0) * WIDTH + cols)
    if FIXED:
        tl.atomic_add(out + cols, part)
    else:
        tl.store(out + cols, part)  # FAULT: race


def scene_splits_store(fixed):
    x, out = coarse(4, 64), zeros(64)
    splits_store[(4,)](x, out, 64, fixed)
    return agrees(out, exact(x).sum(0))


@triton.jit
def repeated_token(grad, tokens, table, DIM: tl.constexpr, FIXED: tl.constexpr):
    dims = tl.arange(0, DIM)
    row = table + tl.load(tokens + tl.program_id(0)) * DIM + dims
    update = tl.load(grad + tl.program_id(0) * DIM + dims)
    if FIXED:
        tl.atomic_add(row, update)
    else:
        tl.store(row, tl.load(row) + update)  # FAULT: race


def scene_repeated_token(fixed):
    grad, tokens, table = coarse(5, 128), listed([2, 0, 3, 2, 1]), zeros(4, 128)
    repeated_token[(5,)](grad, tokens, table, 128, fixed)
    return agrees(table, torch.zeros(4, 128).double().index_add(0, tokens.cpu(), exact(grad)))


@triton.jit
def forgotten_axis(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    batch, head = tl.program_id(0), tl.program_id(1)
    row = batch * tl.num_programs(1) + head
    peak = tl.max(tl.load(x + row * WIDTH + tl.arange(0, WIDTH)) + row)
    tl.store(out + (row if FIXED else batch + head), peak)  # FAULT: race


def scene_forgotten_axis(fixed):
    x, out = coarse(6, 32), zeros(6)
    forgotten_axis[(2, 3)](x, out, 32, fixed)
    return agrees(out, exact(x).amax(1) + torch.arange(6))


@triton.jit
def stencil_in_place(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + at) + tl.load(x + at + BLOCK, mask=at + BLOCK < n, other=0.0)
    tl.store(out + at, total)  # FAULT: race


def scene_stencil_in_place(fixed):
    x = coarse(512)
    out = empty(512) if fixed else x
    expected = exact(x) + torch.nn.functional.pad(exact(x)[128:], (0, 128))
    stencil_in_place[(4,)](x, out, 512, 128)
    return agrees(out, expected)


@triton.jit
def sliding_cache(source, target, DIM: tl.constexpr):
    at = tl.program_id(0) * DIM + tl.arange(0, DIM)
    rows = tl.load(source + at)
    tl.store(target + at, rows)  # FAULT: race


def scene_sliding_cache(fixed):
    cache = coarse(6, 128)
    expected = exact(cache)[1:]
    sliding_cache[(5,)](cache[1:].clone() if fixed else cache[1:], cache[:-1], 128)
    return agrees(cache[:-1], expected)


@triton.jit
def first_program_clears(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    if not FIXED and tl.program_id(0) == 0:
        tl.store(out + cols, 0.0)  # FAULT: race
    tl.atomic_add(out + cols, tl.load(x + tl.program_id(0) * WIDTH + cols))


def scene_first_program_clears(fixed):
    x, out = coarse(4, 128), zeros(128)
    first_program_clears[(4,)](x, out, 128, fixed)
    return agrees(out, exact(x).sum(0))


@triton.jit
def relaxed_counter(x, parts, counter, out, WIDTH: tl.constexpr, PARTS: tl.constexpr, ORDER: tl.constexpr):
    total = tl.sum(tl.load(x + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)))
    tl.store(parts + tl.program_id(0), total)
    tl.debug_barrier()
    if tl.atomic_add(counter, 1, sem=ORDER) == PARTS - 1:
        tl.store(out, tl.sum(tl.load(parts + tl.arange(0, PARTS))))  # FAULT: race


def scene_relaxed_counter(fixed):
    x, out = coarse(4, 64), zeros(1)
    relaxed_counter[(4,)](x, zeros(4), zeros(1, dtype=I32), out, 64, 4, "acq_rel" if fixed else "relaxed")
    return agrees(out, exact(x).sum())


@triton.jit
def relaxed_lock(x, lock, out, WIDTH: tl.constexpr, ENTER: tl.constexpr, LEAVE: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    part = tl.load(x + tl.program_id(0) * WIDTH + cols)
    while tl.atomic_cas(lock, 0, 1, sem=ENTER) == 1:
        pass
    tl.store(out + cols, tl.load(out + cols) + part)  # FAULT: race
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem=LEAVE)


def scene_relaxed_lock(fixed):
    x, out = coarse(4, 128), zeros(128)
    relaxed_lock[(4,)](x, zeros(1, dtype=I32), out, 128, "acquire", "release" if fixed else "relaxed")
    return agrees(out, exact(x).sum(0))


@triton.jit
def no_barrier_across_the_grid(x, total, out, WIDTH: tl.constexpr, ADDS: tl.constexpr, SCALES: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.abs(tl.load(x + at))
    if ADDS:
        tl.atomic_add(total, tl.sum(values))
        tl.debug_barrier()
    if SCALES:
        tl.store(out + at, values / tl.load(total))  # FAULT: race


def scene_no_barrier_across_the_grid(fixed):
    x, total, out = coarse(4, 64), zeros(1), zeros(4, 64)
    for adds, scales in [(True, False), (False, True)] if fixed else [(True, True)]:
        no_barrier_across_the_grid[(4,)](x, total, out, 64, adds, scales)
    return agrees(out, exact(x).abs() / exact(x).abs().sum(), floor=0)
