"""Sound kernels that resemble faulty ones, and that were written after the checks."""

import torch
import triton
import triton.language as tl

from .autotune import launch_tuned
from .common import BF16, F16, I32, agrees, coarse, empty, exact, listed, normal, zeros


@triton.jit
def compensated_sum(x, out, rows, WIDTH: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    total, lost = tl.zeros((WIDTH,), tl.float32), tl.zeros((WIDTH,), tl.float32)
    for row in range(rows):
        term = tl.load(x + row * WIDTH + cols) - lost
        new = total + term
        lost, total = (new - total) - term, new
    tl.store(out + cols, total)
    tl.store(out + WIDTH + cols, lost)


def scene_compensated_sum(_):
    x, out = normal(20, 16, mean=5), empty(2, 16)
    compensated_sum[(1,)](x, out, 20, 16)
    return agrees(out[0], exact(x).sum(0), 1e-6)


@triton.jit
def rounding_by_a_large_constant(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, (tl.load(x + at) + 12582912.0) - 12582912.0)


def scene_rounding_by_a_large_constant(_):
    x, out = normal(64, deviation=4), empty(64)
    rounding_by_a_large_constant[(1,)](x, out, 64)
    return agrees(out, exact(x).round())


@triton.jit
def sample_from_probabilities(p, noise, out, BLOCK: tl.constexpr):
    """The logarithm of an impossible token is -inf, which never wins."""
    at = tl.arange(0, BLOCK)
    tl.store(out, tl.argmax(tl.log(tl.load(p + at)) + tl.load(noise + at), 0))


def scene_sample_from_probabilities(_):
    p, noise, out = (torch.arange(64) % 3 / 64).cuda(), normal(64), empty(1, dtype=I32)
    sample_from_probabilities[(1,)](p, noise, out, 64)
    return agrees(out, (exact(p).log() + exact(noise)).argmax())


@triton.jit
def logsumexp_of_an_empty_split(x, out, n, BLOCK: tl.constexpr):
    """A split with no keys stores -inf, which gives it no weight when the splits are merged."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + at, mask=at < n, other=-float("inf"))
    peak = tl.max(row)
    total = tl.sum(tl.exp(row - tl.where(peak == -float("inf"), 0.0, peak)))
    tl.store(out + tl.program_id(0), peak + tl.log(total))


def scene_logsumexp_of_an_empty_split(_):
    x, out = coarse(50), empty(3)
    logsumexp_of_an_empty_split[(3,)](x, out, 50, 32)
    return agrees(exact(out).logsumexp(0), exact(x).logsumexp(0))


@triton.jit
def clamped_tail(x, out, n, BLOCK: tl.constexpr):
    at = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), n - 1)
    tl.store(out + at, tl.exp(tl.load(x + at)))


def scene_clamped_tail(_):
    x, out = coarse(70), empty(70)
    clamped_tail[(3,)](x, out, 70, 64)
    return agrees(out, exact(x).exp())


@triton.jit
def work_queue(x, next_tile, out, tiles, BLOCK: tl.constexpr):
    tile = tl.atomic_add(next_tile, 1, sem="relaxed")
    while tile < tiles:
        at = tile * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(x + at) + 1)
        tile = tl.atomic_add(next_tile, 1, sem="relaxed")


def scene_work_queue(_):
    x, out = coarse(7, 32), empty(7, 32)
    work_queue[(3,)](x, zeros(1, dtype=I32), out, 7, 32)
    return agrees(out, exact(x) + 1)


@triton.jit
def scale_and_quantise(x, out, peak, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at).to(tl.float32)
    tl.atomic_max(peak, tl.max(tl.abs(values)), sem="relaxed")
    tl.store(out + at, tl.clamp(values * 256, -448.0, 448.0).to(tl.float8e4nv))


def scene_scale_and_quantise(_):
    x, out, peak = normal(256, dtype=BF16), empty(256, dtype=torch.float8_e4m3fn), listed([-torch.inf], torch.float32)
    scale_and_quantise[(4,)](x, out, peak, 64)
    return agrees(peak, exact(x).abs().max()) and agrees(out, (exact(x) * 256).clamp(-448, 448), 0.07)


@triton.jit
def sortable_keys(x, out, BLOCK: tl.constexpr):
    """Shifts and subtractions on the bits of floats wrap, and the index that they carry is used as an address."""
    at = tl.arange(0, BLOCK)
    bits = tl.load(x + at).to(tl.int16, bitcast=True).to(tl.int32)
    keys = tl.sort(((bits ^ ((bits >> 15) & 0x7FFF)) << 16) + at)
    tl.store(out + at, tl.load(x + (keys & 0xFFFF)))


def scene_sortable_keys(_):
    x, out = normal(32, dtype=F16), empty(32, dtype=F16)
    sortable_keys[(1,)](x, out, 32)
    return agrees(out, exact(x).sort().values)


@triton.jit
def range_test_by_unsigned_compare(x, ids, out, first, count, BLOCK: tl.constexpr):
    """An id below the shard wraps to a large number, and so is masked."""
    at = tl.arange(0, BLOCK)
    local = tl.load(ids + at).to(tl.uint32) - first.to(tl.uint32)
    tl.store(out + at, tl.load(x + local, mask=local < count.to(tl.uint32), other=0.0))


def scene_range_test_by_unsigned_compare(_):
    x, out = coarse(20), empty(64)
    range_test_by_unsigned_compare[(1,)](x, torch.arange(64, dtype=I32).cuda(), out, 30, 20, 64)
    return agrees(out, torch.nn.functional.pad(exact(x), (30, 14)))


@triton.jit
def scatter_to_a_dump_slot(x, slots, out, dump, WIDTH: tl.constexpr):
    """Only one program has padding to dump."""
    cols, slot = tl.arange(0, WIDTH), tl.load(slots + tl.program_id(0))
    tl.store(out + tl.where(slot < 0, dump, slot) * WIDTH + cols, tl.load(x + tl.program_id(0) * WIDTH + cols))


def scene_scatter_to_a_dump_slot(_):
    x, out = coarse(3, 32), empty(4, 32)
    scatter_to_a_dump_slot[(3,)](x, listed([1, -1, 0]), out, 3, 32)
    return agrees(out[:2], exact(x)[[2, 0]])


@triton.jit
def add_with_optional_bias(x, bias, out, n, bias_count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + at, mask=at < n) + tl.load(bias + at, mask=at < bias_count, other=0.0)
    tl.store(out + at, total, mask=at < n)


def scene_tensor_with_no_elements(_):
    x, out = coarse(100), empty(100)
    add_with_optional_bias[(2,)](x, empty(0), out, 100, 0, 64)
    return agrees(out, exact(x))


def scene_halves_on_two_streams(_):
    x, out, streams = coarse(2, 90), empty(2, 90), [torch.cuda.Stream() for _ in range(2)]
    torch.cuda.synchronize()
    for half, stream in enumerate(streams):
        with torch.cuda.stream(stream):
            add_with_optional_bias[(2,)](x[half], x[half], out[half], 90, 90, 64)
    torch.cuda.synchronize()
    return agrees(out, exact(x) * 2)


def scene_replayed_in_a_graph(_):
    x, graph = coarse(110), torch.cuda.CUDAGraph()
    add_with_optional_bias[(2,)](x, x, empty(110), 110, 110, 64)
    with torch.cuda.graph(graph):
        out = empty(110)
        add_with_optional_bias[(2,)](x, x, out, 110, 110, 64)
    graph.replay()
    again = empty(110)
    add_with_optional_bias[(2,)](out, x, again, 110, 110, 64)
    return agrees(again, exact(x) * 3)


def scene_first_tokens_of_a_static_buffer(_):
    x, out = coarse(200), zeros(200)
    add_with_optional_bias[(1,)](x, x, out, 64, 64, 64)
    return agrees(out[:64], exact(x)[:64] * 2)


@triton.jit
def idempotent_in_place(x, BLOCK: tl.constexpr):
    """Trials change the argument, but the result is the same."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.maximum(tl.load(x + at), 0.0))


def scene_idempotent_in_place(_):
    x = coarse(256)
    expected = exact(x).relu()
    launch_tuned(idempotent_in_place, x)
    return agrees(x, expected)


@triton.jit
def output_as_scratch(x, out, BLOCK: tl.constexpr):
    """Trials leave their results in the output, which the kernel overwrites before it reads them."""
    first, lanes = tl.program_id(0) * BLOCK, tl.arange(0, BLOCK)
    tl.store(out + first + lanes, tl.load(x + first + lanes))
    tl.debug_barrier()
    partner = tl.load(out + first + (lanes ^ 33))
    tl.debug_barrier()
    tl.store(out + first + lanes, partner)


def scene_output_as_scratch(_):
    x, out = coarse(256), empty(256)
    launch_tuned(output_as_scratch, x, out)
    return agrees(out, exact(x)[torch.arange(256) ^ 33])


@triton.jit
def centre_in_place(x, WIDTH: tl.constexpr):
    """Every thread loads the first cell, and the reduction's barrier comes before the store."""
    at = tl.arange(0, WIDTH)
    row = tl.load(x + at) - tl.load(x)
    tl.store(x + at, row - tl.max(row))


def scene_centre_in_place(_):
    x = coarse(256)
    expected = exact(x) - exact(x).max()
    centre_in_place[(1,)](x, 256)
    return agrees(x, expected)


@triton.jit
def widened_halves_in_a_dot(a, out, TILE: tl.constexpr):
    """tf32 holds every f16 value exactly."""
    at = tl.arange(0, TILE)[:, None] * TILE + tl.arange(0, TILE)[None, :]
    tile = tl.load(a + at).to(tl.float32)
    tl.store(out + at, tl.dot(tile, tile))


def scene_widened_halves_in_a_dot(_):
    a, out = normal(16, 16, dtype=F16), empty(16, 16)
    widened_halves_in_a_dot[(1,)](a, out, 16)
    return agrees(out, exact(a) @ exact(a))
