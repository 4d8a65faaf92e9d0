"""Sound kernels that fill only part of a tensor, or use unusual views."""

import torch
import triton
import triton.language as tl

from .common import I32, agrees, coarse, empty, exact, listed, zeros


@triton.jit
def append_to_cache(keys, slots, cache, DIM: tl.constexpr):
    dims = tl.arange(0, DIM)
    key = tl.load(keys + tl.program_id(0) * DIM + dims)
    tl.store(cache + tl.load(slots + tl.program_id(0)) * DIM + dims, key)


@triton.jit
def sum_of_cache(cache, out, used, SLOTS: tl.constexpr, DIM: tl.constexpr):
    """Reads slots that nothing has written, and discards them."""
    slots, dims = tl.arange(0, SLOTS)[:, None], tl.arange(0, DIM)
    tl.store(out + dims, tl.sum(tl.where(slots < used, tl.load(cache + slots * DIM + dims[None, :]), 0.0), 0))


def scene_partial_cache_update(_):
    keys, cache, out = coarse(3, 32), empty(8, 32), empty(32)
    append_to_cache[(2,)](keys, listed([1, 0]), cache, 32)
    append_to_cache[(1,)](keys[2:], listed([2]), cache, 32)
    sum_of_cache[(1,)](cache, out, 3, 8, 32)
    return agrees(out, exact(keys).sum(0))


@triton.jit
def write_rows_from(x, out, first, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(out + first * WIDTH + at, tl.load(x + at))


def scene_prefill_of_a_longer_cache(_):
    x, cache = coarse(3, 32), zeros(16, 32)
    write_rows_from[(3,)](x, cache, 0, 32)
    return agrees(cache, torch.nn.functional.pad(exact(x), (0, 0, 0, 13)))


def scene_filled_by_several_launches(_):
    parts, out = [coarse(rows, 32) for rows in (2, 4, 3)], empty(9, 32)
    for part, first in zip(parts, (0, 2, 6)):
        write_rows_from[(len(part),)](part, out, first, 32)
    return agrees(out, torch.cat([exact(part) for part in parts]))


def scene_finished_by_pytorch(_):
    x, out = coarse(5, 32), empty(7, 32)
    write_rows_from[(5,)](x, out, 0, 32)
    out[5:] = 0
    return agrees(out, torch.nn.functional.pad(exact(x), (0, 0, 0, 2)))


def scene_begun_by_pytorch(_):
    x, out = coarse(6, 32), empty(8, 32)
    out[:2].fill_(0)
    write_rows_from[(6,)](x, out, 2, 32)
    return agrees(out, torch.nn.functional.pad(exact(x), (0, 0, 2, 0)))


@triton.jit
def strided_copy(x, out, width, x_rows, x_cols, out_rows, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * x_rows + cols * x_cols, mask=cols < width)
    tl.store(out + row * out_rows + cols, values, mask=cols < width)


def copies(x, out):
    strided_copy[(len(x),)](x, out, x.shape[1], *x.stride(), out.stride(0), 64)
    return agrees(out[:, : x.shape[1]], exact(x))


def scene_padded_buffers(_):
    return copies(coarse(4, 50), empty(4, 64)[:, :50]) and copies(coarse(5, 40), empty(5, 48))


def scene_unusual_views(_):
    views = [coarse(1, 40).expand(3, 40), coarse(40, 6).T, coarse(9, 90)[2::3, 5::2], coarse(60).unfold(0, 40, 4)]
    return all(copies(view, empty(*view.shape)) for view in views)


@triton.jit
def lengths_from_offsets(offsets, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    ends = tl.load(offsets + at + 1, mask=at < n, other=0)
    tl.store(out + at, ends - tl.load(offsets + at, mask=at < n, other=0), mask=at < n)


def scene_slice_with_an_offset(_):
    offsets, out = listed([0, 0, 3, 10, 12, 40])[1:], empty(4, dtype=I32)
    lengths_from_offsets[(1,)](offsets, out, 4, 8)
    return agrees(out, exact(offsets).diff())


@triton.jit
def through_a_table_of_pointers(pointers, out, WIDTH: tl.constexpr):
    source = tl.load(pointers + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0), tl.sum(tl.load(source + tl.arange(0, WIDTH))))


def scene_through_a_table_of_pointers(_):
    tensors, out = [coarse(32) for _ in range(3)], empty(3)
    through_a_table_of_pointers[(3,)](listed([tensor.data_ptr() for tensor in tensors], torch.int64), out, 32)
    return agrees(out, torch.stack([exact(tensor).sum() for tensor in tensors]))


@triton.jit
def copy_as_words(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out.to(tl.pointer_type(tl.int32)) + at, tl.load(x.to(tl.pointer_type(tl.int32)) + at))


def scene_copy_as_words(_):
    x, out = coarse(128, dtype=torch.float16), empty(128, dtype=torch.float16)
    copy_as_words[(1,)](x, out, 64)
    return agrees(out, exact(x))


@triton.jit
def optional_output(x, out, statistics, wanted, BLOCK: tl.constexpr):
    values = tl.load(x + tl.arange(0, BLOCK))
    tl.store(out + tl.arange(0, BLOCK), -values)
    if wanted:
        tl.store(statistics, tl.sum(values))


def scene_optional_output(_):
    x, out = coarse(64), empty(64)
    optional_output[(1,)](x, out, empty(1), 0, 64)
    return agrees(out, -exact(x))


@triton.jit
def persistent_loop(x, out, n, BLOCK: tl.constexpr):
    for block in range(tl.program_id(0), tl.cdiv(n, BLOCK), tl.num_programs(0)):
        at = block * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(x + at, mask=at < n) + 1, mask=at < n)


def scene_persistent_loop(_):
    x, out = coarse(300), empty(300)
    persistent_loop[(2,)](x, out, 300, 64)
    return agrees(out, exact(x) + 1)


@triton.jit
def fill_ones(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)


@triton.jit
def add_to(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.atomic_add(out + at, tl.load(x + at))


def scene_initialised_in_other_ways(_):
    x, outs = coarse(64), [empty(64) for _ in range(4)]
    fill_ones[(1,)](outs[0], 64)
    outs[1].copy_(torch.ones(64))
    torch.add(zeros(64), 1, out=outs[2])
    torch.mm(torch.ones(1, 1).cuda(), torch.ones(1, 64).cuda(), out=outs[3].view(1, 64))
    for out in outs:
        add_to[(1,)](x, out, 64)
    return all(agrees(out, exact(x) + 1) for out in outs)
