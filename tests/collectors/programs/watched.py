"""Real Triton compiles a kernel and kdbg's edit of it, and Python does what each would. It prints the kernel's output.

With the argument "racy", the edit gives another result. With "rounding", the output is a float, and one step off.
With "idle", the kernel stores what it loaded.
"""

import ctypes
import struct
import sys

import gpu
import numpy
import triton
import triton.language as tl
from triton_kernels import Driver, loaded


@triton.jit
def count_up(x, trips):
    total = tl.load(x)
    for step in range(trips):
        total = total * 2 + step
    tl.store(x, total)


def run(x, trips, buffer=None):
    cell = ctypes.c_int32.from_address(x.data_ptr())
    before = cell.value
    for step in range(trips):
        cell.value = cell.value * (1 if sys.argv[1:] == ["rounding"] else 2) + step
        if buffer:
            # After the count of trips, a record for each: written, the index, and the value.
            ctypes.memmove(buffer, struct.pack("<I", trips), 4)
            ctypes.memmove(buffer + 16 + 32 * step, struct.pack("<qqi", 1, step, cell.value), 20)
    cell.value += 1 if buffer and sys.argv[1:] else 0
    cell.value = before if sys.argv[1:] == ["idle"] else cell.value
    gpu.cuda.standInSpend(11 if buffer else 10)


class WatchedDriver(Driver):
    def __init__(self):
        super().__init__()
        self.kernels = {}
        self.utils.load_binary = self.load_binary

    def load_binary(self, name, cubin, *_):
        kernel = gpu.Kernel(name, cubin, lambda: Driver.work())
        self.kernels[kernel.handle.value] = kernel
        return loaded(kernel.handle.value, spills=2 * len(self.kernels))

    def launcher_cls(self, source, metadata):
        def launch(x, y, z, stream, function, packed, described, enter, leave, *arguments):
            assert len(arguments) == len(source.signature)
            Driver.work = lambda: run(*arguments)
            self.kernels[function](blocks=x, stream=ctypes.c_void_p(stream))

        return launch


if __name__ == "__main__":
    triton.runtime.driver.set_active(WatchedDriver())
    x = gpu.Tensor.of(numpy.ones(4, "float32" if sys.argv[1:] == ["rounding"] else "int32"))
    for blocks in (1, 2, 3):
        count_up[(blocks,)](x, 3)
    print(x.array[0])
