"""Kernels whose parameters choose how they use memory."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def scale(x, out, n, stride, BLOCK: tl.constexpr, MULTIPLE: tl.constexpr = 1):
    if MULTIPLE > 1:
        n = n // MULTIPLE * MULTIPLE
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at * stride, mask=at < n)
    tl.store(out + at, value + value, mask=at < n)


@triton.jit
def copy_tiles(x, out, rows, columns, x_row, x_column, out_row, out_column, R: tl.constexpr, C: tl.constexpr):
    row = tl.program_id(0) * R + tl.arange(0, R)[:, None]
    column = tl.program_id(1) * C + tl.arange(0, C)[None, :]
    inside = (row < rows) & (column < columns)
    tile = tl.load(x + row * x_row + column * x_column, mask=inside)
    tl.store(out + row * out_row + column * out_column, tile, mask=inside)


@triton.jit
def add_bias(x, by_row, by_column, out, columns, R: tl.constexpr, C: tl.constexpr):
    row = tl.program_id(0) * R + tl.arange(0, R)[:, None]
    column = tl.arange(0, C)[None, :]
    tile = tl.load(x + row * columns + column) + tl.load(by_row + row) + tl.load(by_column + column + 0 * row)
    tl.store(out + row * columns + column, tile)


@triton.jit
def add_repeated(x, bias, out, n, period, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n) + tl.load(bias + at % period, at < n) + tl.load(bias + at // period, at < n)
    tl.store(out + at, value, at < n)


@triton.jit
def scale_rows(x, factors, out, BLOCK: tl.constexpr, COLUMNS: tl.constexpr, POLICY: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * tl.load(factors + at // COLUMNS, eviction_policy=POLICY))


@triton.jit
def gather(x, index, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + tl.load(index + at, at < n, 0), at < n), at < n)


@triton.jit
def copy_segments(x, starts, out, BLOCK: tl.constexpr, MULTIPLE: tl.constexpr):
    start = tl.load(starts + tl.program_id(0))
    if MULTIPLE > 1:
        start = tl.multiple_of(start, MULTIPLE)
    at = start + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at))


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * columns + at, at < columns, float("-inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(out + tl.program_id(0) * columns + at, weights / tl.sum(weights, 0), at < columns)


@triton.jit
def sum_rows(x, out, columns, BLOCK: tl.constexpr, STAGES: tl.constexpr = None):
    total = tl.zeros((BLOCK,), tl.float32)
    for start in tl.range(0, columns, BLOCK, num_stages=STAGES):
        at = start + tl.arange(0, BLOCK)
        total += tl.load(x + tl.program_id(0) * columns + at, at < columns, 0.0)
    tl.store(out + tl.program_id(0), tl.sum(total, 0))


@triton.jit
def sum_columns(x, out, rows, columns, R: tl.constexpr, C: tl.constexpr):
    column = tl.program_id(0) * C + tl.arange(0, C)
    total = tl.zeros((R, C), tl.float32)
    for start in range(0, rows, R):
        total += tl.load(x + (start + tl.arange(0, R))[:, None] * columns + column[None, :])
    tl.store(out + column, tl.sum(total, 0))


@triton.jit
def normalise_rows(x, out, rows, BLOCK: tl.constexpr, STAGES: tl.constexpr):
    at = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=STAGES):
        value = tl.load(x + row * BLOCK + at).to(tl.float32)
        tl.store(out + row * BLOCK + at, value * tl.rsqrt(tl.sum(value * value, 0) + 1))


@triton.jit
def accumulate(x, out, outputs, BLOCK: tl.constexpr, ROWS: tl.constexpr, SEM: tl.constexpr = "relaxed"):
    at = tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), out.dtype.element_ty)
    for row in range(ROWS):
        total += tl.load(x + (tl.program_id(0) * ROWS + row) * BLOCK + at)
    tl.atomic_add(out + tl.program_id(0) % outputs * BLOCK + at, total, sem=SEM)


@triton.jit
def total_of(x, out, BLOCK: tl.constexpr, REDUCE: tl.constexpr):
    at = tl.arange(0, BLOCK)
    value = tl.load(x + tl.program_id(0) * BLOCK + at)
    if REDUCE:
        tl.atomic_add(out, tl.sum(value, 0), sem="relaxed")
    else:
        tl.atomic_add(out + 0 * at, value, sem="relaxed")


@triton.jit
def count_bins(index, bins, BLOCK: tl.constexpr):
    tl.atomic_add(bins + tl.load(index + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)), 1, sem="relaxed")


@triton.jit
def exchange(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    largest = tl.atomic_max(x + at, at)
    tl.store(out + at, largest + tl.atomic_cas(out + at, 0 * at, at))


@triton.jit
def matmul(
    a, b, out, M, N, K, b_row, b_column,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, PRECISION: tl.constexpr, MULTIPLE: tl.constexpr
):  # fmt: skip
    if MULTIPLE > 1:
        K = K // MULTIPLE * MULTIPLE
    row = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    column = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, K, BK):
        depth = start + tl.arange(0, BK)
        left = tl.load(a + row * K + depth[None, :], (row < M) & (depth[None, :] < K), 0.0)
        right = tl.load(b + depth[:, None] * b_row + column * b_column, (depth[:, None] < K) & (column < N), 0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=total.dtype)
    tl.store(out + row * N + column, total, (row < M) & (column < N))


@triton.jit
def matmul_descriptors(a, b, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BK, BN])
    result = tl.make_tensor_descriptor(out, [M, N], [N, 1], [BM, BN])
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        total = tl.dot(left.load([row, start]), right.load([start, column]), total)
    result.store([row, column], total.to(tl.float16))


@triton.jit
def causal_attention(q, k, v, out, L, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    head, first = tl.program_id(1) * L * D, tl.program_id(0) * BM
    keys = tl.make_block_ptr(k + head, (D, L), (1, D), (0, 0), (D, BN), (0, 1))
    values = tl.make_block_ptr(v + head, (L, D), (D, 1), (0, 0), (BN, D), (1, 0))
    query = tl.load(tl.make_block_ptr(q + head, (L, D), (D, 1), (first, 0), (BM, D), (1, 0)), boundary_check=(0,))
    top = tl.full((BM,), -1e30, tl.float32)
    weight_sum = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    for start in range(0, first + BM, BN):
        score = tl.dot(query, tl.load(keys, boundary_check=(1,)))
        score = tl.where(first + tl.arange(0, BM)[:, None] >= start + tl.arange(0, BN)[None, :], score, -1e30)
        new_top = tl.maximum(top, tl.max(score, 1))
        weights, shrink = tl.exp2(score - new_top[:, None]), tl.exp2(top - new_top)
        weight_sum = weight_sum * shrink + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(values, boundary_check=(0,)), total * shrink[:, None])
        top = new_top
        keys, values = tl.advance(keys, (0, BN)), tl.advance(values, (BN, 0))
    result = tl.make_block_ptr(out + head, (L, D), (D, 1), (first, 0), (BM, D), (1, 0))
    tl.store(result, (total / weight_sum[:, None]).to(tl.float16), boundary_check=(0,))


@triton.jit
def polynomial(x, out, BLOCK: tl.constexpr, TERMS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at)
    result = value
    for _ in range(TERMS):
        result = result * value + 1
    tl.store(out + at, result)


@gluon.jit
def transpose_in_shared(x, out, PHASES: gl.constexpr, TIMES: gl.constexpr):
    by_rows: gl.constexpr = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
    by_columns: gl.constexpr = gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1])
    first = gl.program_id(0) * 1024
    row, column = gl.arange(0, 32, gl.SliceLayout(1, by_rows)), gl.arange(0, 32, gl.SliceLayout(0, by_rows))
    tile = gl.load(x + first + row[:, None] * 32 + column[None, :])
    staged = gl.allocate_shared_memory(gl.float32, [32, 32], gl.SwizzledSharedLayout(1, 1, PHASES, [1, 0]))
    total = gl.zeros([32, 32], gl.float32, by_columns)
    for _ in range(TIMES):
        staged.store(tile)
        total += staged.load(by_columns)
        tile += 1
    down, across = gl.arange(0, 32, gl.SliceLayout(1, by_columns)), gl.arange(0, 32, gl.SliceLayout(0, by_columns))
    gl.store(out + first + down[:, None] + across[None, :] * 32, total)
