"""Real Triton compiles these, and the stand-in driver launches them. The first argument names the program to run."""

import ctypes
import sys
import types

import gpu
import kdbg
import numpy
import triton
import triton.language as tl
from gpu import Tensor
from triton.backends.compiler import GPUTarget

NAN = numpy.float16("nan")
# What a GPU's arithmetic gives, which is not what a host writes.
DEVICE_NAN = numpy.uint16(0x7FFF).view("float16")


@triton.jit
def combine(x, BLOCK: tl.constexpr, other, out, factor, count):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * factor + tl.load(other + at), at < count)


def loaded(function, spills):
    """What a driver's load_binary returns. Triton 3.3 asks for no limit on the threads."""
    return (1, function, 40, spills, 1024)[: 4 if triton.__version__.startswith("3.3.") else 5]


class Driver:
    """Triton's view of the stand-in. `work` is what the next launch does."""

    work = None
    stream = None

    def __init__(self):
        self.utils = types.SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 232448},
            load_binary=lambda name, cubin, *_: loaded(gpu.Kernel(name, cubin, lambda: Driver.work()), spills=6),
            unload_module=lambda _: None,
        )

    def launcher_cls(self, source, metadata):
        return lambda x, y, z, stream, kernel, *_: kernel(blocks=x, stream=stream)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return self.stream

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


triton.runtime.driver.set_active(Driver())


def half(*shape, fill=0):
    return Tensor.of(numpy.full(shape, fill, "float16"))


def launch(x, other, out, write):
    Driver.work = lambda: write(out.array)
    combine[(2,)](x, 32, other, out, 0.5, 24)


def writing(where, value):
    return lambda array: array.__setitem__(where, value)


def snapshots():
    whole = Tensor.of(numpy.arange(64, dtype="float16").reshape(4, 16))
    x, other, out = Tensor(whole.array[:, 8:]), half(4, 8), half(4, 8)
    configs = [triton.Config({"BLOCK": block}) for block in (32, 64)]
    tuned = triton.autotune(configs, key=[], do_bench=lambda call, quantiles: (call(), [1.0])[1])(combine)
    for step in range(3):
        Driver.work = lambda step=step: out.array.fill(step + 1)
        tuned[(2,)](x, other=other, out=out, factor=0.5, count=24)
    kdbg.save("reference", numpy.arange(6, dtype=">i4").reshape(2, 3).T)
    kdbg.save("reference", 2.5)
    kdbg.save("words", ["not", "numbers"])


def nans(scene):
    x, mask = half(4, 8, fill=1), half(4, 8, fill="-inf")
    # Neither the mask, nor stale NaNs that a launch leaves in its output, nor NaNs between a view's rows are its fault.
    launch(x, mask, half(4, 8, fill=NAN), writing(slice(0, 2), 1))
    whole = half(4, 16)
    launch(x, mask, Tensor(whole.array[:, :8]), lambda _: whole.array[:, 8:].fill(NAN))
    gpu.Kernel("untyped")(x, ctypes.c_int(1))

    def record(stream):
        Driver.stream = stream
        launch(x, mask, x, writing(..., 1))
        Driver.stream = None

    gpu.Graph(record).replay()

    def overwrite_with_one_nan(array):
        array[...] = 2
        array[3, 5] = DEVICE_NAN

    if scene == "made":
        launch(x, mask, Tensor(half(8, 4, fill=NAN).array.T), overwrite_with_one_nan)
    if scene == "passed on":
        launch(half(4, 8, fill=NAN), mask, half(4, 8), writing(0, DEVICE_NAN))
    if scene != "clean":
        launch(x, mask, half(4, 8), writing(1, DEVICE_NAN))


def tuned_nan():
    """Each trial writes the NaN that the real launch then writes again. Says how often kdbg waited among trials."""
    x, other, out = half(4, 8), half(4, 8), half(4, 8)
    waits = []

    def time_trials(call, quantiles):
        call()  # As Triton's and Inductor's do, to warm up.
        before = gpu.cuda.standInWaits()
        call()
        call()
        waits.append(gpu.cuda.standInWaits() - before)
        return [1.0]

    configs = [triton.Config({"BLOCK": block}) for block in (32, 64)]
    Driver.work = lambda: writing((2, 1), DEVICE_NAN)(out.array)
    triton.autotune(configs, key=[], do_bench=time_trials)(combine)[(2,)](x, other=other, out=out, factor=0.5, count=24)
    print(waits)


def wild_access():
    """The kernel faults unless there is memory where a wrapped 32-bit offset leads. The program never asks."""
    x = half(1 << 20)
    near = gpu.cuda.standInAllocationsNear
    address = ctypes.c_uint64(x.data_ptr())
    own = near(address)
    launch(x, x, x, lambda _: near(address) > own or gpu.cuda.standInFault())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
