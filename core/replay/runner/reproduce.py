"""Runs the launch that job.json describes with each variant of its kernel, and compares their times and outputs.

    python reproduce.py

It needs an NVIDIA GPU and, for variants that are its IR, Triton. Edit the files in kernels/ to try other code.
If job.json says what a cell should hold, the exit status is 1 when a variant leaves something else there.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

import compiling
import cuda_driver as cuda
import expectation
from launching import Kernel, Memory

Report = Callable[..., None]

_WARM_UP_ROUNDS = 3
_EXIT_WRONG = 1
_EXIT_FAILED = 2


class Replay:
    def __init__(self, folder: Path, work: Path, skipped: list[int], report: Report) -> None:
        self._folder = folder
        self._work = work
        self._report = report
        self._job = json.loads((folder / "job.json").read_text())
        self._variants = {n: variant for n, variant in enumerate(self._job["variants"]) if n not in skipped}
        self._saved: list[tuple[int, bytearray, str]] = []
        self.found_wrong = False

    def run(self) -> None:
        try:
            gpu = None if self._job["compile_only"] else cuda.Gpu()
        except cuda.DriverError as error:
            raise cuda.DriverError(f"replay needs an NVIDIA GPU: {error}") from None
        triton = compiling.import_triton(self._work)
        self._report("started", device=gpu.name if gpu else None, triton=triton)
        built = self._build(gpu.arch if gpu else None)
        if gpu:
            gpu.open()
            memory = Memory(gpu, self._folder, self._job["buffers"])
            self._measure(memory, self._load(gpu, memory, built))

    def _build(self, arch: int | None) -> dict[int, Any]:
        built = {}
        seconds = self._job["compile_seconds"]
        for number, error in compiling.build_all(self._folder, self._variants, arch, self._work, seconds):
            variant = self._variants[number]
            if error is None:
                metadata = json.loads((self._work / f"{number}.json").read_text())
                built[number] = (self._work / f"{number}.bin", metadata)
                self._report("compiled", variant=number, shared=metadata.get("shared"))
                if left_out := metadata.get("left_out"):
                    self._report("left_out", variant=number, error=f"it was compiled without {', '.join(left_out)}")
            elif variant["recorded_binary"] and arch:
                metadata = {**variant["metadata"], "name": variant["entry"]}
                built[number] = (self._folder / variant["recorded_binary"], metadata)
                self._report("fell_back", variant=number, error=error)
            else:
                self._report("not_compiled", variant=number, error=error)
        return built

    def _load(self, gpu: cuda.Gpu, memory: Memory, built: dict[int, Any]) -> dict[int, Kernel]:
        kernels = {}
        for number, (image, metadata) in sorted(built.items()):
            try:
                kernel = Kernel(gpu, memory, self._job, self._variants[number], image.read_bytes(), metadata)
            except cuda.DriverError as error:
                self._report("failed", variant=number, error=str(error))
                continue
            kernels[number] = kernel
            self._report(
                "loaded", variant=number, registers=kernel.registers, spills=kernel.spills, shared=kernel.shared
            )
        return kernels

    def _launch(self, number: int, kernel: Kernel) -> float:
        self._report("running", variant=number)
        try:
            nanoseconds = kernel.run()
        except cuda.DriverError as error:
            # A fault spoils the whole process, so the others must run in a new one.
            self._report("faulted", variant=number, error=str(error))
            sys.exit(_EXIT_FAILED)
        self._report("ran")
        return nanoseconds

    def _save(self, buffer: int, data: bytearray) -> str:
        """The same bits get the same file."""
        for other, content, name in self._saved:
            if other == buffer and content == data:
                return name
        name = f"output-{len(self._saved)}.bin"
        (self._work / name).write_bytes(data)
        self._saved.append((buffer, data, name))
        return name

    def _outputs(self, memory: Memory) -> dict[int, str]:
        contents = ((buffer, memory.read(buffer)) for buffer in range(len(memory.inputs)))
        return {buffer: self._save(buffer, data) for buffer, data in contents if data != memory.inputs[buffer]}

    def _measure(self, memory: Memory, kernels: dict[int, Kernel]) -> None:
        outputs: dict[int, list[dict[int, str]]] = {}
        for number, kernel in kernels.items():
            self._launch(number, kernel)
            outputs[number] = [self._outputs(memory)]
            if expected := self._job["expected"]:
                is_right, text = expectation.judge(expected, memory.read(expected["buffer"]))
                self.found_wrong |= not is_right
                self._report("judged", variant=number, text=text)
            if self._variants[number]["record_bytes"]:
                (self._work / f"{number}.records").write_bytes(kernel.read_records())

        times: dict[int, list[float]] = {number: [] for number in kernels}
        order = list(kernels)
        rounds = self._job["runs"] and _WARM_UP_ROUNDS + self._job["runs"]
        for done in range(rounds):
            for number in order:
                times[number].append(self._launch(number, kernels[number]))
                # A race need not show on the first run.
                if done in (0, rounds - 1) and len(outputs[number]) == 1:
                    again = self._outputs(memory)
                    outputs[number] += [again] if again != outputs[number][0] else []
            order = order[1:] + order[:1]
            self._report("round", fraction=(done + 1) / rounds)
        for number in kernels:
            self._report("measured", variant=number, times=times[number][_WARM_UP_ROUNDS:], outputs=outputs[number])


def _printer(names: list[str]) -> Report:
    references: list[Any] = []

    def report(event: str, **fields: Any) -> None:
        name = names[fields["variant"]] if "variant" in fields else "error"
        if event == "started":
            print(f"{fields['device']}, Triton {fields['triton']}")
        elif "error" in fields:
            print(f"{name}: {fields['error']}")
        elif event == "judged":
            print(f"{name}: {fields['text']}")
        elif event == "measured" and fields["times"]:
            references.append(fields["outputs"][:1])
            verdict = "same bits as the first" if fields["outputs"] == references[0] else "differs from the first"
            verdict = "the reference" if len(references) == 1 else verdict
            verdict = "changed nothing" if not any(fields["outputs"]) else verdict
            verdict = "varies from run to run" if len(fields["outputs"]) > 1 else verdict
            print(f"{name}: {statistics.median(fields['times']) / 1000:.1f} us, {verdict}")

    return report


def _streamer() -> Report:
    """For kdbg: a line of JSON for each event. What kernels print goes to stderr."""
    compiling.end_with_parent()
    stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return lambda event, **fields: print(json.dumps({"event": event, **fields}), file=stream, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", type=Path, default=Path(__file__).parent, help="the folder that holds job.json")
    parser.add_argument("--work", type=Path, help="keep binaries and outputs here")
    parser.add_argument("--skip", type=int, action="append", default=[], help="leave out a variant, counted from 0")
    parser.add_argument("--events", action="store_true", help="print JSON lines")
    options = parser.parse_args()
    folder = options.job.resolve()
    names = [variant["name"] for variant in json.loads((folder / "job.json").read_text())["variants"]]
    report = _streamer() if options.events else _printer(names)
    with tempfile.TemporaryDirectory(dir=options.work) as temporary:
        replay = Replay(folder, (options.work or Path(temporary)).resolve(), options.skip, report)
        try:
            replay.run()
        except cuda.DriverError as error:
            report("error", error=str(error))
            return _EXIT_FAILED
    report("done")
    return _EXIT_WRONG if replay.found_wrong else 0


if __name__ == "__main__":
    sys.exit(main())
