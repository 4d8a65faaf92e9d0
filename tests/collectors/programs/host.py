"""Programs for `kdbg profile`. The first argument names the one to run. It needs no package, so any Python runs it.

Each launch has a grid of its own, and prints that with the stack that Python itself reports.
"""

import asyncio
import ctypes
import gc
import itertools
import json
import os
import sys
import threading
import time
import traceback
from ctypes import byref, c_size_t, c_uint64, c_void_p

if sys.argv[1].startswith("torch"):
    import torch  # First, or it would be linked to the stand-in CUPTI.

cuda = ctypes.CDLL("libcuda.so.1")
cuda.standInLazyKernel.restype = c_void_p
cuda.cuInit(0)
kernel = c_void_p(cuda.standInLazyKernel(b"not a cubin", b"work"))
grids = itertools.count(1)


def reported(grid):
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_stack()[:-1]]
    print(json.dumps([grid, frames]), flush=True)
    return grid


def launch(stream=None):
    cuda.cuLaunchKernel(kernel, reported(next(grids)), 1, 1, 128, 1, 1, 0, stream, None, None)


class Größe:
    def __init__(self):
        launch()


def stacks():
    def numbers():
        launch()
        yield 1
        launch()

    async def waiting():
        await asyncio.sleep(0)
        launch()

    def recurse(depth):
        return recurse(depth - 1) if depth else launch()

    list(numbers())
    asyncio.run(waiting())
    recurse(300)
    sorted([1], key=lambda _: launch())
    for _ in range(100):  # Python specialises a call that is made often.
        Größe()
    for number in range(20):  # Each of these is likely to get the address of the last.
        exec(compile("\n" * number + "launch()", f"/made/é{number}.py", "exec"))
    threads = [threading.Thread(target=launch) for _ in range(3)]
    for thread in threads:
        thread.start()
        thread.join()
    if (child := os.fork()) == 0:
        exec("gc.collect()")
        os._exit(0)
    os.waitpid(child, 0)
    launch()


def graph():
    stream, handle, executable = c_void_p(), c_void_p(), c_void_p()
    cuda.cuStreamCreate(byref(stream), 0)
    cuda.cuStreamBeginCapture_v2(stream, 0)
    launch(stream)
    launch(stream)
    cuda.cuStreamEndCapture(stream, byref(handle))
    cuda.cuGraphInstantiateWithFlags(byref(executable), handle, c_uint64(0))
    cuda.cuGraphLaunch(executable, stream)  # replay


def pauses():
    address = c_uint64()
    cuda.cuMemAlloc_v2(byref(address), c_size_t(64))  # allocate
    cuda.cuMemcpyAsync(address, ctypes.create_string_buffer(64), c_size_t(64), None)  # pageable
    cuda.cuMemcpyAsync(address, c_uint64(address.value + 32), c_size_t(32), None)  # on the device
    launch()
    time.sleep(0.2)  # sleep
    launch()
    sum(range(10_000_000))  # keeps the GIL
    launch()
    cuda.cuCtxSynchronize()  # wait
    garbage = [[] for _ in range(200_000)]
    gc.collect()  # collect
    del garbage


def torch_ops():
    """A PyTorch for the CPU will do, since its matmul is replaced by one that launches."""

    def multiply(left, right):
        launch()
        launch()
        return (left.unsqueeze(2) * right.unsqueeze(0)).sum(1)

    library = torch.library.Library("aten", "IMPL")
    library.impl("mm", multiply, "CPU")

    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.up = torch.nn.Linear(8, 16, bias=False, dtype=torch.bfloat16)

        def forward(self, x):
            return self.up(x)  # forward

    model = torch.nn.Sequential(Block())
    model(torch.ones(2, 3, 8, dtype=torch.bfloat16)).sum().backward()
    thread = threading.Thread(target=Block(), args=[torch.ones(5, 8, dtype=torch.bfloat16)])
    thread.start()
    thread.join()


def torch_compiled():
    def multiply(left, right, *, out):
        launch()
        return out.copy_((left.unsqueeze(2) * right.unsqueeze(0)).sum(1))

    library = torch.library.Library("aten", "IMPL")
    library.impl("mm.out", multiply, "CPU")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.ModuleList(torch.nn.Linear(8, 8, bias=False) for _ in range(2))

        def forward(self, x):
            x = self.layers[0](x)  # first
            return self.layers[1](x)  # second

    torch.compile(Net())(torch.ones(4, 8)).sum().backward()


globals()[sys.argv[1]]()
