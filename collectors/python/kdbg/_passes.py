"""Gets a Triton kernel's IR before each pass, by compiling it once more.

That happens in a forked child. Its environment, standard error and cache folder are its own, so the log is the same
whether or not the kernel was cached, and neither the user's cache nor their other threads see any of it.
"""

from __future__ import annotations

import contextlib
import os
import posix
import signal
import sys
import tempfile
import warnings
from typing import Any

from . import _spool
from ._artefacts import compiler_options

_LONGEST_COMPILE_SECONDS = 600


def _outcome(kernel: Any) -> bytes:
    """What the passes led to. Not the binary: Triton 3.3 gives LLVM other pointer sizes after its first compilation."""
    outcome: bytes = kernel.asm["ttgir"].encode() if "ttgir" in kernel.asm else kernel.kernel
    return outcome


def _compile_with_dumps(kernel: Any, folder: str) -> None:
    # A lock that another thread held at the fork is never released.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST_COMPILE_SECONDS)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_CREAT, 0o600), 2)
    for variable in ("KDBG_PASSES", "MLIR_DUMP_PATH", "TRITON_KERNEL_DUMP", "TRITON_CACHE_MANAGER"):
        os.environ.pop(variable, None)
    os.environ.update(MLIR_ENABLE_DUMP="1", TRITON_CACHE_DIR=folder)

    triton = sys.modules["triton"]
    if hasattr(triton, "knobs"):
        triton.knobs.cache.dir = folder
        triton.knobs.cache.manager_class = None
        triton.knobs.compilation.listener = None
    # The copy must not be recorded as a kernel of the target's.
    compiler = sys.modules["triton.compiler.compiler"]
    compiler.CompiledKernel.__init__ = compiler.CompiledKernel.__init__.__wrapped__

    options = compiler_options(kernel.metadata._asdict())
    source = getattr(kernel.src, "path", kernel.src)
    again = compiler.compile(source, target=kernel.metadata.target, options=options)
    with open(os.path.join(folder, "outcome"), "wb") as file:
        file.write(_outcome(again))


def log_of(kernel: Any) -> bytes:
    with tempfile.TemporaryDirectory(dir=os.environ["KDBG_SPOOL"], prefix=".passes-") as folder:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About forking a process that has threads.
            child = os.fork()
        if child == 0:
            try:
                _compile_with_dumps(kernel, folder)
            finally:
                posix._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)

        if not os.path.exists(os.path.join(folder, "outcome")):
            raise RuntimeError("compiling it again failed")
        with open(os.path.join(folder, "outcome"), "rb") as file:
            if file.read() != _outcome(kernel):
                _spool.warn(
                    _spool.Kind.OPTION_UNMET,
                    f"Compiling {kernel.name} again for its passes gave other IR than the one that ran, so the "
                    "log may differ from it. Its source file may have moved or changed since Triton cached it.",
                )
        with open(os.path.join(folder, "log"), "rb") as file:
            return file.read()
