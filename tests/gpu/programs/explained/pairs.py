"""Sound launches, each independent of the others. faults.sed makes every one of them wrong in another way."""

import torch
import triton
import triton.language as tl


@triton.jit
def whole_grid(x, out, n, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + at, tl.load(x + at, mask=at < n), mask=at < n)


@triton.jit
def given_stride(x, out, stride, B: tl.constexpr):
    start = tl.program_id(0) * stride
    tl.store(out + tl.program_id(0) * B + tl.arange(0, B), tl.load(x + start + tl.arange(0, B)))


@triton.jit
def masked_store(x, out, n, B: tl.constexpr):
    at = tl.arange(0, B)
    wanted = at < n
    tl.store(out + at, tl.load(x + at), mask=wanted)


@triton.jit
def early_return(x, out, rows, B: tl.constexpr):
    if tl.program_id(0) >= rows:
        return
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + at, tl.load(x + at))


@triton.jit
def while_loop(x, out, rows, B: tl.constexpr):
    row = 0
    total = tl.zeros((B,), tl.float32)
    while row < rows:
        total += tl.load(x + row * B + tl.arange(0, B))
        row += 1
    tl.store(out + tl.arange(0, B), total)


@triton.jit
def block_pointer(x, out, N: tl.constexpr, B: tl.constexpr):
    window = tl.make_block_ptr(x, (N, N), (N, 1), (0, 0), (B, B), (1, 0))
    total = tl.zeros((B,), tl.float32)
    for _ in range(0, N, B):
        total += tl.sum(tl.load(window, boundary_check=(0, 1), padding_option="zero"), 1)
        window = tl.advance(window, (0, B))
    tl.store(out + tl.arange(0, B), total)


@triton.jit
def gate(value):
    return value * tl.sigmoid(value)


@triton.jit
def in_helper(x, out, B: tl.constexpr):
    value = tl.load(x + tl.arange(0, B))
    tl.store(out + tl.arange(0, B), gate(value) + gate(value + 1))


@triton.jit
def other_order(x, out, N: tl.constexpr, B: tl.constexpr, BY_COLUMN: tl.constexpr):
    down, across = tl.program_id(0) // (N // B), tl.program_id(0) % (N // B)
    if BY_COLUMN:
        down, across = across, down
    at = (down * B + tl.arange(0, B))[:, None] * N + across * B + tl.arange(0, B)[None, :]
    halved = tl.load(x + at) * 0.5
    tl.store(out + at, halved)


@triton.jit
def split_sum(x, out, ROWS: tl.constexpr, B: tl.constexpr):
    total = tl.zeros((B,), tl.float32)
    for row in range(tl.program_id(0) * ROWS, (tl.program_id(0) + 1) * ROWS):
        squared = tl.load(x + row * B + tl.arange(0, B))
        squared = squared * squared
        total += squared
    tl.atomic_add(out + tl.arange(0, B), total)


@triton.jit
def padded(x, out, width, B: tl.constexpr):
    cols = tl.arange(0, B)
    row = tl.load(x + cols, mask=cols < width, other=0.0)
    weights = tl.exp(row)
    tl.store(out + cols, weights / tl.sum(weights), mask=cols < width)


@triton.jit
def after_torch(x, out, B: tl.constexpr):
    tl.store(out + tl.arange(0, B), tl.load(x + tl.arange(0, B)) + 1)


def zeros(*shape):
    """Keeps each one, so that no two outputs share memory."""
    outputs.append(torch.zeros(shape).cuda())
    return outputs[-1]


torch.manual_seed(0)
outputs = []
x = torch.randn(32, 32).cuda()
whole_grid[(triton.cdiv(40, 16),)](x, zeros(40), 40, 16)
given_stride[(4,)](x, zeros(4, 16), x.stride(0), 16)
masked_store[(1,)](x, zeros(20), 20, 32)
early_return[(4,)](x, zeros(3, 32), 3, 32)
while_loop[(1,)](x, zeros(32), 5, 32)
block_pointer[(1,)](x, zeros(16), 32, 16)
in_helper[(1,)](x, zeros(32), 32)
other_order[(4,)](x, zeros(32, 32), 32, 16, False)
split_sum[(1,)](x, zeros(32), 8, 32)
padded[(1,)](x, zeros(32), 32, 32)
after_torch[(1,)](x.tanh_(), zeros(32), 32)
torch.cuda.synchronize()
