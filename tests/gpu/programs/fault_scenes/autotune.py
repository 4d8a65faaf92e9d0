"""Autotuning trials that change an argument, which the real launch then reads."""

import triton
import triton.language as tl

from .common import agrees, coarse, exact, zeros

CONFIGS = [triton.Config({"BLOCK": block}) for block in (64, 128)]


def briefly(call, quantiles):
    return triton.testing.do_bench(call, warmup=0.2, rep=0.5, quantiles=quantiles)


def launch_tuned(kernel, *arguments, **remedy):
    tuned = triton.autotune(CONFIGS, key=[], do_bench=briefly, **remedy)(kernel)
    tuned[lambda meta: (256 // meta["BLOCK"],)](*arguments)


@triton.jit
def step_in_place(weights, grad, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(weights + at, tl.load(weights + at) - tl.load(grad + at))  # FAULT: autotune_side_effect


def scene_step_in_place(fixed):
    weights, grad = coarse(256), coarse(256)
    expected = exact(weights) - exact(grad)
    launch_tuned(step_in_place, weights, grad, restore_value=["weights"] if fixed else None)
    return agrees(weights, expected)


@triton.jit
def output_is_the_input(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) + 1)  # FAULT: autotune_side_effect


def scene_output_is_the_input(fixed):
    x = coarse(256)
    expected = exact(x) + 1
    launch_tuned(output_is_the_input, x, x, restore_value=["out"] if fixed else None)
    return agrees(x, expected)


@triton.jit
def one_of_two_sums_is_reset(x, total, squares, BLOCK: tl.constexpr):
    values = tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_add(total, tl.sum(values))
    tl.atomic_add(squares, tl.sum(values * values))  # FAULT: autotune_side_effect


def scene_one_of_two_sums_is_reset(fixed):
    x, total, squares = coarse(256), zeros(1), zeros(1)
    reset = ["total", "squares"] if fixed else ["total"]
    launch_tuned(one_of_two_sums_is_reset, x, total, squares, reset_to_zero=reset)
    return agrees(total, exact(x).sum()) and agrees(squares, exact(x).square().sum())
