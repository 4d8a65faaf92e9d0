"""Has XLA dump what JAX compiles, for core/capture/xla.cpp to read.

The flags are set as late as can be, when JAX starts its backends, since many programs set XLA_FLAGS themselves.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import _spool

_LONGEST_PROBE_SECONDS = 60
# XLA reads its flags when it first makes options, and ends the process if it does not know one.
_PROBE = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.path[:] = sys.argv[1:]
from jaxlib import xla_client
xla_client.CompileOptions()
"""
_EMITTER_LOCATIONS = "--xla_gpu_unsupported_annotate_with_emitter_loc=true"
_PASS_LOG = "--xla_dump_hlo_pass_re=triton-fusion-emitter"
# Until 0.6, the only way to a log of Triton's passes. It also writes a file for each of LLVM's.
_OLD_PASS_LOG = "--xla_gpu_dump_llvmir=true"
# Each holds an XLA of its own, which reads the same flags.
_PLUGINS = ("jax-cuda12-pjrt", "jax-cuda13-pjrt", "jax-rocm60-pjrt", "jax-rocm7-pjrt", "libtpu")


def _version_of(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _is_accepted(flags: list[str]) -> bool:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KDBG_")}
    environment.pop("CUDA_INJECTION64_PATH", None)
    environment["XLA_FLAGS"] = " ".join(flags)
    try:
        command = [sys.executable, "-c", _PROBE, *sys.path]
        probe = subprocess.run(command, env=environment, input=b"", capture_output=True, timeout=_LONGEST_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return probe.returncode == 0


def _accepted_flags() -> list[str]:
    version = _version_of("jaxlib") or ""
    for plugin in _PLUGINS:
        if _version_of(plugin) not in (None, version):
            _spool.warn(
                _spool.Kind.LEFT_OUT,
                f"{plugin} is of another version than jaxlib, so there is no telling which flags it knows, and only "
                "HLO is recorded. --xla-flags can ask for Triton's IR.",
            )
            return []
    older = [_EMITTER_LOCATIONS, _OLD_PASS_LOG if version.startswith(("0.4.", "0.5.")) else _PASS_LOG]
    for flags in (["--xla_dump_emitter_re=triton"], older, [_OLD_PASS_LOG]):
        if _is_accepted(flags):
            return flags
    _spool.warn(
        _spool.Kind.LEFT_OUT,
        "This XLA took none of the flags that dump Triton's IR, so only HLO is recorded. See --xla-flags.",
    )
    return []


def _users_flags() -> str:
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if flags and not flags.startswith("--") and os.path.isfile(flags):
        with open(flags) as file:
            flags = file.read()
    # What kdbg, or the hook in a parent process, put there.
    return flags.replace(os.environ.get("KDBG_XLA_ADDED", ""), "").strip()


def _dump_folder_in(flags: str) -> str | None:
    values = re.findall(r"""--xla_dump_to=("[^"]*"|'[^']*'|\S*)""", flags)
    return values[-1].strip("\"'") if values else None


class _Dump:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_started = False
        # None if XLA writes to a folder of the user's, which is left as it is.
        self._folder: str | None = None
        self._compiling = 0
        self._compiled = 0

    def start(self) -> None:
        with self._lock:
            if not self._is_started:
                self._is_started = True
                with _spool.harmless("set XLA's dump flags"):
                    self._set_flags()

    def _set_flags(self) -> None:
        own = _users_flags()
        added = os.environ.get("KDBG_XLA_FLAGS")
        if added is None:
            added = " ".join(flag for flag in _accepted_flags() if flag.partition("=")[0] not in own)
        root = os.environ["KDBG_XLA_FOLDER"]
        os.makedirs(root, exist_ok=True)
        if users_folder := _dump_folder_in(f"{added} {own}"):
            with contextlib.suppress(FileExistsError):
                os.symlink(os.path.abspath(users_folder), os.path.join(root, f"user-{os.getpid()}"))
        else:
            self._folder = os.path.join(root, f"process-{os.getpid()}")
            os.makedirs(self._folder, exist_ok=True)
            quoted = self._folder.replace("\\", "\\\\").replace('"', '\\"')
            added = f'--xla_dump_to="{quoted}" {added}'.strip()
        os.environ.update(XLA_FLAGS=f"{added} {own}".strip(), KDBG_XLA_ADDED=added)

    @contextlib.contextmanager
    def compilation(self) -> Iterator[None]:
        with self._lock:
            self._compiling += 1
        try:
            yield
        finally:
            with self._lock, _spool.harmless("keep XLA's dump"):
                self._compiling -= 1
                if self._compiling == 0 and self._folder is not None:
                    self._set_files_aside(self._folder)

    def _set_files_aside(self, folder: str) -> None:
        """Pass logs have no number, so a function compiled again for other shapes would write over its own."""
        self._compiled += 1
        aside = os.path.join(folder, "compiled", f"{self._compiled:06}")
        os.makedirs(aside, exist_ok=True)
        for name in os.listdir(folder):
            if re.search(r"\.pass-\d+\..*\.ll$", name):
                os.remove(os.path.join(folder, name))
            elif name != "compiled":
                os.rename(os.path.join(folder, name), os.path.join(aside, name))


_dump = _Dump()


def _starting_dump(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def started(*args: Any, **kwargs: Any) -> Any:
        _dump.start()
        return function(*args, **kwargs)

    return started


def follow_backends(module: Any) -> None:
    if "KDBG_XLA_FOLDER" in os.environ:
        module.backends = _starting_dump(module.backends)
        # Compiling ahead of time, for a device that is not there.
        if hasattr(module, "make_pjrt_topology"):
            module.make_pjrt_topology = _starting_dump(module.make_pjrt_topology)


def follow_compiler(module: Any) -> None:
    if "KDBG_XLA_FOLDER" not in os.environ:
        return
    original = module.compile_or_get_cached

    @functools.wraps(original)
    def compile_or_get_cached(*args: Any, **kwargs: Any) -> Any:
        # What comes from the cache is not dumped.
        with _spool.harmless("turn off JAX's compilation cache"):
            sys.modules["jax"].config.update("jax_enable_compilation_cache", False)
        with _dump.compilation():
            return original(*args, **kwargs)

    module.compile_or_get_cached = compile_or_get_cached
