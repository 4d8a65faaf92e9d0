"""Calls, branches, loops and random numbers."""

import triton
import triton.language as tl

from .common import CELLS, COUNT, I32, integers, load_row, normal, store_rows, zeros


@triton.jit(noinline=True)
def divide(a, b):
    if b == 0:
        return -1, a
    return a // b, a % b


@triton.jit(noinline=True)
def store_quotient(out, a, b):
    quotient, remainder = divide(a, b)
    tl.store(out, quotient)
    tl.store(out + 1, remainder)


@triton.jit
def calls(source, out):
    program = tl.program_id(0)
    store_quotient(out + 2 * program, tl.load(source + program), program - 3)


@triton.jit
def collatz(source, out, count):
    program = tl.program_id(0)
    if program >= count:
        return
    value = tl.load(source + program)
    if value <= 0:
        tl.store(out + program, -1)
        return
    steps = 0
    while value != 1:
        value = value // 2 if value % 2 == 0 else 3 * value + 1
        steps += 1
    tl.store(out + program, steps)


@triton.jit
def nested_loops(source, out, count):
    """Has a loop that runs backward, one that can be empty, and a grid of three axes."""
    program = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    total = tl.zeros((16,), tl.int32)
    cells = source + tl.arange(0, 16)
    for outer in range(count, 0, -2):
        for inner in range(program, outer):
            if (inner + outer) % 3 == 0:
                total += tl.load(cells + inner)
            else:
                total = total * 3 - outer
        cells += 16
    tl.store(out + program * 16 + tl.arange(0, 16), total)


@triton.jit
def leaky(x, slope):
    if x > 0:
        return x
    return slope * (tl.exp(x) - 1)


@triton.jit
def sum_and_difference(a0, a1, b0, b1):
    return a0 + b0, a1 + b1, a0 - b0, a1 - b1


@triton.jit
def map_cells(left, right, out):
    a, b = load_row(left), load_row(right)
    store_rows(out, (tl.map_elementwise(leaky, a, b),))
    store_rows(out + CELLS, tl.map_elementwise(sum_and_difference, a, b, pack=2))


@triton.jit
def random_numbers(floats, words, seed):
    at = tl.arange(0, CELLS)
    store_rows(floats, (tl.rand(seed, at), tl.randn(seed, at)))
    store_rows(words, (tl.randint(seed, at),))


def launch():
    calls[(8,)](integers(-99, 99, 8), zeros(8, 2, dtype=I32))
    collatz[(16,)](integers(-9, 40, 13), zeros(13, dtype=I32), 13)
    nested_loops[(2, 3, 2)](integers(-9, 9, COUNT), zeros(12, 16, dtype=I32), 9)
    map_cells[(1,)](normal(COUNT), normal(COUNT), zeros(3, COUNT))
    random_numbers[(1,)](zeros(2, COUNT), zeros(COUNT, dtype=I32), 0x123456789AB)
