"""Launches kernels that test the model of limits:   python limits.py accesses|remedies|libraries [TIMES [GLOB]]"""

import fnmatch
import importlib
import sys
import traceback

import torch
import triton


def main(scene, times="1", pattern="*"):
    torch.manual_seed(0)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    cases = importlib.import_module(f"limit_scenes.{scene}").CASES
    for name in fnmatch.filter(cases, pattern):
        try:
            launch = cases[name]()(name)
            for _ in range(int(times)):
                launch()
            torch.cuda.synchronize()
        except Exception:
            print(f"FAILED {name}: {traceback.format_exc(limit=-2)[-700:]}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
