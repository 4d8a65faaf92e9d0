"""Compiles kernels that use local memory for different reasons, and prints what ptxas says of each. Needs no GPU."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import get_ptxas


@triton.jit
def rotate(x, out, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    angle = tl.load(x + cells)
    tl.store(out + cells, tl.sin(angle) + tl.cos(angle))


@triton.jit
def rotate_crowded(x, out, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + cells)
    tl.store(out + cells, values * tl.sin(tl.sum(values)))


def build(folder, kernel, pointer, block, **options):
    source = triton.compiler.ASTSource(kernel, {"x": pointer, "out": pointer, "BLOCK": "constexpr"}, {"BLOCK": block})
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for suffix in ("ttgir", "cubin"):
        shutil.copy(compiled.metadata_group[f"{compiled.name}.{suffix}"], folder)
    command = [get_ptxas(90).path, "-v", "-lineinfo", "--gpu-name=sm_90a", compiled.metadata_group[f"{compiled.name}.ptx"], "-o", "/dev/null"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    print(folder.name, re.findall(r"\d+ bytes stack frame.*|Used \d+ registers", log))


if __name__ == "__main__":
    root = Path(sys.argv[1])
    build(root / "sin_f32", rotate, "*fp32", 128)
    build(root / "sin_f64", rotate, "*fp64", 128)
    build(root / "sin_and_spills", rotate_crowded, "*fp32", 4096, maxnreg=24)
