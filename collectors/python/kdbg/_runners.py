"""The two ways in which a Triton kernel is launched, each of which can also launch an edit of it."""

from __future__ import annotations

import contextlib
import copy
import inspect
import json
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ._artefacts import LEADING_ARGUMENTS, stages_beside, stages_of
from ._edit import Edit

_INDUCTOR_KINDS = {"O": "*", "M": "nvTmaDesc"}


@dataclass
class Loaded:
    #: Takes the runner's leading arguments, of which the fourth is the stream, and then the kernel's own.
    launch: Callable[..., Any]
    function: int
    registers: int
    spills: int


class Runner(Protocol):
    name: str
    leading_arguments: int
    #: Triton's type of each of the kernel's own arguments.
    kinds: Sequence[Any]
    original: Loaded

    def compiled(self) -> tuple[dict[str, str], dict[str, Any]]:
        """The kernel's IR by stage, and its metadata."""

    def load(self, edit: Edit) -> Loaded:
        """Its launch takes the buffer's address as one more argument."""

    def aside(self, leading: Sequence[Any], stream: int) -> Sequence[Any]:
        """The leading arguments for a run on another stream, of which the target's own hooks do not hear."""


@contextlib.contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    import triton

    if knobs := getattr(triton, "knobs", None):
        with knobs.cache.scope():
            knobs.cache.dir = str(folder)
            knobs.cache.manager_class = None
            yield
        return
    previous = os.environ.get("TRITON_CACHE_DIR")
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    try:
        yield
    finally:
        del os.environ["TRITON_CACHE_DIR"]
        if previous is not None:
            os.environ["TRITON_CACHE_DIR"] = previous


class TritonRunner:
    """A CompiledKernel's launcher."""

    leading_arguments = LEADING_ARGUMENTS

    def __init__(self, kernel: Any, launcher: Any) -> None:
        self._kernel = kernel
        self.name: str = kernel.name
        self.kinds: Sequence[Any] = list(kernel.src.signature.values())
        self.original = Loaded(launcher, kernel.function, kernel.n_regs, kernel.n_spills)

    def compiled(self) -> tuple[dict[str, str], dict[str, Any]]:
        return stages_of(self._kernel, with_source=True), self._kernel.metadata._asdict()

    def load(self, edit: Edit) -> Loaded:
        from triton.compiler.compiler import make_backend

        kernel = copy.copy(self._kernel)
        kernel.module = kernel.function = None
        kernel.kernel = edit.binary.read_bytes()
        kernel.metadata = kernel.metadata._replace(**edit.resources)
        kernel.packed_metadata = make_backend(kernel.metadata.target).pack_metadata(kernel.metadata)
        kernel.src = copy.copy(kernel.src)
        kernel.src.signature = {**kernel.src.signature, len(kernel.src.signature): "*i8"}
        with _cache_in(edit.binary.parent / "cache"):
            inspect.unwrap(type(kernel)._init_handles)(kernel)

        def launch(*args: Any) -> Any:
            return kernel.run(*args[:4], kernel.function, kernel.packed_metadata, *args[6:])

        return Loaded(launch, kernel.function, kernel.n_regs, kernel.n_spills)

    def aside(self, leading: Sequence[Any], stream: int) -> Sequence[Any]:
        return (*leading[:3], stream, *leading[4:6], None, None, None)


class InductorRunner:
    """The launcher of torch.compile's own, which loads a binary from Triton's cache: the grid and the stream lead."""

    leading_arguments = 4

    def __init__(
        self, kernel: Any, function: int, cubin: Path, load: Callable[..., Any], run: Callable[..., Any]
    ) -> None:
        # PyTorch unloads the binary once nothing refers to the kernel.
        self._kernel, self._cubin, self._load, self._run = weakref.ref(kernel), cubin, load, run
        self.name: str = kernel.name
        self.kinds: Sequence[Any] = [_INDUCTOR_KINDS.get(code, code) for code in kernel.arg_tys]
        self.original = Loaded(lambda *args: run(self._kernel(), *args), function, kernel.n_regs, kernel.n_spills)

    def compiled(self) -> tuple[dict[str, str], dict[str, Any]]:
        metadata = self._cubin.with_suffix(".json")
        return (stages_beside(self._cubin), json.loads(metadata.read_bytes())) if metadata.exists() else ({}, {})

    def load(self, edit: Edit) -> Loaded:
        kernel: Any = copy.copy(self._kernel())
        kernel.function, kernel.cubin_path, kernel.device_agnostic = None, str(edit.binary), False
        kernel.shared = edit.resources["shared"]
        kernel.arg_tys += "O"
        self._load(kernel)
        return Loaded(lambda *args: self._run(kernel, *args), kernel.function, kernel.n_regs, kernel.n_spills)

    def aside(self, leading: Sequence[Any], stream: int) -> Sequence[Any]:
        return (*leading[:3], stream)
