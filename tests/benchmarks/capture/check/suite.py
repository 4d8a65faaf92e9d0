"""A kernel library's tests: each layer against PyTorch, forward and backward, over shapes and types."""

import layers
import pytest
import torch
import torch.nn.functional as F

shapes = pytest.mark.parametrize("shape", [(r, w) for r in (7, 64, 333, 1024, 2048) for w in (96, 512, 1000, 4096)])
types = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])


def random(shape, dtype):
    return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)


def compare(ours, theirs, inputs):
    wide = [tensor.detach().float().requires_grad_() for tensor in inputs]
    got, expected = ours(*inputs), theirs(*wide)
    gradient = torch.randn_like(got)
    got.backward(gradient)
    expected.backward(gradient.float())
    tolerance = 1e-3 if inputs[0].dtype == torch.float32 else 3e-2
    for one, other in [(got, expected), *((mine.grad, reference.grad) for mine, reference in zip(inputs, wide))]:
        torch.testing.assert_close(one.float(), other, rtol=tolerance, atol=tolerance)


@shapes
@types
def test_norm(shape, dtype):
    inputs = random(shape, dtype), random(shape[1], dtype)
    compare(layers.Norm.apply, lambda x, weight: F.rms_norm(x, shape[1:], weight, 1e-6), inputs)


@shapes
@types
def test_gate(shape, dtype):
    compare(layers.Gate.apply, lambda gate, up: F.silu(gate) * up, (random(shape, dtype), random(shape, dtype)))


@shapes
@types
def test_loss(shape, dtype):
    labels = torch.randint(shape[1], shape[:1], device="cuda")
    compare(lambda x: layers.Loss.apply(x, labels), lambda x: F.cross_entropy(x, labels), (random(shape, dtype),))


@shapes
@pytest.mark.parametrize("depth", [80, 1024])
def test_matmul(shape, depth):
    a, b = (torch.randn(size, device="cuda", dtype=torch.half) for size in ((shape[0], depth), (depth, shape[1])))
    torch.testing.assert_close(layers.matmul(a, b), a @ b, rtol=1e-2, atol=1e-1)
