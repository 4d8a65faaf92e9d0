"""Inputs and references are made on the CPU, so that a session has few of PyTorch's own kernels."""

import torch

F16, BF16, F32, I32 = torch.float16, torch.bfloat16, torch.float32, torch.int32


def normal(*shape, dtype=F32, mean=0.0, deviation=1.0):
    return (torch.randn(shape) * deviation + mean).to(dtype).cuda()


def coarse(*shape, dtype=F32):
    """Multiples of 1/8 from -4 to 4, whose sums are exact and which compress well."""
    return (torch.randint(-32, 33, shape) / 8).to(dtype).cuda()


def listed(values, dtype=I32):
    return torch.tensor(values, dtype=dtype).cuda()


def zeros(*shape, dtype=F32):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def empty(*shape, dtype=F32):
    return torch.empty(shape, dtype=dtype, device="cuda")


def exact(tensor):
    """A copy on the CPU in f64, from which to compute a reference."""
    return tensor.cpu().double()


def agrees(got, expected, tolerance=1e-4, floor=None):
    """Avoids torch.allclose, whose failure kdbg would record: the faults must be found with no reference."""
    floor = tolerance if floor is None else floor
    return torch.isclose(exact(got), expected.double(), rtol=tolerance, atol=floor).all().item()
