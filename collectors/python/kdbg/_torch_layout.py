"""Finds where this PyTorch keeps an op's arguments, by running ops whose arguments are known and searching for them.

The collector reads those structures at each op, and cannot be built against the user's PyTorch.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterable
from typing import Any

from . import _host, _spool

_SEARCHED_WORDS = 64
_VALUE_SIZE = 16
# The numbers of c10::ScalarType, which saved models depend on.
_TYPE_NUMBERS = {"int64": 4, "float32": 6, "bool": 11, "bfloat16": 15}


class _Layout(ctypes.Structure):
    """As TorchLayout in collectors/cupti/host/torch_ops.h."""

    _fields_ = tuple(
        (name, ctypes.c_uint64)
        for name in (
            *("inputs", "sequence", "forward_thread", "rank", "type", "items"),
            *("none_tag", "tensor_tag", "float_tag", "integer_tag", "boolean_tag", "list_tag", "undefined_tensor"),
        )
    )


def _bytes(address: int, size: int) -> bytes:
    """Zeros where nothing can be read."""
    buffer = ctypes.create_string_buffer(size)
    _host.collector().kdbgPeek(address, buffer, size)
    return buffer.raw


def _words(address: int, count: int = _SEARCHED_WORDS) -> tuple[int, ...]:
    return struct.unpack(f"<{count}Q", _bytes(address, 8 * count))


def _values(address: int, count: int) -> list[tuple[int, int]]:
    """The payload and the tag of each c10::IValue."""
    return list(struct.iter_unpack("<QI4x", _bytes(address, _VALUE_SIZE * count)))


def _only(what: str, candidates: Iterable[int]) -> int:
    found = list(candidates)
    if len(found) != 1:
        raise LookupError(f"kdbg cannot find {what}")
    return found[0]


def _require(holds: bool, what: str) -> None:
    _only(what, [0] if holds else [])


def _during(op: str, run: Callable[[], Any], look: Callable[[int], Any]) -> Any:
    """What `look` returns for the at::RecordFunction of the op that `run` calls."""
    seen: list[Any] = []

    def show(record: int, name: bytes) -> None:
        if name == op.encode() and not seen:
            try:
                seen.append(look(record))
            except Exception as error:
                seen.append(error)

    callback = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_char_p)(show)
    _host.collector().kdbgShowOps(callback)
    try:
        run()
    finally:
        _host.collector().kdbgShowOps(None)
    _require(bool(seen), f"the calls of {op}")
    if isinstance(seen[0], Exception):
        raise seen[0]
    return seen[0]


def _find_tensor_fields(torch: Any, layout: _Layout) -> None:
    small = torch.empty_strided((3, 5, 7), (70, 14, 2), device="cpu")
    words = _words(small._cdata)
    rank = _only(
        "a tensor's shape",
        (at for at in range(len(words)) if (*words[at : at + 4], *words[at + 6 : at + 9]) == (3, 3, 5, 7, 70, 14, 2)),
    )
    layout.rank = 8 * rank
    large = torch.empty((2, 3, 1, 4, 1, 5), device="cpu")
    count, elsewhere = _words(large._cdata + layout.rank, 2)
    _require(count == 6 and _words(elsewhere, 12) == (*large.shape, *large.stride()), "a tensor's six dimensions")

    typed = {number: torch.empty(0, dtype=getattr(torch, name), device="cpu") for name, number in _TYPE_NUMBERS.items()}
    halves = {
        number: memoryview(_bytes(tensor._cdata + layout.rank, 128)).cast("H") for number, tensor in typed.items()
    }
    at = _only("a tensor's type", (at for at in range(64) if all(row[at] == number for number, row in halves.items())))
    layout.type = layout.rank + 2 * at


def _find_arguments(torch: Any, layout: _Layout) -> None:
    left, right = (torch.zeros(2, 2, 2, device="cpu") for _ in range(2))
    expected = [left._cdata, right._cdata, *struct.unpack("<Q", struct.pack("<d", 2.5))]

    def inputs(record: int) -> list[tuple[int, int]]:
        address, count = _words(record + layout.inputs, 2)
        return _values(address, min(count, 16))

    def look_at_add(record: int) -> None:
        words = _words(record)
        triples = (at for at in range(len(words) - 1) if words[at + 1] == 3)
        layout.inputs = 8 * _only(
            "an op's arguments", (at for at in triples if [value for value, _ in _values(words[at], 3)] == expected)
        )
        layout.tensor_tag, _, layout.float_tag = (tag for _, tag in inputs(record))

    def look_at_sum(record: int) -> None:
        _, (dims, layout.list_tag), (keeps, layout.boolean_tag), (_, layout.none_tag) = inputs(record)
        words = _words(dims, 8)
        at = _only("a list's items", (at for at in range(1, 4) if words[at + 1] - words[at] == 2 * _VALUE_SIZE))
        (first, layout.integer_tag), (second, _) = _values(words[at], 2)
        _require((first, second, keeps & 0xFF) == (2, 1, 1), "integers and booleans")
        layout.items = 8 * at

    _during("aten::add", lambda: torch.add(left, right, alpha=2.5), look_at_add)
    _during("aten::sum", lambda: torch.sum(left, (2, 1), True), look_at_sum)
    tags = [getattr(layout, name) for name, *_ in layout._fields_ if name.endswith("_tag")]
    _require(len(set(tags)) == len(tags), "the kinds of arguments")


def _find_autograd_fields(torch: Any, layout: _Layout) -> None:
    """A node is called by itself. backward() would start autograd's threads, after which the program could not fork."""
    leaf = torch.zeros(1, device="cpu", requires_grad=True)
    sequence, thread = ctypes.c_uint64(), ctypes.c_uint64()
    sequences, threads = set(range(_SEARCHED_WORDS)), set(range(layout.inputs // 8, _SEARCHED_WORDS))
    for _ in range(3):
        _host.collector().kdbgTorchNumbers(ctypes.byref(sequence), ctypes.byref(thread))
        results: list[Any] = []
        forward = _during("aten::neg", lambda into=results: into.append(leaf.neg()), _words)  # type: ignore[misc]
        backward = _during("NegBackward0", lambda of=results: of[0].grad_fn(leaf.detach()), _words)  # type: ignore[misc]
        sequences = {at for at in sequences if forward[at] == backward[at] == sequence.value}
        threads = {at for at in threads if forward[at] == 0 and backward[at] == thread.value}
    layout.sequence = 8 * _only("a node's number", sequences)
    layout.forward_thread = 8 * min(threads, default=0)
    _require(0 < layout.forward_thread - layout.inputs <= 128, "a node's thread")


def follow_ops(torch: Any) -> None:
    _host.note_framework(torch)
    module = torch.nn.Module
    call = getattr(module, "_wrapped_call_impl", module._call_impl).__code__
    if failure := _host.collector().kdbgFollowTorch(torch._C.__file__.encode(errors="surrogateescape"), call):
        _spool.warn(_spool.Kind.LEFT_OUT, f"Launches have no op in PyTorch {torch.__version__}: {failure.decode()}.")
        return
    layout = _Layout()
    try:
        for find in (_find_tensor_fields, _find_arguments, _find_autograd_fields):
            find(torch, layout)
    except (LookupError, ValueError) as error:
        _spool.warn(
            _spool.Kind.LEFT_OUT,
            f"Ops have no shapes, and backward launches no forward line, in PyTorch {torch.__version__}: {error}.",
        )
        return
    _host.collector().kdbgSetTorchLayout(ctypes.byref(layout))
