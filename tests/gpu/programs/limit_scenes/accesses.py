"""Ways of using memory and arithmetic, whose counts are compared with Nsight Compute's."""

from . import kernels, launches
from .common import BF16, F16, F32, F64, FP8, I8, I32, I64, case, indices, zeros


def add_bias(rows, columns):
    tensors = zeros(256, columns), zeros(256), zeros(columns), zeros(256, columns)
    return case(kernels.add_bias, (256 // rows,), *tensors, columns, rows, columns)


def add_repeated(n, period):
    tensors = [zeros(n, dtype=F16) for _ in range(3)]
    return case(kernels.add_repeated, (-(-n // 1024),), *tensors, n, period, 1024)


def scale_rows(columns, policy):
    return case(kernels.scale_rows, (20,), *(zeros(20_480, dtype=F16) for _ in range(3)), 1024, columns, policy)


def matmul_descriptors(m, n, k):
    tensors = zeros(m, k, dtype=F16), zeros(k, n, dtype=F16), zeros(m, n, dtype=F16)
    return case(kernels.matmul_descriptors, (-(-m // 128), -(-n // 128)), *tensors, m, n, k, 128, 128, 64)


CASES = {
    "contiguous_f32": lambda: launches.scale(1 << 24, 1024),
    "contiguous_f64": lambda: launches.scale(50_000, 512, F64),
    "contiguous_i8": lambda: launches.scale(70_000, 4096, I8),
    "odd_length": lambda: launches.scale(10_001, 1024, F16),
    "misaligned": lambda: launches.scale(8192, 1024, skip=1),
    "every_other": lambda: launches.scale(8192, 512, stride=2),
    "far_apart": lambda: launches.scale(4096, 256, BF16, stride=67),
    "fewer_cells_than_threads": lambda: launches.scale(4096, 16),
    "huge_grid": lambda: launches.scale((1 << 24) + 77, 64, F16, num_warps=1),
    "transposed": lambda: launches.copy_tiles(zeros(320, 208).T, zeros(208, 320), 32, 64),
    "ragged_tiles": lambda: launches.copy_tiles(zeros(201, 77, dtype=F16), zeros(201, 77, dtype=F16), 16, 32),
    "narrow_tiles": lambda: launches.copy_tiles(zeros(512, 64), zeros(512, 64), 128, 4),
    "bias_wide": lambda: add_bias(8, 256),
    "bias_narrow": lambda: add_bias(64, 8),
    "repeated_even": lambda: add_repeated(20_480, 320),
    "repeated_odd": lambda: add_repeated(20_001, 37),
    "scaled_rows": lambda: scale_rows(320, ""),
    "scaled_rows_kept": lambda: scale_rows(320, "evict_last"),
    "scaled_rows_short": lambda: scale_rows(6, "evict_last"),
    "gather": lambda: case(kernels.gather, (8,), zeros(5000), indices(5000, 2000, I64), zeros(2000), 2000, 256),
    "softmax": lambda: launches.softmax(300, 1000, 1024),
    "softmax_short": lambda: launches.softmax(300, 80, 2048, F32, num_warps=8),
    "row_sums": lambda: launches.sum_rows(200, 5000, 512),
    "row_sums_pipelined": lambda: launches.sum_rows(200, 4112, 1024, F16, STAGES=3),
    "column_sums": lambda: launches.sum_columns(512, 96, (128, 1)),
    "atomic_f32": lambda: launches.accumulate(256, 512, 4),
    "atomic_f16": lambda: launches.accumulate(256, 1024, 4, dtype=F16, SEM="acq_rel"),
    "atomic_i32": lambda: launches.accumulate(256, 512, 4, dtype=I32),
    "atomic_scalar": lambda: case(kernels.total_of, (64,), zeros(64, 256), zeros(1), 256, True),
    "atomic_one_address": lambda: case(kernels.total_of, (64,), zeros(64, 256), zeros(1), 256, False),
    "atomic_bins": lambda: case(kernels.count_bins, (8,), indices(100, 2048), zeros(100, dtype=I32), 256),
    "atomic_results": lambda: case(kernels.exchange, (9,), zeros(4608, dtype=I32), zeros(4608, dtype=I32), 512),
    "matmul_f16": lambda: launches.matmul(4096, 4096, 4096, (128, 128, 64), num_warps=8),
    "matmul_ragged": lambda: launches.matmul(200, 144, 336, (64, 64, 32), num_stages=4),
    "matmul_unaligned": lambda: launches.matmul(130, 70, 100, (32, 32, 32), BF16),
    "matmul_tf32": lambda: launches.matmul(256, 256, 256, (64, 64, 32), F32),
    "matmul_ieee": lambda: launches.matmul(256, 256, 256, (64, 64, 16), F32, precision="ieee"),
    "matmul_ieee_by_columns": lambda: launches.matmul(256, 256, 256, (64, 64, 32), F32, True, "ieee"),
    "matmul_fp8": lambda: launches.matmul(256, 256, 512, (128, 128, 128), FP8, True, num_warps=8),
    "matmul_i8": lambda: launches.matmul(256, 256, 512, (64, 64, 64), I8, True),
    "matmul_descriptors": lambda: matmul_descriptors(304, 256, 320),
    "attention": lambda: launches.attention(4, 1000, 64, (128, 64)),
    "polynomial_f32": lambda: case(kernels.polynomial, (100,), zeros(100, 512), zeros(100, 512), 512, 50),
    "polynomial_f64": lambda: case(kernels.polynomial, (9,), *(zeros(9, 256, dtype=F64) for _ in range(2)), 256, 20),
    "shared_plain": lambda: launches.transpose_in_shared(16, 1, 2),
    "shared_half_swizzled": lambda: launches.transpose_in_shared(16, 8, 2),
    "shared_swizzled": lambda: launches.transpose_in_shared(16, 32, 2),
}
