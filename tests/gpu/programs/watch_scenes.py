"""watch_scenes.py SCENE FILE runs kernels that are to be watched, and saves in FILE what PyTorch says they compute."""

import sys
from pathlib import Path

import numpy
import torch
import triton
import triton.language as tl
import watched_kernels

sys.path.append(str(Path(__file__).resolve().parents[2] / "data/hopper"))
import kernels


def random(*shape, dtype=torch.float16):
    return torch.randn(*shape, device="cuda").to(dtype)


def empty(*shape, dtype=torch.float16):
    return torch.empty(*shape, device="cuda", dtype=dtype)


def fp8(size=4096):
    a, b = (random(size, size, dtype=torch.float8_e4m3fn) for _ in range(2))
    a_scales, b_scales = (random(size // 128, size // 128, dtype=torch.float32) for _ in range(2))
    c = empty(size, size, dtype=torch.bfloat16)
    arguments = (a, b, c, a_scales, b_scales, size, size, size, 128, 128, 128)
    kernels.fp8_blockwise[size // 128, size // 128](*arguments, num_warps=8, num_stages=3)
    left, right = (matrix[:128].float().view(128, -1, 128).transpose(0, 1) for matrix in (a, b))
    partial = left @ right.mT
    scale = a_scales[0] * b_scales[0]
    return {"partial": partial, "scale": scale, "acc": (partial * scale[:, None, None]).cumsum(0), "c": c[:128, :128]}


def attention(heads=32, length=2048):
    """The reference is that of program 1,2."""
    q, k, v = random(3, heads, length, 64)
    kernels.attention[length // 128, heads](q, k, v, torch.empty_like(q), length, 64, 128, 64, num_stages=3)
    keys = k[2].view(-1, 64, 64).mT
    score = q[2, 128:256].float() @ keys.float() / 8
    return {"pk": keys, "pv": v[2].view(-1, 64, 64), "score": score, "new_top": score.amax(2).cummax(0).values}


def products(a, b):
    return (a[:128].float().view(128, -1, 64).transpose(0, 1) @ b[:, :128].float().view(-1, 64, 128)).cumsum(0)


def matmul(size=4096):
    a, b = random(2, size, size)
    kernels.matmul[size // 128, size // 128](a, b, empty(size, size), size, size, size, 128, 128, 64, num_stages=3)
    return {"acc": products(a, b)}


def guarded(size=4096):
    a, b = random(2, size, size)
    watched_kernels.guarded[size // 128, size // 128](a, b, empty(size, size), size - 128, size, 128, num_stages=3)
    return {"acc": products(a, b)}


def tma(specialised=False, size=1024):
    triton.set_allocator(lambda size, alignment, stream: empty(size, dtype=torch.int8))
    a, b = random(2, size, size)
    grid = (size // 128, size // 128)
    kernels.matmul_tma[grid](a, b, empty(size, size), size, size, size, 128, 128, 64, specialised, num_stages=3)
    return {"acc": products(a, b), "da": a[:128].view(128, -1, 64).transpose(0, 1)}


def specialised():
    return tma(specialised=True)


@triton.jit
def add_rows(source, sums, columns, B: tl.constexpr):
    total = tl.zeros((B, B), tl.float32)
    for column in range(0, columns, B):
        total += source.load([0, column])
    sums.store([0, 0], total)


def host_descriptor():
    from triton.tools.tensor_descriptor import TensorDescriptor

    x, sums = random(24, 80, dtype=torch.float32), empty(32, 32, dtype=torch.float32)
    add_rows[(1,)](*(TensorDescriptor.from_tensor(tensor, [32, 32]) for tensor in (x, sums)), 80, 32)
    tiles = torch.nn.functional.pad(x, (0, 16, 0, 8)).view(32, 3, 32).transpose(0, 1)
    return {"source": tiles, "total": tiles.cumsum(0)}


def awkward():
    x = random(4, 4, 64, dtype=torch.float32)
    watched_kernels.ragged[(1,)](x, empty(128, dtype=torch.float32), 4, 64, num_warps=2)
    got = torch.stack([x[row, column] for row in range(4) for column in range(row + 1)])

    start = torch.tensor([6], dtype=torch.int32, device="cuda")
    watched_kernels.collatz[(1,)](start, torch.empty_like(start), num_warps=1)

    a, b = random(2, 320, 64)
    order = torch.randperm(320, device="cuda").int()
    watched_kernels.gathered[(1,)](a, b, order, empty(64, 64, dtype=torch.float32), 320, 64, num_stages=3)
    return {
        "got": got,
        "positive": got > 0,
        "odd": got[[2, 4, 7, 9]] / 2,
        "number": torch.tensor([3, 10, 5, 16, 8, 4, 2, 1]),
        "picked": order.view(5, 64),
        "left": a[order.long()].view(5, 64, 64),
    }


def edges():
    image = random(14, 48, dtype=torch.float32)
    watched_kernels.edges[(1,)](image, empty(3, 16, 16, dtype=torch.float32), 12, 40, 48, 16, num_warps=1)
    blocks = torch.nn.functional.pad(image[1:13, :40], (0, 8, 0, 4)).view(16, 3, 16).transpose(0, 1)
    return {"block": blocks, "scaled": torch.stack([blocks.sum(0) * factor for factor in (2, 3, 4)])}


def named():
    x, scales = random(5, 512, dtype=torch.float32), random(5, dtype=torch.float32)
    watched_kernels.named[(1,)](x, scales, empty(3, 512, dtype=torch.float32), 5, 512, enable_fp_fusion=False)
    whole, half, raised, scaled = x.sum(1) + 1, x / 2, x + 1, x * scales[:, None]
    top, where = x.max(1)
    both = torch.where(torch.arange(512, device="cuda") > where[:, None], raised + scaled, half - top[:, None])
    chain = both + x + scaled
    total = (chain * whole[:, None]).sum(0)
    largest, summed = x.amax(0), x.sum(0)
    return {
        **{"first": torch.tensor(5), "scale": scales, "whole": whole, "half": half, "top": top, "where": where},
        **{"raised": raised, "scaled": scaled, "both": both, "chain": chain, "same": chain},
        **{"largest": largest, "summed": summed, "even": total[::2], "odd": total[1::2], "picked": largest * 3},
        "stepped": torch.stack([largest * 3 + largest * summed + step for step in (1, 2)]),
    }


def returned():
    a, b = random(2, 5, 64, 64)
    watched_kernels.in_a_helper[(1,)](a, b, empty(64, 64, dtype=torch.float32), 5, 64, num_stages=3)
    return {"product": (a.float() @ b.float()).sum(0), "largest": a[:, 0].amax(0)}


def nested():
    a, b, out = random(256, 256), random(256, 64), empty(4, 64, 64, dtype=torch.float32)
    watched_kernels.triangle[(1,)](a, b, out, 4, 256, 64, num_stages=3)
    tiles = a.view(4, 64, 4, 64).transpose(1, 2)
    sums = [1 + a[row * 64 : row * 64 + 64, : row * 64].float() @ b[: row * 64].float() for row in range(4)]
    assert torch.allclose(out, torch.stack(sums), atol=0.01)
    return {"left": torch.stack([tiles[row, k] for row in range(4) for k in range(row)])}


def layouts():
    x = random(4, 8, 64)
    watched_kernels.widened[(1,)](x, torch.empty_like(x))
    return {"wide": x.mT}


def pipelined():
    """Values that the pipeliner computes ahead of their iteration."""
    x = random(5000)
    kernels.row_argmax[(1,)](x, empty(1), empty(1, dtype=torch.int32), 5000, 1024)
    a, b = random(2, 256, 256)
    kernels.matmul[2, 2](a, b, empty(256, 256), 256, 256, 256, 128, 128, 64, num_stages=3)
    got = torch.nn.functional.pad(x, (0, 120), value=float("-inf")).view(5, 1024)
    tile = torch.arange(128)[:, None] * 256 + torch.arange(64)
    low_bits = a.data_ptr() % 2**20 + 2 * (tile + 64 * torch.arange(1, 5)[:, None, None])
    return {"at": torch.arange(5120).view(5, 1024), "got": got, "best": got.cummax(0).values, "pa": low_bits % 2**20}


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2, 4)], key=["n"], restore_value=["x"])
@triton.jit
def double_in_place(x, n):
    for start in range(0, n, 256):
        doubled = tl.load(x + start + tl.arange(0, 256)) * 2
        tl.store(x + start + tl.arange(0, 256), doubled)


def autotuned():
    x = random(1024, dtype=torch.float32)
    doubled = 2 * x.view(4, 256)
    double_in_place[(1,)](x, 1024)
    assert torch.equal(x, doubled.flatten())
    return {"doubled": doubled}


def without_cuda():
    """Takes the way that Intel's GPUs do."""
    from kdbg import _instruments

    _instruments._CUPTI_BACKEND = None
    return autotuned()


def compiled():
    x = random(64, 32768, dtype=torch.float32)
    sums = torch.compile(lambda x: (x * x).sum(1), options={"split_reductions": False})(x)
    assert torch.allclose(sums, (x * x).sum(1), rtol=1e-4)
    return {"row": x[0]}


if __name__ == "__main__":
    torch.manual_seed(0)
    expected = globals()[sys.argv[1]]()
    numpy.savez(sys.argv[2], **{name: tensor.float().cpu().numpy() for name, tensor in expected.items()})
