"""Describes the tensors of whichever framework the target uses."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

from . import _spool
from ._spool import Field

# MLIR's name of each element type, its bytes, and its names in PyTorch, NumPy and Triton.
_TYPES = (
    ("i1", 1, "bool i1 u1"),
    ("i8", 1, "int8 i8"),
    ("i16", 2, "int16 i16"),
    ("i32", 4, "int32 i32"),
    ("i64", 8, "int64 i64"),
    ("ui8", 1, "uint8 u8"),
    ("ui16", 2, "uint16 u16"),
    ("ui32", 4, "uint32 u32"),
    ("ui64", 8, "uint64 u64"),
    ("f16", 2, "float16 fp16"),
    ("bf16", 2, "bfloat16 bf16"),
    ("f32", 4, "float32 fp32 f32"),
    ("f64", 8, "float64 fp64"),
    ("f8E4M3FN", 1, "float8_e4m3fn fp8e4nv"),
    ("f8E5M2", 1, "float8_e5m2 fp8e5"),
    ("f8E4M3FNUZ", 1, "float8_e4m3fnuz fp8e4b8"),
    ("f8E5M2FNUZ", 1, "float8_e5m2fnuz fp8e5b16"),
    ("f8E8M0FNU", 1, "float8_e8m0fnu"),
)
ELEMENT_TYPES = {alias: (name, size) for name, size, aliases in _TYPES for alias in aliases.split()}


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def describe_memory(address: int, dtype: str, shape: Sequence[int], strides: Sequence[int]) -> list[Field]:
    """An argument's fields for the collector, which treats one with only an address as raw bytes."""
    if dtype in ("complex64", "complex128"):
        dtype = "float32" if dtype == "complex64" else "float64"
        shape, strides = [*shape, 2], [*(2 * stride for stride in strides), 1]
    if dtype not in ELEMENT_TYPES or any(stride < 0 for stride in strides):
        return [("address", address)]
    name, size = ELEMENT_TYPES[dtype]
    elements = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides)) if all(shape) else 0
    return [
        ("address", address),
        ("type", name),
        ("shape", tuple(shape)),
        ("strides", tuple(strides)),
        ("bytes", elements * size),
    ]


def _on_host(tensor: Any) -> tuple[str, Sequence[int], bytes]:
    if hasattr(tensor, "detach"):
        import ctypes

        # Not through NumPy, which lacks bfloat16 and the 8-bit floats.
        host = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
        size = host.numel() * host.element_size()
        return (
            dtype_name(host),
            host.shape,
            bytes((ctypes.c_char * size).from_address(host.data_ptr())) if size else b"",
        )
    is_cupy = type(tensor).__module__.startswith("cupy")
    array = importlib.import_module("numpy").asarray(tensor.get() if is_cupy else tensor)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return array.dtype.name, array.shape, array.tobytes()


def describe_on_host(tensor: object) -> list[Field]:
    dtype, shape, data = _on_host(tensor)
    described = dict(describe_memory(0, dtype, shape, [0] * len(shape)))
    # The importer knows the rarer types of ml_dtypes by their own names, and warns of any that it does not.
    return [("type", described.get("type", dtype)), ("shape", described.get("shape", shape)), ("data", data)]


def save(name: str, tensor: object) -> None:
    with _spool.harmless(f"save '{name}'"):
        _spool.write(_spool.TENSOR, [("name", name), ("source", "saved"), *describe_on_host(tensor)])
