"""For `kdbg profile`, lets the collector read Python's stacks, and tells it of work that only Python can time."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from . import _spool
from ._spool import Field

_FRAMEWORK_RECORD = 76

PATCHES = {
    "torch": ("_torch_layout", "follow_ops"),
    "triton": ("_host", "note_framework"),
    "jax": ("_host", "note_framework"),
    "triton.compiler.compiler": ("_compilations", "follow_triton"),
    "triton.runtime.build": ("_compilations", "follow_triton_launchers"),
    "torch._dynamo.convert_frame": ("_compilations", "follow_dynamo"),
    "torch._inductor.compile_fx": ("_compilations", "follow_inductor"),
    "jax._src.compiler": ("_compilations", "follow_xla"),
    "triton.runtime.autotuner": ("_tunings", "follow_triton"),
    "torch._inductor.runtime.triton_heuristics": ("_tunings", "follow_inductor"),
    "torch._inductor.select_algorithm": ("_tunings", "follow_inductor_templates"),
    "torch._inductor.scheduler": ("_fusions", "follow_scheduler"),
    "torch._inductor.codecache": ("_fusions", "follow_cache"),
}

_thread = threading.local()


@functools.cache
def collector() -> ctypes.PyDLL:
    """Its functions run with the GIL."""
    library = ctypes.PyDLL(os.environ["CUDA_INJECTION64_PATH"])
    library.kdbgLearnPython.argtypes = (ctypes.py_object,)
    library.kdbgLearnPython.restype = ctypes.c_char_p
    library.kdbgCollectionCallback.restype = ctypes.py_object
    library.kdbgFollowTorch.argtypes = (ctypes.c_char_p, ctypes.py_object)
    library.kdbgFollowTorch.restype = ctypes.c_char_p
    library.kdbgPeek.argtypes = (ctypes.c_uint64, ctypes.c_void_p, ctypes.c_size_t)
    library.kdbgPeek.restype = ctypes.c_size_t
    library.kdbgAddHostEvent.argtypes = (ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t)
    return library


def _learn_frames(marker: object) -> bytes | None:
    failure: bytes | None = collector().kdbgLearnPython(marker)
    return failure


def start() -> bool:
    """Returns whether the collector could be loaded."""
    with _spool.harmless("load the collector, so launches have no op or line"):
        if failure := _learn_frames(object()):
            version = sys.version.split()[0]
            _spool.warn(
                _spool.Kind.LEFT_OUT,
                f"Launches have no line or module, because kdbg cannot read the stacks of Python {version}: "
                f"{failure.decode()}.",
            )
        else:
            gc.callbacks.append(collector().kdbgCollectionCallback())
            atexit.register(collector().kdbgLeavePython)
        return True
    return False


def note_framework(package: ModuleType) -> None:
    """Its lines are not the user's, even if it is not in site-packages."""
    _spool.write(_FRAMEWORK_RECORD, [("folder", os.path.dirname(package.__file__ or ""))])


def now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def add_event(kind: str, start: int, fields: Iterable[Field] = ()) -> None:
    """It has lasted until now, and the calling thread's stack has led to it."""
    data = _spool.encode([("kind", kind), *fields])
    collector().kdbgAddHostEvent(start, data, len(data))


def key_field(name: object, value: object, is_constant: bool = False) -> Field:
    """One thing that a compilation or a tuning is specialised on."""
    return ("key", _spool.encode([("name", name), ("value", str(value)[:200]), ("constant", int(is_constant))]))


class Event:
    """What is learnt of a compilation or a tuning while it runs."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.fields: list[Field] = []
        self.notes: list[Any] = []


def innermost(name: str) -> Event | None:
    """The event of this name that the calling thread is in."""
    return next((event for event in reversed(vars(_thread).get("events", [])) if event.name == name), None)


@contextlib.contextmanager
def timed(kind: str, name: str) -> Iterator[Event]:
    """Records an event, unless it is left with no fields."""
    event, start = Event(name), now()
    events = vars(_thread).setdefault("events", [])
    events.append(event)
    collector().kdbgCountCompilations(1)
    try:
        yield event
    finally:
        collector().kdbgCountCompilations(-1)
        events.pop()
        if event.fields:
            with _spool.harmless(f"record a {kind}"):
                add_event(kind, start, event.fields)


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function with the decorated one, which gets the original first. Does nothing if a release lacks it."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name, None)
        if original is None:
            return

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        is_static = isinstance(vars(owner).get(name), staticmethod)
        setattr(owner, name, staticmethod(replacement) if is_static else replacement)

    return replace
