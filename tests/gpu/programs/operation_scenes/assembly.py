"""Inline PTX, as real kernels use it."""

import triton
import triton.language as tl

from .common import BF16, COUNT, F16, F32, I32, U8, any_bits, integers, load_row, store_rows, wide, zeros

ptx = tl.inline_asm_elementwise


@triton.jit
def ptx_approximations(left, right, out):
    a, b = load_row(left), load_row(right)
    rows = (
        ptx("ex2.approx.ftz.f32 $0, $1;", "=r,r", [a], tl.float32, True, 1),
        ptx("ex2.approx.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1),
        ptx("lg2.approx.ftz.f32 $0, $1;", "=r,r", [a], tl.float32, True, 1),
        ptx("tanh.approx.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1),
        ptx("rcp.approx.ftz.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1),
        ptx("rsqrt.approx.ftz.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1),
        ptx("sqrt.approx.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1),
        ptx("div.full.f32 $0, $1, $2;", "=f,f,f", [a, b], tl.float32, True, 1),
    )
    store_rows(out, rows)


@triton.jit
def ptx_softplus(source, out):
    TEXT: tl.constexpr = """{
        .reg .pred large;
        .reg .f32 t;
        setp.gt.f32 large, $1, 20.;
        mul.f32 t, $1, 0f3FB8AA3B;  // log2(e)
        ex2.approx.ftz.f32 t, t;
        add.f32 t, t, 1.0;
        lg2.approx.ftz.f32 t, t;
        @large mov.f32 $0, $1;
        @!large mul.f32 $0, t, 0.6931471805599453;
    }"""
    store_rows(out, (ptx(TEXT, "=f,f", [load_row(source)], tl.float32, True, 1),))


@triton.jit
def ptx_conversions(left, right, out):
    a, b = load_row(left), load_row(right)
    rows = (
        ptx("cvt.rna.tf32.f32 $0, $1;", "=r,r", [a], tl.int32, True, 1),
        ptx("cvt.rni.s32.f32 $0, $1;", "=r,f", [a], tl.int32, True, 1),
        ptx("cvt.rzi.sat.s8.f32 $0, $1;", "=r,f", [a], tl.int32, True, 1),
        ptx("cvt.rmi.f32.f32 $0, $1;", "=r,f", [a], tl.int32, True, 1),
        ptx("cvt.rn.f16x2.f32 $0, $1, $2;", "=r,f,f", [a, b], tl.int32, True, 1),
        ptx("cvt.rn.bf16x2.f32 $0, $1, $2;", "=r,f,f", [a, b], tl.int32, True, 1),
        ptx("cvt.rn.satfinite.e4m3x2.f32 $0, $1, $2;", "=h,f,f", [a, b], tl.int16, True, 1),
        ptx("cvt.rn.satfinite.e5m2x2.f32 $0, $1, $2;", "=h,f,f", [a, b], tl.int16, True, 1),
    )
    store_rows(out, rows)


@triton.jit
def ptx_bits(left, right, out):
    a, b = load_row(left), load_row(right)
    rows = (
        ptx("prmt.b32 $0, $1, $2, 0x5140;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx("prmt.b32 $0, $1, 0x64646464, $2;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx("lop3.b32 $0, $1, 0x000f000f, $2, 0xea;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx("bfe.u32 $0, $1, 4, 8;", "=r,r", [a], tl.int32, True, 1),
        ptx("bfe.s32 $0, $1, 4, 8;", "=r,r", [a], tl.int32, True, 1),
        ptx("bfi.b32 $0, $1, $2, 8, 4;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx("shf.l.wrap.b32 $0, $1, $2, 7;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx("mad.lo.s32 $0, $1, $2, $1;", "=r,r,r", [a, b], tl.int32, True, 1),
        ptx(
            "{ .reg .b32 t; shr.s32 t, $1, 3; and.b32 t, t, $2; xor.b32 $0, t, -1; }",
            "=r,r,r",
            [a, b],
            tl.int32,
            True,
            1,
        ),
    )
    store_rows(out, rows)


@triton.jit
def ptx_packed_f16(left, right, out):
    a, b = load_row(left), load_row(right)
    rows = (
        ptx("add.f16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.float16, True, 2),
        ptx("sub.f16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.float16, True, 2),
        ptx("mul.f16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.float16, True, 2),
        ptx("fma.rn.f16x2 $0, $1, $2, $1;", "=r,r,r", [a, b], tl.float16, True, 2),
        ptx("max.f16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.float16, True, 2),
        ptx("tanh.approx.f16x2 $0, $1;", "=r,r", [a], tl.float16, True, 2),
    )
    store_rows(out, rows)


@triton.jit
def ptx_packed_bf16(left, right, out):
    a, b = load_row(left), load_row(right)
    rows = (
        ptx("mul.bf16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.bfloat16, True, 2),
        ptx("fma.rn.bf16x2 $0, $1, $2, $1;", "=r,r,r", [a, b], tl.bfloat16, True, 2),
        ptx("min.NaN.bf16x2 $0, $1, $2;", "=r,r,r", [a, b], tl.bfloat16, True, 2),
    )
    store_rows(out, rows)


@triton.jit
def ptx_four_bytes(source, nibbles, widened):
    x = load_row(source)
    SPLIT: tl.constexpr = "and.b32 $0, $2, 0x0f0f0f0f; shr.u32 $1, $2, 4; and.b32 $1, $1, 0x0f0f0f0f;"
    store_rows(nibbles, ptx(SPLIT, "=&r,=&r,r", [x], (tl.uint8, tl.uint8), True, 4))
    WIDEN: tl.constexpr = """{
        .reg .b8 byte<4>;
        mov.b32 {byte0, byte1, byte2, byte3}, $4;
        cvt.rn.f32.u8 $0, byte0;
        cvt.rn.f32.u8 $1, byte1;
        cvt.rn.f32.u8 $2, byte2;
        cvt.rn.f32.u8 $3, byte3;
    }"""
    store_rows(widened, (ptx(WIDEN, "=r,=r,=r,=r,r", [x], tl.float32, True, 4),))


def launch():
    operands = wide(F32), wide(F32, shuffled=True)
    ptx_approximations[(1,)](*operands, zeros(8, COUNT))
    ptx_softplus[(1,)](operands[0], zeros(COUNT))
    ptx_conversions[(1,)](*operands, zeros(8, COUNT, dtype=I32))
    ptx_bits[(1,)](any_bits(I32), any_bits(I32), zeros(9, COUNT, dtype=I32))
    ptx_packed_f16[(1,)](wide(F16), wide(F16, shuffled=True), zeros(6, COUNT, dtype=F16), num_warps=1)
    ptx_packed_bf16[(1,)](wide(BF16), wide(BF16, shuffled=True), zeros(3, COUNT, dtype=BF16), num_warps=1)
    ptx_four_bytes[(1,)](integers(0, 256, COUNT, dtype=U8), zeros(2, COUNT, dtype=U8), zeros(COUNT), num_warps=1)
