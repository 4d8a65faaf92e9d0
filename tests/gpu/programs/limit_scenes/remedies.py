"""For each remedy that kdbg gives, a kernel before and after it. A name starts with the kind of finding."""

import torch

from . import kernels, launches
from .common import F16, F32, FP8, I8, I32, case, zeros


def copy_segments(multiple):
    starts = (torch.arange(1 << 15, dtype=I32) * 4096).cuda()
    x, out = (zeros(1 << 27, dtype=I8) for _ in range(2))
    return case(kernels.copy_segments, (1 << 15,), x, starts, out, 4096, multiple)


def transpose(rows, columns):
    return launches.copy_tiles(zeros(4096, 4096), zeros(4096, 4096).T, rows, columns)


def copy_rows(by_columns):
    return launches.copy_tiles(zeros(4096, 4096).T if by_columns else zeros(4096, 4096), zeros(4096, 4096), 1, 1024)


def total_of(reduce):
    return case(kernels.total_of, (512,), zeros(512, 1024), zeros(1), 1024, reduce)


def normalise_rows(stages):
    x, out = (zeros(16384, 4096, dtype=F16) for _ in range(2))
    return case(kernels.normalise_rows, (132,), x, out, 16384, 4096, stages, num_warps=8)


def square_matmul(size, tile, *args, **options):
    return launches.matmul(size, size, size, tile, *args, **options)


# Each gives the launch for one value, and is followed by the values before and after.
PAIRS = {
    "uncoalesced_load": (lambda tile: launches.sum_columns(4096, 8192, tile), (1024, 1), (128, 32)),
    "uncoalesced_store": (lambda tile: transpose(*tile), (1, 1024), (64, 64)),
    "uncoalesced_layout": (copy_rows, True, False),
    "not_vectorised_stride": (
        lambda multiple: launches.matmul(4096, 4096, 4104, (128, 128, 64), multiple=multiple, num_warps=8),
        1,
        8,
    ),
    "not_vectorised_mask": (lambda multiple: launches.scale((1 << 27) + 8, 1024, I8, MULTIPLE=multiple), 1, 8),
    "not_vectorised_padding": (lambda depth: launches.matmul(2048, 2048, depth, (128, 128, 64)), 2047, 2048),
    "not_vectorised_offset": (copy_segments, 1, 16),
    "not_vectorised_pointer": (lambda skip: square_matmul(2048, (128, 128, 64), skip=skip, num_warps=8), 1, 0),
    "bank_conflicts_swizzle": (lambda phases: launches.transpose_in_shared(16384, phases, 4), 1, 32),
    "bank_conflicts_operand": (lambda across: square_matmul(2048, (64, 64, 32), F32, across, "ieee"), True, False),
    "bank_conflicts_fp8": (lambda across: square_matmul(4096, (128, 128, 128), FP8, across, num_warps=8), False, True),
    "atomic_contention_programs": (lambda each: launches.accumulate(1 << 16, 256, 1, each), 1, 64),
    "atomic_contention_tile": (total_of, False, True),
    "no_tensor_cores_ieee": (lambda how: square_matmul(2048, (128, 64, 32), F32, precision=how), "ieee", "tf32"),
    "no_tensor_cores_tf32x3": (
        lambda how: square_matmul(2048, (128, 64, 32), F32, how != "ieee", how),
        "ieee",
        "tf32x3",
    ),
    "not_pipelined_dot": (lambda stages: square_matmul(4096, (128, 256, 64), num_warps=8, num_stages=stages), 1, 3),
    "not_pipelined_loop": (normalise_rows, None, 4),
    "spills_matmul": (lambda warps: square_matmul(2048, (256, 128, 64), num_warps=warps), 4, 8),
    "spills_tiles": (lambda rows: square_matmul(4096, (rows, 256, 64), num_warps=8), 256, 128),
    "spills_row": (lambda warps: launches.softmax(2048, 32768, 32768, num_warps=warps), 2, 16),
    "low_occupancy_warps": (lambda warps: launches.softmax(2048, 32768, 32768, num_warps=warps), 8, 16),
    "low_occupancy_stages": (lambda n: launches.sum_rows(1024, 32768, 8192, STAGES=n, num_warps=1), 7, 3),
    "low_occupancy_programs": (lambda n: launches.scale(1 << 25, 64 * n, num_warps=min(n, 4)), 1, 16),
    "small_grid_rows": (lambda rows: launches.sum_rows(rows, (1 << 25) // rows, 4096, num_warps=8), 16, 1024),
    "small_grid_matmul": (lambda tile: launches.matmul(512, 512, 16384, (tile, tile, 64), num_stages=4), 128, 32),
    "tail_wave_matmul": (
        lambda tile: launches.matmul(1408, 3072, 8192, (*tile, 64), num_warps=8),
        (256, 128),
        (128, 256),
    ),
}

CASES = {
    f"{name}_{side}": lambda launch=launch, value=value: launch(value)
    for name, (launch, *values) in PAIRS.items()
    for side, value in zip(("before", "after"), values)
}
