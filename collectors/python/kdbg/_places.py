"""Finds the user's own line and variables among the frames that lead to a launch."""

from __future__ import annotations

import functools
import inspect
import linecache
import sys
import weakref
from collections.abc import Iterator
from itertools import islice
from types import FrameType
from typing import Any

from . import _spool
from ._artefacts import record_source

# Code that torch.compile generates has a name under `torch`, or none.
_FRAMEWORKS = frozenset(
    ("", "kdbg", "torch", "triton", "numpy", "_pytest", "pluggy", "contextlib", "functools", "runpy", "threading")
)
_FRAMES_WITH_VARIABLES = 4
_MOST_ITEMS = 16

_autotuners: weakref.WeakKeyDictionary[Any, tuple[str, int]] = weakref.WeakKeyDictionary()


def _user_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if str(frame.f_globals.get("__name__", "")).partition(".")[0] not in _FRAMEWORKS:
            yield frame
        frame = frame.f_back


def _user_line() -> tuple[str, int] | None:
    frame = next(_user_frames(), None)
    return (frame.f_code.co_filename, frame.f_lineno) if frame else None


@functools.cache
def _encoded(place: tuple[str, int] | None) -> bytes:
    if place is None:
        return b""
    record_source(place[0])
    return _spool.encode([("file", place[0]), ("line", place[1])])


def calling_line() -> bytes:
    """The fields of the innermost line that is not a framework's. Empty if there is none."""
    return _encoded(_user_line())


def _locals_of(frame: FrameType) -> list[tuple[str, Any]]:
    variables = frame.f_locals
    items = list(variables.items())
    # Before Python 3.13 the frame keeps this copy, which would keep alive the tensors that the program deletes.
    is_unshared_copy = type(variables) is dict and sys.getrefcount(variables) == 3 and frame.f_trace is None
    if is_unshared_copy and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        code = frame.f_code
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            variables.pop(name, None)
    return items


def variables_of_type(kinds: tuple[type, ...]) -> Iterator[tuple[str, Any]]:
    """The user's variables, the nearest first, and the items of those that are short lists."""
    frames = list(islice(_user_frames(), _FRAMES_WITH_VARIABLES))
    scopes = [_locals_of(frame) for frame in frames]
    scopes += {id(frame.f_globals): list(frame.f_globals.items()) for frame in frames}.values()
    for scope in scopes:
        for name, value in scope:
            if type(value) in kinds:
                yield name, value
            elif type(value) in (list, tuple) and len(value) <= _MOST_ITEMS:
                yield from ((f"{name}[{at}]", item) for at, item in enumerate(value) if type(item) in kinds)


def note_autotuners(autotuner: Any) -> None:
    construct = autotuner.__init__

    @functools.wraps(construct)
    def constructing(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        with _spool.harmless("find an autotuner's line"):
            if place := _user_line():
                _autotuners[self.base_fn] = place

    autotuner.__init__ = constructing


def autotuner_line(function: Any) -> bytes:
    """The fields of the line that made an autotuner of a kernel's Python function. Empty if none did."""
    if not inspect.isfunction(function) or function not in _autotuners:
        return b""
    # A library's own decorator makes the autotuner somewhere else.
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno
    while (text := linecache.getline(file, line).strip()) and not text.startswith("def "):
        if text.startswith("@") and "autotun" in text.partition("(")[0]:
            return _encoded((file, line))
        line += 1
    return _encoded(_autotuners[function])
