"""One attention layer with block-wise fp8 projections, as something for kdbg to capture. Needs PyTorch and Triton.

    kdbg capture -o example.kdbgsession -- python example.py

One stream uploads and quantises each batch while another runs the layer on the batch before, at first launch by launch
and then as a CUDA graph. Last, a kernel prints some tiles of attention weights.
"""

# Triton takes the annotations of a kernel's parameters as instructions, so only constants have one.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

TOKENS, HIDDEN, HEAD = 4096, 2048, 64
EAGER_STEPS, GRAPH_STEPS = 4, 4
PRINTED_HEADS, PRINTED_WINDOWS, WINDOW = 2, 4, 32


@triton.jit
def quantise(x, narrow, scales, COLUMNS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    at = rows[:, None] * COLUMNS + columns[None, :]
    block = tl.load(x + at).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(block)), 1e-12) / 448.0
    tl.store(narrow + at, (block / scale).to(narrow.dtype.element_ty))
    tl.store(scales + tl.program_id(0) * tl.num_programs(1) + tl.program_id(1), scale)


@triton.jit
def fp8_blockwise_matmul(a, a_scales, b, b_scales, c, N, K, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inner = tl.arange(0, BLOCK)
    a_tile = a + rows[:, None] * K + inner[None, :]
    b_tile = b + columns[None, :] * K + inner[:, None]
    blocks = K // BLOCK
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(blocks):
        partial = tl.dot(tl.load(a_tile), tl.load(b_tile))
        a_scale = tl.load(a_scales + tl.program_id(0) * blocks + k)
        b_scale = tl.load(b_scales + tl.program_id(1) * blocks + k)
        total += partial * (a_scale * b_scale)
        a_tile += BLOCK
        b_tile += BLOCK
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, tokens, STRIDE: tl.constexpr, HEAD: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    head = tl.program_id(1) * HEAD + tl.arange(0, HEAD)
    query = tl.load(q + rows[:, None] * STRIDE + head[None, :])
    keys = k + head[:, None] + tl.arange(0, N)[None, :] * STRIDE
    top = tl.full((M,), float("-inf"), tl.float32)
    total = tl.zeros((M,), tl.float32)
    mixed = tl.zeros((M, HEAD), tl.float32)
    for start in range(0, tokens, N):
        at = (start + tl.arange(0, N))[:, None] * STRIDE + head[None, :]
        scores = tl.dot(query, tl.load(keys)) * HEAD**-0.5
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp(scores - new_top[:, None])
        shrink = tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.float16), tl.load(v + at), mixed * shrink[:, None])
        top = new_top
        keys += N * STRIDE
    tl.store(out + rows[:, None] * STRIDE + head[None, :], (mixed / total[:, None]).to(tl.float16))


@triton.jit
def print_attention_weights(q, k, windows, HEAD: tl.constexpr, WINDOW: tl.constexpr):
    token = tl.arange(0, WINDOW)
    at = (tl.program_id(0) * windows * WINDOW + token[:, None]) * HEAD + tl.arange(0, HEAD)[None, :]
    for _ in range(windows):
        scores = tl.dot(tl.load(q + at), tl.load(k + at).T) * HEAD**-0.5
        weights = tl.exp(scores - tl.max(scores, 1)[:, None])
        tl.device_print("weights", weights / tl.sum(weights, 1)[:, None])
        at += WINDOW * HEAD


def prepare(kernel: Any, grid: tuple[int, int, int], *args: Any, **options: int) -> Callable[[], None]:
    """Compiles and loads a launch now, so that the GPU does not wait for the compiler later."""
    launch = kernel.warmup(*args, grid=grid, **options)[grid]
    return lambda: launch(*args)


