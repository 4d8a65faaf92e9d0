"""Accesses inside a tensor's storage, but between or beside the elements of the view that was passed."""

import torch
import triton
import triton.language as tl

from .common import agrees, coarse, empty, exact, zeros


@triton.jit
def gate_of_a_chunk(gate, out, row_stride, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, WIDTH)
    start = row * row_stride if FIXED else row * WIDTH
    values = tl.load(gate + start + cols)  # FAULT: outside_view
    tl.store(out + row * WIDTH + cols, tl.maximum(values, 0.0))


def scene_gate_of_a_chunk(fixed):
    gate, out = coarse(6, 64).chunk(2, 1)[0], empty(6, 32)
    gate_of_a_chunk[(6,)](gate, out, gate.stride(0), 32, fixed)
    return agrees(out, exact(gate).relu())


@triton.jit
def every_other(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, -tl.load(x + at))  # FAULT: outside_view


def scene_every_other(fixed):
    x, out = coarse(256)[1::2], empty(128)
    every_other[(1,)](x.contiguous() if fixed else x, out, 128)
    return agrees(out, -exact(x))


@triton.jit
def store_beside_a_slice(x, out, width, row_stride, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + cols, mask=cols < width, other=0.0) + 1
    if FIXED:
        tl.store(out + row * row_stride + cols, values, mask=cols < width)
    else:
        tl.store(out + row * row_stride + cols, values)  # FAULT: outside_view


def scene_store_beside_a_slice(fixed):
    x, joined = coarse(4, 24), zeros(4, 64)
    store_beside_a_slice[(4,)](x, joined[:, :24], 24, 64, 32, fixed)
    return agrees(joined, torch.nn.functional.pad(exact(x) + 1, (0, 40)))


@triton.jit
def keys_of_fused_qkv(k, out, tokens, token_stride, DIM: tl.constexpr, FIXED: tl.constexpr):
    stride = token_stride if FIXED else DIM
    source = tl.make_block_ptr(k, (tokens, DIM), (stride, 1), (0, 0), (16, DIM), (1, 0))
    keys = tl.load(source, boundary_check=(0,), padding_option="zero")  # FAULT: outside_view
    tl.store(out + tl.arange(0, DIM), tl.sum(keys, 0))


def scene_keys_of_fused_qkv(fixed):
    k, out = coarse(10, 3, 16)[:, 1], empty(16)
    keys_of_fused_qkv[(1,)](k, out, 10, k.stride(0), 16, fixed)
    return agrees(out, exact(k).sum(0))


@triton.jit
def last_token_of_each_row(labels, out, stride, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    rows = tl.arange(0, BLOCK)
    at = rows * stride if FIXED else rows
    tl.store(out + rows, tl.load(labels + at))  # FAULT: outside_view


def scene_last_token_of_each_row(fixed):
    labels, out = coarse(16, 9)[:, -1], empty(16)
    last_token_of_each_row[(1,)](labels, out, labels.stride(0), 16, fixed)
    return agrees(out, exact(labels))
