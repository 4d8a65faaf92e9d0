"""The few calls of the CUDA driver that watches and probes need, whichever framework the target uses."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_float, c_size_t, c_uint64, c_void_p


class CudaError(RuntimeError):
    pass


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        name = c_char_p()
        _driver().cuGetErrorName(status, byref(name))
        raise CudaError(f"{function} gave {name.value.decode() if name.value else status}")


def current_context() -> int | None:
    context = c_void_p()
    _call("cuCtxGetCurrent", byref(context))
    return context.value


@contextlib.contextmanager
def memory(size: int) -> Iterator[int]:
    address = c_uint64()
    _call("cuMemAlloc_v2", byref(address), c_size_t(size))
    try:
        yield address.value
    finally:
        _driver().cuMemFree_v2(address)


def allocation_around(address: int) -> range:
    base, size = c_uint64(), c_size_t()
    _call("cuMemGetAddressRange_v2", byref(base), byref(size), c_uint64(address))
    return range(base.value, base.value + size.value)


class Stream:
    def __init__(self, handle: int | None) -> None:
        self.handle = handle or 0
        self._pointer = c_void_p(handle)

    def wait(self) -> None:
        _call("cuStreamSynchronize", self._pointer)

    def zero(self, address: int, size: int) -> None:
        _call("cuMemsetD8Async", c_uint64(address), 0, c_size_t(size), self._pointer)

    def copy(self, destination: int, source: int, size: int) -> None:
        _call("cuMemcpyAsync", c_uint64(destination), c_uint64(source), c_size_t(size), self._pointer)

    def download(self, address: int, size: int) -> bytes:
        host = ctypes.create_string_buffer(size)
        if size > 0:
            self.copy(ctypes.addressof(host), address, size)
            self.wait()
        return host.raw

    def pause(self, microseconds: int) -> None:
        """What is queued meanwhile then runs without gaps, however slowly Python launches it."""
        _call("cuLaunchHostFunc", self._pointer, ctypes.CDLL(None).usleep, c_void_p(microseconds))


class Stopwatch:
    """Times the work that is queued on a stream inside `running()`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = c_void_p(stream.handle)
        self._events = (c_void_p(), c_void_p())
        for event in self._events:
            _call("cuEventCreate", byref(event), 0)

    def close(self) -> None:
        for event in self._events:
            _driver().cuEventDestroy_v2(event)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        _call("cuEventRecord", self._events[0], self._stream)
        yield
        _call("cuEventRecord", self._events[1], self._stream)

    def seconds(self) -> float:
        milliseconds = c_float()
        _call("cuEventSynchronize", self._events[1])
        _call("cuEventElapsedTime", byref(milliseconds), *self._events)
        return milliseconds.value / 1000
