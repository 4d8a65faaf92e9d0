"""What torch.compile generates."""

import torch
from torch._inductor import config
from torch.nn import functional

from .common import BF16, F16, F32, FP8, attempt, data, integers, leaf

TEMPLATES = {
    "max_autotune_gemm": True,
    "max_autotune_gemm_backends": "TRITON",
    "max_autotune_conv_backends": "TRITON",
    "test_configs.max_mm_configs": 1,
}


def compiled(function, *args, **settings):
    with config.patch({"compile_threads": 1, "triton.autotune_pointwise": False, **settings}):
        attempt(torch.compile(function, dynamic=False), *args)


def scene_pointwise():
    compiled(lambda x, bias: functional.gelu(x + bias) * x.sigmoid(), leaf(37, 129, dtype=BF16), leaf(129, dtype=BF16))
    compiled(lambda x, y: (x.T + y).tanh().clamp(-0.5, 0.7), data(70, 45, dtype=F16), data(45, 70, dtype=F16))
    compiled(lambda x: (x.abs().log1p() + x.expm1()).atan2(x.erfc()) + x.abs().pow(x) + x.lgamma(), data(999))
    compiled(lambda a, b: (a // b, a % b, (a << 3) ^ b, a.float() / b), integers(-99, 99, 500), integers(1, 9, 500))
    compiled(lambda x: functional.pad(torch.cat([x, x.flip(1).cos()], 1), (2, 3), value=1.0), data(11, 23))
    compiled(lambda x: ((x * 200).to(FP8), x.to(torch.float8_e5m2), x.round().int()), data(777))
    compiled(lambda x: functional.interpolate(x, scale_factor=1.7, mode="bilinear"), data(1, 2, 13, 11))
    compiled(lambda x: functional.max_pool2d(x, 3, 2, 1), leaf(1, 3, 17, 19))


def scene_reductions():
    compiled(lambda x: x.softmax(-1), leaf(13, 301, dtype=F16))
    compiled(lambda x: x.log_softmax(-1), leaf(3, 5003))
    compiled(lambda x, w, b: functional.layer_norm(x, (4500,), w, b), leaf(3, 4500), leaf(4500), leaf(4500))
    compiled(lambda x: (x.argmax(1), x.amin(1), (x > 3).any(1)), data(5, 3001, dtype=BF16))
    compiled(lambda x: (x.var(0), x.prod(0)), data(37, 50, dtype=torch.float64))
    compiled(lambda x: x.square().sum(), data(40001, dtype=F16))
    compiled(functional.cross_entropy, leaf(19, 203), integers(0, 203, 19))


def scene_scans_and_scatters():
    compiled(lambda x: x.cumsum(1), data(7, 300))
    compiled(lambda x: x.cumsum(0), integers(-9, 9, 20001, dtype=torch.int32))
    compiled(lambda x: (x.logcumsumexp(1), x.cummax(1)), data(5, 90))
    compiled(lambda x: x.sort(dim=1, stable=True), data(9, 50))
    compiled(lambda table, at: functional.embedding(at, table) * 2, leaf(30, 45), integers(0, 30, 70))
    compiled(lambda x, at, y: x.scatter_add(1, at, y), data(9, 20), integers(0, 20, 9, 33), data(9, 33))
    compiled(lambda x, edges: torch.bucketize(x, edges), data(500), data(21, through=lambda x: x.sort().values))


def scene_random_and_convolution():
    compiled(lambda x: functional.dropout(x, 0.3), leaf(33, 70, dtype=BF16))
    compiled(lambda x: x + torch.randn_like(x) + torch.randint_like(x, 10), data(1001))
    compiled(
        lambda x, w, b: functional.batch_norm(x, None, None, w, b, True).relu(), leaf(3, 5, 9, 9), leaf(5), leaf(5)
    )
    compiled(lambda xs, ys: torch._foreach_add(xs, ys, alpha=0.5), [data(70), data(1500)], [data(70), data(1500)])
    compiled(lambda x: (x * 2).sum(1), data(24, 300), **{"triton.use_block_ptr": True})
    compiled(functional.conv2d, data(1, 16, 13, 11, dtype=F16), data(24, 16, 3, 3, dtype=F16), **TEMPLATES)


def scene_matmuls():
    compiled(lambda a, b: (a @ b).relu(), leaf(70, 200, dtype=F16), leaf(200, 88, dtype=F16), **TEMPLATES)
    compiled(torch.addmm, data(50), data(37, 150), data(150, 50), **TEMPLATES)
    compiled(torch.bmm, data(3, 40, 136, dtype=BF16), data(3, 136, 24, dtype=BF16), **TEMPLATES)
    left, right = (integers(-128, 128, *shape, dtype=torch.int8) for shape in ((40, 272), (272, 56)))
    compiled(lambda a, b: torch._int_mm(a, b), left, right, **TEMPLATES)

    def scaled(a, b, rows, columns):
        return torch._scaled_mm(a, b.T, rows, columns, out_dtype=BF16)

    factors = [data(48, 272, dtype=FP8), data(80, 272, dtype=FP8)]
    compiled(scaled, *factors, data(48, 1, dtype=F32), data(1, 80, dtype=F32), **TEMPLATES)
