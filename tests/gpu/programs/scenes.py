"""Small PyTorch and Triton programs. The first argument names the one to run."""

import ctypes
import multiprocessing
import os
import resource
import signal
import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def bump(x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at) + 1)


@triton.jit
def print_tiles(x, steps, SIDE: tl.constexpr):
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    for step in range(steps):
        tl.device_print("tile", tl.load(x + (tl.program_id(0) * steps + step) * SIDE * SIDE + at))


@triton.jit
def copy_rows(source, target, unused, source_stride, COLUMNS: tl.constexpr):
    columns = tl.arange(0, COLUMNS)
    row = tl.load(source + tl.program_id(0) * source_stride + columns)
    tl.store(target + tl.program_id(0) * COLUMNS + columns, row)


@triton.jit
def store_wildly(x):
    tl.store(x + (1 << 40), 1.0)


@triton.jit
def double_rows(x, width, BLOCK: tl.constexpr):
    at = x + tl.program_id(0) * width + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) * 2)


@triton.jit
def root(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.sqrt(tl.load(x + at)))


@triton.jit
def wait(x, nanoseconds):
    start = tl.extra.cuda.globaltimer()
    while tl.extra.cuda.globaltimer() - start < nanoseconds:
        tl.store(x, 1.0)


def bump_often(times):
    x = torch.zeros(256).cuda()
    for _ in range(times):
        bump[(2,)](x, 128)
    torch.cuda.synchronize()


def children():
    for method, times in (("fork", 3), ("spawn", 5)):
        child = multiprocessing.get_context(method).Process(target=bump_often, args=(times,))
        child.start()
        child.join()
    bump_often(7)
    # A child forked after CUDA has started must leave its parent's spool alone.
    if os.fork() == 0:
        os._exit(0)
    os.wait()
    bump_often(1)


def variants_in_a_graph():
    x = torch.zeros(256).cuda()
    bump[(2,)](x, 128)
    bump[(4,)](x, 64)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        bump[(2,)](x, 128)
        bump[(4,)](x, 64)
        bump[(4,)](x, 64)
    for _ in range(5):
        graph.replay()
    assert x.cpu().eq(17).all()


