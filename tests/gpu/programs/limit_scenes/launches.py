"""Arguments and grids for the kernels."""

from triton import cdiv

from . import kernels
from .common import F16, F32, I8, I32, case, zeros


def scale(n, block, dtype=F32, stride=1, skip=0, **options):
    x = zeros(n * stride + skip, dtype=dtype)[skip:]
    return case(kernels.scale, (cdiv(n, block),), x, zeros(n, dtype=dtype), n, stride, block, **options)


def copy_tiles(x, out, rows, columns, **options):
    grid = (cdiv(x.shape[0], rows), cdiv(x.shape[1], columns))
    return case(kernels.copy_tiles, grid, x, out, *x.shape, *x.stride(), *out.stride(), rows, columns, **options)


def softmax(rows, columns, block, dtype=F16, **options):
    x, out = (zeros(rows, columns, dtype=dtype) for _ in range(2))
    return case(kernels.softmax, (rows,), x, out, columns, block, **options)


def sum_rows(rows, columns, block, dtype=F32, **options):
    return case(kernels.sum_rows, (rows,), zeros(rows, columns, dtype=dtype), zeros(rows), columns, block, **options)


def sum_columns(rows, columns, tile, **options):
    x = zeros(rows, columns)
    return case(kernels.sum_columns, (columns // tile[1],), x, zeros(columns), rows, columns, *tile, **options)


def accumulate(rows, block, outputs, each=1, dtype=F32, **options):
    x, out = zeros(rows, block, dtype=dtype), zeros(outputs, block, dtype=dtype)
    return case(kernels.accumulate, (rows // each,), x, out, outputs, block, each, **options)


def matmul(m, n, k, tile, dtype=F16, by_columns=False, precision=None, multiple=1, skip=0, **options):
    a = zeros(m * k + skip, dtype=dtype)[skip:].view(m, k)
    b = zeros(n, k, dtype=dtype).T if by_columns else zeros(k, n, dtype=dtype)
    out = zeros(m, n, dtype={I8: I32, F32: F32}.get(dtype, F16))
    grid = (cdiv(m, tile[0]), cdiv(n, tile[1]))
    return case(kernels.matmul, grid, a, b, out, m, n, k, *b.stride(), *tile, precision, multiple, **options)


def attention(heads, length, width, tile, **options):
    tensors = [zeros(heads, length, width, dtype=F16) for _ in range(4)]
    return case(kernels.causal_attention, (cdiv(length, tile[0]), heads), *tensors, length, width, *tile, **options)


def transpose_in_shared(tiles, phases, times):
    return case(kernels.transpose_in_shared, (tiles,), zeros(tiles, 1024), zeros(tiles, 1024), phases, times)
