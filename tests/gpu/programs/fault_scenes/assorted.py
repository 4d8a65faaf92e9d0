"""Faults of every kind, in kernels that were written after the checks."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor

from .autotune import launch_tuned
from .common import F16, I32, agrees, coarse, empty, exact, listed, normal, zeros


@triton.jit
def padded_expert_rows(x, sorted_rows, out, tokens, DIM: tl.constexpr, FIXED: tl.constexpr):
    slots, dims = tl.program_id(0) * 8 + tl.arange(0, 8), tl.arange(0, DIM)
    rows = tl.load(sorted_rows + slots)[:, None]
    live = rows < tokens if FIXED else rows <= tokens
    tile = tl.load(x + rows * DIM + dims[None, :], mask=live, other=0.0)  # FAULT: out_of_bounds
    tl.store(out + tl.program_id(0) * DIM + dims, tl.sum(tile, 0))


def scene_padded_expert_rows(fixed):
    x, rows, out = coarse(9, 16), listed([0, 4, 5, 8, 9, 9, 9, 9, 1, 2, 3, 6, 7, 9, 9, 9]), empty(2, 16)
    padded_expert_rows[(2,)](x, rows, out, 9, 16, fixed)
    return agrees(out, torch.nn.functional.pad(exact(x), (0, 0, 0, 1))[rows.cpu()].view(2, 8, 16).sum(1))


@triton.jit
def row_of(table, row, WIDTH: tl.constexpr):
    return tl.load(table + row * WIDTH + tl.arange(0, WIDTH))  # FAULT: out_of_bounds


@triton.jit
def fault_in_a_helper(x, cosines, out, past, WIDTH: tl.constexpr):
    scaled = tl.load(x + tl.arange(0, WIDTH)) * row_of(cosines, past + tl.program_id(0), WIDTH)
    tl.store(out + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH), scaled)


def scene_fault_in_a_helper(fixed):
    x, longer, out = coarse(32), coarse(9, 32), empty(3, 32)
    fault_in_a_helper[(3,)](x, longer if fixed else longer[:8].clone(), out, 6, 32)
    return agrees(out, exact(x) * exact(longer)[6:])


@triton.jit
def negative_remainder(x, out, shift, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    source = (at - shift + n) % n if FIXED else (at - shift) % n
    tl.store(out + at, tl.load(x + source, mask=at < n), mask=at < n)  # FAULT: out_of_bounds


def scene_negative_remainder(fixed):
    x, out = coarse(50), empty(50)
    negative_remainder[(1,)](x, out, 3, 50, 64, fixed)
    return agrees(out, exact(x).roll(3))


@triton.jit
def backward_from_the_end(grad, out, steps, DIM: tl.constexpr, FIXED: tl.constexpr):
    at = grad + (steps - 1 if FIXED else steps) * DIM + tl.arange(0, DIM)
    total = tl.zeros((DIM,), tl.float32)
    while steps > 0:
        total += tl.load(at)  # FAULT: out_of_bounds
        at -= DIM
        steps -= 1
    tl.store(out + tl.arange(0, DIM), total)


def scene_backward_from_the_end(fixed):
    grad, out = coarse(5, 32), empty(32)
    backward_from_the_end[(1,)](grad, out, 5, 32, fixed)
    return agrees(out, exact(grad).sum(0))


@triton.jit
def packed_nibbles(packed, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    byte = at // 2 if FIXED else tl.program_id(0) * BLOCK + tl.arange(0, BLOCK) // 2
    tl.store(out + at, (tl.load(packed + byte) >> (at % 2 * 4)) & 15)  # FAULT: out_of_bounds


def scene_packed_nibbles(fixed):
    packed, out = torch.randint(0, 256, (64,), dtype=torch.uint8), empty(128, dtype=I32)
    packed_nibbles[(2,)](packed.cuda(), out, 64, fixed)
    return agrees(out, torch.stack([packed & 15, packed >> 4], 1).flatten())


@triton.jit
def add_into_a_crop(image, channel_stride, row_stride, SIDE: tl.constexpr, FIXED: tl.constexpr):
    lanes = tl.arange(0, SIDE)
    plane = tl.program_id(0) * (channel_stride if FIXED else SIDE * row_stride)
    tl.atomic_add(image + plane + lanes[:, None] * row_stride + lanes[None, :], 1.0)  # FAULT: outside_view


def scene_add_into_a_crop(fixed):
    image = zeros(3, 12, 12)
    add_into_a_crop[(3,)](image[:, 2:10, 2:10], 144, 12, 8, fixed)
    return agrees(image, torch.nn.functional.pad(torch.ones(3, 8, 8), (2, 2, 2, 2)))


@triton.jit
def short_segment_end(starts, lengths, out, first, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    start, at = tl.load(starts), tl.arange(0, BLOCK)
    if FIXED:
        start = start.to(tl.int32)
    end = start + tl.load(lengths)  # FAULT: overflow
    tl.store(out + at, 1.0, mask=(first + at >= start) & (first + at < end))


def scene_short_segment_end(fixed):
    out = zeros(128)
    short_segment_end[(1,)](listed([32760], torch.int16), listed([40], torch.int16), out, 32700, 128, fixed)
    return agrees(out, (torch.arange(128) >= 60) & (torch.arange(128) < 100))


@triton.jit
def winner_stores_its_index(scores, best, winner, FIXED: tl.constexpr):
    score = tl.load(scores + tl.program_id(0))
    if FIXED:
        tl.atomic_max(best, score * 8 + tl.program_id(0))
    elif tl.atomic_max(best, score * 8, sem="relaxed") < score * 8:
        tl.store(winner, tl.program_id(0))  # FAULT: race


def scene_winner_stores_its_index(fixed):
    best, winner = zeros(1, dtype=I32), zeros(1, dtype=I32)
    winner_stores_its_index[(4,)](listed([3, 5, 9, 2]), best, winner, fixed)
    return best.item() % 8 + winner.item() == 2


@triton.jit
def overlap_and_add(frames, out, HOP: tl.constexpr, FRAME: tl.constexpr, FIXED: tl.constexpr):
    lanes = tl.arange(0, FRAME)
    frame, at = tl.load(frames + tl.program_id(0) * FRAME + lanes), out + tl.program_id(0) * HOP + lanes
    if FIXED:
        tl.atomic_add(at, frame)
    else:
        tl.store(at, tl.load(at) + frame)  # FAULT: race


def scene_overlap_and_add(fixed):
    frames, out = coarse(3, 128), zeros(320)
    overlap_and_add[(3,)](frames, out, 96, 128, fixed)
    return agrees(out, torch.nn.functional.fold(exact(frames).T, (1, 320), (1, 128), stride=96).flatten())


@triton.jit
def step_count_in_the_kernel(weights, step, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at, count = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.load(step)
    tl.store(weights + at, tl.load(weights + at) / count)
    tl.debug_barrier()
    if not FIXED and tl.program_id(0) == 2:
        tl.store(step, count + 1)  # FAULT: race


def scene_step_count_in_the_kernel(fixed):
    weights = coarse(384)
    expected = exact(weights) / 4
    step_count_in_the_kernel[(3,)](weights, listed([4]), 128, fixed)
    return agrees(weights, expected)


@triton.jit
def clear_then_count(ids, counts, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(counts + at, 0)
    if FIXED:
        tl.debug_barrier()
    tl.atomic_add(counts + tl.load(ids + at), 1, sem="relaxed")  # FAULT: missing_barrier


def scene_clear_then_count(fixed):
    ids, counts = torch.randint(0, 128, (128,), dtype=I32), empty(128, dtype=I32)
    clear_then_count[(1,)](ids.cuda(), counts, 128, fixed)
    return agrees(counts, ids.bincount(minlength=128))


@triton.jit
def offsets_then_one_of_them(counts, offsets, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(offsets + at, tl.cumsum(tl.load(counts + at), 0))
    if FIXED:
        tl.debug_barrier()
    total = tl.load(offsets + BLOCK - 1)  # FAULT: missing_barrier
    tl.store(out, total)


def scene_offsets_then_one_of_them(fixed):
    counts, out = coarse(128), empty(1)
    offsets_then_one_of_them[(1,)](counts, zeros(128), out, 128, fixed)
    return agrees(out, exact(counts).sum())


@triton.jit
def count_of_small_values(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n)  # FAULT: undefined_value
    small = (values < 1) & (at < n) if FIXED else values < 1
    tl.store(out, tl.sum(small.to(tl.int32)))


def scene_count_of_small_values(fixed):
    x, out = coarse(100), empty(1, dtype=I32)
    count_of_small_values[(1,)](x, out, 100, 128, fixed)
    return agrees(out, (exact(x) < 1).sum())


@triton.jit
def product_of_gates(gates, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    if FIXED:
        values = tl.load(gates + at, mask=at < n, other=1.0)
    else:
        values = tl.load(gates + at, mask=at < n)  # FAULT: undefined_value
    tl.store(out + at, tl.cumprod(values, 0, reverse=True), mask=at < n)


def scene_product_of_gates(fixed):
    gates, out = normal(20, mean=0.9, deviation=0.02), empty(20)
    product_of_gates[(1,)](gates, out, 20, 32, fixed)
    return agrees(out, exact(gates).flip(0).cumprod(0).flip(0))


@triton.jit
def lower_triangle(x, out, SIDE: tl.constexpr):
    rows, cols = tl.arange(0, SIDE)[:, None], tl.arange(0, SIDE)[None, :]
    tl.store(out + rows * SIDE + cols, tl.load(x + rows * SIDE + cols), mask=rows >= cols)  # ALSO: unwritten


@triton.jit
def square_of_a_triangle(triangle, out, SIDE: tl.constexpr):
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    tile = tl.load(triangle + at)  # FAULT: uninitialised
    tl.store(out + at, tl.dot(tile, tile))


def scene_square_of_a_triangle(fixed):
    x, triangle, out = coarse(16, 16, dtype=F16), (zeros if fixed else empty)(16, 16, dtype=F16), empty(16, 16)
    lower_triangle[(1,)](x, triangle, 16)
    square_of_a_triangle[(1,)](triangle, out, 16)
    return agrees(out, exact(x).tril() @ exact(x).tril())


@triton.jit
def descriptor_adds_into_empty(source, target):
    target.atomic_add([0, 0], source.load([tl.program_id(0) * 8, 0]))  # FAULT: uninitialised


def scene_descriptor_adds_into_empty(fixed):
    x, out = coarse(24, 32), (zeros if fixed else empty)(8, 32)
    descriptor_adds_into_empty[(3,)](*(TensorDescriptor.from_tensor(tensor, [8, 32]) for tensor in (x, out)))
    return agrees(out, exact(x).view(3, 8, 32).sum(0))


@triton.jit
def loop_drops_the_tail(x, out, width, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    for block in range(tl.cdiv(width, BLOCK) if FIXED else width // BLOCK):
        cols = block * BLOCK + tl.arange(0, BLOCK)
        at = tl.program_id(0) * width + cols
        tl.store(out + at, -tl.load(x + at, mask=cols < width), mask=cols < width)  # FAULT: unwritten


def scene_loop_drops_the_tail(fixed):
    x, out = coarse(3, 70), empty(3, 70)
    loop_drops_the_tail[(3,)](x, out, 70, 32, fixed)
    return agrees(out, -exact(x))


@triton.jit
def angle_of_a_cosine(x, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    cosine = tl.load(x + tl.arange(0, BLOCK))
    if FIXED:
        cosine = tl.clamp(cosine, -1.0, 1.0)
    angle = libdevice.acos(cosine)  # FAULT: nan
    tl.store(out, tl.max(angle))


def scene_angle_of_a_cosine(fixed):
    x, out = torch.linspace(-1.0001, 0.9, 32).cuda(), empty(1)
    angle_of_a_cosine[(1,)](x, out, 32, fixed)
    return agrees(out, exact(x).clamp(-1, 1).acos().max())


@triton.jit
def decay_masked_by_a_product(log_decay, out, SIDE: tl.constexpr, FIXED: tl.constexpr):
    lanes = tl.arange(0, SIDE)
    total = tl.cumsum(tl.load(log_decay + lanes), 0)
    causal = lanes[:, None] >= lanes[None, :]
    decay = tl.exp(total[:, None] - total[None, :])  # FAULT: infinity
    masked = tl.where(causal, decay, 0.0) if FIXED else decay * causal.to(tl.float32)  # ALSO: nan
    tl.store(out + lanes, tl.sum(masked, 1))


def scene_decay_masked_by_a_product(fixed):
    log_decay, out = normal(32, mean=-4, deviation=0.3), empty(32)
    decay_masked_by_a_product[(1,)](log_decay, out, 32, fixed)
    total = exact(log_decay).cumsum(0)
    return agrees(out, (total[:, None] - total).exp().tril().sum(1))


@triton.jit
def log_of_a_saturated_sigmoid(logits, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    x = tl.load(logits + tl.arange(0, BLOCK))
    if FIXED:
        loss = tl.maximum(x, 0.0) + libdevice.log1p(tl.exp(-tl.abs(x)))
    else:
        loss = -tl.log(1 - tl.sigmoid(x))  # FAULT: infinity  # ALSO: precision
    tl.store(out + tl.arange(0, BLOCK), loss)


def scene_log_of_a_saturated_sigmoid(fixed):
    logits, out = listed([-3.0, 0.5, 2.0, 25.0] * 8, torch.float32), empty(32)
    log_of_a_saturated_sigmoid[(1,)](logits, out, 32, fixed)
    return agrees(out, torch.nn.functional.softplus(exact(logits)))


@triton.jit
def distance_from_norms(a, b, out, DIM: tl.constexpr, FIXED: tl.constexpr):
    at = tl.program_id(0) * DIM + tl.arange(0, DIM)
    left, right = tl.load(a + at), tl.load(b + at)
    if FIXED:
        squared = tl.sum((left - right) * (left - right))
    else:
        norms, cross = tl.sum(left * left) + tl.sum(right * right), tl.sum(left * right)
        squared = norms - 2 * cross  # FAULT: precision
    tl.store(out + tl.program_id(0), squared)


def scene_distance_from_norms(fixed):
    a, b, out = normal(8, 32, mean=50, deviation=0.01), normal(8, 32, mean=50, deviation=0.01), empty(8)
    distance_from_norms[(8,)](a, b, out, 32, fixed)
    return agrees(out, (exact(a) - exact(b)).square().sum(1), floor=0)


@triton.jit
def atomic_sum_in_f16(x, out, WIDTH: tl.constexpr):
    cols = tl.arange(0, WIDTH)
    tl.atomic_add(out + cols, tl.load(x + cols).to(out.dtype.element_ty))  # MISSED: precision


def scene_atomic_sum_in_f16(fixed):
    x, out = normal(8, dtype=F16, mean=1, deviation=0.05), zeros(8, dtype=torch.float32 if fixed else F16)
    atomic_sum_in_f16[(6000,)](x, out, 8)
    return agrees(out, exact(x) * 6000, 1e-3)


@triton.jit
def recurrent_state(x, state, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    new = tl.load(state + at) * 0.5 + tl.load(x + at)  # FAULT: autotune_side_effect
    tl.store(out + at, new)
    tl.store(state + at, new)


def scene_recurrent_state(fixed):
    x, state, out = coarse(256), coarse(256), empty(256)
    expected = exact(state) * 0.5 + exact(x)
    launch_tuned(recurrent_state, x, state, out, restore_value=["state"] if fixed else ["x"])
    return agrees(out, expected)
