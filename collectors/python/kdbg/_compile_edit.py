"""Compiles edited.ttgir in the working folder, with the options in original.json, to edited.bin and edited.json.

This is a process of its own, so that the target's caches and output are left alone and a crash of the compiler is not
the target's.
"""

import json
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget

from ._artefacts import compiler_options


def main() -> None:
    options = compiler_options(json.loads(Path("original.json").read_text()))
    target = GPUTarget(**options.pop("target"))
    options.pop("ir_override", None)
    compiled = triton.compile("edited.ttgir", target=target, options=options)
    Path("edited.bin").write_bytes(compiled.kernel)
    Path("edited.json").write_text(json.dumps(compiled.metadata._asdict(), default=vars))


if __name__ == "__main__":
    main()
