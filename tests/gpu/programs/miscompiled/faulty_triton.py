"""Runs a script with bugs planted in Triton 3.6, each for one kernel of kernels.py:   ./faulty_python SCRIPT ...

No bug touches a barrier or a wait, so none can hang a GPU.
"""

import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

from triton import knobs
from triton._C.libtriton import ir, nvidia, passes

# The kernel, the stage, the pass, the options under which it strikes, and what it does to the text.
BUGS = [
    ("centre", "ttir", "add_reorder_broadcast", lambda o: True, r"arith\.subf (%\w+), (%\w+)", r"arith.subf \2, \1"),
    # The pipelined loop stops fetching one tile too early.
    ("product", "ttgir", "add_pipeline", lambda o: o.num_stages > 1, r"(arith\.subi %steps, )%\w+", r"\1%lead"),
    ("rectify", "ttgir", "add_coalesce", lambda o: o.num_warps == 4, r"arith\.maxsi", "arith.maxui"),
    ("share", "ptx", None, lambda o: o.num_warps == 4, r"(shfl\.sync\.bfly\.b32\s+%\w+, %\w+, )16,", r"\g<1>8,"),
]

# While part_of() runs, it says by a pass's name whether to add it.
gates = []


def gated(name, add):
    return lambda *arguments: add(*arguments) if all(gate(name) for gate in gates) else None


def part_of(make, module, metadata, last, is_rest):
    """Runs a stage's passes up to and including `last`, or those after it."""
    seen = []

    def is_wanted(name):
        seen.append(name)
        return (last in seen[:-1]) == is_rest

    gates.append(is_wanted)
    module = make(module, metadata)
    gates.clear()
    return module


def edited(module, pattern, replacement):
    text = re.sub(pattern, replacement, str(module))
    text = re.sub(r"(\n.*arith\.subi %steps, %lead.*)", r"\n%lead = arith.constant 3 : i32\1", text)
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        parsed = ir.parse_mlir_module(file.name, module.context)
    parsed.context = module.context
    return parsed


def with_bug(make, kernel, last, pattern, replacement):
    def make_wrongly(module, metadata):
        if f"@{kernel}(" not in str(module):
            return make(module, metadata)
        if last is None:
            return re.sub(pattern, replacement, make(module, metadata))
        module = edited(part_of(make, module, metadata, last, is_rest=False), pattern, replacement)
        return part_of(make, module, metadata, last, is_rest=True)

    return make_wrongly


def plant(backend, stages, options, language, capability):
    for kernel, stage, last, strikes, pattern, replacement in BUGS:
        if strikes(options):
            stages[stage] = with_bug(stages[stage], kernel, last, pattern, replacement)


for family in (passes.common, passes.ttir, passes.ttgpuir, nvidia.passes.ttnvgpuir, nvidia.passes.hopper):
    for name in [name for name in dir(family) if name.startswith("add_")]:
        setattr(family, name, gated(name, getattr(family, name)))
knobs.runtime.add_stages_inspection_hook = plant
os.environ["SOUND_PTXAS"] = knobs.nvidia.ptxas.path
os.environ["TRITON_PTXAS_PATH"] = str(Path(__file__).resolve().with_name("faulty_ptxas"))

del sys.argv[0]
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
