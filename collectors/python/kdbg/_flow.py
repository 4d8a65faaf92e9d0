"""Finds from a kernel's IR what it may do with each parameter, so that only what matters is copied and compared.

Every answer errs towards "may". This decides what is recorded; the checks themselves read the IR exactly.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

_QUOTED_OP = re.compile(r'(^|= )"([\w.]+)"\(')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_OP = re.compile(r"(?:(%[^=]*?) = )?([\w.]+)(.*)")
_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_RESULT = re.compile(r"(%[\w$.-]+)(?::(\d+))?")
_ARGUMENT = re.compile(r"(%[\w$.-]+):")
_CARRIED = re.compile(r"(%[\w$.-]+) = (%[\w$.#-]+)")

_GLOBAL_ACCESS = re.compile(
    r"tt\.(load|store|atomic_|(experimental_)?descriptor_)|ttg\.async_copy_global|ttng\.async_tma_(copy|gather|reduce|sc)"
)
_WRITES = re.compile(r"store|scatter|reduce|atomic_(rmw|cas)|local_to_global")
_READS = re.compile(r"load|gather|reduce|atomic_(rmw|cas|poll)|global_to_local")
# Which operands of an access are data, as opposed to its address and its mask.
_DATA = {
    "tt.load": slice(2, 3),
    "tt.store": slice(1, 2),
    "tt.atomic_rmw": slice(1, 2),
    "tt.atomic_store": slice(1, 2),
    "tt.atomic_cas": slice(1, 3),
}
_OPAQUE = ("tt.elementwise_inline_asm", "tt.extern_elementwise", "ttng.tensormap_create")
_ASSEMBLY_THAT_WRITES = re.compile(r"\b(st|red|atom|multimem|cp)\.")
_TERMINATORS = ("yield", "return", "condition")
#: Stands for memory that no parameter points to.
_ELSEWHERE = -1


@dataclass
class Flow:
    """Each set holds positions of parameters."""

    #: Scalars, and pointers to data, on which an address, a mask, a branch or a loop's bounds may depend.
    steering: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    #: It may write through a pointer that it loaded or made from an integer, or through a tensor map.
    writes_elsewhere: bool = False


class _Value:
    def __init__(self, sources: Iterable[_Value] = ()) -> None:
        self.sources = list(sources)
        #: It depends on these too, but does not point where they do.
        self.contents: list[_Value] = []
        self.parameter: int | None = None
        self.loaded_through: _Value | None = None


def _reach(starts: Iterable[_Value], seen: set[_Value], with_contents: bool) -> list[_Value]:
    found, pending = [], list(starts)
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            found.append(value)
            pending += value.sources + value.contents if with_contents else value.sources
    return found


def _targets(pointers: Iterable[_Value]) -> set[int]:
    return {value.parameter for value in _reach(pointers, set(), False) if value.parameter is not None}


class _Reader:
    def __init__(self) -> None:
        self._names: dict[str, _Value] = {}
        self._undefined: set[str] = set()
        #: Whatever passes through calls, branches, while loops and partitions is taken to depend on all that does.
        self._tangle = _Value()
        self._shared_memory = _Value()
        #: For each open region, the values that its terminator feeds, one for each operand or one for all.
        self._regions: list[list[_Value]] = []
        self._sinks: list[_Value] = []
        self._reads: list[_Value] = []
        self._writes: list[tuple[_Value, list[_Value]]] = []

    def _use(self, name: str) -> _Value:
        name = name.removesuffix("#0")
        if name not in self._names:
            self._undefined.add(name)
            self._names[name] = _Value()
        return self._names[name]

    def _define(self, name: str, value: _Value) -> None:
        if name in self._undefined:  # Blocks need not be printed in the order in which they run.
            self._undefined.remove(name)
            self._names[name].sources.append(value)
        self._names[name] = value

    def read_line(self, raw: str) -> None:
        line = _STRING.sub("", _QUOTED_OP.sub(r"\1\2(", raw)) if '"' in raw else raw
        if line.startswith("}"):
            if not line.endswith("{") and self._regions:
                self._regions.pop()
        elif line.startswith("^"):
            fed = self._regions[-1] if self._regions else [self._tangle]
            for name in _ARGUMENT.findall(line):
                self._define(name, fed[0])
        elif match := _OP.match(line):
            results = [
                f"{name}#{index}" if index else name
                for name, count in _RESULT.findall(match[1] or "")
                for index in range(int(count or 1))
            ]
            values = self._read_op(match[2], match[3], len(results), raw)
            for index, name in enumerate(results):
                self._define(name, values[min(index, len(values) - 1)])
            if line.endswith("{"):
                self._regions.append(values)

    def _read_op(self, op: str, rest: str, results: int, raw: str) -> list[_Value]:
        """Returns a value for each result, or one for all."""
        if op == "tt.func" or op.startswith("partition") or op in ("default", "module"):
            is_kernel = op == "tt.func" and not rest.startswith(" private")
            for position, name in enumerate(_ARGUMENT.findall(rest)):
                self._define(name, _Value() if is_kernel else self._tangle)
                self._names[name].parameter = position if is_kernel else None
            return [self._tangle]
        if op in ("scf.for", "scf.while"):
            return self._read_loop(op, rest)
        operands = [self._use(name) for name in _VALUE.findall(rest)]
        if op in ("scf.if", "scf.condition", "cf.cond_br", "tt.assert"):
            self._sinks += operands[:1]
        if op == "scf.if":
            return [_Value() for _ in range(max(results, 1))]
        if op.endswith(_TERMINATORS) and self._regions:
            fed = self._regions[-1]
            for index, operand in enumerate(operands):
                fed[min(index, len(fed) - 1)].sources.append(operand)
            return fed
        if op.startswith("cf.") or op in ("tt.call", "ttg.warp_specialize", "scf.execute_region"):
            self._tangle.sources += operands
            return [self._tangle]
        return [self._read_plain_op(op, rest, operands, raw)]

    def _read_loop(self, op: str, rest: str) -> list[_Value]:
        if op == "scf.while":
            for name, initial in _CARRIED.findall(rest):
                self._tangle.sources.append(self._use(initial))
                self._define(name, self._tangle)
            return [self._tangle]
        head, _, carried = rest.partition("iter_args")
        counter, *bounds = _VALUE.findall(head)
        self._sinks += map(self._use, bounds)
        self._define(counter, _Value())
        slots = [(name, _Value([self._use(initial)])) for name, initial in _CARRIED.findall(carried)]
        for name, slot in slots:
            self._define(name, slot)
        return [slot for _, slot in slots] or [_Value()]

    def _read_plain_op(self, op: str, rest: str, operands: list[_Value], raw: str) -> _Value:
        if _GLOBAL_ACCESS.match(op) and operands:
            return self._read_access(op, operands)
        result = _Value(operands)
        if op == "tt.int_to_ptr":
            result.parameter = _ELSEWHERE
        elif op in _OPAQUE:
            is_impure = "pure = false" in rest and (op != _OPAQUE[0] or _ASSEMBLY_THAT_WRITES.search(raw))
            if is_impure or "!tt.ptr" in rest:
                pointer = result.loaded_through = _Value(operands)
                pointer.parameter = _ELSEWHERE if is_impure or op == _OPAQUE[2] else None
                self._sinks += operands
                self._reads.append(pointer)
                self._writes.append((pointer, operands))
        elif "memdesc" in rest:
            self._shared_memory.contents += operands
            if "load" in op or "gather" in op or "atomic" in op or "mma" in op or "dot" in op:
                result.contents.append(self._shared_memory)
        return result

    def _read_access(self, op: str, operands: list[_Value]) -> _Value:
        writes = _WRITES.search(op)
        placing = list(operands)
        data_at = _DATA.get(op, slice(-1, None) if writes else slice(0))
        data = placing[data_at]
        del placing[data_at]
        self._sinks += placing
        result = _Value()
        result.contents += data
        if _READS.search(op):
            result.loaded_through = operands[0]
            self._reads.append(operands[0])
            if "global_to_local" in op or "tma" in op:
                self._shared_memory.contents.append(result)
        if writes:
            self._writes.append((operands[0], data if op.startswith("tt.") else [self._shared_memory]))
        return result

    def flow(self, pointers: set[int]) -> Flow:
        writes = [(_targets([pointer]), data) for pointer, data in self._writes]
        flow = Flow(
            read=_targets(self._reads) & pointers,
            written={target for targets, _ in writes for target in targets & pointers},
            writes_elsewhere=any(_ELSEWHERE in targets or not targets & pointers for targets, _ in writes),
        )
        seen: set[_Value] = set()
        pending, unsteering = self._sinks, {_ELSEWHERE, *pointers}
        while reached := _reach(pending, seen, True):
            flow.steering |= {value.parameter for value in reached if value.parameter is not None} - unsteering
            loaded = _targets(value.loaded_through for value in reached if value.loaded_through) & pointers
            flow.steering |= loaded
            # What the kernel stores there, it may load again.
            pending = [value for targets, data in writes if targets & loaded for value in data]
        return flow


def flow_of(ir: str, parameters: int, pointers: Sequence[int]) -> Flow:
    """`ir` is TTIR or TTGIR, and `pointers` are the positions of the parameters that are pointers or descriptors."""
    if "tt.func" not in ir:
        return Flow(set(range(parameters)), set(pointers), set(pointers), writes_elsewhere=True)
    reader = _Reader()
    for line in ir.splitlines():
        if not line.startswith("#"):
            reader.read_line(line.strip())
    return reader.flow(set(pointers))
