"""Programs whose Triton launches `kdbg check` records. The first argument names the one to run."""

import ctypes
import os
import sys
import threading
import types
import weakref

import gpu
import numpy
import pytest
import triton
import triton.language as tl
from kdbg import _announcer
from triton_kernels import DEVICE_NAN, NAN, Driver, combine, half, launch, writing

allocator = ctypes.CDLL(os.path.join(os.path.dirname(os.environ["KDBG_CUPTI"]), "torch", "libc10_cuda.so"))
_announcer.follow_allocator(None)
ARENA = gpu.Tensor.of(numpy.zeros(1 << 20, "uint8")).array
ELEMENTWISE = "_ZN2at6native29vectorized_elementwise_kernelILi4EEEviPcS2_"
LIBRARY = "nvjet_tst_64x8"


class Block(gpu.Tensor):
    """A tensor that PyTorch's allocator has handed out, without values."""

    used = 0

    def __init__(self, cells=32, dtype="float16", at=None):
        self.bytes = cells * numpy.dtype(dtype).itemsize
        if at is None:
            at, Block.used = Block.used, Block.used + 512
        super().__init__(ARENA[at : at + self.bytes].view(dtype))
        allocator.standInReportBlock(ctypes.c_void_p(self.data_ptr()), ctypes.c_int64(512))

    def untyped_storage(self):
        return types.SimpleNamespace(data_ptr=self.data_ptr, nbytes=lambda: self.bytes)

    def free(self):
        allocator.standInReportBlock(ctypes.c_void_p(self.data_ptr()), ctypes.c_int64(-512))


@triton.jit
def gather(table, rows, codes, out, seed):
    at = tl.arange(0, 4)
    tl.store(out + at, tl.load(table + tl.load(rows + at)) * tl.load(codes + at) + seed)


def run(x, out, count=24, factor=0.5, blocks=2, work=lambda: None):
    Driver.work = work
    combine[(blocks,)](x, 32, x, out, factor, count)


def address(tensor, offset=0):
    return ctypes.c_uint64(tensor.data_ptr() + offset)


def alike():
    """Says how often the program was made to wait."""
    whole, out = half(4, 16, fill=1), half(4, 8)
    x = gpu.Tensor(whole.array[:, 8:])
    for step in range(5):
        run(x, half(4, 8), factor=step / 8, work=lambda: None)
    run(x, out, count=20)
    run(x, out, blocks=3)
    run(out, out)
    run(half(4, 8), out)
    os.environ["PYTEST_CURRENT_TEST"] = "test_a.py::test_b[1 (x)] (call)"
    thread = threading.Thread(target=lambda: run(x, out, count=21))
    thread.start()
    thread.join()

    def record(stream):
        Driver.stream = stream
        run(x, out, count=22)
        Driver.stream = None

    graph = gpu.Graph(record)
    graph.replay()
    graph.replay()
    print(gpu.cuda.standInWaits())


def indices(steps):
    table, out = half(8), half(4)
    rows, codes = (gpu.Tensor.of(numpy.zeros(4, dtype)) for dtype in ("int32", "int8"))
    Driver.work = lambda: None
    for step in range(int(steps)):
        rows.array[1] = 99 if step == 50 else step % 2 if step < 60 else step
        codes.array[0] = step % 100
        gather[(1,)](table, rows, codes, out, 16 * step + 2)


def budget():
    """For a budget of 1 MiB. The third kernel comes after a huge launch and after hundreds of shapes."""
    run(half(1 << 20), half(1 << 20))
    for cells in range(1, 300):
        x = half(1024 + cells, fill=cells)
        run(x, x, count=25)
    indices(1)


def nans():
    """Launches are told apart by their `count`. The first loop uses up the time for keeping recent launches."""
    x, out = half(32, fill=1), half(32)
    for _ in range(1200):
        run(x, out)
    scenes = {
        18: (x, half(32, fill=NAN), writing(slice(0, 8), 2)),
        19: (half(32, fill=NAN), half(32), writing(3, DEVICE_NAN)),
        20: (x, half(32), writing(5, DEVICE_NAN)),
    }
    for count, (source, target, write) in scenes.items():
        run(source, target, count, work=lambda target=target, write=write: write(target.array))


def faulting():
    x, out = half(32, fill=1), half(32)
    for step in range(5):
        x.array[0] = step
        run(x, out, work=gpu.cuda.standInFault if step == 4 else lambda: None)
    gpu.cuda.cuCtxSynchronize()
    os.abort()


