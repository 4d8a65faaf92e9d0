"""A transformer's Triton kernels, with their autograd functions."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def norm_forward(x, weight, out, scales, width, BLOCK: tl.constexpr):
    row, at = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + at, at < width, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values) / width + 1e-6)
    tl.store(scales + row, scale)
    tl.store(out + row * width + at, values * scale * tl.load(weight + at, at < width, other=0), at < width)


@triton.jit
def norm_backward(x, weight, scales, gradient, of_x, of_weight, rows, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    weights = tl.load(weight + at, at < width, other=0).to(tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        cells = tl.cast(row, tl.int64) * width + at
        scale = tl.load(scales + row)
        normal = tl.load(x + cells, at < width, other=0).to(tl.float32) * scale
        above = tl.load(gradient + cells, at < width, other=0).to(tl.float32)
        total += above * normal
        above *= weights
        tl.store(of_x + cells, scale * (above - normal * tl.sum(above * normal) / width), at < width)
    tl.store(of_weight + tl.program_id(0) * width + at, total, at < width)


@triton.jit
def gate_forward(gate, up, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gates = tl.load(gate + at, at < count).to(tl.float32)
    tl.store(out + at, gates * tl.sigmoid(gates) * tl.load(up + at, at < count), at < count)


@triton.jit
def gate_backward(gate, up, gradient, of_gate, of_up, count, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gates, above = tl.load(gate + at, at < count).to(tl.float32), tl.load(gradient + at, at < count).to(tl.float32)
    opening = tl.sigmoid(gates)
    tl.store(of_up + at, above * gates * opening, at < count)
    tl.store(of_gate + at, above * tl.load(up + at, at < count) * opening * (1 + gates * (1 - opening)), at < count)


@triton.jit
def cross_entropy(logits, labels, losses, gradient, width, share, BLOCK: tl.constexpr):
    row, at = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    label = tl.load(labels + row)
    values = tl.load(logits + row * width + at, at < width, other=-float("inf")).to(tl.float32)
    peak = tl.max(values)
    total = peak + tl.log(tl.sum(tl.exp(values - peak)))
    tl.store(losses + row, total - tl.load(logits + row * width + label))
    tl.store(gradient + row * width + at, (tl.exp(values - total) - (at == label)) * share, at < width)


@triton.jit
def matmul_kernel(a, b, out, m, n, k, TILE: tl.constexpr):
    rows, columns = (
        (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None],
        tl.program_id(1) * TILE + tl.arange(0, TILE),
    )
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        depth = start + tl.arange(0, TILE)
        left = tl.load(a + rows * k + depth[None, :], (rows < m) & (depth < k)[None, :], other=0)
        right = tl.load(
            b + depth[:, None] * n + columns[None, :], (depth < k)[:, None] & (columns < n)[None, :], other=0
        )
        total = tl.dot(left, right, total)
    tl.store(out + rows * n + columns[None, :], total, (rows < m) & (columns < n)[None, :])


def matmul(a, b):
    out = a.new_empty(len(a), b.shape[1])
    matmul_kernel[triton.cdiv(len(a), 64), triton.cdiv(b.shape[1], 64)](a, b, out, *out.shape, len(b), 64)
    return out


class Norm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight):
        out, scales, width = torch.empty_like(x), x.new_empty(len(x), dtype=torch.float32), x.shape[1]
        norm_forward[(len(x),)](x, weight, out, scales, width, triton.next_power_of_2(width))
        context.save_for_backward(x, weight, scales)
        return out

    @staticmethod
    def backward(context, gradient):
        x, weight, scales = context.saved_tensors
        programs, block = min(len(x), 512), triton.next_power_of_2(x.shape[1])
        of_x, of_weight = torch.empty_like(x), x.new_empty(programs, x.shape[1], dtype=torch.float32)
        norm_backward[(programs,)](x, weight, scales, gradient.contiguous(), of_x, of_weight, *x.shape, block)
        return of_x, of_weight.sum(0).to(weight.dtype)


class Gate(torch.autograd.Function):
    @staticmethod
    def forward(context, gate, up):
        out = torch.empty_like(gate)
        gate_forward[(triton.cdiv(out.numel(), BLOCK),)](gate, up, out, out.numel(), BLOCK)
        context.save_for_backward(gate, up)
        return out

    @staticmethod
    def backward(context, gradient):
        gate, up = context.saved_tensors
        results, count = (torch.empty_like(gate), torch.empty_like(up)), gate.numel()
        gate_backward[(triton.cdiv(count, BLOCK),)](gate, up, gradient.contiguous(), *results, count, BLOCK)
        return results


class Loss(torch.autograd.Function):
    @staticmethod
    def forward(context, logits, labels):
        rows, width = logits.shape
        losses, context.gradient = logits.new_empty(rows, dtype=torch.float32), torch.empty_like(logits)
        block = triton.next_power_of_2(width)
        cross_entropy[(rows,)](logits, labels, losses, context.gradient, width, 1 / rows, block, num_warps=16)
        return losses.mean()

    @staticmethod
    def backward(context, gradient):
        return context.gradient * gradient, None
