"""For `check` and `profile`, tells the collector the arguments of each Triton launch just before it happens.

An announcement is a row of 64-bit words, which Description::read() in collectors/cupti/calls takes apart: the declared
kernel, whether tensors come as PyTorch's handles, the grid, and then each argument.
"""

from __future__ import annotations

import functools
import struct
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _collector, _places, _spool
from ._artefacts import LEADING_ARGUMENTS, stages_beside, stages_of
from ._flow import flow_of
from ._launcher import Parameters
from ._spool import Field
from ._tensors import ELEMENT_TYPES, describe_memory, dtype_name

_WIDTHS = dict(ELEMENT_TYPES.values())
_SCALAR_FORMATS = {
    **{"i1": "?7x", "i8": "b7x", "i16": "h6x", "i32": "i4x", "i64": "q", "f16": "e6x", "f32": "f4x", "f64": "d"},
    **{"ui8": "B7x", "ui16": "H6x", "ui32": "I4x", "ui64": "Q"},
}
# The codes in which torch.compile's launcher keeps the kinds of a kernel's parameters.
_INDUCTOR_KINDS = {
    **{"O": "*", "M": "nvTmaDesc", "f": "fp32", "d": "fp64"},
    **{"b": "i8", "h": "i16", "i": "i32", "l": "i64", "B": "u8", "H": "u16", "I": "u32", "K": "u64"},
}
_INDUCTOR_LEADING_ARGUMENTS = 4
_WISH_FOR_VARIABLES = 2

_recorder = _collector.call_recorder()
_announce = _recorder.kdbgAnnounce


@functools.cache
def _handle_getter(torch: Any) -> Callable[[Any], int] | None:
    """It raises TypeError for anything but a tensor."""
    return torch.Tensor._cdata.__get__ if torch and _recorder.kdbgReadsTorchTensors() else None


def _storage_of(tensor: Any) -> tuple[int, int]:
    if not hasattr(tensor, "untyped_storage") and hasattr(tensor, "dtype"):
        tensor = getattr(tensor, "base", None)  # As triton.reinterpret() wraps it.
    storage = tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else None
    return (storage.data_ptr(), storage.nbytes()) if storage is not None else (0, 0)


def _words_of(kind: str, value: Any, fields: dict[str, Any]) -> bytes:
    if "address" not in fields:
        return bytes(fields["value"]).ljust(8, b"\0")
    storage = _storage_of(value.base if kind.startswith("tensordesc") else value)
    sizes = (len(fields["shape"]), *fields["shape"], *fields["strides"]) if "shape" in fields else (-1,)
    return struct.pack(f"<3Q{len(sizes)}q", fields["address"], *storage, *sizes)


def _type_of(kind: str, fields: dict[str, Any]) -> str:
    return str(fields.get("type") or ELEMENT_TYPES.get(kind.removeprefix("*").removeprefix("k"), ("ui8",))[0])


@functools.cache
def _encoded_source(line: bytes) -> bytes:
    return _spool.encode([("source", line)])


def _variables(kinds: set[type]) -> Iterator[Field]:
    """`kinds` are the types of the launch's own tensors."""
    if torch := sys.modules.get("torch"):
        kinds = {kind for kind in kinds if not issubclass(kind, torch.Tensor)} | {torch.Tensor, torch.nn.Parameter}
    for name, tensor in _places.variables_of_type(tuple(kinds)):
        try:
            strides = [tensor.stride(axis) for axis in range(len(tensor.shape))]
            span = dict(describe_memory(tensor.data_ptr(), dtype_name(tensor), tensor.shape, strides))
        except Exception:  # A sparse tensor, for one, has no memory of its own.
            continue
        if span.get("bytes"):
            yield "variable", _spool.encode([("name", name), ("address", span["address"]), ("bytes", span["bytes"])])


