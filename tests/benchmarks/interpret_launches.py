"""Times `kdbg replay --cpu` on whole launches, from start to exit, beside Triton's own interpreter. It needs no GPU.

interpret_launches.py [SCALE]    SCALE, 1 by default, multiplies the number of programs.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import triton
import triton.language as tl

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "core/interpreter"), str(TESTS / "data/hopper")]

import kernels  # noqa: E402
from triton_stages import stages_of  # noqa: E402

KDBG = os.environ.get("KDBG", TESTS.parent / "build/bin/kdbg")
SCALE = int(sys.argv[1]) if len(sys.argv) > 1 else 1


@triton.jit
def gated(x, y, out, n, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    gate = tl.load(x + at, at < n)
    tl.store(out + at, gate / (1 + tl.exp(-gate)) * tl.load(y + at, at < n), at < n)


@triton.jit
def softmax(x, out, n, B: tl.constexpr):
    at = tl.arange(0, B)
    row = tl.load(x + tl.program_id(0) * n + at, at < n, -math.inf)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(out + tl.program_id(0) * n + at, weights / tl.sum(weights, 0), at < n)


def launches():
    """For each: the kernel, its grid, its arguments and its constants. The last array is the output."""

    def arrays(dtype, *shapes):
        return [np.random.default_rng(seed).normal(size=shape).astype(dtype) for seed, shape in enumerate(shapes)]

    cells, rows, heads = 4096 * 1024 * SCALE, 4096 * SCALE, 4 * SCALE
    yield "elementwise", gated, (cells // 1024,), [*arrays("f", cells, cells, cells), cells], {"B": 1024}
    yield "softmax", softmax, (rows,), [*arrays("f", (rows, 1000), (rows, 1000)), 1000], {"B": 1024}
    matrices = arrays("e", (2048 * SCALE, 1024), (1024, 2048), (2048 * SCALE, 2048))
    tiles = {"BM": 128, "BN": 128, "BK": 64}
    yield "matmul", kernels.matmul, (16 * SCALE, 16), [*matrices, 2048 * SCALE, 2048, 1024], tiles
    tiles = {"D": 64, "BM": 128, "BN": 64}
    yield "attention", kernels.attention, (16, heads), [*arrays("e", *[(heads, 2048, 64)] * 4), 2048], tiles


class HostTensor:
    """As much of a tensor as Triton's interpreter uses, so that PyTorch is not needed."""

    def __init__(self, array):
        self.array, self.dtype = array, array.dtype.name

    def data_ptr(self):
        return self.array.ctypes.data


def time_peer():
    from triton.runtime.interpreter import GridExecutor

    GridExecutor._init_args_hst = lambda _, arguments, keywords: (arguments, keywords)
    GridExecutor._restore_args_dev = lambda *_: None
    for name, kernel, grid, arguments, constants in launches():
        start = time.perf_counter()
        kernel[grid](*(HostTensor(it) if isinstance(it, np.ndarray) else it for it in arguments), **constants)
        print(json.dumps([name, time.perf_counter() - start]), flush=True)


def time_kdbg(folder, kernel, grid, arguments, constants):
    """The median seconds from start to exit and of the run alone, and the peak of memory in MB."""
    types = [f"*fp{8 * it.itemsize}" if isinstance(it, np.ndarray) else "i32" for it in arguments]
    (folder / "kernel.ttir").write_text(stages_of(kernel, " ".join(types), constants)["ttir"])
    command = [KDBG, "replay", "--cpu", "--json", folder / "kernel.ttir", f"--grid={','.join(map(str, grid))}"]
    for position, value in enumerate(arguments):
        if isinstance(value, np.ndarray):
            np.save(folder / f"{position}.npy", value)
            value = folder / f"{position}.npy"
        command.append(f"--arg={position}={value}")
    runs = []
    for _ in range(5):
        start = time.perf_counter()
        variant = json.loads(subprocess.check_output(command))["variants"][0]
        assert variant["programs"] == math.prod(grid) and variant["unknown_cells"] == 0
        runs.append((time.perf_counter() - start, variant["cpu_ns"] / 1e9))
    # A child's own peak would start from this process's.
    process, peak = subprocess.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
    return *sorted(runs)[2], peak / 1000


def main():
    peer = subprocess.check_output([sys.executable, *sys.argv], env={**os.environ, "TRITON_INTERPRET": "1"})
    peer = dict(map(json.loads, peer.splitlines()))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name, kernel, grid, arguments, constants in launches():
            seconds, running, megabytes = time_kdbg(Path(folder), kernel, grid, arguments, constants)
            tensors = sum(it.nbytes for it in arguments if isinstance(it, np.ndarray)) / 1e6
            ratios.append(peer[name] / seconds)
            print(
                f"{name}: kdbg {seconds:.3f} s ({running:.3f} running), {megabytes:.0f} MB for {tensors:.0f} MB of "
                f"tensors; Triton {peer[name]:.2f} s; {ratios[-1]:.0f} times as fast"
            )
    print(f"geometric mean: {math.prod(ratios) ** (1 / len(ratios)):.0f}, on {len(os.sched_getaffinity(0))} cores")


if __name__ == "__main__":
    time_peer() if os.environ.get("TRITON_INTERPRET") else main()
