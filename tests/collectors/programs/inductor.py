"""Launches watched.py's kernel as torch.compile does, three times, and then another kernel. It prints their outputs.

With the argument "any device", the first is loaded as one that is compiled once for all ranks.
"""

import gc
import sys
import types
from pathlib import Path

import gpu
import numpy
import stand_in_torch
import triton
import triton.language as tl
import watched
from triton.backends.compiler import GPUTarget


@triton.jit
def other(y):
    tl.store(y, 7)


def body(x, *rest):
    if rest:
        watched.run(x, *rest)
    else:
        x.array[0] = 7


def compiled(function, signature):
    kernel = triton.compile(triton.compiler.ASTSource(function, signature), target=GPUTarget("cuda", 90, 32))
    folder = triton.runtime.cache.get_cache_manager(kernel.hash).cache_dir
    kernel._cubin_path = str(Path(folder, f"{kernel.name}.cubin"))
    return kernel


def launcher_of(kernel, device=0):
    """PyTorch's own code makes the launcher, and replaces it after its first launch where it can."""
    meta = {"device": device, "constants": {}, "signature": kernel.src.signature}
    grid = {"grid_type": "FixedGrid", "fixed_grid": ["blocks", 1, 1], "extra_launcher_args": ["blocks"]}
    static = heuristics.StaticallyLaunchedCudaKernel(kernel)
    launch = heuristics.StaticTritonCompileResult(static, triton.Config({}), meta, grid).make_launcher()
    yield launch
    tuner = types.SimpleNamespace(inductor_meta={}, device_props=types.SimpleNamespace(type="cuda"))
    faster = getattr(heuristics.CachingAutotuner, "_build_fast_launcher", lambda *_: None)(tuner, launch)
    while True:
        yield faster or launch


device = None if sys.argv.pop() == "any device" else 0
counting, storing = compiled(watched.count_up, {"x": "*i32", "trips": "i32"}), compiled(other, {"y": "*i32"})
heuristics = stand_in_torch.install(stand_in_torch.StaticLauncher(body))
heuristics._resolve_load_device = lambda *_: 0
heuristics.config_to_dict = lambda config: {}
x, y = (gpu.Tensor.of(numpy.ones(4, "int32")) for _ in range(2))

for blocks, launch in zip((1, 2, 3), launcher_of(counting, device)):
    launch(x, 3, blocks, stream=0)
del launch
gc.collect()
for blocks, launch in zip((4, 5), launcher_of(storing)):
    launch(y, blocks, stream=0)
print(x.array[0], y.array[0])
