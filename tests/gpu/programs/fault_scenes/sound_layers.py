"""Sound kernels of the kinds that tutorials teach, at sizes that are no multiple of their tiles."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .autotune import briefly
from .common import BF16, F16, agrees, coarse, empty, exact, normal


@triton.jit
def layer_norm(x, weight, out, means, width, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at, live = tl.program_id(0) * width + cols, cols < width
    row = tl.load(x + at, mask=live, other=0.0).to(tl.float32)
    mean = tl.sum(row) / width
    centred = tl.where(live, row - mean, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    tl.store(means + tl.program_id(0), mean)
    tl.store(out + at, centred * scale * tl.load(weight + cols, mask=live), mask=live)


def scene_layer_norm(_):
    x, weight, out = normal(5, 100, dtype=BF16, mean=2), normal(100, dtype=BF16), empty(5, 100, dtype=BF16)
    layer_norm[(5,)](x, weight, out, empty(5), 100, 128)
    return agrees(out, torch.nn.functional.layer_norm(exact(x), (100,), exact(weight)), 1e-2)


@triton.autotune([triton.Config({"TILE": tile}) for tile in (16, 32)], key=["M", "N", "K"], do_bench=briefly)
@triton.jit
def tuned_matmul(a, b, out, M, N, K, TILE: tl.constexpr):
    across = tl.cdiv(N, TILE)
    down, along = tl.swizzle2d(tl.program_id(0) // across, tl.program_id(0) % across, tl.cdiv(M, TILE), across, 2)
    rows, cols = down * TILE + tl.arange(0, TILE), along * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, TILE):
        depth = start + tl.arange(0, TILE)
        left = tl.load(a + (rows % M)[:, None] * K + depth[None, :], mask=depth[None, :] < K, other=0.0)
        right = tl.load(b + depth[:, None] * N + (cols % N)[None, :], mask=depth[:, None] < K, other=0.0)
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * N + cols[None, :], total, mask=(rows < M)[:, None] & (cols < N)[None, :])


def scene_tuned_matmul(_):
    a, b, out = coarse(37, 50, dtype=F16), coarse(50, 21, dtype=F16), empty(37, 21, dtype=F16)
    tuned_matmul[lambda meta: (triton.cdiv(37, meta["TILE"]) * triton.cdiv(21, meta["TILE"]),)](a, b, out, 37, 21, 50)
    return agrees(out, exact(a) @ exact(b), 1e-3)


@triton.jit
def causal_attention(q, k, v, out, length, DIM: tl.constexpr, TILE: tl.constexpr):
    rows, dims = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, DIM)
    queries = tl.load(q + rows[:, None] * DIM + dims[None, :], mask=rows[:, None] < length)
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    mixed = tl.zeros((TILE, DIM), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        cols = start + tl.arange(0, TILE)
        keys = tl.load(k + cols[None, :] * DIM + dims[:, None], mask=cols[None, :] < length)
        scores = tl.where(rows[:, None] >= cols[None, :], tl.dot(queries, keys) * 0.25, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        values = tl.load(v + cols[:, None] * DIM + dims[None, :], mask=cols[:, None] < length, other=0.0)
        mixed = tl.dot(weights.to(tl.float16), values, mixed * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    tl.store(out + rows[:, None] * DIM + dims[None, :], mixed / total[:, None], mask=rows[:, None] < length)


def scene_causal_attention(_):
    q, k, v = (normal(40, 16, dtype=F16) for _ in range(3))
    out = torch.empty_like(q)
    causal_attention[(3,)](q, k, v, out, 40, 16, 16)
    return agrees(out, torch.nn.functional.scaled_dot_product_attention(*map(exact, (q, k, v)), is_causal=True), 5e-3)


@triton.jit
def descriptor_matmul(a, b, out, K, TILE: tl.constexpr):
    """The hardware clips a descriptor's tiles to its shape."""
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, TILE):
        total = tl.dot(a.load([tl.program_id(0) * TILE, start]), b.load([start, 0]), total)
    out.store([tl.program_id(0) * TILE, 0], total.to(tl.float16))


def scene_descriptor_matmul(_):
    a, b, out = coarse(40, 56, dtype=F16), coarse(56, 24, dtype=F16), empty(40, 24, dtype=F16)
    descriptor_matmul[(2,)](*(TensorDescriptor.from_tensor(tensor, [32, 32]) for tensor in (a, b, out)), 56, 32)
    return agrees(out, exact(a) @ exact(b), 1e-3)


@triton.jit
def cross_entropy_in_place(logits, labels, losses, vocab, BLOCK: tl.constexpr):
    """Overwrites the logits with their gradient."""
    cols = tl.arange(0, BLOCK)
    at, label = logits + tl.program_id(0) * vocab + cols, tl.load(labels + tl.program_id(0))
    row = tl.load(at, mask=cols < vocab, other=-float("inf"))
    shifted = row - tl.max(row)
    log_probs = shifted - tl.log(tl.sum(tl.exp(shifted)))
    tl.store(losses + tl.program_id(0), -tl.sum(tl.where(cols == label, log_probs, 0.0)))
    tl.store(at, tl.exp(log_probs) - (cols == label).to(tl.float32), mask=cols < vocab)


def scene_cross_entropy_in_place(_):
    logits, labels, losses = normal(4, 100, deviation=5), torch.tensor([3, 99, 0, 41]), empty(4)
    expected = torch.nn.functional.cross_entropy(exact(logits), labels, reduction="none")
    cross_entropy_in_place[(4,)](logits, labels.cuda(), losses, 100, 128)
    return agrees(losses, expected)
