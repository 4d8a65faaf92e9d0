"""Marks the launches that an autotuner makes only to time a configuration."""

from __future__ import annotations

import functools
import threading
from typing import Any

from . import _collector, _spool

_thread = threading.local()


def _set_autotuning(autotuning: bool) -> None:
    with _spool.harmless("mark autotune trials"):
        _collector.set_autotuning(autotuning)


def _mark_launches_of(owner: Any, method: str) -> None:
    benchmark = getattr(owner, method)

    @functools.wraps(benchmark)
    def benchmarking(*args: Any, **kwargs: Any) -> Any:
        was_autotuning = _collector.is_autotuning()
        _set_autotuning(True)
        try:
            return benchmark(*args, **kwargs)
        finally:
            _set_autotuning(was_autotuning)

    setattr(owner, method, benchmarking)


def follow_autotuner(module: Any) -> None:
    _mark_launches_of(module.Autotuner, "_bench")


def follow_inductor_autotuner(module: Any) -> None:
    _mark_launches_of(module.CachingAutotuner, "bench")
    # From a warm cache, only this knows the configuration of the binary that it loads.
    if result := getattr(module, "StaticTritonCompileResult", None):
        make_launcher = result.make_launcher

        @functools.wraps(make_launcher)
        def making(self: Any, *args: Any, **kwargs: Any) -> Any:
            _thread.config = getattr(self, "config", None)
            try:
                return make_launcher(self, *args, **kwargs)
            finally:
                _thread.config = None

        result.make_launcher = making


def constants_being_loaded() -> dict[str, Any] | None:
    """The tuned values of the kernel that torch.compile is loading on this thread."""
    return getattr(getattr(_thread, "config", None), "kwargs", None)


def follow_inductor_benchmarks(module: Any) -> None:
    """With these, torch.compile chooses among matmul templates, paddings and fusions."""
    for owner in list(vars(module).values()):
        if isinstance(owner, type) and "benchmark_gpu" in vars(owner):
            _mark_launches_of(owner, "benchmark_gpu")
