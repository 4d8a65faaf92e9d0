"""Gluon kernels, which manage shared memory and barriers themselves."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

from .common import F16, normal, zeros

SHARED = gl.constexpr(gl.NVMMASharedLayout(swizzle_byte_width=64, element_bitwidth=16, rank=2))
MMA = gl.constexpr(gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16]))
ROW = gl.constexpr(gl.BlockedLayout([1], [32], [4], [0]))


@gluon.jit
def gluon_running_sum(source, out, count):
    cells = gl.arange(0, 128, ROW)
    ring = gl.allocate_shared_memory(gl.float32, [2, 128], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    async_copy.async_copy_global_to_shared(ring.index(0), source + cells, cells < count)
    async_copy.commit_group()
    total = gl.zeros([128], gl.float32, ROW)
    for block in range(gl.cdiv(count, 128)):
        ahead = (block + 1) * 128 + cells
        async_copy.async_copy_global_to_shared(ring.index((block + 1) % 2), source + ahead, ahead < count)
        async_copy.commit_group()
        async_copy.wait_group(1)
        total += ring.index(block % 2).load(ROW)
        gl.store(out + block * 128 + cells, total, block * 128 + cells < count)
    async_copy.wait_group(0)


@gluon.jit
def fetch(source, ring, full, step, steps):
    mbarrier.expect(full.index(step % 2), 4096, pred=step < steps)
    tma.async_copy_global_to_shared(source, [0, step * 32], full.index(step % 2), ring.index(step % 2), step < steps)


@gluon.jit
def gluon_gram(source, target, steps):
    ring = gl.allocate_shared_memory(gl.float16, [2, 64, 32], SHARED)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for slot in gl.static_range(2):
        mbarrier.init(full.index(slot), count=1)
    fetch(source, ring, full, 0, steps)
    total = gl.zeros([64, 64], gl.float32, MMA)
    for step in range(steps):
        fetch(source, ring, full, step + 1, steps)
        mbarrier.wait(full.index(step % 2), step // 2 & 1)
        tile = ring.index(step % 2)
        total = hopper.warpgroup_mma(tile, tile.permute((1, 0)), total, is_async=True)
        total = hopper.warpgroup_mma_wait(0, deps=(total,))
    for slot in gl.static_range(2):
        mbarrier.invalidate(full.index(slot))
    result = gl.allocate_shared_memory(gl.float16, [64, 64], SHARED, total.to(gl.float16))
    hopper.fence_async_shared()
    tma.async_copy_shared_to_global(target, [0, 0], result)
    tma.store_wait(0)


def launch():
    gluon_running_sum[(1,)](normal(600), zeros(600), 600)
    source = TensorDescriptor.from_tensor(normal(56, 144, dtype=F16), [64, 32], SHARED.value)
    gluon_gram[(1,)](source, TensorDescriptor.from_tensor(zeros(56, 56, dtype=F16), [64, 64], SHARED.value), 5)
