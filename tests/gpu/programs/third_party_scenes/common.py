"""Inputs are made on the CPU, so that a capture has few kernels besides the library's."""

import sys
import traceback

import torch
from torch.utils._pytree import tree_leaves

F32, F16, BF16, FP8 = torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn


def data(*shape, dtype=F32, through=lambda x: x):
    """Normally distributed values, passed `through` a function."""
    return through(torch.randn(shape)).to(dtype).cuda()


def leaf(*shape, **options):
    """As `data`, but it wants a gradient."""
    return data(*shape, **options).requires_grad_()


def integers(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, dtype=dtype).cuda()


def offsets(*values):
    return torch.tensor(values, dtype=torch.int32).cuda()


def attempt(function, *args, **kwargs):
    """Runs a function forward, and backward if it has gradients. A failure is printed and costs only this call."""
    try:
        results = tree_leaves(function(*args, **kwargs))
        results = [result for result in results if isinstance(result, torch.Tensor) and result.requires_grad]
        if results:
            torch.autograd.backward(results, [data(*result.shape, dtype=result.dtype) for result in results])
    except Exception:
        name = getattr(function, "__name__", type(function).__name__)
        print(f"FAILED {name}: {traceback.format_exc(limit=-2)[-700:]}", file=sys.stderr)
