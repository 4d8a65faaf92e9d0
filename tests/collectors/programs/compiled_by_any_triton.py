"""Kernels for every supported Triton, launched on the stand-in driver. The arguments name the scenes to run."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import gpu
import numpy
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton_kernels import Driver

ROOT = Path(__file__).parents[3]
sys.path += [str(ROOT / "tests/gpu/programs"), str(ROOT / "resources/examples/block-pointer")]
Driver.work = lambda: None


def zeros(*shape, dtype="float32"):
    return gpu.Tensor.of(numpy.zeros(shape, dtype))


def named():
    import watched_kernels

    watched_kernels.named[(1,)](zeros(4, 512), zeros(4), zeros(3, 512), 4, 512)


def examples():
    """Only their main functions need PyTorch."""
    with mock.patch.dict(sys.modules, torch=mock.MagicMock()):
        example = runpy.run_path(ROOT / "resources/examples/example.py")
        walkthrough = runpy.run_path(ROOT / "resources/examples/block-pointer/attention.py")["kernel_for"](None)
    half = zeros(128, 64, dtype="float16")
    example["quantise"][(1,)](half, half, zeros(1), 64, 32)
    example["fp8_blockwise_matmul"][(1,)](half, zeros(1), half, zeros(1), half, 64, 64, 32)
    example["attention"][(1,)](half, half, half, half, 128, 64, 64, 32, 32)
    example["print_attention_weights"][(1,)](half, half, 2, 64, 16)
    walkthrough[(2,)](half, half, half, half, 128, 64, 32)


@triton.jit
def copy_tile(source, out, factor):
    at = tl.arange(0, 16)
    tl.store(out + at[:, None] * 16 + at[None, :], source.load([0, 0]) * factor)


def descriptor(arch="80"):
    """With every flag that this Triton's descriptors have."""
    from triton.tools.tensor_descriptor import TensorDescriptor

    Driver.get_current_target = lambda _: GPUTarget("cuda", int(arch), 32)
    tensor = zeros(24, 32)
    flags = {"padding": "nan", "round_f32_to_tf32": True}
    flags = {name: value for name, value in flags.items() if hasattr(TensorDescriptor, name)}
    with mock.patch.dict(sys.modules, torch=mock.MagicMock()):
        tensor.dtype = mock.MagicMock(__str__=lambda _: "torch.float32", itemsize=4)
        source = TensorDescriptor(tensor, [24, 32], [32, 1], [16, 16], **flags)
    copy_tile[(1,)](source, zeros(16, 16), 0.5)


if __name__ == "__main__":
    for scene in sys.argv[1:]:
        name, *arguments = scene.split("=")
        globals()[name](*arguments)
