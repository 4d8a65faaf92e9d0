"""What Triton keeps of a compiled kernel: its texts in the cache, and its options."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

STAGES = ("source", "ttir", "ttgir", "llir", "ptx")
#: The grid, the stream, the function, two kinds of metadata and two hooks come before a launch's own arguments.
LEADING_ARGUMENTS = 9


def stages_beside(cubin: Path) -> dict[str, str]:
    files = {stage: cubin.with_suffix(f".{stage}") for stage in STAGES}
    return {stage: file.read_text(encoding="utf-8") for stage, file in files.items() if file.exists()}


def compiler_options(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Triton hashes its options, whose tuples JSON has made lists."""

    def hashable(value: Any) -> Any:
        return tuple(map(hashable, value)) if isinstance(value, list) else value

    return {key: hashable(value) for key, value in metadata.items()}
