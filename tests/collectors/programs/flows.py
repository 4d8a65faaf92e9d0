"""Prints what the hook finds that each kernel does with its parameters: steering, read and written, by name."""

import triton
import triton.language as tl
from kdbg._flow import flow_of
from triton.backends.compiler import GPUTarget


@triton.jit
def looped(x, starts, quantised, out, width, scale):
    total = tl.zeros((16,), tl.float32)
    at = x + tl.arange(0, 16)
    for _ in range(tl.load(starts), tl.load(starts + 1)):
        total += tl.load(at) * tl.load(quantised + tl.arange(0, 16))
        at += width
    tl.store(out + tl.arange(0, 16), total * scale)


@triton.jit
def branching(x, starts, quantised, out, width, scale):
    target = out if tl.sum(tl.load(starts + tl.arange(0, 4))) > 0 else x
    tl.atomic_add(target, scale, mask=tl.load(quantised) > 0)


@triton.jit
def through_memory(x, starts, quantised, out, width, scale):
    tl.store(starts, tl.load(quantised) + width)
    tl.store(out, tl.load(x + tl.load(starts + 1), other=scale, mask=tl.program_id(0) < 3))


@triton.jit
def chasing(x, starts, quantised, out, width, scale):
    at = 0
    while at < width:
        at = tl.load(starts + at)
    tl.store(out, at * scale)


@triton.jit
def by_table(x, starts, quantised, out, width, scale):
    tl.store(tl.load(starts).to(tl.int64).to(tl.pointer_type(tl.float32)), tl.load(x))


@triton.jit
def described(x, starts, quantised, out, width, scale):
    source = tl.make_tensor_descriptor(x, [64, 64], [64, 1], [16, 16])
    target = tl.make_tensor_descriptor(out, [width, 64], [64, 1], [16, 16])
    target.store([0, 0], source.load([tl.load(starts), 0]) * scale)


SIGNATURE = {"x": "*fp32", "starts": "*i32", "quantised": "*i8", "out": "*fp32", "width": "i32", "scale": "fp32"}
for kernel in (looped, branching, through_memory, chasing, by_table, described):
    compiled = triton.compile(triton.compiler.ASTSource(kernel, SIGNATURE), target=GPUTarget("cuda", 90, 32))
    flows = [flow_of(compiled.asm[stage], len(SIGNATURE), range(4)) for stage in ("ttir", "ttgir")]
    sets = (
        " ".join(list(SIGNATURE)[at] for at in sorted(it))
        for it in (flows[0].steering, flows[0].read, flows[0].written)
    )
    print(f"{kernel.__name__}:", " | ".join(sets) + (" elsewhere" if flows[0].writes_elsewhere else ""))
    # Gluon has only the later stage, where the answers may be wider.
    assert flows[1].steering >= flows[0].steering and flows[1].read >= flows[0].read
    assert flows[1].written >= flows[0].written or flows[1].writes_elsewhere
