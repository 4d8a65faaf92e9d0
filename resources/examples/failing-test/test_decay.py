"""Attention that decays with a running sum of gates, in two kernels. One line is wrong, so the test fails."""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-incomplete-defs, allow-untyped-decorators

import torch
import triton
import triton.language as tl


@triton.jit
def running_gates(g, total, T, H: tl.constexpr, BT: tl.constexpr):
    batch, head = tl.program_id(0) // H, tl.program_id(0) % H
    bos = batch * T
    carry = 0.0
    for start in range(0, T, BT):
        steps = start + tl.arange(0, BT)
        gates = tl.load(g + bos + steps * H + head, mask=steps < T, other=0.0)
        tl.store(total + (bos + steps) * H + head, carry + tl.cumsum(gates, 0), mask=steps < T)
        carry += tl.sum(gates)


@triton.jit
def decayed_attention(q, k, v, total, out, T, H: tl.constexpr, D: tl.constexpr, BT: tl.constexpr):
    first = tl.program_id(1) // H * T * H + tl.program_id(1) % H
    rows = tl.program_id(0) * BT + tl.arange(0, BT)
    dims = tl.arange(0, D)
    at = (first + rows[:, None] * H) * D + dims[None, :]
    queries = tl.load(q + at, mask=rows[:, None] < T, other=0.0)
    row_total = tl.load(total + first + rows * H, mask=rows < T, other=0.0)
    acc = tl.zeros((BT, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BT, BT):
        cols = start + tl.arange(0, BT)
        at_key = (first + cols[:, None] * H) * D + dims[None, :]
        keys = tl.load(k + at_key, mask=cols[:, None] < T, other=0.0)
        values = tl.load(v + at_key, mask=cols[:, None] < T, other=0.0)
        col_total = tl.load(total + first + cols * H, mask=cols < T, other=0.0)
        decay = tl.where(rows[:, None] >= cols[None, :], tl.exp(row_total[:, None] - col_total[None, :]), 0.0)
        weights = tl.dot(queries, tl.trans(keys)) * decay
        acc += tl.dot(weights.to(tl.float16), values)
    tl.store(out + at, acc, mask=rows[:, None] < T)


def attention(q, k, v, g, tile=16):
    B, T, H, D = q.shape
    total, out = torch.empty_like(g), torch.empty_like(q, dtype=torch.float32)
    running_gates[(B * H,)](g, total, T, H, tile)
    decayed_attention[(triton.cdiv(T, tile), B * H)](q, k, v, total, out, T, H, D, tile)
    return out


def reference(q, k, v, g):
    total = g.cumsum(1).transpose(1, 2)
    decay = (total[..., :, None] - total[..., None, :]).exp().tril()
    return torch.einsum("bhij,bjhd->bihd", torch.einsum("bihd,bjhd->bhij", q.float(), k.float()) * decay, v.float())


def test_attention():
    torch.manual_seed(0)
    q, k, v = ((torch.randn(2, 40, 2, 16) / 2).half() for _ in range(3))
    g = -torch.rand(2, 40, 2) / 4
    out = attention(q.cuda(), k.cuda(), v.cuda(), g.cuda())
    torch.testing.assert_close(out, reference(q, k, v, g).cuda(), rtol=1e-2, atol=1e-2)


if __name__ == "__main__":
    test_attention()
