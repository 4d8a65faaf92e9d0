"""Waits for the target to import the modules that kdbg follows. Until it does, nothing else is loaded."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False  # Importing typing would slow the start of every Python.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, NoReturn

# The target's module, and the module and function of ours that take it once it has run.
_PATCHES = {
    "triton.compiler.compiler": ("_triton", "follow_compiler"),
    "triton.runtime.autotuner": ("_autotune", "follow_autotuner"),
    "triton.runtime.interpreter": ("_triton", "follow_interpreter"),
    "torch._inductor.runtime.static_cuda_launcher": ("_triton", "follow_inductor"),
    "torch._inductor.runtime.static_triton_launcher": ("_triton", "follow_inductor"),
    "torch._inductor.runtime.triton_heuristics": ("_triton", "follow_inductor_launchers"),
    "torch._inductor.runtime.benchmarking": ("_autotune", "follow_inductor_benchmarks"),
    "torch._inductor.select_algorithm": ("_autotune", "follow_inductor_trials"),
    "torch._inductor.codegen.triton": ("_autotune", "follow_inductor_trials"),
    "torch._inductor.codegen.wrapper": ("_autotune", "follow_inductor_trials"),
    "triton": ("_versions", "record"),
    "torch.version": ("_versions", "record"),
    "jax.version": ("_versions", "record"),
    "jax._src.xla_bridge": ("_jax", "follow_backends"),
    "jax._src.compiler": ("_jax", "follow_compiler"),
    "iree.compiler": ("_iree", "follow_tools"),
    "iree._runtime": ("_iree", "follow_tools"),
    "triton.profiler": ("_profilers", "follow_proton"),
    "torch.autograd.profiler": ("_profilers", "follow_torch_profiler"),
    "torch.profiler._cuspy.cupti_python": ("_profilers", "follow_cuspy"),
}
_CALL_PATCHES = {"torch._dynamo.trace_rules": ("_announcer", "hide_from_dynamo")}
_CHECK_PATCHES = {
    "torch.cuda": ("_announcer", "follow_allocator"),
    "torch.testing._comparison": ("_comparisons", "follow_assert_close"),
    "torch.jit._builtins": ("_comparisons", "follow_allclose"),
    "numpy.testing._private.utils": ("_comparisons", "follow_assert_allclose"),
    "_pytest.runner": ("_comparisons", "follow_pytest"),
}


class _ImportWatcher:
    def __init__(self, patches: dict[str, tuple[str, str]]) -> None:
        self._patches = patches
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._patches or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module") and hasattr(spec.loader, "__dict__"):
            _patch_after_loading(name, spec.loader, *self._patches[name])
        return spec


def _patch_after_loading(name: str, loader: Any, ours: str, function: str) -> None:
    execute = loader.exec_module

    def exec_module(module: ModuleType) -> None:
        execute(module)
        if module.__name__ == name:
            from . import _spool

            with _spool.harmless(f"follow {name}"):
                getattr(importlib.import_module(f"kdbg.{ours}"), function)(module)

    loader.exec_module = exec_module


def _flush_before_exit() -> None:
    """The children of multiprocessing leave through os._exit, which runs no exit handler."""
    leave = os._exit

    def _exit(status: int) -> NoReturn:
        try:
            from . import _collector

            _collector.flush_at_exit()
        finally:
            leave(status)

    os._exit = _exit


def install() -> None:
    # Where the CUPTI collector looks, if the target has not loaded a CUPTI of its own.
    os.environ["KDBG_PACKAGES"] = ":".join(path for path in sys.path if path.endswith("-packages"))
    if os.environ.get("KDBG_CHECK_NAN"):
        _PATCHES["torch"] = ("_torch", "follow_operations")
    if os.environ.get("KDBG_PURPOSE"):
        _PATCHES.update(_CALL_PATCHES)
    if os.environ.get("KDBG_PURPOSE") == "check":
        _PATCHES.update(_CHECK_PATCHES)
    sys.meta_path.insert(0, _ImportWatcher(_PATCHES))
    if os.environ.get("KDBG_PURPOSE") == "profile":
        from . import _host

        if _host.start():
            sys.meta_path.insert(0, _ImportWatcher(_host.PATCHES))
    _flush_before_exit()
