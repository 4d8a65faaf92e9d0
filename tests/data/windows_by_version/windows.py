"""Writes the .source and .ttgir files here, named after the Triton that runs it:   python windows.py"""

from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def add_tiles(columns, tiles, B: tl.constexpr):
    total = tl.zeros((B, B), tl.float32)
    for _ in range(0, columns, B):
        total += tl.load(tiles, boundary_check=(0, 1), padding_option="zero")
        tiles = tl.advance(tiles, (0, B))
    return total


@triton.jit
def windows(x, out, bias, scale, rows, columns, B: tl.constexpr):
    block = tl.make_block_ptr(x, (rows, columns), (columns, 1), (tl.program_id(0) * B, 0), (B, B), (1, 0))
    results = tl.make_block_ptr(
        out, (rows, B), (B, 1), (tl.program_id(0) * B, 0), (B, B), (1, 0)
    )
    summed = add_tiles(columns, block, B)
    tl.store(results, summed * scale.load([0, 0]) + bias.load([0, 0]), boundary_check=(0,))


types = ["*fp32", "*fp32", "tensordesc<fp32[32, 32]>", "tensordesc<fp16[32, 32]>", "i32", "i32", "constexpr"]
source = triton.compiler.ASTSource(windows, dict(zip(windows.arg_names, types)), {"B": 32})
kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32))
folder = Path(__file__).resolve().parent
for stage in ("source", "ttgir"):
    text = kernel.asm[stage].replace(f"{folder}/", "").replace(str(Path(triton.__file__).parents[1]), "")
    (folder / f"{triton.__version__[:3]}.{stage}").write_text(text)
