"""Sound kernels whose programs or threads share memory."""

import torch
import triton
import triton.language as tl

from .common import F16, I32, agrees, coarse, empty, exact, listed, zeros


@triton.jit
def same_value_stores(x, out, peak, WIDTH: tl.constexpr):
    """Every program of a row computes the row's maximum, and all of them store it."""
    row, half = tl.program_id(0), tl.program_id(1)
    largest = tl.max(tl.load(x + row * WIDTH + tl.arange(0, WIDTH)))
    tl.store(peak + row, largest)
    at = row * WIDTH + half * (WIDTH // 2) + tl.arange(0, WIDTH // 2)
    tl.store(out + at, tl.load(x + at) - largest)


def scene_same_value_stores(_):
    x, out, peak = coarse(3, 64), empty(3, 64), empty(3)
    same_value_stores[(3, 2)](x, out, peak, 64)
    return agrees(peak, exact(x).amax(1)) and agrees(out, exact(x) - exact(peak)[:, None])


@triton.jit
def raise_a_flag(x, found, BLOCK: tl.constexpr):
    if tl.max(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))) > 3:
        tl.store(found, 1)


def scene_raise_a_flag(_):
    found = zeros(1, dtype=I32)
    raise_a_flag[(4,)](coarse(256), found, 64)
    return found.item() == 1


@triton.jit
def wrapped_tail(x, out, n, BLOCK: tl.constexpr):
    """The last tile wraps round instead of being masked, and stores the first cells again."""
    at = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) % n
    tl.store(out + at, tl.load(x + at) * 3)


def scene_wrapped_tail(_):
    x, out = coarse(150), empty(150)
    wrapped_tail[(3,)](x, out, 150, 64)
    return agrees(out, exact(x) * 3)


@triton.jit
def locked_partial_sums(x, locks, counts, sums, GROUPS: tl.constexpr, WIDTH: tl.constexpr):
    """The first holder of a lock stores into torch.empty, and later ones add to that."""
    group, cols = tl.program_id(0) % GROUPS, tl.arange(0, WIDTH)
    part = tl.load(x + tl.program_id(0) * WIDTH + cols)
    while tl.atomic_cas(locks + group, 0, 1) == 1:
        pass
    if tl.load(counts + group) == 0:
        tl.atomic_xchg(counts + group, 1)
    else:
        part += tl.load(sums + group * WIDTH + cols)
    tl.store(sums + group * WIDTH + cols, part)
    tl.debug_barrier()
    tl.atomic_xchg(locks + group, 0)


def scene_locked_partial_sums(_):
    x, sums = coarse(6, 32), empty(2, 32)
    locked_partial_sums[(6,)](x, zeros(2, dtype=I32), zeros(2, dtype=I32), sums, 2, 32, num_warps=1)
    return agrees(sums, exact(x).view(3, 2, 32).sum(0))


@triton.jit
def chained_scan(x, tickets, ready, totals, out, BLOCK: tl.constexpr):
    block = tl.atomic_add(tickets, 1, sem="relaxed")
    at = block * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    before = 0.0
    if block > 0:
        while tl.atomic_add(ready + block - 1, 0, sem="acquire") == 0:
            pass
        before = tl.load(totals + block - 1)
    tl.store(totals + block, before + tl.sum(values))
    tl.debug_barrier()
    tl.atomic_xchg(ready + block, 1, sem="release")
    tl.store(out + at, before + tl.cumsum(values, 0))


def scene_chained_scan(_):
    x, out = coarse(256), empty(256)
    chained_scan[(4,)](x, zeros(1, dtype=I32), zeros(4, dtype=I32), empty(4), out, 64)
    return agrees(out, exact(x).cumsum(0))


@triton.jit
def split_k_with_a_counter(a, b, parts, counter, out, SPLITS: tl.constexpr, TILE: tl.constexpr):
    split, lanes = tl.program_id(0), tl.arange(0, TILE)
    cells = lanes[:, None] * TILE + lanes[None, :]
    left = tl.load(a + lanes[:, None] * TILE * SPLITS + split * TILE + lanes[None, :])
    tl.store(parts + split * TILE * TILE + cells, tl.dot(left, tl.load(b + split * TILE * TILE + cells)))
    tl.debug_barrier()
    if tl.atomic_add(counter, 1, sem="acq_rel") == SPLITS - 1:
        total = tl.zeros((TILE, TILE), tl.float32)
        for part in range(SPLITS):
            total += tl.load(parts + part * TILE * TILE + cells, cache_modifier=".cg")
        tl.store(out + cells, total)
        tl.store(counter, 0)


