"""Runs kernels that have one fault each, or their mended forms:   python faults.py bounds [--fixed]

The argument is a file of fault_scenes/, or one scene of it, such as bounds.off_by_one. Each scene prints whether its
result agrees with PyTorch's. The files whose names start with `sound` have no faults.

A comment such as `# FAULT: race` marks a line where `kdbg check` must report that kind as an error or a warning, and
`# ADVICE: overflow` one where it must give advice. `# ALSO: nan` marks a true consequence, which it may report.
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


def main():
    torch.set_num_threads(1)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    _first_in_the_pool = torch.zeros(16 * 1024).cuda()
    family, _, chosen = sys.argv[1].partition(".")
    for name, scene in list(vars(importlib.import_module(f"fault_scenes.{family}")).items()):
        if name.startswith("scene_") and chosen in ("", name.removeprefix("scene_")):
            run_scene(f"{family}.{name.removeprefix('scene_')}", scene, "--fixed" in sys.argv)


if __name__ == "__main__":
    main()
