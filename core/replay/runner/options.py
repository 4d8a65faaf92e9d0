"""Gives Triton the options and environment variables with which a kernel was compiled, and says which it cannot give.

The metadata may come from anyone's session, so nothing in it may name a file to read or write.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

Metadata = dict[str, Any]

# Other options of ptxas read and write files.
_PTXAS_OPTION = re.compile(
    r"-O\d|-v|\d+|true|false|--?(opt-level|maxrregcount|fmad|dlcm|dscm|def-load-cache|def-store-cache|"
    r"allow-expensive-optimizations|register-usage-level|warn-on-spills|Ofast-compile)(=\w+)?"
)
_PLAIN_WORDS = re.compile(r"[\w,=-]*")
# These follow from the GPU that replays the kernel.
_OF_THE_TARGET = ("arch", "backend_name", "TRITON_OVERRIDE_ARCH")
# Variables that only make the compiler report more, or that act on a cache.
_REPORTING = re.compile("DUMP|TIMING|DIAGNOSTICS|LLVM_DEBUG|IR_LOC|CACHE")
# Metadata does not tell options from results. These are the options that only some Tritons have, with the value
# that asks for nothing.
_NOT_IN_EVERY_TRITON = {
    "clc": False,
    "enable_reflect_ftz": True,
    "fpsan_homomorphic_casts": False,
    "instrumentation_mode": "",
    "min_shared_mem": None,
    "num_consumer_groups": 0,
    "ptx_options": None,
    "sched4reg": False,
}


def ptxas_options(metadata: Metadata) -> list[str]:
    words = str(metadata.get("ptx_options") or "").split()
    for word in words:
        if not _PTXAS_OPTION.fullmatch(word):
            raise RuntimeError(f"its metadata gives ptxas the option {word}, which replay does not pass on")
    return words


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return isinstance(value, (int, float)) or (isinstance(value, str) and bool(_PLAIN_WORDS.fullmatch(value)))


def _set_variables(metadata: Metadata) -> Iterator[str]:
    from triton._C.libtriton import get_cache_invalidating_env_vars

    for name, value in metadata.items():
        if not re.fullmatch("[A-Z][A-Z0-9_]*", name) or name in _OF_THE_TARGET or _REPORTING.search(name):
            continue
        # Triton writes a switch as "true", and reads it back only as "1".
        text = {"true": "1", "false": "0"}.get(str(value).lower(), str(value))
        before = os.environ.copy()
        if _is_plain(text) and "PATH" not in name:
            os.environ[name] = text
        if os.environ.get(name) != text or name not in get_cache_invalidating_env_vars():
            os.environ.clear()
            os.environ.update(before)
            yield f"{name}={value}"


def restore(metadata: Metadata, known: dict[str, Any]) -> tuple[Metadata, list[str]]:
    """Sets this process's variables. Returns the options, and the settings that are left out.

    `known` has this Triton's options, with their defaults.
    """
    ptxas_options(metadata)
    options: Metadata = {}
    left_out = list(_set_variables(metadata))
    for name, value in metadata.items():
        if value is None or name in _OF_THE_TARGET:
            continue
        if name == "extern_libs":
            # Each Triton brings its own libdevice.
            left_out += [f"the library {library}" for library, _ in value if library != "libdevice"]
        elif name == "ir_override":
            # The recorded TTGIR already is what overrode an earlier stage.
            left_out += [] if str(value).endswith((".ttir", ".ttgir")) else [f"{name}={value}"]
        elif name in known and (name == "ptx_options" or _is_plain(value)):
            options[name] = tuple(value) if isinstance(value, list) else value
        elif name in known or value != _NOT_IN_EVERY_TRITON.get(name, value):
            left_out.append(f"{name}={value}")
    return options, left_out
