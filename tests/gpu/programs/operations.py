"""Small kernels for each family of Triton's ops, on awkward values.

The arguments name the families to run; the default is all of them.
A kernel that computes several things stores each in one row of its output.
"""

import importlib
import sys

import torch
import triton

FAMILIES = ("casts", "arithmetic", "assembly", "dots", "tiles", "control", "memory", "by_hand")

if __name__ == "__main__":
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8).cuda())
    for family in sys.argv[1:] or FAMILIES:
        torch.manual_seed(0)
        importlib.import_module(f"operation_scenes.{family}").launch()
    torch.cuda.synchronize()
