"""Writes the TTGIR of two Gluon kernels into the current folder. It needs Triton 3.9, and no GPU."""

from pathlib import Path

from triton._filecheck import run_parser
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.blackwell import TensorMemoryLayout, allocate_tensor_memory, clc, mbarrier, tcgen05_mma, tcgen05_mma_barrier_count
from triton.experimental.gluon.language.nvidia.hopper import cluster


@gluon.jit
def worker(res, full, empty):
    ph = 0
    more = gl.to_tensor(True)
    while more:
        mbarrier.wait(full, ph)
        r = clc.load_result(res)
        more = r.is_canceled()
        mbarrier.arrive(empty)
        ph ^= 1
@gluon.jit
def sched(res, full, empty):
    ph = 0
    more = gl.to_tensor(True)
    while more:
        mbarrier.wait(empty, ph ^ 1)
        mbarrier.expect(full, 16)
        clc.try_cancel(res, full)
        mbarrier.wait(full, ph)
        more = clc.load_result(res).is_canceled()
        ph ^= 1
@gluon.jit
def clc_partitions():
    res = gl.allocate_shared_memory(gl.int64, [2], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    full = mbarrier.allocate_mbarrier()
    empty = mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    mbarrier.init(empty, count=1)
    gl.warp_specialize([(worker, (res, full, empty)), (sched, (res, full, empty))], [1], [24])
@gluon.jit
def multicast_mma(n):
    la: gl.constexpr = gl.NVMMASharedLayout(128, 16, cga_layout=[[1, 0], [2, 0], [0, 0]])
    lb: gl.constexpr = gl.NVMMASharedLayout(128, 16, cga_layout=[[0, 1], [0, 0], [0, 2]])
    a = gl.allocate_shared_memory(gl.float16, [512, 64], la)
    b = gl.allocate_shared_memory(gl.float16, [64, 256], lb)
    acc = allocate_tensor_memory(gl.float32, [512, 256], TensorMemoryLayout((128, 128), col_stride=1, cga_layout=[[1, 0], [2, 0], [0, 1]], two_ctas=True))
    bar = mbarrier.allocate_mbarrier()
    mbarrier.init(bar, count=tcgen05_mma_barrier_count([a, b], True, True))
    cluster.barrier()
    for i in range(n):
        tcgen05_mma(a, b, acc, use_acc=False, multicast=True, mbarriers=[bar])
        mbarrier.wait(bar, i & 1)

target = GPUTarget("cuda", 100, 32)
backend = make_backend(target)
for kernel, arguments, options in [(clc_partitions, (), {}), (multicast_mma, (5,), {"num_ctas": 8})]:
    module = run_parser(kernel, arguments, options, target)
    module = backend.gluon_to_ttgir(module, {}, backend.parse_options(options), target.arch)
    Path(f"{kernel.__name__}.ttgir").write_text(module.str_nodebug())
