"""Kernels whose values are hard to watch, each for a reason of its own. They compile without a GPU too."""

import triton
import triton.language as tl


@triton.jit
def halve(x):
    half = x * 0.5
    return half


@triton.jit
def ragged(x, out, rows, B: tl.constexpr):
    """The inner loop's length varies, and one assignment is conditional."""
    total = tl.zeros((B,), tl.float32)
    for row in range(rows):
        for column in range(row + 1):
            got = tl.load(x + (row * rows + column) * B + tl.arange(0, B))
            positive = got > 0
            if column % 2 == 1:
                odd = halve(got)
                tl.store(out + B + tl.arange(0, B), odd)
            total += tl.where(positive, got, 0)
    tl.store(out + tl.arange(0, B), total)


@triton.jit
def collatz(x, steps):
    """A `while`, scalars, and an early return that leaves the function with several blocks."""
    number = tl.load(x + tl.program_id(0))
    if number < 1:
        return
    count = 0
    while number != 1:
        number = tl.where(number % 2 == 0, number // 2, 3 * number + 1)
        count += 1
    tl.store(steps + tl.program_id(0), count)


@triton.jit
def gathered(a, b, order, c, K, B: tl.constexpr):
    """One pipelined load gives the address of another."""
    at = tl.arange(0, B)
    acc = tl.zeros((B, B), tl.float32)
    for k in range(0, K, B):
        picked = tl.load(order + k + at)
        left = tl.load(a + picked[:, None] * B + at[None, :])
        right = tl.load(b + (k + at)[:, None] * B + at[None, :])
        acc = tl.dot(left, right, acc)
    tl.store(c + at[:, None] * B + at[None, :], acc)


@triton.jit
def edges(x, out, rows, columns, pitch, B: tl.constexpr):
    """A block pointer that runs over the edge of its tensor, in an unrolled statement too."""
    block = tl.make_block_ptr(x + pitch, (rows, columns), (pitch, 1), (tl.program_id(0) * B, 0), (B, B), (1, 0))
    total = tl.zeros((B, B), tl.float32)
    for _ in range(0, columns, B):
        total += tl.load(block, boundary_check=(0, 1), padding_option="zero")
        block = tl.advance(block, (0, B))
    for power in tl.static_range(3):
        scaled = total * (power + 2)
        tl.store(out + power * B * B + tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :], scaled)


@triton.jit
def merged(a, b, c, K, B: tl.constexpr):
    """Triton folds the sum into the dot, so that `product` is never computed."""
    at = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    acc = tl.zeros((B, B), tl.float32)
    for k in range(K):
        product = tl.dot(tl.load(a + k * B * B + at), tl.load(b + k * B * B + at))
        acc += product
    tl.store(c + at, acc)


@triton.jit
def triangle(a, b, out, rows, K, B: tl.constexpr):
    """A pipelined loop inside another. On the first trip of the outer one, it does not run at all."""
    at = tl.arange(0, B)
    for row in range(rows):
        total = tl.full((B, B), 1, tl.float32)
        for k in range(0, row * B, B):
            left = tl.load(a + (row * B + at[:, None]) * K + k + at[None, :])
            total = tl.dot(left, tl.load(b + (k + at[:, None]) * B + at[None, :]), total)
        tl.store(out + (row * B + at[:, None]) * B + at[None, :], total)


@triton.jit
def widened(x, out):
    """Each thread holds more than one store can take, along the middle of three axes."""
    at = tl.arange(0, 4)[:, None, None] * 512 + tl.arange(0, 64)[None, :, None] + tl.arange(0, 8)[None, None, :] * 64
    wide = tl.load(x + at).to(tl.float64)
    tl.store(out + at, (wide * wide).to(tl.float16))


@triton.jit
def guarded(a, b, c, rows, N, B: tl.constexpr):
    """An early return gives the function several blocks."""
    if tl.program_id(0) * B >= rows:
        return
    down, across = tl.program_id(0) * B + tl.arange(0, B), tl.program_id(1) * B + tl.arange(0, B)
    acc = tl.zeros((B, B), tl.float32)
    for k in range(0, N, 64):
        inner = k + tl.arange(0, 64)
        acc = tl.dot(tl.load(a + down[:, None] * N + inner), tl.load(b + inner[:, None] * N + across), acc)
    tl.store(c + down[:, None] * N + across, acc.to(tl.float16))


@triton.jit
def parts(x):
    low = x * 0.5
    return tl.sum(x, 0) + 1, low


@triton.jit
def fold_rows(x, count, B: tl.constexpr):
    running = tl.zeros((B,), tl.float32)
    highest = tl.full((B,), float("-inf"), tl.float32)
    for k in range(count):
        row = tl.load(x + k * B + tl.arange(0, B))
        running += row
        highest = tl.maximum(highest, row)
    return highest, running


@triton.jit
def named(x, scales, out, count, B: tl.constexpr):
    """Ways to assign a variable that Triton's locations do not name, or do not tell apart."""
    at = tl.arange(0, B)
    first, second = tl.program_id(0) + 5, tl.program_id(1) * 3
    total = tl.zeros((B,), tl.float32)
    for k in tl.range(count, num_stages=3):
        scale = tl.load(scales + k)
        tile = tl.load(x + k * B + at)
        whole, half = parts(tile)
        top, where = tl.max(tile, 0, return_indices=True)
        raised, scaled, nothing = tile + 1, tile * scale, 0
        both = tl.where(
            at > where,
            raised + scaled,
            half - top,
        )
        chain = both + tile + scaled
        same = chain
        total += same * whole + nothing
    largest, summed = fold_rows(x, count, B)
    even, odd = tl.split(tl.reshape(total, (B // 2, 2)))
    picked = largest * 3 if count > 2 else summed * 5
    unused = largest * summed + total  # noqa: F841
    for power in tl.static_range(2):
        stepped = picked + largest * summed + (power + 1)
        tl.store(out + power * B + at, stepped)
    tl.store(out + 2 * B + tl.arange(0, B // 2), even * first - odd * second)


@triton.jit
def multiply_tiles(a, b, count, B: tl.constexpr):
    at = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    acc = tl.zeros((B, B), tl.float32)
    top = tl.full((B,), float("-inf"), tl.float32)
    for k in range(count):
        left = tl.load(a + k * B * B + at)
        top = tl.maximum(top, tl.load(a + k * B * B + tl.arange(0, B)))
        acc += tl.dot(left, tl.load(b + k * B * B + at))
    return top, acc


@triton.jit
def in_a_helper(a, b, out, count, B: tl.constexpr):
    """As in flash attention, a helper's pipelined loop gives several results."""
    largest, product = multiply_tiles(a, b, count, B)
    tl.store(out + tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :], product - largest[:, None])