def autotuned():
    configs = [triton.Config({"BLOCK": block}) for block in (64, 128)]
    tuned = triton.autotune(configs, key=[], restore_value=["x"])(bump)
    x = torch.zeros(256).cuda()
    for _ in range(4):
        tuned[lambda meta: (256 // meta["BLOCK"],)](x)
    torch.cuda.synchronize()


def million_prints():
    x = torch.arange(64 * 4 * 64 * 64, dtype=torch.float32).cuda()
    print_tiles[(64,)](x, 4, 64)
    torch.cuda.synchronize()


def strided():
    whole = (torch.arange(16 * 64) % 251).reshape(16, 64).bfloat16().cuda()
    target = torch.zeros(16, 32, dtype=torch.bfloat16).cuda()
    copy_rows[(16,)](whole[:, 16:48], target, None, 64, 32)
    torch.cuda.synchronize()


def model(fault="none"):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 512, batch_first=True, device="cuda", dtype=torch.bfloat16)
    optimiser = torch.optim.AdamW(layer.parameters())
    x = torch.randn(4, 100, 256, device="cuda", dtype=torch.bfloat16)
    mask = torch.full((100, 100), float("-inf"), device="cuda", dtype=torch.bfloat16).triu(1)
    for step in range(2):
        # Leaves NaNs in memory that the allocator hands out again.
        torch.full((1 << 17,), float("nan"), device="cuda")
        out = layer(x, src_mask=mask)
        if fault == "nan" and step == 1:
            out = out[:, :, ::2].log()
        out.float().square().mean().backward()
        optimiser.step()
    torch.cuda.synchronize()


def compiled():
    function = torch.compile(lambda x: (x - 3).sqrt() * 2)
    function(torch.full((1000,), 4.0).cuda())
    function(torch.full((1000,), 2.0).cuda())
    torch.cuda.synchronize()


def paused():
    def toggle():
        os.kill(os.getppid(), signal.SIGUSR1)
        time.sleep(0.5)

    for times in (2, 3, 5, 7):
        bump_often(times)
        toggle()


def fault():
    bump_often(3)
    store_wildly[(1,)](torch.empty(1, device="cuda"))
    torch.cuda.synchronize()


def fault_then_abort():
    """As under NCCL's watchdog. Launches are queued on both sides of the one that faults."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    x = torch.zeros(256).cuda()
    store_wildly.warmup(x, grid=(1,))._init_handles()
    bump_often(1)
    wait[(1,)](x, 200_000_000)
    bump[(2,)](x, 128)
    store_wildly[(1,)](x)
    bump[(2,)](x, 128)
    try:
        torch.cuda.synchronize()
    finally:
        os.abort()


def killed_while_busy():
    """The GPU is never idle, so CUPTI never has a moment when all of its launches are finished."""
    x = torch.zeros(1).cuda()
    events = []
    for step in range(300):
        wait[(1,)](x, 10_000_000)
        events.append(torch.cuda.current_stream().record_event())
        events[max(step - 5, 0)].synchronize()
    os.kill(os.getpid(), signal.SIGKILL)


def hangs():
    x = torch.zeros(256).cuda()
    bump_often(1)
    wait[(1,)](x, 1_000_000)
    for _ in range(3):
        bump[(2,)](x, 128)
    wait[(1,)](x, 2_000_000_000)
    time.sleep(1.2)
    os.kill(os.getpid(), signal.SIGKILL)


def ranges():
    x = torch.zeros(256).cuda()
    with torch.cuda.nvtx.range("warm-up"):
        bump_often(2)
    for step in range(3):
        with torch.cuda.nvtx.range(f"step {step}"):
            # Still running when the range closes.
            wait[(1,)](x, 20_000_000)
            with torch.cuda.nvtx.range("inner"):
                bump[(2,)](x, 128)
        torch.cuda.nvtx.mark("between")
        x.neg_()
    torch.cuda.synchronize()


def rank():
    bump_often(3 + int(os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"]))


def killed():
    bump_often(3)
    time.sleep(1)
    bump_often(2)
    os.kill(os.getpid(), signal.SIGKILL)


def silent_printf():
    """repeat_interleave's kernel calls printf before it fails an assertion."""
    x, repeats = torch.arange(4).cuda(), torch.tensor([1, 2, 3, 4]).cuda()
    for _ in range(20):
        x.repeat_interleave(repeats, output_size=10)
    size = ctypes.c_size_t()
    ctypes.CDLL("libcuda.so.1").cuCtxGetLimit(ctypes.byref(size), 1)
    print(f"print buffer of {size.value >> 20} MiB")


def wrapped_offset():
    x = torch.ones(2**31 // 8192 + 16, 8192, dtype=torch.half, device="cuda")
    double_rows[(len(x),)](x, 8192, 8192)
    torch.cuda.synchronize()


def autotuned_nan():
    configs = [triton.Config({"BLOCK": block}) for block in (64, 128)]
    x, out = torch.full((256,), -1.0).cuda(), torch.zeros(256).cuda()
    triton.autotune(configs, key=[])(root)[lambda meta: (256 // meta["BLOCK"],)](x, out)
    torch.cuda.synchronize()


def max_autotuned():
    """While it compiles, Inductor takes the square roots of random numbers. The program's own are all positive."""
    from torch._inductor import config

    config.test_configs.max_mm_configs, config.compile_threads = 2, 1
    x = torch.ones(256, 256).half().cuda()
    torch.compile(lambda a: (a @ a).sqrt(), mode="max-autotune-no-cudagraphs")(x)
    torch.cuda.synchronize()


def large_negation():
    """Under expandable segments, its 48 MiB lie in several mappings."""
    torch.arange(12 << 20, dtype=torch.int32).cuda().neg()
    torch.cuda.synchronize()


def updated_graph():
    x = torch.zeros(256).cuda()
    graphs = []
    for block in (128, 64):
        bump[(256 // block,)](x, block)
        graphs.append(torch.cuda.CUDAGraph(keep_graph=True))
        with torch.cuda.graph(graphs[-1]):
            bump[(256 // block,)](x, block)
            x.neg_()
    graphs[0].instantiate()
    for _ in range(2):
        graphs[0].replay()
    handles = map(ctypes.c_void_p, (graphs[0].raw_cuda_graph_exec(), graphs[1].raw_cuda_graph()))
    assert ctypes.CDLL("libcuda.so.1").cuGraphExecUpdate_v2(*handles, ctypes.create_string_buffer(64)) == 0
    for _ in range(5):
        graphs[0].replay()
    torch.cuda.synchronize()


def short_launch():
    """Then a long launch of the same small grid, and one of a grid that fills the GPU."""
    bump_often(1)
    wait[(2,)](torch.zeros(1).cuda(), 20_000_000)
    x = torch.ones(1 << 17, 8192, dtype=torch.half, device="cuda")
    double_rows[(len(x),)](x, 8192, 8192)
    torch.cuda.synchronize()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
