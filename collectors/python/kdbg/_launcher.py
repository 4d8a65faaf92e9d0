"""Tells the collector the names, types and shapes of a Triton launch's arguments."""

from __future__ import annotations

import dataclasses
import json
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from . import _collector, _spool
from ._artefacts import LEADING_ARGUMENTS
from ._spool import Field
from ._tensors import ELEMENT_TYPES, describe_memory, dtype_name

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
# A descriptor's other fields are in its tensor's description, or in the compiled kernel.
_DESCRIBED_FIELDS = ("base", "shape", "strides", "padding", "block_shape", "layout")


def _flatten(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    """The arguments that are left in the compiled function."""
    if isinstance(kind, (tuple, list)):
        for index, (inner_kind, inner_value) in enumerate(zip(kind, value)):
            yield from _flatten(f"{name}.{index}", inner_kind, inner_value)
    elif kind != "constexpr":
        yield name, kind, value


def _describe_scalar(kind: str, value: Any) -> list[Field]:
    name, size = ELEMENT_TYPES[kind]
    if name == "bf16":
        data = struct.pack("<f", value)[2:]
    elif name in _FLOAT_FORMATS:
        try:
            data = struct.pack(_FLOAT_FORMATS[name], value)
        except OverflowError:
            data = struct.pack(_FLOAT_FORMATS[name], value * float("inf"))
    else:
        data = (int(value) % 256**size).to_bytes(size, "little")
    return [("type", name), ("value", data)]


def _describe_pointer(kind: str, value: Any) -> list[Field]:
    if not hasattr(value, "data_ptr"):
        return [("address", int(value or 0))]
    if not hasattr(value, "shape") or not hasattr(value, "stride"):
        return [("address", value.data_ptr())]
    element = kind.removeprefix("*").removeprefix("k")  # The k of a pointer to constants.
    element = element or dtype_name(value)  # torch.compile's launcher does not keep it.
    strides = [value.stride(axis) for axis in range(len(value.shape))]
    return describe_memory(value.data_ptr(), element, value.shape, strides)


def _describe_descriptor(kind: str, value: Any) -> list[Field]:
    element = kind[kind.index("<") + 1 : kind.index("[")]
    fields = describe_memory(value.base.data_ptr(), element, value.shape, value.strides)
    if getattr(value, "padding", "zero") != "zero":
        fields.append(("padding", value.padding))
    others = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if field.name not in _DESCRIBED_FIELDS and getattr(value, field.name) != field.default
    }
    return [*fields, ("descriptor", json.dumps(others, default=str))] if others else fields


def _parameters_of(descriptor: Any, is_tensor_map: bool) -> int:
    """Its shape and strides follow it. Without a tensor map they come twice, round the flags that this Triton has."""
    sizes = 2 * len(descriptor.shape)
    flags = sum(hasattr(descriptor, flag) for flag in ("padding", "round_f32_to_tf32"))
    return 1 + sizes if is_tensor_map else 1 + sizes + flags + sizes


class Parameters:
    """The parameters of a compiled kernel, by the names and kinds that its launcher knows."""

    def __init__(self, signature: Sequence[tuple[str, Any]], uses_tensor_maps: bool) -> None:
        self.signature = signature
        self._uses_tensor_maps = uses_tensor_maps

    @classmethod
    def of(cls, kernel: Any) -> Parameters:
        names = getattr(getattr(kernel.src, "fn", None), "arg_names", [])
        signature = [
            (key if isinstance(key, str) else names[key] if key < len(names) else f"arg{key}", kind)
            for key, kind in kernel.src.signature.items()
        ]
        return cls(signature, bool(getattr(kernel.metadata, "tensordesc_meta", None)))

    def describe(self, values: Sequence[Any]) -> Iterator[tuple[str, Any, list[Field]]]:
        """The kind, the value and the fields of each argument."""
        if len(values) != len(self.signature):
            raise ValueError("this version of Triton passes them in an unknown way")
        position = 0
        for (outer_name, outer_kind), outer_value in zip(self.signature, values):
            for name, kind, value in _flatten(outer_name, outer_kind, outer_value):
                parameters = 1
                if kind == "nvTmaDesc":  # A tensor map that the program has made itself, whose tensor is unknown.
                    position += 1
                    continue
                if kind.startswith("tensordesc"):
                    fields = _describe_descriptor(kind, value)
                    parameters = _parameters_of(value, self._uses_tensor_maps)
                elif kind.startswith("*"):
                    fields = _describe_pointer(kind, value)
                else:
                    fields = _describe_scalar(kind, value)
                yield kind, value, [("name", name), ("position", position), *fields]
                position += parameters


class DescribingLauncher:
    """Takes the place of one compiled kernel's launcher."""

    def __init__(self, kernel: Any, launcher: Any) -> None:
        self._launcher = launcher
        self._trial: object | None = None
        self._symbol = kernel.name
        self._parameters = Parameters.of(kernel)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_launcher"), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Describing takes time, so in a trial only the first launch is described, which warms up and is not timed.
        previous_trial, self._trial = self._trial, _collector.current_trial()
        if self._trial is not None and self._trial is previous_trial:
            return self._launcher(*args, **kwargs)
        described = False
        with _spool.harmless(f"describe the arguments of {self._symbol}"):
            arguments = self._parameters.describe(args[LEADING_ARGUMENTS:])
            fields = [("argument", _spool.encode(own)) for _, _, own in arguments]
            _collector.begin_operation([("kernel", self._symbol), *fields])
            described = True
        try:
            return self._launcher(*args, **kwargs)
        finally:
            if described:
                _collector.end_operation([])
