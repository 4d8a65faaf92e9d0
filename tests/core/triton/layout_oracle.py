"""Prints random layouts with what Triton makes of them, as one JSON object a line:   layout_oracle.py SEED COUNT"""

import json
import random
import sys

import triton
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language import amd

context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context)
pick = random.choice


def spread(bits, rank):
    """Sizes whose product is 2^bits."""
    axes = [random.randrange(rank) for _ in range(bits)]
    return [1 << axes.count(axis) for axis in range(rank)]


def sizes(rank, least=0, most=8):
    return [1 << random.randint(least, most) for _ in range(rank)]


def cluster(rank):
    axes = [random.randrange(-1, rank) for _ in range(pick([0, 0, 1, 2]))]  # -1 makes copies.
    return [[(axis == own) << axes[:bit].count(own) for axis in range(rank)] for bit, own in enumerate(axes)]


def order(rank):
    return random.sample(range(rank), rank)


def blocked(rank, blocks):
    return gl.BlockedLayout(sizes(rank, 0, 3), spread(5, rank), spread(2, rank), order(rank), blocks)


def mma(rank, blocks):
    return gl.NVMMADistributedLayout([2, 0], spread(3, rank), [1, 16, 8][-rank:], blocks)


def wgmma(rank, blocks):
    return gl.NVMMADistributedLayout([3, 0], pick([[4, 1], [8, 1], [4, 2]]), [16, pick([8, 32, 128]), 16], blocks)


def mfma(rank, blocks):
    side, bits = pick([(16, 32), (32, 32), (16, 64)])
    tiles = [1] * (rank - 2) + sizes(2, 0, 1)
    return amd.AMDMFMALayout(3, [side, side, 8], pick([False, True]), spread(2, rank), bits, tiles, blocks)


def wmma(rank, blocks):
    version = pick([1, 2, 3])
    warps = spread(2, rank)
    if "warp_bases" in amd.AMDWMMALayout.__dataclass_fields__:
        steps = [(axis, bit) for axis in order(rank) for bit in range(warps[axis].bit_length() - 1)]
        warps = [[(axis == own) << bit for axis in range(rank)] for own, bit in steps]
        options = {"rank": rank}
    else:
        options = {"tiles_per_warp": [1] * (rank - 2) + sizes(2, 0, 1)}
    instruction = [16, 16, 32 if version == 3 else 16]
    return amd.AMDWMMALayout(version, pick([False, True]), warps, instr_shape=instruction, cga_layout=blocks, **options)


def operand(parent):
    if isinstance(parent, gl.BlockedLayout):
        return gl.DotOperandLayout(pick([0, 1]), parent, 0)
    if isinstance(parent, amd.AMDWMMALayout):
        return gl.DotOperandLayout(pick([0, 1]), parent, pick({1: [8, 16], 2: [4, 8, 16], 3: [8, 16]}[parent.version]))
    is_wgmma = isinstance(parent, gl.NVMMADistributedLayout) and parent.version[0] == 3
    return gl.DotOperandLayout(0 if is_wgmma else pick([0, 1]), parent, pick([1, 2, 4, 8]))


def linear_form(layout, shape):
    return builder.to_linear_layout(layout._to_ir(builder), shape)


def distributed():
    kind = pick([blocked, blocked, mma, wgmma, mfma, wmma])
    rank = {blocked: random.randint(1, 4), wgmma: 2}.get(kind, pick([2, 2, 3]))
    layout = kind(rank, cluster(rank) if kind in (blocked, mma, wgmma) else [])
    shape = sizes(rank, 4 if kind is wmma else 0, 7 if rank < 4 else 5)
    if rank in (2, 3) and random.random() < 0.4:
        layout = operand(layout)
    if random.random() < 0.1:
        layout = linear_form(layout, shape)
    while len(shape) > 1 and random.random() < 0.3:
        axis = random.randrange(len(shape))
        layout, shape = gl.SliceLayout(axis, layout), shape[:axis] + shape[axis + 1 :]
    return layout, shape


def shared(shape, bits, blocks):
    rank = len(shape)
    transposed = rank == 2 and pick([False, True])
    width = pick([0, 32, 64, 128])
    along, across = (shape[0], shape[1]) if transposed else (shape[-1], shape[-2] if rank > 1 else 0)
    if across >= 8 and along * bits >= 8 * max(width, 16) and not blocks and random.random() < 0.6:
        return gl.NVMMASharedLayout(width, bits, rank, transposed and width > 0)
    return gl.SwizzledSharedLayout(*sizes(3, 0, 3), order(rank), blocks)


def spelled(layout, shape, bits):
    element = getattr(builder, f"get_int{bits}_ty")()
    if isinstance(layout, (gl.NVMMASharedLayout, gl.SwizzledSharedLayout, gl.SharedLinearLayout)):
        return str(builder.get_shared_mem_desc_ty(element, shape, layout._to_ir(builder), shape))
    return str(builder.get_distributed_ty(element, shape, layout._to_ir(builder)))


def distributed_case():
    layout, shape = distributed()
    form = linear_form(layout, shape)
    steps = {"register": form.reg_bases, "lane": form.lane_bases, "warp": form.warp_bases, "block": form.block_bases}
    return {"type": spelled(layout, shape, 32), "steps": steps}


def shared_case():
    rank, bits = pick([1, 2, 2, 3]), pick([8, 16, 32, 64])
    shape = [8 * size for size in spread(random.randint(0, 17 - 3 * rank), rank)]
    layout = shared(shape, bits, cluster(rank))
    form = linear_form(layout, shape)
    layout = pick([layout, layout, layout, form])
    return {"type": spelled(layout, shape, bits), "steps": {"offset": form.offset_bases, "block": form.block_bases}}


def conflict_case():
    shape, bits = sizes(2, 4, 7), pick([8, 16, 32, 64])
    registers = pick([blocked, blocked, mma, wgmma, lambda *given: operand(mma(*given))])(2, [])
    memory = shared(shape, bits, [])
    conflicts = builder.get_shared_bank_conflicts(registers._to_ir(builder), memory._to_ir(builder), shape, bits)
    return {"type": spelled(registers, shape, bits), "shared": spelled(memory, shape, bits), "conflicts": conflicts}


if __name__ == "__main__":
    random.seed(int(sys.argv[1]))
    # A shared layout's linear form needs Triton 3.7. From 3.8 on, counting conflicts crashes outside a kernel.
    version = tuple(map(int, triton.__version__.split(".")[:2]))
    cases = [distributed_case] * 2 + [shared_case] * (version >= (3, 7)) + [conflict_case] * (version < (3, 8))
    for _ in range(int(sys.argv[2])):
        print(json.dumps(pick(cases)()))
