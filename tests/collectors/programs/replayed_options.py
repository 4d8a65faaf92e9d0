"""Compiles a kernel with unusual settings, and its TTGIR again as replay does. Prints the settings that were lost.

The argument is more of the recorded metadata, as JSON.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDAOptions

sys.path.append(str(Path(__file__).parents[3] / "core/replay/runner"))
import compiling

UNUSUAL = {"sched4reg": True, "maxnreg": 64, "enable_fp_fusion": False, "ptx_options": "-O2", "min_shared_mem": 4096}


@triton.jit
def square(x):
    at = x + tl.arange(0, 128)
    tl.store(at, tl.load(at) * tl.load(at) + 1)


os.environ.update(DISABLE_MMA_V3="1", DISABLE_LLVM_OPT="disable-lsr")
options = {name: value for name, value in UNUSUAL.items() if hasattr(CUDAOptions, name)}
kernel = triton.compile(triton.compiler.ASTSource(square, {"x": "*fp32"}), GPUTarget("cuda", 90, 32), options)
recorded = json.loads(json.dumps(kernel.metadata._asdict(), default=vars))
del os.environ["DISABLE_MMA_V3"], os.environ["DISABLE_LLVM_OPT"], recorded["hash"]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    compiling.import_triton(folder)
    (folder / "k.ttgir").write_text(kernel.asm["ttgir"])
    variant = {"file": "k.ttgir", "entry": "square", "arch": 90, "metadata": recorded | json.loads(sys.argv[1])}
    variant |= {"keep_stages": False, "log_passes": False}
    assert list(compiling.build_all(folder, {0: variant}, 90, folder, 600)) == [(0, None)]
    replayed = json.loads((folder / "0.json").read_text())
lacking = [key for key, value in recorded.items() if value and replayed.get(key) != value]
print(json.dumps({"lacking": lacking, "left_out": replayed["left_out"]}))
