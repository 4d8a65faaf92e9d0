"""Dots in every precision, and pipelined matmuls."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .common import BF16, E4M3, E5M2, F16, F32, F64, I8, U8, grid_of, integers, normal, zeros


@triton.jit
def dot(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr):
    left, right, start = tl.load(a + grid_of(M, K)), tl.load(b + grid_of(K, N)), tl.load(c + grid_of(M, N))
    tl.store(c + grid_of(M, N), tl.dot(left, right, start, PRECISION, out_dtype=start.dtype))


@triton.jit
def dot_batched(a, b, c):
    at = tl.arange(0, 2)[:, None, None] * 256 + grid_of(16, 16)[None, :, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


@triton.jit
def dot_scaled(a, a_scales, b, b_scales, c, LEFT: tl.constexpr, RIGHT: tl.constexpr):
    left = tl.load(a + grid_of(32, 32 if LEFT == "e2m1" else 64))
    right = tl.load(b + grid_of(32 if RIGHT == "e2m1" else 64, 32))
    right_scales = None if b_scales is None else tl.load(b_scales + grid_of(32, 2))
    product = tl.dot_scaled(left, tl.load(a_scales + grid_of(32, 2)), LEFT, right, right_scales, RIGHT)
    tl.store(c + grid_of(32, 32), product)


@triton.jit
def pipelined_matmul(a, b, c, M, N, K):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.arange(0, 32)[None, :]
    total = tl.zeros((64, 32), tl.float32)
    for start in range(0, K, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(a + rows * K + depth[None, :], (rows < M) & (depth[None, :] < K), 0.0)
        right = tl.load(b + depth[:, None] * N + columns, (depth[:, None] < K) & (columns < N), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def tma_matmul(a, b, c, K, SPECIALISE: tl.constexpr):
    row = tl.program_id(0) * 128
    total = tl.zeros((128, 64), tl.float32)
    for step in tl.range(tl.cdiv(K, 32), warp_specialize=SPECIALISE):
        total = tl.dot(a.load([row, step * 32]), b.load([0, step * 32]).T, total)
    c.store([row, 0], total.to(tl.float16))


@triton.jit
def specialised_matmul(a, b, c, M, N, K):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [128, 32])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [64, 32])
    tma_matmul(left, right, tl.make_tensor_descriptor(c, [M, N], [N, 1], [128, 64]), K, True)


def launch():
    # On Hopper, 64 rows make a dot use wgmma, and 16 make it use mma.
    for rows in (16, 64):
        for factors, sums, precision in (
            (F16, F32, None),
            (F16, F16, None),
            (BF16, F32, None),
            (F32, F32, "tf32"),
            (E4M3, F32, None),
        ):
            a, b, c = normal(rows, 64, dtype=factors), normal(64, 16, dtype=factors), normal(rows, 16, dtype=sums)
            dot[(1,)](a, b, c, rows, 16, 64, precision)
    for dtype, precision in ((F32, "tf32x3"), (F32, "ieee"), (F32, "bf16x3"), (F64, "ieee")):
        dot[(1,)](*(normal(*shape, dtype=dtype) for shape in ((16, 32), (32, 16), (16, 16))), 16, 16, 32, precision)
    dot[(1,)](normal(64, 64, dtype=E5M2), normal(64, 16, dtype=E4M3), normal(64, 16), 64, 16, 64, None)
    a, b = (integers(-128, 128, *shape, dtype=I8) for shape in ((64, 64), (64, 16)))
    dot[(1,)](a, b, integers(-99, 99, 64, 16), 64, 16, 64, None)
    dot_batched[(1,)](normal(2, 16, 16, dtype=F16), normal(2, 16, 16, dtype=F16), zeros(2, 16, 16))

    scales = [integers(122, 132, 32, 2, dtype=U8) for _ in range(2)]
    nibbles = [integers(0, 256, 32, 32, dtype=U8) for _ in range(2)]
    dot_scaled[(1,)](nibbles[0], scales[0], nibbles[1], scales[1], zeros(32, 32), "e2m1", "e2m1")
    dot_scaled[(1,)](nibbles[0], scales[0], normal(64, 32, dtype=BF16), None, zeros(32, 32), "e2m1", "bf16")
    a, b = normal(32, 64, dtype=E4M3), normal(64, 32, dtype=E5M2)
    dot_scaled[(1,)](a, scales[0], b, scales[1], zeros(32, 32), "e4m3", "e5m2")

    a, b = normal(70, 176, dtype=F16), normal(176, 16, dtype=F16)
    pipelined_matmul[(2,)](a, b, zeros(70, 16), 70, 16, 176, num_stages=3)
    a, b = normal(136, 144, dtype=F16), normal(48, 144, dtype=F16)
    tiles = ((a, [128, 32]), (b, [64, 32]), (zeros(136, 48, dtype=F16), [128, 64]))
    tma_matmul[(2,)](*(TensorDescriptor.from_tensor(*tile) for tile in tiles), 144, False, num_stages=3)
    specialised_matmul[(2,)](a, b, zeros(136, 48, dtype=F16), 136, 48, 144, num_stages=3)
