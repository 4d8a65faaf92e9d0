"""Library ops of known shapes. Prints as JSON, for each line that ends in a name, the FLOPs that PyTorch counts."""

import json

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def tensor(*shape, dtype=torch.bfloat16):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=True)


def attend(backend, causal=False):
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


a, b, bias, batch = tensor(2048, 4096), tensor(4096, 1024), tensor(1024), tensor(8, 256, 256)
wide = tensor(1024, 1024, dtype=torch.float32)
image, filters, grouped = tensor(16, 64, 56, 56), tensor(128, 64, 3, 3), tensor(64, 16, 3, 3)
spread = tensor(64, 32, 4, 4)
q, k, v = (tensor(4, 16, 1024, 64) for _ in range(3))

OPS = {
    "mm": lambda: a @ b,
    "addmm": lambda: torch.addmm(bias, a, b),
    "bmm": lambda: batch @ batch,
    "mm_f32": lambda: wide @ wide,
    "conv": lambda: functional.conv2d(image, filters, stride=2, padding=1),
    "conv_grouped": lambda: functional.conv2d(image, grouped, dilation=2, groups=4),
    "conv_transposed": lambda: functional.conv_transpose2d(image, spread, stride=2, padding=1),
    "flash": lambda: attend(SDPBackend.FLASH_ATTENTION),
    "efficient": lambda: attend(SDPBackend.EFFICIENT_ATTENTION),
    "cudnn": lambda: attend(SDPBackend.CUDNN_ATTENTION),
    "causal": lambda: attend(SDPBackend.FLASH_ATTENTION, causal=True),
    "gelu": lambda: functional.gelu(a),
}


def forward_and_backward(op):
    result = op()
    result.backward(torch.ones_like(result))


if __name__ == "__main__":
    import sys

    if "--count" in sys.argv:
        counts = {}
        for name, op in OPS.items():
            with FlopCounterMode(display=False) as forward:
                op()
            with FlopCounterMode(display=False) as both:
                forward_and_backward(op)
            counts[name] = {
                "line": op.__code__.co_firstlineno,
                "forward": forward.get_total_flops(),
                "backward": both.get_total_flops() - forward.get_total_flops(),
            }
        print(json.dumps(counts, indent=1))
    else:
        for _ in range(3):
            for op in OPS.values():
                forward_and_backward(op)
        torch.cuda.synchronize()
