"""Programs whose recording under `kdbg check` is tested. The first argument names the one to run."""

import sys
import threading

import numpy
import torch
import triton
import triton.language as tl

N = 4096


@triton.jit
def accumulate(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + at, tl.load(x + at, at < count), at < count)


@triton.jit
def scale(x, out, factor, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count) * factor, at < count)


@triton.jit
def root(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.sqrt(tl.load(x + at).to(tl.float32)))


@triton.jit
def gather(table, rows, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(table + tl.load(rows + at)))


def empty():
    return torch.empty(N, device="cuda")


def in_place(change):
    def make():
        tensor = empty()
        change(tensor)
        return tensor

    return make


def replayed():
    tensor, graph = empty(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tensor.fill_(1)
    graph.replay()
    return tensor


def square():
    return torch.ones(64, 64, device="cuda", dtype=torch.bfloat16)


FRESH = {
    "empty": empty,
    "empty_like": lambda: torch.empty_like(torch.ones(N, device="cuda")),
    "new_empty": lambda: torch.ones(1, device="cuda").new_empty(N),
    "empty_strided": lambda: torch.empty_strided((N,), (1,), device="cuda"),
    "before other ops": in_place(lambda _: torch.ones(N, device="cuda").sum()),
}
WRITTEN = {
    "zeros": lambda: torch.zeros(N, device="cuda"),
    "randn": lambda: torch.randn(N, device="cuda"),
    "upload": lambda: torch.ones(N).cuda(),
    "pinned upload": lambda: torch.ones(N).pin_memory().cuda(non_blocking=True),
    "clone": lambda: torch.ones(N, device="cuda").clone(),
    "cat": lambda: torch.cat([torch.ones(N // 2, device="cuda")] * 2),
    "matmul": lambda: square().float() @ square().float(),
    "half matmul": lambda: (square() @ square()).view(torch.float32).resize_(N // 2),
    "sum": lambda: torch.ones(3, N, device="cuda").sum(0),
    "cumsum": lambda: torch.ones(N, device="cuda").cumsum(0),
    "softmax": lambda: torch.ones(N, device="cuda").softmax(0),
    "sort": lambda: torch.ones(N, device="cuda").sort().values,
    "convolution": lambda: torch.conv2d(square().float()[None, None], torch.ones(1, 1, 1, 1, device="cuda")),
    "zero_": in_place(torch.Tensor.zero_),
    "part": in_place(lambda tensor: tensor[1::2].fill_(1)),
    "foreach": in_place(lambda tensor: torch._foreach_zero_([tensor])),
    "out=": in_place(lambda tensor: torch.mm(square().float(), square().float(), out=tensor.view(64, 64))),
    "graph": replayed,
}


def freshness():
    """The `count` of each launch tells which tensor it got."""
    x = torch.ones(N, device="cuda")
    for count, make in enumerate([*FRESH.values(), *WRITTEN.values()], 1):
        accumulate[(1,)](x, make(), 16 * count, 1024)


READERS = {
    "cpu": torch.Tensor.cpu,
    "clone": torch.Tensor.clone,
    "half": torch.Tensor.half,
    "sum": torch.Tensor.sum,
    "allclose": lambda out: torch.allclose(out, out + 0, equal_nan=True),
    "after a matmul": lambda out: (square() @ square(), out - 1),
}
NO_READERS = {
    "part to the host": lambda out: out[:100].cpu(),
    "part": lambda out: out[:100] + 1,
    "sum of a part": lambda out: out[:100].sum(),
    "filled": lambda out: (out[100:].zero_(), out.cpu()),
    "overwritten": lambda out: out.copy_(torch.ones(N, device="cuda", dtype=torch.half)),
}


def readers():
    x = torch.ones(N, device="cuda")
    for count, read in enumerate([*READERS.values(), *NO_READERS.values()], 1):
        out = empty()
        scale[(1,)](x, out, 2.0, 16 * count, 1024)
        read(out)


def late_index():
    table, out = torch.ones(N, device="cuda"), empty()
    for step in range(60):
        rows = torch.full((128,), N + 5 if step == 50 else step % 3, device="cuda")
        gather[(1,)](table, rows, out, 128)


def late_nan(dtype):
    """The NaN comes long after the last launch of which all is copied."""
    x = torch.ones(N, device="cuda", dtype=getattr(torch, dtype))
    for step in range(3000):
        if step == 2900:
            x[77] = -1
        out, again = torch.empty_like(x), torch.empty_like(x)
        root[(4,)](x, out, 1024)
        scale[(4,)](out, again, 0.5 + step, N, 1024)
        x[77] = 1


def compiled(mode):
    def model(x, rows):
        return (x[rows].sin() * 2).softmax(-1)

    fast = torch.compile(model, mode=mode)
    x, rows = torch.randn(64, 256, device="cuda"), torch.arange(32, device="cuda")
    for _ in range(20):
        torch.testing.assert_close(fast(x, rows), model(x, rows))


def graph_trees():
    """The graph break makes torch.compile restore its allocator, with outputs of the first graph still alive."""

    @torch.compile(mode="reduce-overhead")
    def model(x, is_odd):
        y = x.sin() * 2
        torch._dynamo.graph_break()
        return y.cos() + 1 if is_odd else y.exp() - 1

    x = torch.randn(N, device="cuda")
    for step in range(12):
        torch.compiler.cudagraph_mark_step_begin()
        model(x, step > 5)


def streams():
    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.ones(N + factor * 16, device="cuda")
            for _ in range(300):
                x, earlier = torch.empty_like(x), x
                scale[(5,)](earlier, x, -1.0, len(x), 1024)
            results.append(x.sum().item())

    results = []
    scale[(1,)](torch.ones(16, device="cuda"), torch.ones(16, device="cuda"), 1.0, 16, 1024)
    threads = [threading.Thread(target=work, args=(factor,)) for factor in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(results) == [N + factor * 16 for factor in range(4)]


def failing(comparison, steps="10"):
    x = torch.arange(N, device="cuda", dtype=torch.float32)
    for step in range(int(steps)):
        middle, out = empty(), empty()
        scale[(4,)](x + step, middle, 2.0, N, 1024)
        scale[(4,)](middle.clamp(max=5000), out, 3.0, N, 1024)
    expected = (x + int(steps) - 1) * 6
    if comparison == "assert_close":
        torch.testing.assert_close(out, expected)
    elif comparison == "assert_allclose":
        numpy.testing.assert_allclose(out.cpu().numpy(), expected.cpu().numpy())
    else:
        assert not torch.allclose(out, expected)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    torch.cuda.synchronize()
