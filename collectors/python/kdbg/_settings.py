"""The options of `kdbg capture`, which it passes in the environment, one value to a line."""

from __future__ import annotations

import fnmatch
import os


def listed(variable: str) -> list[str]:
    return os.environ.get(variable, "").splitlines()


def purpose() -> str:
    """The name of the command, if it is `check` or `profile`."""
    return os.environ.get("KDBG_PURPOSE", "")


def chooses(variable: str, kernel: str) -> bool:
    return any(fnmatch.fnmatchcase(kernel, pattern) for pattern in listed(variable))
