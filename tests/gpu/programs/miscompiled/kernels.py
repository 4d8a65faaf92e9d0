"""Kernels whose results go wrong, through the bugs of faulty_triton.py or their own:   ./faulty_python kernels.py"""

import triton
import triton.language as tl


@triton.jit
def centre(x, out, COLUMNS: tl.constexpr):
    at = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    row = tl.load(x + at)
    mean = tl.sum(row) / COLUMNS
    centred = row - mean
    tl.store(out + at, centred * 0.5)


@triton.jit
def product(a, b, out, steps, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    span = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(steps):
        inner = step * TILE + span
        left = tl.load(a + rows[:, None] * (steps * TILE) + inner[None, :])
        right = tl.load(b + inner[:, None] * TILE + span[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * TILE + span[None, :], total)


@triton.jit
def rectify(x, out, BLOCK: tl.constexpr):
    block = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    at = block * BLOCK + tl.arange(0, BLOCK)
    shifted = tl.load(x + at) + 3
    positive = tl.maximum(shifted, 1)
    tl.store(out + at, positive * 2)


@triton.jit
def share(x, out, COLUMNS: tl.constexpr):
    at = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    weights = tl.exp(tl.load(x + at))
    total = tl.sum(weights)
    tl.store(out + at, weights / total)


@triton.jit
def decay(x, out, steps, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    state = tl.zeros((BLOCK,), tl.float32)
    for step in range(steps):
        energy = tl.load(x + at * steps + step)
        size = tl.sqrt(energy)
        state = state * 0.5 + size
    tl.store(out + at, state)


@triton.jit
def pick(x, indices, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    # The promise is false, so the compiler rightly loads the wrong elements.
    chosen = tl.max_contiguous(tl.multiple_of(tl.load(indices + at), 4), 4)
    tl.store(out + at, tl.load(x + chosen))


@triton.jit
def tally(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    # All programs update the same cells.
    tl.store(out + at, tl.load(out + at) + tl.load(x + tl.program_id(0) * BLOCK + at))


@triton.jit
def lanes(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    packed = tl.load(x + at)
    sums = tl.inline_asm_elementwise("dp4a.s32.s32 $0, $1, $1, 0;", "=r,r", [packed], tl.int32, True, 1)
    tl.store(out + at, tl.where(at < 8, sums, packed))


@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * 2)


def main():
    import torch

    torch.manual_seed(0)

    def floats(*shape, dtype=torch.float32):
        return (torch.randint(1, 32, shape) / 8).to(dtype).cuda()

    def zeros(*shape, dtype=torch.float32):
        return torch.zeros(shape, dtype=dtype).cuda()

    centre[(3,)](floats(3, 128), zeros(3, 128), 128)
    product[(2,)](floats(64, 160, dtype=torch.half), floats(160, 32, dtype=torch.half), zeros(64, 32), 5, 32)
    numbers = torch.arange(6 * 128, dtype=torch.int32).reshape(6, 128) % 50
    numbers[5, 7] = -20
    rectify[(3, 2)](numbers.cuda(), zeros(6, 128, dtype=torch.int32), 128)
    share[(3,)](floats(3, 128), zeros(3, 128), 128)
    decay[(2,)](floats(256, 3), zeros(256), 3, 128)
    pick[(1,)](floats(512), (torch.arange(512, dtype=torch.int32) // 4 * 4).cuda(), zeros(512), 512)
    tally[(16,)](floats(16, 128), zeros(128), 128)
    lanes[(1,)](numbers[0].cuda(), zeros(128, dtype=torch.int32), 128)
    double[(2,)](floats(256), zeros(256), 128)
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