def scene_split_k_with_a_counter(_):
    a, b, out = coarse(16, 48, dtype=F16), coarse(48, 16, dtype=F16), empty(16, 16)
    split_k_with_a_counter[(3,)](a, b, empty(3, 16, 16), zeros(1, dtype=I32), out, 3, 16)
    return agrees(out, exact(a) @ exact(b))


@triton.jit
def barrier_across_the_grid(x, parts, arrived, out, PARTS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(parts + tl.program_id(0), tl.sum(values))
    tl.debug_barrier()
    tl.atomic_add(arrived, 1, sem="release")
    while tl.atomic_add(arrived, 0, sem="acquire") < PARTS:
        pass
    tl.store(out + at, values - tl.sum(tl.load(parts + tl.arange(0, PARTS))) / (PARTS * BLOCK))


def scene_barrier_across_the_grid(_):
    x, out = coarse(256), empty(256)
    barrier_across_the_grid[(4,)](x, empty(4), zeros(1, dtype=I32), out, 4, 64, launch_cooperative_grid=True)
    return agrees(out, exact(x) - exact(x).mean())


@triton.jit
def compact_by_tickets(x, count, out, BLOCK: tl.constexpr):
    """The order of the output depends on timing, but no two programs get one slot."""
    values = tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    slots = tl.atomic_add(count + tl.zeros((BLOCK,), tl.int32), 1, mask=values > 0, sem="relaxed")
    tl.store(out + slots, values, mask=values > 0)


def scene_compact_by_tickets(_):
    x, count, out = coarse(256), zeros(1, dtype=I32), zeros(256)
    compact_by_tickets[(4,)](x, count, out, 64)
    return agrees(exact(out).sort().values, exact(x).relu().sort().values)


@triton.jit
def relaxed_scatter_add(x, rows, out, WIDTH: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    values = tl.load(x + tl.program_id(0) * WIDTH + cols)
    tl.atomic_add(out + tl.load(rows + tl.program_id(0)) * WIDTH + cols, values, sem="relaxed")


def scene_relaxed_scatter_add(_):
    x, rows, out = coarse(5, 32), listed([1, 1, 0, 3, 1]), empty(4, 32).zero_()
    relaxed_scatter_add[(5,)](x, rows, out, 32)
    return agrees(out, torch.zeros(4, 32).double().index_add(0, rows.cpu(), exact(x)))


@triton.jit
def own_cells_twice(x, out, width, BLOCK: tl.constexpr):
    """A second pass reloads what the same thread stored in the first."""
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)
        weights = tl.exp(tl.load(x + at))
        tl.store(out + at, weights)
        total += weights
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(out + at) * 0.5)


def scene_own_cells_twice(_):
    x, out = coarse(384), empty(384)
    own_cells_twice[(1,)](x, out, 384, 128)
    return agrees(out, exact(x).exp() / 2)


@triton.jit
def small_update_in_place(x, BLOCK: tl.constexpr):
    """The tile is smaller than the program, so several warps hold each cell."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at) * 2)


def scene_small_update_in_place(_):
    x = coarse(64)
    expected = exact(x) * 2
    small_update_in_place[(4,)](x, 16)
    return agrees(x, expected)


@triton.jit
def rotate_halves_in_place(source, target, HALF: tl.constexpr):
    at = tl.program_id(0) * 2 * HALF + tl.arange(0, HALF)
    first, second = tl.load(source + at), tl.load(source + at + HALF)
    tl.store(target + at, -second)
    tl.store(target + at + HALF, first)


def scene_rotate_halves_in_place(_):
    x = coarse(2, 256)
    expected = torch.cat([-exact(x)[:, 128:], exact(x)[:, :128]], 1)
    rotate_halves_in_place[(2,)](x, x, 128)
    return agrees(x, expected)
