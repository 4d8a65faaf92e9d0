"""Conversions between element types."""

import math

import torch
import triton
import triton.language as tl

from .common import (
    BF16,
    CELLS,
    COUNT,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    SPECIAL,
    U8,
    U16,
    U32,
    U64,
    any_bits,
    integers,
    load_row,
    normal,
    store_rows,
    zeros,
)


@triton.jit
def convert(source, targets, ROUNDING: tl.constexpr = None):
    x = load_row(source)
    for index in tl.static_range(len(targets)):
        target = targets[index]
        tl.store(target + tl.arange(0, CELLS), x.to(target.dtype.element_ty, fp_downcast_rounding=ROUNDING))


@triton.jit
def cast_float_to_float(source, targets):
    convert(source, targets)


@triton.jit
def cast_toward_zero(source, targets):
    convert(source, targets, "rtz")


@triton.jit
def cast_from_integer(source, targets):
    convert(source, targets)


@triton.jit
def cast_float_to_integer(source, targets):
    convert(source, targets)


@triton.jit
def cast_out_of_range(source, targets):
    """The IR leaves these results undefined."""
    convert(source, targets)


@triton.jit
def cast_bits(source, out):
    x = load_row(source)
    bits = x.to(tl.int32, bitcast=True)
    high = (bits >> 16).to(tl.int16)
    address = (source.to(tl.int64) + 4 * tl.arange(0, CELLS)).to(tl.pointer_type(tl.int32))
    as_half = high.to(tl.bfloat16, bitcast=True).to(tl.float32).to(tl.int32, bitcast=True)
    store_rows(out, (bits, as_half, tl.load(address), (x != 0).to(tl.int32)))


def boundaries(dtype):
    """For each narrower float: ties, their neighbours, the largest value, overflow and subnormals."""
    values = list(SPECIAL)
    for narrow in (E4M3, E5M2, F16, BF16, F32):
        info = torch.finfo(narrow)
        least, last_step = info.tiny * info.eps, 2.0 ** math.floor(math.log2(info.max)) * info.eps
        ties = [1 + info.eps / 2, 1 + 3 * info.eps / 2, info.max + last_step / 2, least / 2, 1.5 * least]
        nudge = torch.finfo(dtype).eps
        near = [tie * factor for tie in ties for factor in (1, 1 + nudge, 1 - nudge)]
        near += [info.max, 2 * info.max, least, info.tiny - least / 2]
        values += near + [-value for value in near]
    rest = COUNT - len(values)
    spread = torch.randn(rest, dtype=F64) * 2.0 ** torch.randint(-12, 12, (rest,))
    return torch.cat([torch.tensor(values, dtype=F64), spread]).to(dtype).cuda()


def outputs(*dtypes, but=None):
    return tuple(zeros(COUNT, dtype=dtype) for dtype in dtypes if dtype != but)


def launch():
    floats, whole = (F16, BF16, F32, F64), (I8, I16, I32, I64, U8, U16, U32, U64)
    for dtype in floats:
        small = () if dtype == F64 else (E4M3, E5M2)
        cast_float_to_float[(1,)](boundaries(dtype), outputs(*floats, *small, but=dtype))
        positive, signed = (torch.rand(COUNT) * 250).to(dtype), (torch.rand(COUNT) * 250 - 125).to(dtype)
        cast_float_to_integer[(1,)](positive.cuda(), outputs(*whole[4:]))
        cast_float_to_integer[(1,)](signed.cuda(), outputs(torch.bool, *whole[:4]))
    for dtype in (E4M3, E5M2):
        cast_float_to_float[(1,)](torch.arange(COUNT).to(U8).view(dtype).cuda(), outputs(F16, BF16, F32))
    cast_toward_zero[(1,)](boundaries(F32), outputs(F16, BF16))
    for dtype in whole:
        cast_from_integer[(1,)](any_bits(dtype), outputs(torch.bool, *whole, *floats, but=dtype))
    cast_from_integer[(1,)](integers(0, 2, COUNT, dtype=torch.bool), outputs(I8, I32, U64, *floats))
    for dtype in (F16, F32, F64):
        cast_out_of_range[(1,)](boundaries(dtype), outputs(*whole))
    cast_bits[(1,)](normal(COUNT), zeros(4, COUNT, dtype=I32))
