"""Writes launches with the outputs that NumPy computes, and prints them as JSON.

write_cases.py FOLDER random SEED COUNT
write_cases.py FOLDER pipelined TARGET...
"""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from random_kernels import RandomKernel
from triton_stages import stages_of

FOLDER = Path(sys.argv[1])


def case(name, stages, grid, arguments, expected, is_exact=False):
    """`expected` has the outputs by their positions among the arguments."""

    def saved(label, data):
        (FOLDER / f"{name}.{label}").write_bytes(data)
        return str(FOLDER / f"{name}.{label}")

    def described(label, value):
        if isinstance(value, int):
            return value
        return {"type": value.dtype.name, "shape": value.shape, "file": saved(label, value.tobytes())}

    return {
        "name": name,
        "stages": [saved(stage, text.encode()) for stage, text in stages.items()],
        "grid": grid,
        "arguments": [described(f"in{position}", value) for position, value in enumerate(arguments)],
        "expected": [[position, described(f"out{position}", value)] for position, value in expected.items()],
        "exact": is_exact,
    }


def random_cases(seed, count):
    random = np.random.default_rng(int(seed))
    kernels = [RandomKernel(f"random_{number}", random, number % 4 != 3) for number in range(int(count))]
    path = FOLDER / "kernels.py"
    path.write_text("import triton\nimport triton.language as tl\n" + "".join(kernel.source() for kernel in kernels))
    compiled = runpy.run_path(str(path))
    for kernel in kernels:
        outputs = kernel.outputs()
        arguments = [kernel.floats, kernel.integers, *map(np.zeros_like, outputs)]
        arguments += [kernel.height, kernel.width, kernel.trips]
        stages = stages_of(compiled[kernel.name], kernel.signature, {})
        yield case(kernel.name, stages, kernel.grid, arguments, dict(enumerate(outputs, 2)), kernel.is_exact)


@triton.jit
def pointer_matmul(a, b, c, M, N, K):
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((128, 64), tl.float32)
    for start in range(0, K, 32):
        terms = start + tl.arange(0, 32)
        left = tl.load(a + rows % M * K + terms[None, :], terms[None, :] < K, 0)
        right = tl.load(b + terms[:, None] * N + columns, (terms[:, None] < K) & (columns < N), 0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def descriptor_matmul(a, b, c, M, N, K, SPECIALISE: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [128, 32])
    right = tl.make_tensor_descriptor(b, [K, N], [N, 1], [32, 64])
    out = tl.make_tensor_descriptor(c, [M, N], [N, 1], [128, 64])
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 64
    total = tl.zeros((128, 64), tl.float32)
    for start in tl.range(0, K, 32, warp_specialize=SPECIALISE):
        total = tl.dot(left.load([row, start]), right.load([start, column]), total)
    out.store([row, column], total)


def pipelined_cases(*targets):
    random = np.random.default_rng(0)
    sizes = height, width, depth = 144, 80, 208
    a, b = (random.normal(size=shape).astype(np.float16) for shape in ((height, depth), (depth, width)))
    product = (a.astype(float) @ b.astype(float)).astype(np.float32)
    kernels = [("pointers", pointer_matmul, {}, targets)]
    if hasattr(tl, "make_tensor_descriptor"):
        kernels.append(("descriptors", descriptor_matmul, {"SPECIALISE": False}, targets))
        kernels.append(("specialised", descriptor_matmul, {"SPECIALISE": True}, {"100"} & set(targets)))
    for name, kernel, constants, chosen in kernels:
        for target in chosen:
            signature = "*fp16 *fp16 *fp32 i32 i32 i32"
            stages = stages_of(kernel, signature, constants, target, num_stages=3, aligned="MNK")
            yield case(f"{name}_{target}", stages, [2, 2, 1], [a, b, np.zeros_like(product), *sizes], {2: product})


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        print(json.dumps(list(globals()[f"{sys.argv[2]}_cases"](*sys.argv[3:]))))
