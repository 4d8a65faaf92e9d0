"""Loops that leave the GPU idle for one cause each, and the same loops with the remedy that `kdbg profile` gives.

    python idle_causes.py CASE [--fixed] [--steps N]

The line to blame ends in `# FAULT`. The last line printed is the time of a step, after three steps to warm up.
"""

import argparse
import gc
import json
import sys
import time

import numpy as np
import torch
import triton
import triton.language as tl

CASES = {}


def case(make):
    CASES[make.__name__] = make
    return make


def square(size):
    return torch.randn(size, size, device="cuda", dtype=torch.bfloat16) / size**0.5


@case
def healthy(fixed):
    a = square(4096)
    return lambda index: torch.relu(a @ a) @ a


@case
def launch_bound(fixed):
    x = torch.randn(1024, device="cuda")

    def step(index):
        y = x
        for _ in range(40):
            y = torch.sin(y) * 0.5 + 1  # FAULT
        return y.sum()

    if not fixed:
        return step
    step(0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(0)
    return lambda index: graph.replay()


@case
def host_sync(fixed):
    a, small = square(4096), torch.randn(1024, device="cuda")
    losses = []

    def step(index):
        y = small
        for _ in range(30):
            y = torch.tanh(y)
        loss = (a @ a @ a @ a).mean() + y[0]
        losses.append(loss if fixed else loss.item())  # FAULT

    return step


@case
def mask_index(fixed):
    a, small = square(4096), torch.randn(1024, device="cuda")

    def step(index):
        a @ a @ a @ a
        y = torch.where(small > 0, small, 0) if fixed else small[small > 0]  # FAULT
        for _ in range(30):
            y = torch.tanh(y)
        return y.sum()

    return step


def features(index):
    return np.sort(np.random.default_rng(index).random(400_000, dtype=np.float32))[:4096]  # FAULT


@case
def host_work(fixed):
    a = square(4096)
    staged = torch.empty(4096).pin_memory()
    ready = [features(index) for index in range(4)]

    def step(index):
        staged.numpy()[:] = ready[index % 4] if fixed else features(index)
        return (a + staged.to("cuda", non_blocking=True).bfloat16()) @ a @ a

    return step


class SlowRows(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.0005)  # FAULT
        return torch.zeros(4096)


@case
def data_loader(fixed):
    a = square(8192)
    batches = iter(
        torch.utils.data.DataLoader(SlowRows(), batch_size=8, pin_memory=True, num_workers=4 if fixed else 0)
    )

    def step(index):
        batch = next(batches).to("cuda", non_blocking=True)
        return (a @ a)[:8, :4096] + batch

    return step


@case
def garbage(fixed):
    a = square(4096)
    gc.collect()
    gc.freeze()
    kept = [[index] for index in range(100_000)]
    if fixed:
        gc.freeze()

    def step(index):
        gc.collect()  # FAULT
        return a @ a @ a, kept

    return step


@case
def new_shapes(fixed):
    query, keys = (torch.randn(1, 8, length, 64, device="cuda", dtype=torch.bfloat16) for length in (1, 256))
    torch.backends.cuda.enable_cudnn_sdp(not fixed)
    torch.backends.cuda.enable_flash_sdp(fixed)
    torch.backends.cuda.enable_mem_efficient_sdp(fixed)

    def step(index):
        seen = keys[:, :, : 16 + index]
        return torch.nn.functional.scaled_dot_product_attention(query, seen, seen)  # FAULT

    return step


@case
def pageable_copy(fixed):
    a = square(4096)
    batch = torch.zeros(4096, 4096, dtype=torch.bfloat16) + 0
    batch = batch.pin_memory() if fixed else batch
    return lambda index: batch.to("cuda", non_blocking=fixed) @ a  # FAULT


@case
def read_back(fixed):
    a = square(4096)
    result = torch.zeros(4096, 4096, dtype=torch.bfloat16)
    result = result.pin_memory() if fixed else result
    return lambda index: result.copy_(a @ a, non_blocking=fixed)  # FAULT


@case
def small_copy(fixed):
    a, small = square(4096), torch.randn(1024, device="cuda")
    ready = torch.tensor([0.5], device="cuda")

    def step(index):
        scale = ready if fixed else torch.tensor([0.5], device="cuda")  # FAULT
        y = small * scale
        for _ in range(30):
            y = torch.tanh(y)
        return a @ a @ a @ a

    return step


@case
def allocation(fixed):
    a = square(4096)

    def step(index):
        (a @ a @ a).float().sum()
        if not fixed:
            torch.cuda.empty_cache()  # FAULT

    return step


def scale(x, factor):  # FAULT
    return (x * factor).sum()


@case
def dynamo(fixed):
    x = torch.randn(1 << 20, device="cuda")
    scaled = torch.compile(scale, backend="aot_eager", dynamic=fixed)
    return lambda index: scaled(x[: 1000 + 8 * min(max(index - 2, 0), 6)].clone(), 2)


def add_one(x, count, bucket, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < count) + 1, at < count)


@case
def retuning(fixed):
    x = torch.zeros(1 << 20, device="cuda")
    configs = [triton.Config({"BLOCK": block}) for block in (256, 1024)]
    quickly = lambda run, quantiles: triton.testing.do_bench(run, warmup=1, rep=2, quantiles=quantiles)  # noqa: E731
    kernel = triton.autotune(configs, key=["bucket" if fixed else "count"], do_bench=quickly)(triton.jit(add_one))

    def step(index):
        count = 600_000 + 16 * index
        kernel[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](x, count, triton.next_power_of_2(count))  # FAULT

    return step


def time_steps(step, steps):
    for index in range(steps + 3):
        if index == 3:
            torch.cuda.synchronize()
            begin = time.perf_counter()
        step(index)
    torch.cuda.synchronize()
    return (time.perf_counter() - begin) / steps


def time_all(steps):
    def measure(make, fixed):
        torch._dynamo.reset()
        gc.unfreeze()
        return time_steps(make(fixed), steps) * 1e6

    return {name: [measure(make, fixed) for fixed in (False, True)] for name, make in CASES.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("case", choices=[*CASES, "all"])
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument(
        "--wait", action="store_true", help="once ready, wait for a line on stdin, and at last for its end"
    )
    options = parser.parse_args()
    if options.case == "all":
        print(json.dumps(time_all(options.steps)))
        sys.exit()
    chosen = CASES[options.case](options.fixed)
    if options.wait:
        chosen(0)
        print("ready", flush=True)
        sys.stdin.readline()
    print(f"{time_steps(chosen, options.steps) * 1e6:.1f} us a step", flush=True)
    if options.wait:
        sys.stdin.read()
