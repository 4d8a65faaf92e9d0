"""Calls one function of fla-core or liger-kernel, and saves its result:   python scenes.py NAME"""

import sys
from pathlib import Path

import kdbg
import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[2] / "gpu/programs"))

from third_party import use_one_configuration
from third_party_scenes.common import F16, data, integers, leaf


def heads(count, tokens, number=2):
    return [
        data(2, tokens, number, 16, dtype=F16, through=lambda x: functional.normalize(x, dim=-1)) for _ in range(count)
    ]


def decay(*shape):
    return data(*shape, through=lambda x: functional.logsigmoid(x) / 16)


def liger():
    from liger_kernel.transformers import functional as liger

    return liger


def simple_gla():
    from fla.ops import chunk_simple_gla

    return chunk_simple_gla(*heads(3, 150), decay(2, 150, 2), scale=2.0)[0]


def gated_delta():
    from fla.ops import fused_recurrent_gated_delta_rule

    rate = data(2, 21, 2, through=torch.sigmoid)
    return fused_recurrent_gated_delta_rule(*heads(3, 21), decay(2, 21, 2), beta=rate, scale=2.0)[0]


def attention():
    from fla.ops import parallel_attn

    return parallel_attn(*heads(1, 200, 4), *heads(2, 200), scale=4.0)


def hgrn():
    from fla.ops import fused_recurrent_hgrn

    return fused_recurrent_hgrn(data(2, 30, 40), decay(2, 30, 40), initial_state=data(2, 40))[0]


def rms_norm():
    return liger().liger_rms_norm(data(6, 300), data(300), 1e-6)


def layer_norm():
    x = leaf(6, 50, through=lambda x: x * 2 + 1)
    liger().liger_layer_norm(x, leaf(50), leaf(50), 1e-5).backward(data(6, 50))
    return x.grad


def rope():
    q, k = (data(2, 9, count, 24).transpose(1, 2) for count in (5, 3))
    return liger().liger_rope(q, k, data(1, 9, 24), data(1, 9, 24))[0]


def swiglu():
    return liger().liger_swiglu(data(7, 100), data(7, 100))


def softmax():
    return liger().liger_softmax(data(5, 150))


def group_norm():
    return liger().liger_group_norm(data(3, 6, 7), data(6), data(6), 6, 2, 1e-5)


def kl_div():
    return liger().liger_kl_div(data(1, 17000).log_softmax(-1), data(1, 17000).softmax(-1))


def embedding():
    from liger_kernel.transformers.experimental.embedding import LigerEmbedding

    table = LigerEmbedding(20, 32).cuda()
    table(integers(0, 20, 3, 30)).backward(data(3, 30, 32))
    return table.weight.grad


torch.manual_seed(0)
torch.set_num_threads(1)
use_one_configuration()
kdbg.save("result", globals()[sys.argv[1]]().detach())
