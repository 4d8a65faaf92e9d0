"""Runs under one tool, and times a burst of work for each line on its input. cost.py starts it."""

import contextlib
import os
import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def bump(x, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at) + 1)


class Nested(torch.nn.Sequential):
    def __init__(self, depth):
        super().__init__(Nested(depth - 1) if depth else torch.nn.SiLU())


def main(tool, folder):
    small = torch.zeros(128, device="cuda")
    # Zeros draw little power, so the GPU's clock stays steady.
    medium, large = (torch.zeros(2, side, side, dtype=torch.bfloat16, device="cuda").unbind() for side in (4096, 8192))
    nested, parameter = Nested(4), torch.zeros(128, device="cuda", requires_grad=True)
    work = {
        "torch": lambda: small.add_(1),
        "triton": lambda: bump[(1,)](small, 128),
        # As deep in modules as a transformer's ops are, and noted by autograd.
        "module": lambda: nested(parameter),
        "matmul-4096": lambda: torch.mm(medium[0], medium[0], out=medium[1]),
        "matmul-8192": lambda: torch.mm(large[0], large[0], out=large[1]),
    }
    with contextlib.ExitStack() as tools:
        if tool == "Proton":
            import triton.profiler as proton

            proton.start(os.path.join(folder, f"proton-{os.getpid()}"), data="trace")
        if tool == "torch.profiler":
            tools.enter_context(torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]))
        if tool == "torch.profiler with stacks and shapes":
            tools.enter_context(torch.profiler.profile(with_stack=True, record_shapes=True))
        for launch in work.values():
            for _ in range(20):
                launch()
        torch.cuda.synchronize()
        print("ready", flush=True)

        for line in sys.stdin:
            name, count, core = line.split()
            launch = work[name]
            # Only this thread is pinned, so each tool's own threads run elsewhere.
            cores = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {int(core)})
            for _ in range(int(count) // 10 + 1):
                launch()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(int(count)):
                launch()
            torch.cuda.synchronize()
            seconds = time.perf_counter() - start
            os.sched_setaffinity(0, cores)
            print(seconds / int(count) * 1e6, flush=True)
        os._exit(0)  # The other tools would take seconds to write what nobody reads.


main(*sys.argv[1:])
