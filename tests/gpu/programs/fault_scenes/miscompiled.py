"""Sound kernels whose PTX is edited before it is assembled, as a faulty compiler would have written it."""

from unittest import mock

import triton
import triton.language as tl
from triton.backends.nvidia.compiler import CUDABackend

from .common import F16, agrees, coarse, empty, exact, normal


def miscompiling(right, wrong, fixed):
    """The kernels take FIXED only so that Triton's cache keeps the two builds apart."""
    make_ptx = CUDABackend.make_ptx

    def make_wrong_ptx(*arguments):
        ptx = make_ptx(*arguments)
        assert right in ptx, ptx
        return ptx if fixed else ptx.replace(right, wrong)

    return mock.patch.object(CUDABackend, "make_ptx", make_wrong_ptx)


@triton.jit
def wrong_instruction(x, y, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.maximum(tl.load(x + at), tl.load(y + at)))  # FAULT: gpu_mismatch


def scene_wrong_instruction(fixed):
    x, y, out = coarse(128), coarse(128), empty(128)
    with miscompiling("max.f32", "min.f32", fixed):
        wrong_instruction[(1,)](x, y, out, 128, fixed)
    return agrees(out, exact(x).maximum(exact(y)))


@triton.jit
def wrong_rounding(x, out, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at).to(tl.float16))  # FAULT: gpu_mismatch


def scene_wrong_rounding(fixed):
    x, out = normal(128), empty(128, dtype=F16)
    with miscompiling("cvt.rn.f16", "cvt.rz.f16", fixed):
        wrong_rounding[(1,)](x, out, 128, fixed)
    return agrees(out, x.cpu().half(), 0)


@triton.jit
def wrong_shuffle(x, out, WIDTH: tl.constexpr, FIXED: tl.constexpr):
    row = tl.load(x + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH))
    tl.store(out + tl.program_id(0), tl.sum(row))  # FAULT: gpu_mismatch


def scene_wrong_shuffle(fixed):
    x, out = normal(4, 32), empty(4)
    with miscompiling(", 16, 31, -1", ", 8, 31, -1", fixed):
        wrong_shuffle[(4,)](x, out, 32, fixed, num_warps=1)
    return agrees(out, exact(x).sum(1))
