"""Masked loads with no `other`, whose masked cells reach a stored value."""

import torch
import triton
import triton.language as tl

from .common import F16, agrees, coarse, empty, exact, normal


@triton.jit
def softmax_without_other(x, out, width, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + cols
    if FIXED:
        row = tl.load(x + at, mask=cols < width, other=-float("inf"))
    else:
        row = tl.load(x + at, mask=cols < width)  # FAULT: undefined_value
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), mask=cols < width)


def scene_softmax_without_other(fixed):
    x, out = coarse(3, 50), empty(3, 50)
    softmax_without_other[(3,)](x, out, 50, 64, fixed)
    return agrees(out, exact(x).softmax(1))


@triton.jit
def nearest(distances, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    best = tl.full((BLOCK,), float("inf"), tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        if FIXED:
            values = tl.load(distances + at, mask=at < n, other=float("inf"))
        else:
            values = tl.load(distances + at, mask=at < n)  # FAULT: undefined_value
        best = tl.minimum(best, values)
    tl.store(out, tl.min(best))


def scene_nearest(fixed):
    distances, out = normal(150, mean=10), empty(1)
    nearest[(1,)](distances, out, 150, 64, fixed)
    return agrees(out, exact(distances).min())


@triton.jit
def greedy_token(log_probs, out, vocab, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = log_probs + tl.program_id(0) * vocab + cols
    if FIXED:
        row = tl.load(at, mask=cols < vocab, other=-float("inf"))
    else:
        row = tl.load(at, mask=cols < vocab)  # FAULT: undefined_value
    tl.store(out + tl.program_id(0), tl.argmax(row, 0))


def scene_greedy_token(fixed):
    log_probs, out = normal(3, 40, mean=-8), empty(3, dtype=torch.int32)
    greedy_token[(3,)](log_probs, out, 40, 64, fixed)
    return agrees(out, exact(log_probs).argmax(1))


@triton.jit
def window_without_padding(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    source = tl.make_block_ptr(x, (n,), (1,), (0,), (BLOCK,), (0,))
    values = tl.load(source, boundary_check=(0,))  # FAULT: undefined_value
    if FIXED:
        values = tl.where(tl.arange(0, BLOCK) < n, values, -float("inf"))
    tl.store(out, tl.max(values))


def scene_window_without_padding(fixed):
    x, out = normal(50, mean=-8), empty(1)
    window_without_padding[(1,)](x, out, 50, 64, fixed)
    return agrees(out, exact(x).max())


@triton.jit
def sum_relies_on_zero(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    if FIXED:
        values = tl.load(x + at, mask=at < n, other=0.0)
    else:
        values = tl.load(x + at, mask=at < n)  # ADVICE: undefined_value
    tl.store(out, tl.sum(values * values))


def scene_sum_relies_on_zero(fixed):
    x, out = coarse(100), empty(1)
    sum_relies_on_zero[(1,)](x, out, 100, 128, fixed)
    return agrees(out, exact(x).square().sum())


@triton.jit
def dot_relies_on_zero(a, out, K, TILE: tl.constexpr, FIXED: tl.constexpr):
    lanes = tl.arange(0, TILE)
    at = a + lanes[:, None] * K + lanes[None, :]
    if FIXED:
        tile = tl.load(at, mask=lanes[None, :] < K, other=0.0)
    else:
        tile = tl.load(at, mask=lanes[None, :] < K)  # ADVICE: undefined_value
    tl.store(out + lanes[:, None] * TILE + lanes[None, :], tl.dot(tile, tl.trans(tile)))


def scene_dot_relies_on_zero(fixed):
    a, out = coarse(16, 11, dtype=F16), empty(16, 16)
    dot_relies_on_zero[(1,)](a, out, 11, 16, fixed)
    return agrees(out, exact(a) @ exact(a).T)
