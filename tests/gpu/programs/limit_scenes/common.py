"""Data is all zeros unless addresses depend on it, so that even a large snapshot takes no room."""

import torch

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
FP8, I8, I32, I64 = torch.float8_e4m3fn, torch.int8, torch.int32, torch.int64


def zeros(*shape, dtype=F32):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def indices(limit, count, dtype=I32):
    return torch.randint(0, limit, (count,), dtype=dtype, generator=torch.Generator().manual_seed(0)).cuda()


def case(kernel, grid, *args, **options):
    """Returns a function that gives the kernel a name of its own, and returns one that launches it."""

    def named(name):
        copy = type(kernel)(kernel.fn, repr=lambda _: name)
        copy.hash = kernel.cache_key + name  # Triton's cache does not tell kernels apart by name.
        return lambda: copy[grid](*args, **options)

    return named
