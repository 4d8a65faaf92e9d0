"""Says whether a cell of an output holds what the kernel's source computes."""

from __future__ import annotations

import math
import struct
from typing import Any

_FLOAT_FORMATS = {"f16": "<e", "bf16": "<f", "f32": "<f", "f64": "<d"}


def _decode(expected: dict[str, Any], data: bytes) -> float:
    if "values_by_byte" in expected:
        return float(expected["values_by_byte"].split()[data[0]])
    if form := _FLOAT_FORMATS.get(expected["type"]):
        # A bf16 is the upper half of an f32.
        return float(struct.unpack(form, data.rjust(struct.calcsize(form), b"\0"))[0])
    return int.from_bytes(data, "little", signed=not expected["type"].startswith("u"))


def judge(expected: dict[str, Any], buffer: bytearray) -> tuple[bool, str]:
    found = _decode(expected, bytes(buffer[expected["offset"] :][: expected["bytes"]]))
    value = float(expected["value"])
    are_alike = float(found) == value or (math.isnan(found) and math.isnan(value))
    is_right = are_alike or abs(found - value) <= float(expected["allowed"])
    verdict = "right" if is_right else "WRONG"
    return is_right, f"{verdict}: {expected['cell']} is {found:.9g}, and the source computes {value:.9g}"