class _Announcer:
    """Announces the launches of one compiled kernel. A launcher's arguments begin with the grid."""

    def __init__(
        self, symbol: str, parameters: Parameters, leading: int, stages: Callable[[], dict[str, str]], function: Any
    ) -> None:
        self._symbol, self._parameters, self._leading = symbol, parameters, leading
        self._stages, self._function = stages, function
        #: By the types of the arguments and the settings of descriptors, which may differ from launch to launch.
        self._declarations: dict[tuple[Any, ...], int] = {}
        self._tensor_types: set[type] = set()
        self._pack: Callable[[Sequence[Any]], bytes] = self._pack_anything

    def announce(self, args: Sequence[Any]) -> None:
        try:
            try:
                announcement = self._pack(args)
            except (TypeError, OverflowError, struct.error):
                announcement = self._pack_anything(args)
            if announcement and (wish := _announce(announcement)):
                context = _encoded_source(_places.calling_line())
                if wish == _WISH_FOR_VARIABLES:
                    context += _spool.encode(_variables(self._tensor_types))
                _recorder.kdbgAddContext(context, len(context))
        except Exception as error:
            _spool.warn(
                _spool.Kind.COLLECTOR_FAILED,
                f"The Python hook could not describe the arguments of {self._symbol}: {error!r}.",
            )

    def _pack_anything(self, args: Sequence[Any]) -> bytes:
        values = args[self._leading :]
        arguments = [(kind, value, dict(fields)) for kind, value, fields in self._parameters.describe(values)]
        form = tuple((_type_of(kind, own), own.get("padding"), own.get("descriptor")) for kind, _, own in arguments)
        if form not in self._declarations:
            self._declarations[form] = self._declare([(_type_of(kind, own), own) for kind, _, own in arguments])
            self._tensor_types |= {type(value) for _, value, own in arguments if hasattr(value, "data_ptr")}
            self._pack = self._quick_packer(self._declarations[form], arguments) or self._pack_anything
        if not self._declarations[form]:
            return b""
        words = (_words_of(*argument) for argument in arguments)
        return struct.pack("<5Q", self._declarations[form], 0, *args[:3]) + b"".join(words)

    def _quick_packer(
        self, declaration: int, arguments: Sequence[tuple[str, Any, dict[str, Any]]]
    ) -> Callable[[Sequence[Any]], bytes] | None:
        """For plain scalars and PyTorch's tensors, whose shapes the collector can read itself."""
        handle = _handle_getter(sys.modules.get("torch"))
        kinds = [(at, kind) for at, (_, kind) in enumerate(self._parameters.signature) if kind != "constexpr"]
        if not declaration or not handle or [kind for _, kind in kinds] != [kind for kind, _, _ in arguments]:
            return None
        layout, words = "<5Q", [f"{declaration}, 1, args[0], args[1], args[2]"]
        for (at, kind), (_, value, fields) in zip(kinds, arguments):
            if kind.startswith("*") and "shape" in fields and isinstance(value, sys.modules["torch"].Tensor):
                if value.element_size() != _WIDTHS[fields["type"]]:
                    return None
                layout += "Q"
                words.append(f"handle(args[{self._leading + at}])")
            elif "value" in fields and fields["type"] in _SCALAR_FORMATS:
                layout += _SCALAR_FORMATS[fields["type"]]
                words.append(f"args[{self._leading + at}]")
            else:
                return None
        scope = {"pack": struct.Struct(layout).pack, "handle": handle, "__name__": __name__}
        packer: Callable[[Sequence[Any]], bytes] = eval(f"lambda args: pack({', '.join(words)})", scope)
        return packer

    def _declare(self, arguments: Sequence[tuple[str, dict[str, Any]]]) -> int:
        stages = self._stages()
        pointers = [own["position"] for _, own in arguments if "address" in own]
        count = max((own["position"] + 1 for _, own in arguments), default=0)
        flow = flow_of(stages.get("ttir") or stages.get("ttgir", ""), count, pointers)
        fields: list[Field] = [("kernel", self._symbol), ("autotuner", _places.autotuner_line(self._function))]
        if flow.writes_elsewhere:
            fields.append(("writes_elsewhere", ""))
        for element, own in arguments:
            position, is_pointer = own["position"], "address" in own
            flags = {
                "pointer": is_pointer,
                "steering": position in flow.steering and (not is_pointer or element.startswith(("i", "ui"))),
                "read": position in flow.read,
                "written": position in flow.written,
            }
            parameter: list[Field] = [("type", element), ("width", _WIDTHS[element])]
            parameter += [(key, own[key]) for key in ("name", "position", "padding", "descriptor") if key in own]
            fields.append(("parameter", _spool.encode([*parameter, *((flag, "") for flag in flags if flags[flag])])))
        declaration = _spool.encode(fields)
        return _recorder.kdbgDeclareKernel(declaration, len(declaration)) or 0


