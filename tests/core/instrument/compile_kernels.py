"""Writes the first IR and the TTGIR of the test kernels, or compiles edited TTGIR to a binary. It needs no GPU.

compile_kernels.py write FOLDER KERNEL:TARGET:STAGES...
compile_kernels.py check FILE.ttgir...
"""

import contextlib
import io
import json
import re
import sys
from pathlib import Path

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend

TESTS = Path(__file__).parents[2]
sys.path += [str(TESTS / "data/hopper"), str(TESTS / "gpu/programs")]

import kernels  # noqa: E402
import watched_kernels  # noqa: E402

MATMUL = {"BM": 128, "BN": 128, "BK": 64}
# name: (kernel, element types of its pointers, constants, warps)
CASES = {
    "matmul": (kernels.matmul, "fp16 fp16 fp16", MATMUL, 4),
    "tma": (kernels.matmul_tma, "fp16 fp16 fp16", {**MATMUL, "WS": False}, 4),
    "specialised": (kernels.matmul_tma, "fp16 fp16 fp16", {**MATMUL, "WS": True}, 4),
    "fp8": (kernels.fp8_blockwise, "fp8e4nv fp8e4nv bf16 fp32 fp32", {**MATMUL, "BK": 128}, 8),
    "attention": (kernels.attention, "fp16 fp16 fp16 fp16", {"D": 64, "BM": 128, "BN": 64}, 4),
    "argmax": (kernels.row_argmax, "fp16 fp16 i32", {"B": 1024}, 4),
    "ragged": (watched_kernels.ragged, "fp32 fp32", {"B": 64}, 2),
    "collatz": (watched_kernels.collatz, "i32 i32", {}, 1),
    "gathered": (watched_kernels.gathered, "fp16 fp16 i32 fp32", {"B": 64}, 4),
    "edges": (watched_kernels.edges, "fp32 fp32", {"B": 16}, 1),
    "triangle": (watched_kernels.triangle, "fp16 fp16 fp32", {"B": 64}, 4),
    "widened": (watched_kernels.widened, "fp16 fp16", {}, 4),
    "guarded": (watched_kernels.guarded, "fp16 fp16 fp16", {"B": 128}, 4),
    "named": (watched_kernels.named, "fp32 fp32 fp32", {"B": 512}, 4),
    "helper": (watched_kernels.in_a_helper, "fp16 fp16 fp32", {"B": 64}, 4),
    "merged": (watched_kernels.merged, "fp16 fp16 fp32", {"B": 32}, 2),
}


def target_named(name):
    return GPUTarget("cuda", int(name), 32) if name.isdigit() else GPUTarget("hip", name, 64)


def write(folder, case):
    name, target_name, stages = case.split(":")
    kernel, pointers, constants, warps = CASES[name]
    types = ["*" + element for element in pointers.split()] + ["i32"] * len(kernel.arg_names)
    signature = {name: "constexpr" if name in constants else kind for name, kind in zip(kernel.arg_names, types)}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature) - len(constants))}
    source = ASTSource(kernel, signature, constants, aligned)

    target = target_named(target_name)
    backend = make_backend(target)
    options = backend.parse_options({"num_stages": int(stages), "num_warps": warps})
    steps = {}
    backend.add_stages(steps, options, source.language)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    module = source.make_ir(
        target, options, backend.get_codegen_implementation(options), backend.get_module_map(), context
    )
    (folder / f"{case}.source").write_text(str(module))
    (folder / f"{case}.ttgir").write_text(str(steps["ttgir"](steps["ttir"](module, {}), {})))


def check(path):
    target = target_named(re.search(r'ttg.target = "\w+:(\w+)"', path.read_text())[1])
    triton.knobs.nvidia.dump_ptxas_log = True
    with contextlib.redirect_stdout(io.StringIO()) as log:
        compiled = triton.compile(str(path), target=target)
    return {"shared": compiled.metadata.shared, "binary_bytes": len(compiled.kernel), "ptxas": log.getvalue()}


if __name__ == "__main__":
    if sys.argv[1] == "write":
        for wanted in sys.argv[3:]:
            write(Path(sys.argv[2]), wanted)
    else:
        print(json.dumps([check(Path(path)) for path in sys.argv[2:]]))
