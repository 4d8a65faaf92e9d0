"""Runs kernels that have one fault each, or their mended forms:   python faults.py bounds [--fixed]

Each argument is a file of fault_scenes/, or one scene of it, such as bounds.off_by_one. A scene prints whether its
result agrees with PyTorch's. The files whose names start with `sound` have no faults.

A comment such as `# FAULT: race` marks a line where `kdbg check` must report that kind as an error or a warning, and
`# ADVICE: overflow` one where it must give advice. `# ALSO: nan` marks a true consequence, which it may report.
`# MISSED: nan` marks a fault that it is known not to report at that line.
"""

import importlib
import sys
import traceback

import torch
import triton


def leave_junk_in_the_allocator():
    """As in a long-running program, torch.empty then returns old data, and no tensor starts a mapping."""
    junk = torch.full((128 * 1024,), 777.0).cuda()
    del junk


def run_scene(name, scene, fixed):
    torch.manual_seed(0)
    leave_junk_in_the_allocator()
    try:
        verdict = "OK" if scene(fixed) else "MISMATCH"
    except Exception:
        traceback.print_exc()
        verdict = "FAILED"
    print(f"{name}: {verdict}", flush=True)


def scenes_of(argument):
    family, _, chosen = argument.partition(".")
    members = vars(importlib.import_module(f"fault_scenes.{family}"))
    names = [chosen] if chosen else [name.removeprefix("scene_") for name in members if name.startswith("scene_")]
    return [(f"{family}.{name}", members[f"scene_{name}"]) for name in names]


def main():
    torch.set_num_threads(1)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    _first_in_the_pool = torch.zeros(16 * 1024).cuda()
    for argument in sys.argv[1:]:
        if argument != "--fixed":
            for name, scene in scenes_of(argument):
                run_scene(name, scene, "--fixed" in sys.argv)


if __name__ == "__main__":
    main()
