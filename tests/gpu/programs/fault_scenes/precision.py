"""Ops at which accuracy collapses."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from .common import BF16, F16, agrees, empty, exact, normal


@triton.jit
def variance_in_one_pass(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row = tl.load(x + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH))
    mean = tl.sum(row) / WIDTH
    if FIXED:
        variance = tl.sum((row - mean) * (row - mean)) / WIDTH
    else:
        mean_square = tl.sum(row * row) / WIDTH
        variance = mean_square - mean * mean  # FAULT: precision
    tl.store(out + tl.program_id(0), variance)


def scene_variance_in_one_pass(fixed):
    x, out = normal(4, 128, mean=3000), empty(4)
    variance_in_one_pass[(4,)](x, out, 128, fixed)
    return agrees(out, exact(x).var(1, correction=0), 1e-3)


@triton.jit
def one_minus_a_decay(x, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    rate = tl.load(x + at)
    if FIXED:
        kept = -libdevice.expm1(-rate)
    else:
        decay = tl.exp(-rate)
        kept = 1 - decay  # FAULT: precision
    tl.store(out + at, kept)


def scene_one_minus_a_decay(fixed):
    x, out = torch.linspace(2e-8, 4e-7, 64).cuda(), empty(64)
    one_minus_a_decay[(1,)](x, out, 64, fixed)
    return agrees(out, -torch.expm1(-exact(x)), floor=0)


@triton.jit
def narrow_running_sum(x, out, rows, WIDTH: tl.constexpr, TYPE: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), TYPE)
    for row in range(rows):
        total += tl.load(x + row * WIDTH + cols)  # FAULT: precision
    tl.store(out + cols, total)


def scene_narrow_running_sum(fixed):
    x, out = (torch.randint(4, 8, (600, 8)) / 8).to(BF16).cuda(), empty(8, dtype=BF16)
    narrow_running_sum[(1,)](x, out, 600, 8, tl.float32 if fixed else tl.bfloat16)
    return agrees(out, exact(x).sum(0), 1e-2)


@triton.jit
def narrow_dot_accumulator(a, out, repeats, TILE: tl.constexpr, TYPE: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), TYPE)
    for step in range(repeats):
        tile = tl.load(a + step % 2 * TILE * TILE + at)
        total = tl.dot(tile, tile, total, out_dtype=TYPE)  # FAULT: precision
    tl.store(out + at, total)


def scene_narrow_dot_accumulator(fixed):
    a, out = normal(2, 16, 16, dtype=F16, mean=0.25, deviation=0.02), empty(16, 16, dtype=F16)
    narrow_dot_accumulator[(1,)](a, out, 3000, 16, tl.float32 if fixed else tl.float16)
    return agrees(out, (exact(a) @ exact(a)).sum(0) * 1500, 2e-3)


@triton.jit
def silent_tf32(a, b, out, TILE: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    left, right = tl.load(a + at), tl.load(b + at)
    if FIXED:
        product = tl.dot(left, right, input_precision="ieee")
    else:
        product = tl.dot(left, right)  # FAULT: precision
    tl.store(out + at, product)


def scene_silent_tf32(fixed):
    a, b, out = normal(32, 32), normal(32, 32), empty(32, 32)
    silent_tf32[(1,)](a, b, out, 32, fixed)
    return agrees(out, exact(a) @ exact(b))


@triton.jit
def angles_in_tf32(positions, rates, out, TILE: tl.constexpr, FIXED: tl.constexpr):
    """tf32 keeps 11 bits, so neighbouring positions above 2048 get the same angle."""
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    left, right = tl.load(positions + at), tl.load(rates + at)
    if FIXED:
        angles = tl.dot(left, right, input_precision="tf32x3")
    else:
        angles = tl.dot(left, right)  # FAULT: precision
    tl.store(out + at, libdevice.cos(angles))


def scene_angles_in_tf32(fixed):
    positions = (torch.arange(256.0).view(16, 16) + 9000).cuda()
    rates, out = torch.diag(0.5 ** torch.arange(16.0)).cuda(), empty(16, 16)
    angles_in_tf32[(1,)](positions, rates, out, 16, fixed)
    return agrees(out, (exact(positions) @ exact(rates)).cos())
