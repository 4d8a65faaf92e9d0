"""Other people's kernels at the sizes of a real model. They need the packages in scripts/env/third_party.txt."""

import torch
from third_party import use_one_configuration
from torch.nn import functional
from torch.utils._pytree import tree_leaves

from .common import BF16, F32, FP8

TOKENS, WIDTH = 8192, 4096


def data(*shape, dtype=BF16):
    return torch.randn(shape, device="cuda").to(dtype)


def leaf(*shape, dtype=BF16):
    return data(*shape, dtype=dtype).requires_grad_()


def labels(limit, *shape):
    return torch.randint(0, limit, shape, device="cuda")


def both_ways(function, *args, **options):
    def launch():
        results = [x for x in tree_leaves(function(*args, **options)) if getattr(x, "requires_grad", False)]
        if results:
            torch.autograd.backward(results, [torch.ones_like(result) for result in results])

    return lambda name: launch


def liger(name, *args, **options):
    from liger_kernel.transformers import functional as library

    return both_ways(getattr(library, f"liger_{name}"), *args, **options)


def fla(name, *args, **options):
    from fla import ops

    return both_ways(getattr(ops, name), *args, **options)


def ao(name, *args):
    from torchao.prototype.blockwise_fp8_training import kernels

    return both_ways(getattr(kernels, f"triton_fp8_{name}"), *args)


def inductor(function, *args, **options):
    options = {"compile_threads": 1, "triton.autotune_pointwise": False, **options}
    return both_ways(torch.compile(function, dynamic=False, options=options), *args)


def heads(count):
    return [functional.normalize(data(4, 2048, 16, 128), dim=-1).requires_grad_() for _ in range(count)]


def rope():
    queries, keys = (leaf(4, 2048, count, 128).transpose(1, 2) for count in (32, 8))
    return liger("rope", queries, keys, data(1, 2048, 128), data(1, 2048, 128))


def flex_attention():
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    mask = create_block_mask(lambda batch, head, query, key: query >= key, None, None, 2048, 2048)
    return inductor(lambda *qkv: flex_attention(*qkv, block_mask=mask), *(leaf(4, 16, 2048, 64) for _ in range(3)))


def block_scaled_product():
    scales = data(32, 4096, dtype=F32).T, data(32, 32, dtype=F32).T
    return ao("gemm_1x128_128x128", data(4096, 4096, dtype=FP8), data(4096, 4096, dtype=FP8).T, *scales)


def normalised_mlp(x, scale, up):
    normed = (x.float() * x.float().square().mean(-1, keepdim=True).add(1e-6).rsqrt()).to(BF16) * scale
    gate, value = (normed @ up).chunk(2, -1)
    return functional.silu(gate) * value


def image_block(x, scale, shift):
    return functional.max_pool2d(functional.batch_norm(x, None, None, scale, shift, True).relu(), 3, 2, 1)


use_one_configuration()
CASES = {
    "liger_rms_norm": lambda: liger("rms_norm", leaf(TOKENS, WIDTH), leaf(WIDTH), 1e-6),
    "liger_layer_norm": lambda: liger("layer_norm", leaf(TOKENS, WIDTH), leaf(WIDTH), leaf(WIDTH), 1e-5),
    "liger_group_norm": lambda: liger("group_norm", leaf(32, 256, 1024), leaf(256), leaf(256), 256, 32, 1e-5),
    "liger_swiglu": lambda: liger("swiglu", leaf(4096, 14336), leaf(4096, 14336)),
    "liger_geglu": lambda: liger("geglu", leaf(4096, 14336), leaf(4096, 14336)),
    "liger_softmax": lambda: liger("softmax", leaf(TOKENS, WIDTH)),
    "liger_rope": rope,
    "liger_cross_entropy": lambda: liger("cross_entropy", leaf(2048, 128256), labels(128256, 2048)),
    "liger_kl_div": lambda: liger("kl_div", leaf(2048, 32000), data(2048, 32000).softmax(-1)),
    "fla_retention": lambda: fla("chunk_retention", *heads(3)),
    "fla_delta_rule": lambda: fla("chunk_delta_rule", *heads(3), data(4, 2048, 16).sigmoid().requires_grad_()),
    "ao_activations": lambda: ao("blockwise_act_quant_lhs", data(TOKENS, WIDTH)),
    "ao_transposed": lambda: ao("blockwise_act_quant_transposed_lhs", data(TOKENS, WIDTH)),
    "ao_weights": lambda: ao("blockwise_weight_quant_rhs", data(TOKENS, WIDTH)),
    "ao_product": block_scaled_product,
    "inductor_mlp": lambda: inductor(normalised_mlp, leaf(TOKENS, 2048), leaf(2048), leaf(2048, 11008)),
    "inductor_loss": lambda: inductor(functional.cross_entropy, leaf(2048, 50257), labels(50257, 2048)),
    "inductor_embedding": lambda: inductor(functional.embedding, labels(32000, TOKENS), leaf(32000, 1024)),
    "inductor_images": lambda: inductor(image_block, leaf(64, 64, 112, 112), leaf(64), leaf(64)),
    "inductor_transpose": lambda: inductor(lambda x, y: (x.T + y).contiguous(), data(4096, 4096), data(4096, 4096)),
    "inductor_attention": flex_attention,
}
