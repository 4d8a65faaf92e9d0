"""Marks the launches that an autotuner makes only to time a configuration."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _collector, _spool
from ._settings import purpose

# In each of Inductor's modules, a class and those of its methods that run kernels on made-up inputs while compiling.
_INDUCTOR_TRIALS = {
    "torch._inductor.select_algorithm": (
        "AlgorithmSelectorCache",
        ("get_inputs", "benchmark_choice", "benchmark_collective_choice"),
    ),
    "torch._inductor.codegen.triton": ("TritonScheduling", ("benchmark_codegened_module", "benchmark_combo_kernel")),
    "torch._inductor.codegen.wrapper": ("PythonWrapperCodegen", ("generate_and_run_autotune_block",)),
}

_thread = threading.local()


def _set_autotuning(autotuning: bool) -> None:
    with _spool.harmless("mark autotune trials"):
        _collector.set_autotuning(autotuning)


def _marking(benchmark: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(benchmark)
    def benchmarking(*args: Any, **kwargs: Any) -> Any:
        was_autotuning = _collector.is_autotuning()
        _set_autotuning(True)
        operations = sys.modules.get("kdbg._torch")
        try:
            with operations.not_following() if operations else contextlib.nullcontext():
                return benchmark(*args, **kwargs)
        finally:
            _set_autotuning(was_autotuning)

    return benchmarking


def _mark_launches_of(owner: Any, method: str) -> None:
    setattr(owner, method, _marking(getattr(owner, method)))


def follow_autotuner(module: Any) -> None:
    _mark_launches_of(module.Autotuner, "_bench")
    if purpose():
        from ._places import note_autotuners

        note_autotuners(module.Autotuner)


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
        for method in ("benchmark_gpu", "benchmark_gpu_with_cuda_graph"):
            if isinstance(owner, type) and method in vars(owner):
                _mark_launches_of(owner, method)


def follow_inductor_trials(module: Any) -> None:
    name, methods = _INDUCTOR_TRIALS[module.__name__]
    owner = getattr(module, name)
    for method in methods:
        if isinstance(original := vars(owner).get(method), classmethod):
            setattr(owner, method, classmethod(_marking(original.__func__)))
        elif original:
            _mark_launches_of(owner, method)