def freshness():
    """Each launch's `count` says what has happened to its output."""
    x, elementwise, library = half(32), gpu.Kernel(ELEMENTWISE), gpu.Kernel(LIBRARY)
    custom, cells = gpu.Kernel("custom"), ctypes.c_int(32)
    graph = gpu.Graph(lambda stream: custom(cells, stream=stream))
    host = numpy.zeros(32, "float16")

    def copy(target, source, size=64):
        gpu.cuda.cuMemcpyAsync(target, source, ctypes.c_size_t(size), None)

    happenings = {
        2: lambda out: None,
        3: lambda out: elementwise(cells, Block(), x),
        4: lambda out: run(x, out, 99),
        5: lambda out: (run(x, out, 99), library(Block())),
        6: lambda out: run(out, Block(), 99),
        20: lambda out: elementwise(cells, address(out, 8), x),
        21: lambda out: copy(address(out), ctypes.c_uint64(host.ctypes.data)),
        22: lambda out: gpu.cuda.cuMemsetD8Async(address(out, 2), 0, ctypes.c_size_t(2), None),
        23: lambda out: library(x),
        24: lambda out: (run(x, out, 99), custom(cells)),
        25: lambda out: graph.replay(),
        26: lambda out: [run(x, out, 99) for _ in range(20)],
    }
    for count, happen in happenings.items():
        out = Block()
        happen(out)
        run(x, out, count)

    def capture(stream):
        Block(at=1 << 19).free()

    gpu.Graph(capture)
    run(x, Block(at=1 << 19), 27)

    readers = {
        40: lambda out: copy(ctypes.c_uint64(host.ctypes.data), address(out)),
        41: lambda out: elementwise(cells, Block(), out),
        50: lambda out: copy(ctypes.c_uint64(host.ctypes.data), address(out), 32),
        51: lambda out: elementwise(ctypes.c_int(16), Block(), out),
        52: lambda out: (elementwise(cells, out, x), elementwise(cells, Block(), out)),
    }
    for count, read in readers.items():
        out = Block()
        run(x, out, count)
        read(out)


def steady(steps):
    """Each step reads what the last has written, as a recurrent network does."""
    state = Block(at=0)
    for step in range(int(steps)):
        following = Block(at=512 * (1 - step % 2))
        run(state, following, factor=1 / (step + 1))
        state.free()
        state = following


def neighbours():
    x, out, bias, _unnamed = Block(), Block(), Block(), Block().data_ptr()
    run(x, out)
    remains = weakref.ref(bias)
    del bias
    print("freed" if remains() is None else "kept alive")


def tuned(reset):
    x, out = half(32, fill=1), half(32)
    configs = [triton.Config({"BLOCK": block}) for block in (32, 64)]
    hook = (lambda *_, **__: out.array.fill(0)) if reset == "reset" else None
    kernel = triton.autotune(
        configs, key=[], pre_hook=hook, do_bench=lambda call, quantiles: (call(), call(), [1.0])[2]
    )
    Driver.work = lambda: numpy.add(out.array, 1, out=out.array)
    kernel(combine)[(2,)](x, other=x, out=out, factor=0.5, count=24)


def chain():
    """Six launches, of which the last has the result."""
    values = half(4, 8, fill=1)
    for _ in range(6):
        values = (lambda x, out: launch(x, x, out, writing(..., x.array + 1)) or out)(values, half(4, 8))
    return values.array


def compared(handling):
    expected = numpy.full((4, 8), 7, "float16")
    numpy.testing.assert_allclose(chain(), expected)
    expected[2, 5] = 8
    try:
        numpy.testing.assert_allclose(chain(), expected, rtol=0.01)
    except AssertionError:
        sys.exit(0 if handling == "caught" else 1)


def compared_late():
    """By the end, launches are no longer copied. `changed` is overwritten before the comparison."""
    x, out, changed = Block(), Block(), Block()
    for step in range(1200):
        run(x, out, work=lambda step=step: out.array.fill(step))
    run(changed, Block(), 25)
    gpu.cuda.cuMemsetD8Async(address(changed), 1, ctypes.c_size_t(2), None)
    with pytest.raises(AssertionError):
        numpy.testing.assert_allclose(out.array, 0)


def test_passes():
    with pytest.raises(AssertionError):
        numpy.testing.assert_allclose(chain(), 0)


@pytest.mark.xfail
def test_is_known_to_fail():
    numpy.testing.assert_allclose(chain(), 2)


def test_fails():
    numpy.testing.assert_allclose(chain(), 1)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
