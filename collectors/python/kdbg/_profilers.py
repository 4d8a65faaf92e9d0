"""Lets a profiler that the target starts share CUPTI with the collector.

The collector does that by itself for the copies of CUPTI that are loaded when CUDA starts. These cover a profiler that
starts before CUDA does, or that brings a copy of its own.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _collector, _spool

_NVTX_VARIABLE = "NVTX_INJECTION64_PATH"


def _share_before(owner: Any, function: str, prepare: Callable[..., None] | None = None) -> None:
    original = getattr(owner, function)

    @functools.wraps(original)
    def sharing(*args: Any, **kwargs: Any) -> Any:
        with _spool.harmless("share CUPTI with the program's profiler"):
            if prepare:
                prepare(*args)
            _collector.share_cupti()
        return original(*args, **kwargs)

    setattr(owner, function, sharing)


def _keep_nvtx_after(owner: Any, function: str) -> None:
    """Proton removes the variable when it stops, after which no library's or child's ranges would be recorded."""
    original = getattr(owner, function)

    @functools.wraps(original)
    def keeping(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        finally:
            if _NVTX_VARIABLE in os.environ:
                os.putenv(_NVTX_VARIABLE, os.environ[_NVTX_VARIABLE])

    setattr(owner, function, keeping)


def _load_protons_cupti(*arguments: Any) -> None:
    """Proton would load it and look its functions up in one go, with no moment to redirect them."""
    if "cupti" not in str(arguments[3]):
        return
    bundled = os.path.join(sys.modules["triton"].__path__[0], "backends/nvidia/lib/cupti")
    # Proton's own code may have set the variable, which os.environ does not see.
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    library = os.path.join(os.fsdecode(getenv(b"TRITON_CUPTI_LIB_PATH") or bundled), "libcupti.so")
    if os.path.exists(library):
        ctypes.CDLL(library)


def follow_torch_profiler(module: Any) -> None:
    _share_before(module.profile, "_prepare_trace")


def follow_cuspy(module: Any) -> None:
    """The backend that torch.profiler offers beside Kineto, and that calls CUPTI through ctypes."""
    _share_before(module, "_configure_ctypes")


def follow_proton(_: Any) -> None:
    native = sys.modules["triton._C.libproton"].proton
    _share_before(native, "start", _load_protons_cupti)
    for function in ("finalize", "finalize_all"):
        _keep_nvtx_after(native, function)
