"""Says so when the target starts a profiler of its own, since CUPTI serves only one."""

from __future__ import annotations

import functools
from typing import Any

from . import _spool


def _warn_on_call(owner: Any, function: str, profiler: str) -> None:
    original = getattr(owner, function)

    @functools.wraps(original)
    def warning(*args: Any, **kwargs: Any) -> Any:
        _spool.warn(
            _spool.Kind.DISTURBED, f"The program also starts {profiler}, which sees no GPU work while kdbg has CUPTI."
        )
        return original(*args, **kwargs)

    setattr(owner, function, warning)


def follow_torch_profiler(module: Any) -> None:
    _warn_on_call(module.profile, "_prepare_trace", "torch.profiler")


def follow_proton(module: Any) -> None:
    _warn_on_call(module, "start", "Proton")
