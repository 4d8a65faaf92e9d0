"""Has `kdbg instrument` edit a kernel's TTGIR, and Triton compile the result."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._artefacts import located_files, python_source

_TIME_LIMIT_SECONDS = 600
_NOT_INHERITED = (
    "CUDA_INJECTION64_PATH",
    "KDBG_SPOOL",
    "LD_PRELOAD",
    "MLIR_ENABLE_DUMP",
    "TRITON_CACHE_MANAGER",
    "TRITON_KERNEL_DUMP",
    "TRITON_KERNEL_OVERRIDE",
    "USE_IR_LOC",
)
# What the launcher must know of the edited kernel; the rest is as in the original.
_RESOURCES = ("shared", "tmem_size", "global_scratch_size", "global_scratch_align", "build_flags")


class RefusalError(Exception):
    """Why a kernel stays as it is, as a clause."""


@dataclass
class Edit:
    binary: Path
    resources: dict[str, Any]
    layout: dict[str, Any]
    problems: list[str]
    written_pointers: list[int]
    not_repeatable: str | None


def _run(command: list[str], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return subprocess.run(
        command,
        cwd=folder,
        env={**environment, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIME_LIMIT_SECONDS,
    )


def run_kdbg(arguments: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return _run([os.environ["KDBG_EXECUTABLE"], *arguments], folder, LD_LIBRARY_PATH="")


def _compile(metadata: dict[str, Any], folder: Path) -> None:
    (folder / "original.json").write_text(json.dumps(metadata, default=vars))
    path = os.pathsep.join(map(os.path.abspath, [str(Path(__file__).parents[1]), *sys.path]))
    command = [sys.executable, "-m", "kdbg._compile_edit"]
    run = _run(command, folder, PYTHONPATH=path, TRITON_CACHE_DIR=str(folder / "cache"))
    if run.returncode != 0:
        lines = run.stderr.splitlines() or [f"it ended with status {run.returncode}"]
        cause = next((line for line in lines if "error:" in line), lines[-1])
        raise RefusalError(f"Triton could not compile the edit: {cause[:300]}")


def _copy_sources(ir: str, root: Path) -> None:
    """A notebook's cells are in no file, and a relative path means nothing in another folder."""
    for path in located_files(ir):
        if (text := python_source(path)) is not None:
            copy = root / os.path.abspath(path).lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)


def make_edit(stages: dict[str, str], metadata: dict[str, Any], options: list[str], folder: Path) -> Edit:
    """`options` are those of `kdbg instrument`. All files, Triton's cache among them, go to `folder`."""
    if "ttgir" not in stages:
        raise RefusalError("Triton kept no TTGIR for it")
    if not (metadata.get("ir_override") or ".ttir").endswith((".ttir", ".ttgir")):
        raise RefusalError("its code is overridden after the TTGIR")
    if "gsan" in (metadata.get("instrumentation_mode") or ""):
        raise RefusalError("Triton's GSan adds parameters of its own to it")
    command = [os.environ["KDBG_EXECUTABLE"], "instrument", "kernel.ttgir", "--json", "-o", "edited.ttgir", *options]
    (folder / "kernel.ttgir").write_text(stages["ttgir"], encoding="utf-8")
    if "source" in stages:
        (folder / "kernel.source").write_text(stages["source"], encoding="utf-8")
        command.append("--source=kernel.source")
    _copy_sources(stages.get("source", stages["ttgir"]), folder / "python")
    run = _run([*command, "--source-root=python"], folder, LD_LIBRARY_PATH="")
    if run.returncode != 0:
        raise RefusalError(run.stderr.strip().rpartition("kernel.ttgir: ")[2])
    answer = json.loads(run.stdout)

    _compile(metadata, folder)
    compiled = json.loads((folder / "edited.json").read_text())
    return Edit(
        binary=folder / "edited.bin",
        resources={key: compiled[key] for key in _RESOURCES if key in compiled and key in metadata},
        layout=answer["layout"],
        problems=answer["problems"],
        written_pointers=answer["written_pointers"],
        not_repeatable=answer["not_repeatable"],
    )
