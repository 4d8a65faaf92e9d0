"""Integer and float arithmetic, tl.math and libdevice."""

import triton
import triton.language as tl
from triton.language.extra.cuda import libdevice

from .common import (
    BF16,
    CELLS,
    COUNT,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U32,
    U64,
    any_bits,
    integers,
    load_row,
    normal,
    store_rows,
    wide,
    zeros,
)

# Families of libdevice's functions, each with the number of its operands.
LIBDEVICE = (
    (1, "exp exp2 exp10 expm1 log log2 log10 log1p logb"),
    (1, "sin cos tan sinpi cospi asin acos atan"),
    (1, "sinh cosh tanh asinh acosh atanh"),
    (1, "sqrt rsqrt cbrt rcbrt rcp_rn sqrt_rn"),
    (1, "abs floor ceil trunc rint nearbyint round"),
    (1, "erf erfc erfcx erfinv erfcinv normcdf normcdfinv lgamma tgamma"),
    (1, "j0 j1 y0 y1 cyl_bessel_i0 cyl_bessel_i1"),
    (1, "isnan isinf signbit ilogb"),
    (2, "pow atan2 hypot fmod remainder copysign nextafter fdim"),
    (2, "add_rn add_rz add_rd add_ru mul_rn mul_rz mul_rd mul_ru div_rn div_rz div_rd div_ru"),
)
LIBDEVICE_F32 = (
    (1, "fast_expf fast_exp10f fast_logf fast_log2f fast_log10f saturatef rsqrt_rn finitef"),
    (2, "fast_dividef fast_powf"),
)


@triton.jit
def integer_arithmetic(left, right, out):
    a, b = load_row(left), load_row(right)
    divisor = tl.where((b == 0) | (b + 1 == 0), 3, b).to(a.dtype)
    shift = b & (a.dtype.primitive_bitwidth - 1)
    store_rows(out, (a + b, a - b, a * b, a // divisor, a % divisor, a & b, a | b, a ^ b, ~a, a << shift, a >> shift))
    store_rows(out + 11 * CELLS, (tl.minimum(a, b), tl.maximum(a, b), tl.abs(a), a < b, a <= b, a > b, a >= b, a == b))
    if a.dtype.primitive_bitwidth >= 32:
        store_rows(out + 19 * CELLS, (tl.umulhi(a, b),))


@triton.jit
def float_arithmetic(left, right, out):
    a, b = load_row(left), load_row(right)
    store_rows(out, (a + b, a - b, a * b, a / b, -a, tl.abs(a), a < b, a <= b, a > b, a >= b, a == b, a != b))


@triton.jit
def float_remainder(left, right, out):
    store_rows(out, (load_row(left) % load_row(right),))


@triton.jit
def extremes(left, right, out):
    a, b = load_row(left), load_row(right)
    ALL: tl.constexpr = tl.PropagateNan.ALL
    store_rows(out, (tl.minimum(a, b), tl.maximum(a, b), tl.minimum(a, b, ALL), tl.maximum(a, b, ALL)))
    store_rows(out + 4 * CELLS, (tl.clamp(a, -1.0, 2.0), tl.clamp(a, -1.0, 2.0, ALL)))
    if a.dtype != tl.float64:  # Symmetric bounds have an instruction of their own, which Triton 3.6 misuses for f64.
        store_rows(out + 6 * CELLS, (tl.clamp(a, -2.0, 2.0),))


@triton.jit
def math_functions(left, right, out):
    a, b = load_row(left), load_row(right)
    store_rows(out, (tl.exp(a), tl.exp2(a), tl.log(a), tl.log2(a), tl.cos(a), tl.sin(a), tl.sqrt(a), tl.rsqrt(a)))
    store_rows(out + 8 * CELLS, (tl.erf(a), tl.floor(a), tl.ceil(a), tl.fma(a, b, a), tl.fdiv(a, b), tl.sigmoid(a)))
    if a.dtype == tl.float32:
        store_rows(out + 14 * CELLS, (tl.sqrt_rn(a), tl.div_rn(a, b)))


@triton.jit
def libdevice_functions(left, right, out, OPERANDS: tl.constexpr, NAMES: tl.constexpr):
    a, b = load_row(left), load_row(right)
    for row in tl.static_range(len(NAMES)):
        result = getattr(libdevice, NAMES[row])(a) if OPERANDS == 1 else getattr(libdevice, NAMES[row])(a, b)
        store_rows(out + row * CELLS, (result,))


@triton.jit
def libdevice_integers(left, right, out):
    a, b = load_row(left), load_row(right)
    store_rows(out, (libdevice.clz(a), libdevice.popc(a), libdevice.ffs(a), libdevice.brev(a), libdevice.mulhi(a, b)))


@triton.jit
def libdevice_mixed(floats, exponents, out):
    x, n = load_row(floats), load_row(exponents)
    store_rows(out, (libdevice.ldexp(x, n), libdevice.pow(x, n), libdevice.fma(x, x, x), libdevice.llrint(x * 99)))
    store_rows(out + 4 * CELLS, (libdevice.fast_sinf(x), libdevice.fast_cosf(x), libdevice.float2int_rn(x * 99)))


def launch():
    for dtype in (I8, I16, I32, I64, U8, U32, U64):
        right = any_bits(dtype).cpu().view(U8).view(COUNT, -1).roll(3, 0).view(dtype).view(COUNT).cuda()
        integer_arithmetic[(1,)](any_bits(dtype), right, zeros(20, COUNT, dtype=dtype))
    for dtype in (F16, BF16, F32, F64):
        operands = wide(dtype), wide(dtype, shuffled=True)
        float_arithmetic[(1,)](*operands, zeros(12, COUNT, dtype=dtype))
        extremes[(1,)](*operands, zeros(7, COUNT, dtype=dtype))
        if dtype in (F32, F64):
            float_remainder[(1,)](*operands, zeros(COUNT, dtype=dtype))
            math_functions[(1,)](*operands, zeros(16, COUNT, dtype=dtype))
            for count, names in LIBDEVICE + (LIBDEVICE_F32 if dtype == F32 else ()):
                out = zeros(len(names.split()), COUNT, dtype=dtype)
                libdevice_functions[(1,)](*operands, out, count, tuple(names.split()))
    for dtype in (I32, I64):
        libdevice_integers[(1,)](any_bits(dtype), any_bits(dtype), zeros(5, COUNT, dtype=dtype))
    libdevice_mixed[(1,)](normal(COUNT), integers(-9, 9, COUNT), zeros(7, COUNT))
