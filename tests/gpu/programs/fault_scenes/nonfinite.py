"""NaNs and infinities that are made from ordinary operands and affect a stored value."""

import torch
import triton
import triton.language as tl

from .common import F16, agrees, coarse, empty, exact, normal


def with_a_row_of_zeros(rows, width):
    x = coarse(rows, width).cpu()
    x[2] = 0
    return x.cuda()


@triton.jit
def normalise_zero_row(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    length = tl.sqrt(tl.sum(row * row))
    if FIXED:
        length = tl.maximum(length, 1e-12)
    tl.store(out + at, row / length)  # FAULT: nan


def scene_normalise_zero_row(fixed):
    x, out = with_a_row_of_zeros(4, 32), empty(4, 32)
    normalise_zero_row[(4,)](x, out, 32, fixed)
    return agrees(out, torch.nn.functional.normalize(exact(x)))


@triton.jit
def entropy(p, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row = tl.load(p + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH))
    terms = row * tl.log(row)  # FAULT: nan  # ALSO: infinity
    if FIXED:
        terms = tl.where(row > 0, terms, 0.0)
    tl.store(out + tl.program_id(0), -tl.sum(terms))


def scene_entropy(fixed):
    p, out = (torch.randint(0, 8, (3, 32)) / 128).cuda(), empty(3)
    entropy[(3,)](p, out, 32, fixed)
    return agrees(out, torch.special.entr(exact(p)).sum(1))


@triton.jit
def fully_masked_row(scores, lengths, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + cols
    row = tl.where(cols < tl.load(lengths + tl.program_id(0)), tl.load(scores + at), -float("inf"))
    peak = tl.max(row)
    if FIXED:
        peak = tl.where(peak == -float("inf"), 0.0, peak)
    tl.store(out + at, tl.exp(row - peak))  # FAULT: nan


def scene_fully_masked_row(fixed):
    scores, lengths, out = coarse(3, 32), torch.tensor([32, 0, 7]), empty(3, 32)
    fully_masked_row[(3,)](scores, lengths.cuda(), out, 32, fixed)
    masked = exact(scores).masked_fill(torch.arange(32) >= lengths[:, None], -torch.inf)
    return agrees(out, (masked - masked.amax(1, keepdim=True)).exp().nan_to_num(0))


@triton.jit
def nan_hidden_by_a_comparison(x, near, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    """Only finite values are stored, but a cosine just above 1 is counted as far."""
    at = tl.arange(0, BLOCK)
    squared = 2 - 2 * tl.load(x + at)
    if FIXED:
        squared = tl.maximum(squared, 0.0)
    distance = tl.sqrt(squared)  # FAULT: nan
    tl.store(near + at, (distance < 0.9).to(tl.int32))


def scene_nan_hidden_by_a_comparison(fixed):
    cosines = torch.arange(64) / 64
    cosines[40] = 1.001
    near = empty(64, dtype=torch.int32)
    nan_hidden_by_a_comparison[(1,)](cosines.cuda(), near, 64, fixed)
    return agrees(near, cosines > 0.595)


@triton.jit
def nan_hidden_by_a_clamp(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    """A row of zeros is quantised to -127, because maximum drops the NaN."""
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    scale = tl.max(tl.abs(row)) / 127
    if FIXED:
        scale = tl.maximum(scale, 1e-12)
    scaled = row / scale  # FAULT: nan
    tl.store(out + at, tl.minimum(tl.maximum(scaled, -127.0), 127.0).to(tl.int8))


def scene_nan_hidden_by_a_clamp(fixed):
    x, out = with_a_row_of_zeros(4, 32), empty(4, 32, dtype=torch.int8)
    nan_hidden_by_a_clamp[(4,)](x, out, 32, fixed)
    return agrees(out, exact(x) * 127 / exact(x).abs().amax(1, keepdim=True).clamp(min=1e-12), floor=1.01)


@triton.jit
def softmax_without_the_maximum(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    if FIXED:
        row -= tl.max(row)
    weights = tl.exp(row)  # FAULT: infinity
    tl.store(out + at, weights / tl.sum(weights))  # ALSO: nan


def scene_softmax_without_the_maximum(fixed):
    x, out = normal(3, 32, mean=88, deviation=2), empty(3, 32)
    softmax_without_the_maximum[(3,)](x, out, 32, fixed)
    return agrees(out, exact(x).softmax(1))


@triton.jit
def squares_in_f16(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    """Only finite values are stored: the infinity turns its row into zeros."""
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    if FIXED:
        row = row.to(tl.float32)
    squares = row * row  # FAULT: infinity
    tl.store(out + at, row * tl.rsqrt(tl.sum(squares.to(tl.float32)) / WIDTH + 1e-6))


def scene_squares_in_f16(fixed):
    x = torch.randn(3, 64)
    x[1, 9] = 300
    x, out = x.half().cuda(), empty(3, 64)
    squares_in_f16[(3,)](x, out, 64, fixed)
    return agrees(out, torch.nn.functional.rms_norm(exact(x), (64,), eps=1e-6))


@triton.jit
def scores_scaled_too_late(q, out, TILE: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    tile = tl.load(q + at)
    scores = tl.dot(tile, tl.trans(tile))
    if FIXED:
        scaled = (scores * 0.125).to(tl.float16)
    else:
        scaled = scores.to(tl.float16) * 0.125  # FAULT: infinity
    tl.store(out + at, scaled)


def scene_scores_scaled_too_late(fixed):
    q, out = normal(16, 16, dtype=F16, deviation=70), empty(16, 16, dtype=F16)
    scores_scaled_too_late[(1,)](q, out, 16, fixed)
    return agrees(out, exact(q) @ exact(q).T / 8, 2e-3)


@triton.jit
def softplus(x, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at)
    result = tl.log(1 + tl.exp(values))  # FAULT: infinity
    if FIXED:
        result = tl.where(values > 20, values, result)
    tl.store(out + at, result)


def scene_softplus(fixed):
    x, out = torch.linspace(-2, 100, 64).cuda(), empty(64)
    softplus[(1,)](x, out, 64, fixed)
    return agrees(out, torch.nn.functional.softplus(exact(x)))
