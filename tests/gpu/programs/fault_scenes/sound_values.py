"""Sound kernels that make NaNs, infinities, undefined cells, wrapped integers or rounding errors on the way."""

import torch
import triton
import triton.language as tl

from .common import BF16, F16, I32, agrees, coarse, empty, exact, listed, normal


@triton.jit
def discarded_nan(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(out + at, tl.where(values > 0, tl.sqrt(values) + 1 / values, 0.0))


def scene_discarded_nan(_):
    x, out = (torch.arange(128.0) - 64).cuda(), empty(128)
    discarded_nan[(1,)](x, out, 128)
    return agrees(out, torch.where(exact(x) > 0, exact(x).sqrt() + 1 / exact(x), 0))


@triton.jit
def nan_in_masked_lanes(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    ratio = tl.load(x + at, mask=at < n, other=0.0) / tl.load(y + at, mask=at < n, other=0.0)
    tl.store(out + at, ratio, mask=at < n)


def scene_nan_in_masked_lanes(_):
    x, y, out = coarse(100), normal(100, mean=9), empty(100)
    nan_in_masked_lanes[(1,)](x, y, out, 100, 128)
    return agrees(out, exact(x) / exact(y))


@triton.jit
def discarded_undefined(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n)
    tl.store(out + at, values - tl.max(tl.where(at < n, values, -float("inf"))), mask=at < n)


def scene_discarded_undefined(_):
    x, out = normal(100, mean=-9), empty(100)
    discarded_undefined[(1,)](x, out, 100, 128)
    return agrees(out, exact(x) - exact(x).max())


@triton.jit
def undefined_rows_of_a_dot(a, b, out, M, TILE: tl.constexpr):
    lanes = tl.arange(0, TILE)
    at, live = lanes[:, None] * TILE + lanes[None, :], lanes[:, None] < M
    tl.store(out + at, tl.dot(tl.load(a + at, mask=live), tl.load(b + at)), mask=live)


def scene_undefined_rows_of_a_dot(_):
    a, b, out = coarse(11, 16, dtype=F16), coarse(16, 16, dtype=F16), empty(11, 16)
    undefined_rows_of_a_dot[(1,)](a, b, out, 11, 16)
    return agrees(out, exact(a) @ exact(b))


@triton.jit
def banned_tokens(logits, bias, out, keep, BLOCK: tl.constexpr):
    """Both the kernel and its caller use -inf as a mask, and it is stored."""
    at = tl.arange(0, BLOCK)
    row = tl.where(at < keep, tl.load(logits + at) + tl.load(bias + at), -float("inf"))
    shifted = row - tl.max(row)
    tl.store(out + at, shifted - tl.log(tl.sum(tl.exp(shifted))))


def scene_banned_tokens(_):
    logits, bias, out = coarse(64), torch.zeros(64).masked_fill(torch.arange(64) % 3 == 0, -torch.inf), empty(64)
    banned_tokens[(1,)](logits, bias.cuda(), out, 50, 64)
    return agrees(out, (exact(logits) + bias).masked_fill(torch.arange(64) >= 50, -torch.inf).log_softmax(0))


@triton.jit
def saturated_sigmoid(x, out, BLOCK: tl.constexpr):
    """exp overflows, and 1 / inf is the right answer."""
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(out + at, values / (1 + tl.exp(-values)))


def scene_saturated_sigmoid(_):
    x, out = torch.linspace(-200, 200, 64).cuda(), empty(64)
    saturated_sigmoid[(1,)](x, out, 64)
    return agrees(out, torch.nn.functional.silu(exact(x)))


@triton.jit
def cleans_its_input(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(out + at, tl.where(values != values, 0.0, tl.clamp(values, -9.0, 9.0)))


def scene_cleans_its_input(_):
    x, out = listed([1.0, torch.nan, torch.inf, -torch.inf] * 8, torch.float32), empty(32)
    cleans_its_input[(1,)](x, out, 32)
    return agrees(out, exact(x).nan_to_num(0, 9, -9))


@triton.jit
def seeded_dropout(x, out, seed, BLOCK: tl.constexpr):
    """Philox wraps in every round, and its result decides a mask."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=tl.rand(seed, at) > 0.5, other=0.0) * 2)


def scene_seeded_dropout(_):
    x, out = normal(256, mean=9), empty(256)
    seeded_dropout[(2,)](x, out, 123456789, 128)
    kept = exact(out) != 0
    return 90 < kept.sum() < 166 and agrees(out, exact(x) * 2 * kept)


@triton.jit
def hashed_lookup(keys, table, out, BLOCK: tl.constexpr):
    """A multiplicative hash is meant to wrap, and only its top bits choose the bucket."""
    at = tl.arange(0, BLOCK)
    bucket = (tl.load(keys + at).to(tl.uint32) * 2654435761) >> 26
    tl.store(out + at, tl.load(table + bucket))


def scene_hashed_lookup(_):
    keys, table, out = torch.randint(0, 10**6, (64,), dtype=I32), coarse(64), empty(64)
    hashed_lookup[(1,)](keys.cuda(), table, out, 64)
    return agrees(out, exact(table)[keys.long() * 2654435761 % 2**32 >> 26])


@triton.jit
def asked_for_narrowing(x, rounded, tiny, error, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at)
    high = values.to(tl.bfloat16)
    tl.store(rounded + at, high)
    tl.store(error + at, values - high.to(tl.float32))
    tl.store(tiny + at, values.to(tl.float8e4nv))


def scene_asked_for_narrowing(_):
    x, rounded, tiny, error = normal(128), empty(128, dtype=BF16), empty(128, dtype=torch.float8_e4m3fn), empty(128)
    asked_for_narrowing[(1,)](x, rounded, tiny, error, 128)
    return agrees(error, exact(x) - exact(rounded), 0) and agrees(tiny, x.cpu().to(torch.float8_e4m3fn), 0)


@triton.jit
def asked_for_tf32(a, b, out, TILE: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="tf32"))


def scene_asked_for_tf32(_):
    a, b, out = normal(16, 16), normal(16, 16), empty(16, 16)
    asked_for_tf32[(1,)](a, b, out, 16)
    return agrees(out, exact(a) @ exact(b), 2e-2)


@triton.jit
def sum_that_should_be_zero(x, out, WIDTH: tl.constexpr):
    """The result is all rounding error, but tiny beside the inputs."""
    row = tl.load(x + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH))
    tl.store(out + tl.program_id(0), tl.sum(row - tl.sum(row) / WIDTH))


def scene_sum_that_should_be_zero(_):
    out = empty(4)
    sum_that_should_be_zero[(4,)](normal(4, 64), out, 64)
    return agrees(out, torch.zeros(4))


@triton.jit
def residual_in_bf16(x, y, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * 1.5 + tl.load(y + at))


def scene_residual_in_bf16(_):
    x, y, out = normal(512, dtype=BF16), normal(512, dtype=BF16), empty(512, dtype=BF16)
    residual_in_bf16[(1,)](x, y, out, 512)
    return agrees(out, exact(x) * 1.5 + exact(y), 2e-2)