class AnnouncingLauncher:
    """Takes the place of one CompiledKernel's launcher."""

    def __init__(self, kernel: Any, launcher: Any) -> None:
        self._launcher = launcher
        stages = stages_of(kernel, with_source=False)
        function = getattr(getattr(kernel.src, "fn", None), "fn", None)
        announcer = _Announcer(kernel.name, Parameters.of(kernel), LEADING_ARGUMENTS, lambda: stages, function)
        self._announce = announcer.announce

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_launcher"), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._announce(args)
        return self._launcher(*args, **kwargs)


# By the id of torch.compile's kernel. That is pickled into its cache, so nothing of ours may be stored in it.
_static_announcers: dict[int, Callable[[Sequence[Any]], None]] = {}


def _static_parameters(kernel: Any) -> Parameters:
    names = [name for at, name in enumerate(kernel.arg_names) if at not in kernel.full_constexprs]
    if len(names) != len(kernel.arg_tys):  # A descriptor has become several parameters.
        names = [f"arg{position}" for position in range(len(kernel.arg_tys))]
    return Parameters([(name, _INDUCTOR_KINDS[code]) for name, code in zip(names, kernel.arg_tys)], False)


def announce_static_launches(owner: Any) -> None:
    """torch.compile launches most of its kernels by itself."""
    load, run = owner.load_kernel, owner.run

    @functools.wraps(load)
    def loading(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _spool.harmless("follow a kernel of torch.compile's"):
            if id(self) not in _static_announcers and str(self.cubin_path).endswith(".cubin"):
                stages = functools.partial(stages_beside, Path(self.cubin_path))
                announcer = _Announcer(self.name, _static_parameters(self), _INDUCTOR_LEADING_ARGUMENTS, stages, None)
                _static_announcers[id(self)] = announcer.announce
                weakref.finalize(self, _static_announcers.pop, id(self))
        return load(self, *args, **kwargs)

    @functools.wraps(run)
    def running(self: Any, *args: Any) -> Any:
        if announce := _static_announcers.get(id(self)):
            announce(args)
        return run(self, *args)

    owner.load_kernel, owner.run = loading, running


def announce_fast_launches(autotuner: Any) -> None:
    """After a kernel's first launch, PyTorch goes on with a launcher in C++."""
    build = autotuner._build_fast_launcher

    @functools.wraps(build)
    def building(self: Any, launcher: Any) -> Any:
        faster = build(self, launcher)
        kernel = getattr(getattr(launcher, "__globals__", {}).get("runner"), "__self__", None)
        if faster and (announce := _static_announcers.get(id(kernel))):
            run = faster.__globals__["runner"]

            def running(*args: Any) -> Any:
                announce(args)
                return run(*args)

            faster.__globals__["runner"] = running
        return faster

    autotuner._build_fast_launcher = building


def follow_allocator(_: Any) -> None:
    _recorder.kdbgFollowTorchAllocator()


def note_comparison() -> bool:
    return bool(_recorder.kdbgNoteComparison())


def hide_from_dynamo(trace_rules: Any) -> None:
    """Where a compiled function falls back to Python, Dynamo would try to compile the hook's functions too."""
    trace_rules.add("kdbg")
