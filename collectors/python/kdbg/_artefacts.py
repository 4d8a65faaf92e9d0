"""What Triton keeps of a compiled kernel: its texts in the cache, and its options."""

from __future__ import annotations

import contextlib
import functools
import io
import linecache
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _spool

STAGES = ("source", "ttir", "ttgir", "llir", "ptx")
#: The grid, the stream, the function, two kinds of metadata and two hooks come before a launch's own arguments.
LEADING_ARGUMENTS = 9

_LOCATED_FILE = re.compile(r'"([^"\n]+)":\d+:\d+')
_LARGEST_SOURCE = 16 << 20


def _first_ir(kernel: Any) -> str:
    from triton._C.libtriton import ir
    from triton.compiler.compiler import make_backend

    backend = make_backend(kernel.metadata.target)
    options = backend.parse_options(compiler_options(kernel.metadata._asdict()))
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    context.disable_multithreading()
    with contextlib.redirect_stdout(io.StringIO()):  # What tl.static_print says has been said.
        functions = backend.get_codegen_implementation(options)
        return str(kernel.src.make_ir(options, functions, backend.get_module_map(), context))


def stages_of(kernel: Any, with_source: bool) -> dict[str, str]:
    """Triton 3.3 does not keep its first IR, which watches need. `with_source` has it made again."""
    stages = {stage: kernel.asm[stage] for stage in STAGES if stage in kernel.asm}
    if with_source and "source" not in stages and "ttir" in stages and hasattr(kernel.src, "fn"):
        stages["source"] = _first_ir(kernel)
    return stages


def stages_beside(cubin: Path) -> dict[str, str]:
    files = {stage: cubin.with_suffix(f".{stage}") for stage in STAGES}
    return {stage: file.read_text(encoding="utf-8") for stage, file in files.items() if file.exists()}


def _unescape(path: str) -> str:
    """MLIR prints each byte outside ASCII as a backslash and two hex digits."""
    escape = rb"\\([0-9A-F]{2}|\\)"
    return os.fsdecode(re.sub(escape, lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), path.encode()))


def located_files(ir: str) -> set[str]:
    return {_unescape(path) for path in set(_LOCATED_FILE.findall(ir))}


def python_source(path: str) -> bytes | None:
    if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_SOURCE:
        return Path(path).read_bytes()
    if path in linecache.cache:  # A notebook's cell, or generated code.
        return "".join(linecache.getlines(path)).encode(errors="surrogateescape")
    return None


@functools.cache
def record_source(path: str) -> None:
    if (text := python_source(path)) is not None:
        _spool.write(_spool.SOURCE, [("path", path), ("text", text)])


def compiler_options(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Triton hashes its options, whose tuples JSON has made lists."""

    def hashable(value: Any) -> Any:
        return tuple(map(hashable, value)) if isinstance(value, list) else value

    return {key: hashable(value) for key, value in metadata.items()}
