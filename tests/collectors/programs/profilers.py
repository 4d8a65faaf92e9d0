"""Programs that run a profiler of their own. The first argument names the one to run."""

import ctypes
import json
import os
import sys
import tempfile

PROFILER = "libstand_in_profiler.so"


def linked(loads, subscribes):
    """Two sessions of a profiler that links CUPTI, with launches before, between and after them."""
    subscribes = int(subscribes)
    if loads != "after CUDA":
        profiler = ctypes.CDLL(PROFILER, os.RTLD_LAZY if loads == "lazily" else os.RTLD_NOW)
    import gpu

    profiler = ctypes.CDLL(PROFILER)
    kernel = gpu.Kernel("busy")
    kernel(blocks=1)
    for grids in ((2, 3, 4), (6,)):
        assert profiler.profilerStart(subscribes) == 0
        for blocks in grids:
            kernel(blocks=blocks)
        gpu.cuda.cuMemsetD8Async(gpu.allocate(8), 0, ctypes.c_size_t(8), None)
        profiler.profilerStop(subscribes)
        kernel(blocks=grids[-1] + 1)


def before_cuda():
    """The hook knows PyTorch's profiler only by its name."""
    profiler = ctypes.CDLL(PROFILER)
    with tempfile.TemporaryDirectory() as folder:
        os.makedirs(f"{folder}/torch/autograd")
        with open(f"{folder}/torch/autograd/profiler.py", "w") as file:
            file.write("class profile: _prepare_trace = lambda _, start: start(1)")
        sys.path.insert(0, folder)
        from torch.autograd.profiler import profile
    assert profile()._prepare_trace(profiler.profilerStart) == 0
    import gpu

    gpu.Kernel("busy")(blocks=2)
    profiler.profilerStop(0)


def in_ranges():
    import gpu
    import nvtx

    profiler, kernel = ctypes.CDLL(PROFILER), gpu.Kernel("busy")
    profiler.profilerStart(0)
    kernel(blocks=1)
    with nvtx.pushed("chosen"):
        kernel(blocks=2)
    kernel(blocks=3)
    profiler.profilerStop(0)
    with nvtx.pushed("chosen"):
        kernel(blocks=4)


def never_stopped():
    import gpu

    profiler, kernel = ctypes.CDLL(PROFILER), gpu.Kernel("busy")
    profiler.profilerStart(1)
    profiler.profilerDestroy()
    kernel()


def long_session():
    import gpu

    profiler, kernel = ctypes.CDLL(PROFILER), gpu.Kernel("busy")
    profiler.profilerStart(0)
    for _ in range(10_000):
        gpu.cuda.cuLaunchKernel(kernel.handle, 1, 1, 1, 128, 1, 1, 0, None, None, None)
    profiler.profilerStop(0)


def exclusive():
    """A subscriber of the newer kind, such as torch.profiler's Cuspy."""
    import gpu

    cupti, kernel = ctypes.CDLL("libcupti.so.13"), gpu.Kernel("busy")
    calls = []
    callback = ctypes.CFUNCTYPE(None)(lambda: calls.append(None))
    kernel(blocks=1)
    assert cupti.cuptiSubscribe_v2(ctypes.byref(ctypes.c_void_p()), callback, None, None) == 0
    cupti.cuptiEnableDomain(1, None, 1)
    kernel(blocks=2)
    cupti.cuptiUnsubscribe(None)
    cupti.cuptiFinalize()
    for blocks in range(3, 8):
        kernel(blocks=blocks)
    print(len(calls), "callbacks")


def proton():
    """The real Proton, with the real CUPTI that it brings."""
    import gpu
    import nvtx
    import triton.profiler

    kernel = gpu.Kernel("busy")
    kernel(blocks=1)
    with tempfile.TemporaryDirectory() as folder:
        triton.profiler.start(f"{folder}/run", backend="cupti")
        with nvtx.pushed("step"):
            kernel(blocks=2)
            kernel(blocks=3)
        triton.profiler.finalize()
        kernel(blocks=4)
        with open(f"{folder}/run.hatchet") as file:
            (step,) = json.load(file)[0]["children"]
    (busy,) = step["children"]
    print(
        step["frame"]["name"], busy["frame"]["name"], busy["metrics"]["count"], busy["metrics"]["time (ns)"], flush=True
    )
    os.system("test -n \"$NVTX_INJECTION64_PATH\" || echo 'NVTX is no longer followed'")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