class Quantised:
    """Room for a matrix in fp8, with a scale for each block. GPUs before Ada have no fp8, and get f16."""

    def __init__(self, rows: int) -> None:
        has_fp8 = torch.cuda.get_device_capability() >= (8, 9)
        self.block = 128 if has_fp8 else 64
        self.values = torch.empty(rows, HIDDEN, dtype=torch.float8_e4m3fn if has_fp8 else torch.float16, device="cuda")
        self.scales = torch.empty(rows // self.block, HIDDEN // self.block, device="cuda")
        self.grid = (rows // self.block, HIDDEN // self.block, 1)

    def filler(self, source: torch.Tensor) -> Callable[[], None]:
        return prepare(quantise, self.grid, source, self.values, self.scales, HIDDEN, self.block, num_warps=8)

    def multiplier(self, weight: "Quantised", product: torch.Tensor) -> Callable[[], None]:
        args = (self.values, self.scales, weight.values, weight.scales, product, HIDDEN, HIDDEN, self.block)
        return prepare(fp8_blockwise_matmul, self.grid, *args, num_warps=8, num_stages=3)


def on_device(*shape: int) -> torch.Tensor:
    return torch.empty(*shape, dtype=torch.float16, device="cuda")


class Layer:
    def __init__(self) -> None:
        self.input, self.output = Quantised(TOKENS), on_device(TOKENS, HIDDEN)
        self.host_weights = (torch.randn(4, HIDDEN, HIDDEN) * HIDDEN**-0.5).half().pin_memory()
        self.wide_weights = on_device(4, HIDDEN, HIDDEN)
        weights = [Quantised(HIDDEN) for _ in range(4)]
        self.quantisers = [weight.filler(wide) for weight, wide in zip(weights, self.wide_weights)]

        q, k, v, mixed = on_device(4, TOKENS, HIDDEN)
        narrow = Quantised(TOKENS)
        grid = (TOKENS // 128, HIDDEN // HEAD, 1)
        self.launches = [
            *(self.input.multiplier(weight, product) for weight, product in zip(weights, (q, k, v))),
            prepare(attention, grid, q, k, v, mixed, TOKENS, HIDDEN, HEAD, 128, 64, num_warps=8, num_stages=3),
            narrow.filler(mixed),
            narrow.multiplier(weights[3], self.output),
        ]

    def load_weights(self) -> None:
        self.wide_weights.copy_(self.host_weights, non_blocking=True)
        for launch in self.quantisers:
            launch()

    def run(self) -> None:
        for launch in self.launches:
            launch()


def embedded_tokens() -> torch.Tensor:
    """Sinusoidal positions and some noise."""
    angles = torch.arange(TOKENS)[:, None] * torch.linspace(0.01, 0.2, HIDDEN // 2)
    positions = torch.cat((angles.cos(), angles.sin()), dim=1)
    return (1.3 * positions + 0.05 * torch.randn(TOKENS, HIDDEN)).half().pin_memory()


def queries_and_keys() -> torch.Tensor:
    """Rotary positions and some noise: the first head attends to neighbours, the second to every eighth token."""
    position = torch.arange(PRINTED_WINDOWS * WINDOW)[:, None]
    local = position * torch.linspace(0.02, 0.45, HEAD // 2)
    periodic = position * (torch.linspace(-0.08, 0.08, HEAD // 2) + torch.pi / 4)
    angles = torch.stack((local, periodic))
    rotary = torch.cat((angles.cos(), angles.sin()), dim=2)
    return (0.7 * rotary + 0.16 * torch.randn(2, *rotary.shape)).half().pin_memory()


def main() -> None:
    torch.manual_seed(0)
    layer = Layer()
    batch = embedded_tokens()
    answer = torch.empty(TOKENS // 8, HIDDEN, dtype=torch.float16).pin_memory()
    uploaded, upcoming = on_device(TOKENS, HIDDEN), Quantised(TOKENS)
    quantise_upcoming = upcoming.filler(uploaded)

    host_qk = queries_and_keys()
    qk = on_device(*host_qk.shape)
    print_weights = prepare(print_attention_weights, (PRINTED_HEADS, 1, 1), *qk, PRINTED_WINDOWS, HEAD, WINDOW)

    compute, loader = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.set_stream(compute)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=compute):
        layer.run()

    layer.load_weights()
    qk.copy_(host_qk, non_blocking=True)
    for step in range(EAGER_STEPS + GRAPH_STEPS):
        with torch.cuda.stream(loader):
            uploaded.copy_(batch, non_blocking=True)
            quantise_upcoming()
        compute.wait_stream(loader)
        layer.input.values.copy_(upcoming.values)
        layer.input.scales.copy_(upcoming.scales)
        loader.wait_stream(compute)
        if step < EAGER_STEPS:
            layer.run()
        else:
            graph.replay()
        answer.copy_(layer.output[: len(answer)], non_blocking=True)

    print_weights()
    torch.cuda.synchronize()
    print(f"{EAGER_STEPS + GRAPH_STEPS} steps done; the output's deviation is {answer.float().std():.4f}")


if __name__ == "__main__":
    main()
