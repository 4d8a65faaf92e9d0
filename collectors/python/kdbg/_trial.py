"""Runs a kernel and its edit side by side, to learn what the edit costs and whether it changes the result.

Both write to copies of their outputs, so that the target's own memory is only read.
"""

from __future__ import annotations

import contextlib
import copy
import hashlib
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _cuda
from ._difference import Difference, measure_difference
from ._edit import RefusalError

_LARGEST_COPY = 4 << 30
_CHUNK = 64 << 20
_MOST_ROUNDS, _FEWEST_ROUNDS, _SECONDS = 21, 3, 0.25
_PAUSE_MICROSECONDS = 1000

Launch = Callable[[Sequence[Any]], object]


@dataclass
class Trial:
    original_seconds: float
    edited_seconds: float
    #: None where the kernel's own result varies from run to run.
    same_result: bool | None
    #: Set where `same_result` is False.
    difference: Difference | None
    #: Whether the original changed any output. If not, the same result proves little.
    wrote: bool


@dataclass
class _Pointer:
    address: int

    def data_ptr(self) -> int:
        return self.address


def _address_of(pointer: Any) -> int:
    return int(pointer.data_ptr() if hasattr(pointer, "data_ptr") else pointer or 0)


def _map_pointers(kinds: Sequence[Any], values: Sequence[Any], change: Callable[[Any], Any]) -> Iterator[Any]:
    """The arguments, with `change` applied to each pointer and each descriptor's base, in order."""
    if len(kinds) != len(values):
        raise RefusalError("this version of Triton passes arguments in an unknown way")
    for kind, value in zip(kinds, values):
        if isinstance(kind, (tuple, list)):
            yield tuple(_map_pointers(kind, value, change))
        elif kind == "nvTmaDesc":
            raise RefusalError("it is given a finished tensor map, which cannot be pointed at a copy")
        elif kind.startswith("tensordesc"):
            descriptor = copy.copy(value)
            descriptor.base = change(value.base)
            yield descriptor
        else:
            yield change(value) if kind.startswith("*") else value


def _element_types(kinds: Sequence[Any]) -> Iterator[str]:
    """Of the same pointers and descriptors. A `k` marks a pointer as constant."""
    for kind in kinds:
        if isinstance(kind, (tuple, list)):
            yield from _element_types(kind)
        elif kind.startswith(("*", "tensordesc")):
            match = re.search(r"[*<]k?(\w+)", kind)
            yield match[1] if match else "u8"


def _merged(spans: list[range]) -> list[range]:
    merged: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged


def _spans_of(pointer: Any) -> Iterator[range]:
    """The whole allocation, since a faulty kernel may write past its tensor. A tensor can also span several."""
    yield _cuda.allocation_around(_address_of(pointer))
    tensor = getattr(pointer, "base", pointer)  # Of triton.reinterpret().
    if hasattr(tensor, "untyped_storage"):
        storage = tensor.untyped_storage()
        yield range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())


class _Copies:
    """Stands in for the memory that a launch writes."""

    def __init__(self, spans: list[range], stream: _cuda.Stream, cleanup: contextlib.ExitStack) -> None:
        if sum(map(len, spans)) > _LARGEST_COPY:
            raise RefusalError("its outputs are too large to copy")
        self._stream = stream
        self._places = [(span, cleanup.enter_context(_cuda.memory(len(span)))) for span in spans]

    def redirect(self, pointer: Any) -> Any:
        address = _address_of(pointer)
        return next((_Pointer(to + address - span.start) for span, to in self._places if address in span), pointer)

    def reset(self) -> None:
        for span, to in self._places:
            self._stream.copy(to, span.start, len(span))

    def _chunks(self, output: range) -> Iterator[bytes]:
        start = _address_of(self.redirect(output.start))
        for offset in range(0, len(output), _CHUNK):
            yield self._stream.download(start + offset, min(_CHUNK, len(output) - offset))

    def digest(self, outputs: list[range]) -> bytes:
        digest = hashlib.blake2b()
        for output in outputs:
            for chunk in self._chunks(output):
                digest.update(chunk)
        return digest.digest()

    def save(self, outputs: list[range], stem: Path) -> list[Path]:
        paths = [stem.with_suffix(f".{number}.bin") for number in range(len(outputs))]
        for output, path in zip(outputs, paths):
            with path.open("wb") as file:
                file.writelines(self._chunks(output))
        return paths


def _time(launches: Sequence[Callable[[], object]], copies: _Copies, stream: _cuda.Stream) -> list[float]:
    """Medians, of runs that take turns at going first."""
    times: list[list[float]] = [[] for _ in launches]
    with contextlib.closing(_cuda.Stopwatch(stream)) as stopwatch:
        for number in range(_MOST_ROUNDS):
            for launch, taken in list(zip(launches, times))[:: -1 if number % 2 else 1]:
                stream.pause(_PAUSE_MICROSECONDS)
                copies.reset()
                with stopwatch.running():
                    launch()
                taken.append(stopwatch.seconds())
            if number + 1 >= _FEWEST_ROUNDS and sum(map(sum, times)) > _SECONDS:
                break
    return [statistics.median(taken) for taken in times]


def run_trial(
    original: Launch,
    edited: Launch,
    kinds: Sequence[Any],
    args: Sequence[Any],
    written: list[int],
    stream: _cuda.Stream,
) -> Trial:
    """Both launch on `stream`. `written` has positions among the pointers, and no other work may be writing those."""
    pointers: list[Any] = []
    list(_map_pointers(kinds, args, pointers.append))
    spans = [list(_spans_of(pointers[position])) for position in written if _address_of(pointers[position])]
    outputs = _merged([narrowest for *_, narrowest in spans])
    with contextlib.ExitStack() as cleanup:
        copies = _Copies(_merged([span for both in spans for span in both]), stream, cleanup)
        cleanup.callback(stream.wait)
        redirected = list(_map_pointers(kinds, args, copies.redirect))

        def result_of(launch: Launch) -> bytes:
            copies.reset()
            launch(redirected)
            return copies.digest(outputs)

        untouched = result_of(lambda _: None)
        expected = result_of(original)
        same: bool | None = result_of(edited) == expected
        difference = None
        if not same:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kdbg-")))
            changed = copies.save(outputs, folder / "edited")
            if any(result_of(original) != expected for _ in range(_FEWEST_ROUNDS)):
                same = None
            else:
                types = list(_element_types(kinds))
                type_at = {_address_of(pointers[position]): types[position] for position in written}
                output_types = [next((type_at[at] for at in type_at if at in output), "u8") for output in outputs]
                difference = measure_difference(
                    list(zip(changed, copies.save(outputs, folder / "original"), output_types))
                )
                same = difference is None
        before, after = _time([lambda: original(redirected), lambda: edited(redirected)], copies, stream)
    return Trial(before, after, same, difference, expected != untouched)
