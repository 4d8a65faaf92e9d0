"""Calls into the collectors, which the GPU's driver or its loader brings into this process."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Iterable, Iterator

from ._spool import Field, encode

_path = os.environ.get("CUDA_INJECTION64_PATH", "")
_thread = threading.local()


@functools.cache
def _library() -> ctypes.CDLL:
    # Loading it before the driver does is harmless: it does nothing until the driver starts it.
    library = ctypes.CDLL(_path)
    library.kdbgAddReadings.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
    library.kdbgStreamForInstruments.restype = ctypes.c_void_p
    return library


@functools.cache
def _collectors() -> list[ctypes.CDLL]:
    """Either may be the one that sees the next launch."""
    libraries = [_library()]
    if "libkdbg_level_zero" in os.environ.get("LD_PRELOAD", ""):
        libraries.append(ctypes.CDLL(os.path.join(os.path.dirname(_path), "libkdbg_level_zero.so")))
    for library in libraries:
        for function in (library.kdbgBeginOperation, library.kdbgEndOperation):
            function.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
    return libraries


@functools.cache
def call_recorder() -> ctypes.PyDLL:
    """The functions of collectors/cupti/calls/calls_entry.cpp. Python's lock stays held, which is quicker."""
    library = ctypes.PyDLL(_path)
    for function in (library.kdbgDeclareKernel, library.kdbgAddContext, library.kdbgAddFailedComparison):
        function.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
    library.kdbgDeclareKernel.restype = ctypes.c_void_p
    library.kdbgHasRoomFor.argtypes = (ctypes.c_size_t,)
    return library


def begin_operation(description: Iterable[Field]) -> None:
    data = encode(description)
    for library in _collectors():
        library.kdbgBeginOperation(data, len(data))


def end_operation(results: Iterable[Field]) -> None:
    data = encode(results)
    for library in _collectors():
        library.kdbgEndOperation(data, len(data))


def is_autotuning() -> bool:
    return getattr(_thread, "is_autotuning", False)


def current_trial() -> object | None:
    """Stays the same while an autotuner times one configuration."""
    return getattr(_thread, "trial", None)


def set_autotuning(autotuning: bool) -> None:
    _thread.is_autotuning = autotuning
    _thread.trial = object() if autotuning else None
    for library in _collectors():
        library.kdbgSetAutotuning(int(autotuning))


def stream_for_instruments(context: int) -> int | None:
    """A stream whose work is not recorded. None while paused, in an autotune trial, or during a graph's capture."""
    stream: int | None = _library().kdbgStreamForInstruments(ctypes.c_void_p(context))
    return stream


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """What this thread launches meanwhile is not the target's."""
    for library in _collectors():
        library.kdbgSetAside(1)
    try:
        yield
    finally:
        for library in _collectors():
            library.kdbgSetAside(0)


@contextlib.contextmanager
def standing_in(function: int, flags: int) -> Iterator[None]:
    """This thread's next launch counts as one of `function`, and gets the flags."""
    _library().kdbgStandIn(ctypes.c_void_p(function), flags)
    try:
        yield
    finally:
        _library().kdbgStandIn(None, 0)


@contextlib.contextmanager
def standing_in_on_level_zero(binary: bytes, flags: int) -> Iterator[None]:
    """The same where the function's handle is not known, but its binary is."""
    libraries = _collectors()[1:]
    for library in libraries:
        library.kdbgStandInForBinary(binary, ctypes.c_size_t(len(binary)), flags)
    try:
        yield
    finally:
        for library in libraries:
            library.kdbgStandInForBinary(b"", ctypes.c_size_t(0), 0)


def add_readings(fields: Iterable[Field]) -> bool:
    """Ties them to that launch. Returns whether the budget had room."""
    data = encode(fields)
    return bool(_library().kdbgAddReadings(data, len(data)))


def share_cupti() -> None:
    """Redirects the copies of CUPTI that are loaded now, so that a profiler's calls to them reach the collector."""
    _library().kdbgShareCupti()


def flush_at_exit() -> None:
    for library in _collectors():
        library.kdbgFlushAtExit()
