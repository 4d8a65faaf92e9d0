"""Small programs whose cells have histories of different kinds:   python scenes.py NAME"""

import sys

import kdbg
import torch
import triton
import triton.language as tl


@triton.jit
def doubled(x, out, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + at, tl.load(x + at) * 2)


@triton.jit
def picked(table, rows, out, B: tl.constexpr):
    row = tl.load(rows + tl.program_id(0))
    cols = tl.arange(0, B)
    tl.store(out + tl.program_id(0) * B + cols, tl.load(table + row * B + cols))


@triton.jit
def column_sums(x, out, B: tl.constexpr):
    cols = tl.arange(0, B)
    part = tl.load(x + tl.program_id(0) * B + cols)
    tl.atomic_add(out + cols, part)


@triton.jit
def through_scratch(x, scratch, out, B: tl.constexpr):
    cols = tl.arange(0, B)
    tl.store(scratch + cols, tl.load(x + cols) + 1)
    tl.debug_barrier()
    mirrored = tl.load(scratch + B - 1 - cols)
    tl.store(out + cols, mirrored)


@triton.jit
def blockwise_variance(x, out, width, mean, B: tl.constexpr):
    squares = tl.zeros((B,), tl.float32)
    for start in range(0, width, B):
        cols = start + tl.arange(0, B)
        centred = tl.load(x + cols, mask=cols < width, other=0.0) - mean
        squares += centred * centred
    tl.store(out, tl.sum(squares) / width)


@triton.jit
def flash(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    dims = tl.arange(0, D)
    head = tl.program_id(1) * length * D
    queries = tl.load(q + head + rows[:, None] * D + dims[None, :])
    peak = tl.full((BM,), -float("inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for start in range(0, length, BN):
        cols = start + tl.arange(0, BN)
        keys = tl.load(k + head + cols[None, :] * D + dims[:, None])
        scores = tl.dot(queries, keys) * 0.125
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        values = tl.load(v + head + cols[:, None] * D + dims[None, :])
        acc = tl.dot(weights.to(tl.float16), values, acc * decay[:, None])
        peak = new_peak
    tl.store(out + head + rows[:, None] * D + dims[None, :], (acc / total[:, None]).to(tl.float16))


def blank(*shape):
    return torch.full(shape, -1.0).cuda()


def mixed():
    """Triton's kernels with one of PyTorch's among them, loaded indices, atomics, and a store that is loaded again."""
    x, rows = torch.randn(8, 32).cuda(), torch.tensor([5, 2, 7, 2], dtype=torch.int32).cuda()
    table, chosen, sums = blank(8, 32), blank(4, 32), torch.zeros(32).cuda()
    doubled[(8,)](x, table, 32)
    table[7].tanh_()
    picked[(4,)](table, rows, chosen, 32)
    column_sums[(4,)](chosen, sums, 32)
    through_scratch[(1,)](sums, blank(32), blank(32), 32)
    blockwise_variance[(1,)](x, blank(1), 200, 0.5, 64)
    kdbg.save("halved", chosen.cpu().half())


def inductor():
    def block(x, weight):
        return torch.softmax(torch.nn.functional.layer_norm(x, x.shape[-1:]) * weight, 0)

    x, weight = torch.randn(12, 40), torch.randn(40)
    kdbg.save("result", torch.compile(block)(x.cuda(), weight.cuda()))


def attention(heads=1):
    """Over 4,096 keys."""
    q, k, v = (torch.randn(int(heads), 4096, 64).half().cuda() for _ in range(3))
    flash[(32, int(heads))](q, k, v, torch.empty_like(q), 4096, 64, 128, 64)


torch.manual_seed(0)
globals()[sys.argv[1]](*sys.argv[2:])
torch.cuda.synchronize()
