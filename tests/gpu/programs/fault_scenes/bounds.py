"""Accesses outside the tensor that the pointer came from. All of them stay inside the allocator's block."""

import torch
import triton
import triton.language as tl

from .common import F16, I32, agrees, coarse, empty, exact, listed, zeros


@triton.jit
def tail_load(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if FIXED:
        values = tl.load(x + at, mask=at < n)
    else:
        values = tl.load(x + at)  # FAULT: out_of_bounds
    tl.store(out + at, values * 2, mask=at < n)


def scene_tail_load(fixed):
    x, out = coarse(300), empty(300)
    tail_load[(3,)](x, out, 300, 128, fixed)
    return agrees(out, exact(x) * 2)


@triton.jit
def off_by_one(out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < n if FIXED else at <= n
    tl.store(out + at, at, mask=live)  # FAULT: out_of_bounds


def scene_off_by_one(fixed):
    out, neighbour = empty(128, dtype=I32), zeros(128, dtype=I32)
    off_by_one[(128 // 64 + 1,)](out, 128, 64, fixed)
    return agrees(out, torch.arange(128)) and agrees(neighbour, torch.zeros(128))


@triton.jit
def where_is_no_mask(x, out, width, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = x + tl.program_id(0) * width + cols
    if FIXED:
        row = tl.load(at, mask=cols < width, other=0.0)
    else:
        row = tl.where(cols < width, tl.load(at), 0.0)  # FAULT: out_of_bounds
    tl.store(out + tl.program_id(0), tl.sum(row))


def scene_where_is_no_mask(fixed):
    x, out = coarse(5, 50), empty(5)
    where_is_no_mask[(5,)](x, out, 50, 64, fixed)
    return agrees(out, exact(x).sum(1))


@triton.jit
def embedding_of_added_token(table, tokens, out, vocab, DIM: tl.constexpr, FIXED: tl.constexpr):
    token = tl.load(tokens + tl.program_id(0))
    dims = tl.arange(0, DIM)
    if FIXED:
        row = tl.load(table + token * DIM + dims, mask=token < vocab, other=0.0)
    else:
        row = tl.load(table + token * DIM + dims)  # FAULT: out_of_bounds
    tl.store(out + tl.program_id(0) * DIM + dims, row)


def scene_embedding_of_added_token(fixed):
    table, tokens, out = coarse(20, 32), listed([3, 19, 20, 0], torch.int64), empty(4, 32)
    embedding_of_added_token[(4,)](table, tokens, out, 20, 32, fixed)
    return agrees(out, torch.cat([exact(table), torch.zeros(1, 32)])[tokens.cpu()])


@triton.jit
def padding_slot(keys, slots, cache, DIM: tl.constexpr, FIXED: tl.constexpr):
    slot = tl.load(slots + tl.program_id(0))
    dims = tl.arange(0, DIM)
    key = tl.load(keys + tl.program_id(0) * DIM + dims)
    if FIXED:
        tl.store(cache + slot * DIM + dims, key, mask=slot >= 0)
    else:
        tl.store(cache + slot * DIM + dims, key)  # FAULT: out_of_bounds


def scene_padding_slot(fixed):
    keys, slots, cache = coarse(3, 32), listed([5, 2, -1]), zeros(8, 32)
    expected = torch.zeros(8, 32, dtype=torch.float64).index_copy(0, torch.tensor([5, 2]), exact(keys)[:2])
    padding_slot[(3,)](keys, slots, cache, 32, fixed)
    return agrees(cache, expected)


@triton.jit
def ignored_label(logits, labels, out, vocab, FIXED: tl.constexpr):
    row = tl.program_id(0)
    label = tl.load(labels + row)
    if FIXED:
        picked = tl.load(logits + row * vocab + label, mask=label != -100, other=0.0)
    else:
        picked = tl.load(logits + row * vocab + label)  # FAULT: out_of_bounds
    tl.store(out + row, tl.where(label == -100, 0.0, -picked))


def scene_ignored_label(fixed):
    logits, labels, out = coarse(4, 60), listed([7, -100, 59, -100], torch.int64), empty(4)
    ignored_label[(4,)](logits, labels, out, 60, fixed)
    return agrees(out, torch.nn.functional.nll_loss(exact(logits), labels.cpu(), reduction="none"))


@triton.jit
def causal_taps(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for tap in range(3):
        live = (at < n) & (at >= tap) if FIXED else at < n
        total += tl.load(x + at - tap, mask=live, other=0.0)  # FAULT: out_of_bounds
    tl.store(out + at, total, mask=at < n)


def scene_causal_taps(fixed):
    _before, x, out = coarse(128), coarse(100), empty(100)
    causal_taps[(2,)](x, out, 100, 64, fixed)
    return agrees(out, torch.nn.functional.pad(exact(x), (2, 0)).unfold(0, 3, 1).sum(1))


@triton.jit
def depth_tail(a, b, out, K, TILE: tl.constexpr, FIXED: tl.constexpr):
    lanes = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, TILE):
        depth = start + lanes
        left = tl.load(a + lanes[:, None] * K + depth[None, :], mask=depth[None, :] < K, other=0.0)
        live = depth[:, None] < K if FIXED else depth[None, :] < K + TILE
        right = tl.load(b + depth[:, None] * TILE + lanes[None, :], mask=live, other=0.0)  # FAULT: out_of_bounds
        total = tl.dot(left, right, total)
    tl.store(out + lanes[:, None] * TILE + lanes[None, :], total)


def scene_depth_tail(fixed):
    b, a, out = coarse(80, 32, dtype=F16), coarse(32, 80, dtype=F16), empty(32, 32)
    depth_tail[(1,)](a, b, out, 80, 32, fixed)
    return agrees(out, exact(a) @ exact(b))


@triton.jit
def last_bin(x, counts, BINS: tl.constexpr, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    bins = (tl.load(x + tl.arange(0, BLOCK)) * BINS).to(tl.int32)
    if FIXED:
        bins = tl.minimum(bins, BINS - 1)
    tl.atomic_add(counts + bins, 1)  # FAULT: out_of_bounds


def scene_last_bin(fixed):
    x, counts = (torch.arange(1, 129) / 128).cuda(), zeros(8, dtype=I32)
    last_bin[(1,)](x, counts, 8, 128, fixed)
    return agrees(counts, torch.histc(exact(x), 8, 0, 1))


@triton.jit
def prefetch_past_the_end(x, out, steps, DIM: tl.constexpr, FIXED: tl.constexpr):
    dims = tl.arange(0, DIM)
    state = tl.zeros((DIM,), tl.float32)
    current = tl.load(x + dims)
    for step in range(steps):
        state = state * 0.5 + current
        if FIXED:
            current = tl.load(x + (step + 1) * DIM + dims, mask=step + 1 < steps, other=0.0)
        else:
            current = tl.load(x + (step + 1) * DIM + dims)  # FAULT: out_of_bounds
    tl.store(out + dims, state)


def scene_prefetch_past_the_end(fixed):
    x, out = coarse(6, 64), empty(64)
    prefetch_past_the_end[(1,)](x, out, 6, 64, fixed)
    return agrees(out, (exact(x) * 0.5 ** torch.arange(5, -1, -1)[:, None]).sum(0))


@triton.jit
def grouped_heads(q, k, out, GROUP: tl.constexpr, DIM: tl.constexpr, FIXED: tl.constexpr):
    head = tl.program_id(0)
    dims = tl.arange(0, DIM)
    key_head = head // GROUP if FIXED else head
    key = tl.load(k + key_head * DIM + dims)  # FAULT: out_of_bounds
    tl.store(out + head, tl.sum(tl.load(q + head * DIM + dims) * key))


def scene_grouped_heads(fixed):
    k, q, out = coarse(2, 64), coarse(8, 64), empty(8)
    grouped_heads[(8,)](q, k, out, 4, 64, fixed)
    return agrees(out, (exact(q) * exact(k).repeat_interleave(4, 0)).sum(1))


@triton.jit
def expanded_gradient(grad, x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    upstream = tl.load(grad + at)  # FAULT: out_of_bounds
    tl.store(out + at, tl.where(tl.load(x + at) > 0, upstream, 0.0))


def scene_expanded_gradient(fixed):
    """The gradient of a sum is one number, expanded with a stride of 0."""
    grad, x, out = listed([1.0], torch.float32).expand(256), coarse(256), empty(256)
    expanded_gradient[(1,)](grad.contiguous() if fixed else grad, x, out, 256)
    return agrees(out, exact(x) > 0)
