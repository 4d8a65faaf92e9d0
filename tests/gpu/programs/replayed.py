"""Launches for replay and tune. The arguments name the ones to run."""

import sys
from pathlib import Path

import torch
import triton
import triton.language as tl

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "data/hopper"))
import kernels

SIZE = 4096


@triton.jit
def add_rows(total, row, scale, COLUMNS: tl.constexpr):
    at = tl.arange(0, COLUMNS)
    first = tl.load(row + at)
    tl.debug_barrier()
    tl.store(total + at, tl.load(total + at) + first * scale)
    tl.debug_barrier()
    tl.store(total + COLUMNS + at, tl.load(row + at))


@triton.jit
def copy_tiles(source, target, SIDE: tl.constexpr):
    at = [tl.program_id(0) * SIDE, tl.program_id(1) * SIDE]
    target.store(at, source.load(at) * 2)


def random(*shape, dtype=torch.float16):
    return torch.randn(*shape, device="cuda").to(dtype)


def fp8_blockwise(**options):
    torch.manual_seed(0)
    a, b = (random(SIZE, SIZE, dtype=torch.float8_e4m3fn) for _ in range(2))
    scales = [torch.rand(32, 32, device="cuda") for _ in range(2)]
    c = torch.zeros(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)

    def launch():
        kernels.fp8_blockwise[32, 32](a, b, c, *scales, *[SIZE] * 3, *[128] * 3, num_stages=3, num_warps=8, **options)

    launch()
    return c, launch


def overridden(file):
    """Prints whether the file gives the same bits, and how many times as fast Triton's own benchmark finds it."""
    (expected, original), (actual, tuned) = fp8_blockwise(), fp8_blockwise(ir_override=file)
    times = [triton.testing.do_bench(launch, return_mode="median") for launch in (original, tuned)]
    print(torch.equal(expected, actual), times[0] / times[1], *times)


def matmul():
    a, b, c = (random(SIZE, SIZE) for _ in range(3))
    kernels.matmul[32, 32](a, b, c, SIZE, SIZE, SIZE, 128, 128, 64, num_stages=3)


def attention():
    q, k, v, o = (random(16, 2048, 64) for _ in range(4))
    kernels.attention[16, 16](q, k, v, o, 2048, 64, 128, 64, num_stages=3)


def descriptors():
    from triton.tools.tensor_descriptor import TensorDescriptor

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device="cuda", dtype=torch.int8))
    a, b, c = (random(512, 512) for _ in range(3))
    kernels.matmul_tma[4, 4](a, b, c, 512, 512, 512, 128, 128, 64, False, num_stages=3)
    source, target = (TensorDescriptor.from_tensor(random(200, 256, dtype=torch.bfloat16), [64, 64]) for _ in range(2))
    copy_tiles[4, 4](source, target, 64)


def rounded():
    from triton.tools.tensor_descriptor import TensorDescriptor

    source = TensorDescriptor(random(64, 64, dtype=torch.float32), [64, 64], [64, 1], [64, 64], round_f32_to_tf32=True)
    target = TensorDescriptor.from_tensor(random(64, 64, dtype=torch.float32), [64, 64])
    copy_tiles[1, 1](source, target, 64)
    assert not torch.equal(target.base, source.base * 2)


def aliased():
    whole = random(3, 128, dtype=torch.float32)
    add_rows[(1,)](whole[1:], whole[1], 0.5, 128)


def cached():
    configs = [triton.Config({"BM": 64, "BN": 64, "BK": 32}, num_stages=stages) for stages in (2, 3)]
    tuned = triton.autotune(configs, key=["M"], cache_results=True)(kernels.matmul)
    a, b, c = (random(512, 512) for _ in range(3))
    tuned[8, 8](a, b, c, 512, 512, 512)
    tuned[8, 8](b, a, c, 512, 512, 512)
    torch.compile(lambda x: torch.softmax(x * 2, -1))(random(64, 20000, dtype=torch.float32))


if __name__ == "__main__":
    for word in sys.argv[1:]:
        name, _, argument = word.partition("=")
        globals()[name](*[argument] * bool(argument))
    torch.cuda.synchronize()
