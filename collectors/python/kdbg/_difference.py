"""How far an edited kernel's outputs lie from the original's, as `kdbg diff` measures it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from ._edit import RefusalError, run_kdbg


@dataclass
class Difference:
    cells: int
    #: Infinite where only one side is NaN or infinite.
    largest: float
    within_rounding: bool

    def __str__(self) -> str:
        cells = "1 cell" if self.cells == 1 else f"{self.cells:,} cells"
        return f"{cells} by up to {self.largest:.3g}" + (", the size of rounding" if self.within_rounding else "")


def measure_difference(outputs: list[tuple[Path, Path, str]]) -> Difference | None:
    """Takes the edit's raw file, the original's and the element type of each output. None if all values are equal."""
    found = []
    for edited, original, element_type in outputs:
        command = ["diff", str(edited), str(original), f"--as={element_type}", "--rtol=0", "--atol=0", "--json"]
        run = run_kdbg(command, edited.parent)
        if run.returncode not in (0, 1):
            raise RefusalError(f"its result differs, and could not be compared: {run.stderr.strip()}")
        answer = json.loads(run.stdout)
        if answer["mismatches"]:
            found.append(answer)
    if not found:
        return None
    return Difference(
        cells=sum(answer["mismatches"] for answer in found),
        largest=max(float(answer["worst"]["absolute"]) for answer in found),
        within_rounding=all(answer["within_rounding"] for answer in found),
    )
