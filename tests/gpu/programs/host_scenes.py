"""Ways for the host to issue work and to keep the GPU waiting. A test finds a line by the comment at its end."""

import sys
import threading
import time

import torch
import triton
import triton.language as tl
from torch.utils.checkpoint import checkpoint


@triton.autotune([triton.Config({"BLOCK": size}) for size in (128, 1024)], key=["count"])
@triton.jit
def double(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < count), at < count)


def doubled(x):
    out = torch.empty_like(x)
    double[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel())  # triton
    return out


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return doubled(x)

    @staticmethod
    def backward(ctx, gradient):
        return doubled(gradient.contiguous())


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(8, 16, 3, stride=2, groups=2)
        self.linear = torch.nn.Linear(16, 32, bias=False)

    def head(self, x):
        return self.linear(x).sinh()  # checkpointed

    def forward(self, x):
        x = self.conv(x)  # conv
        x = Double.apply(x)  # function
        return checkpoint(self.head, x.mean((2, 3)), use_reentrant=False)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.ModuleList([Block()])

    def forward(self, x):
        return self.blocks[0](x)


class SlowData(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        time.sleep(0.05)  # loader
        return torch.ones(8, 33, 33)


def eager():
    model = Model().cuda()
    for batch in torch.utils.data.DataLoader(SlowData()):
        loss = model(batch.cuda()).sum()  # upload
        loss.backward()
        loss.item()  # item
    torch.empty(1 << 30, dtype=torch.uint8, device="cuda").zero_()  # allocate
    torch.cuda.empty_cache()  # free

    x, graph = torch.ones(64, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x.cos()  # captured
        x.copy_(y)  # captured copy
    graph.replay()  # replay

    thread = threading.Thread(target=lambda: Block().cuda()(torch.ones(2, 8, 9, 9, device="cuda")))
    thread.start()
    thread.join()

    with torch.profiler.profile(record_shapes=True, with_stack=True) as profiler:
        x.tan()  # profiled
        torch.cuda.synchronize()
    (event,) = (event for event in profiler.events() if event.name == "aten::tan")
    assert event.input_shapes == [[64]] and event.self_device_time_total > 0


class Fused(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(256, 512, bias=False)

    def forward(self, x):
        x = self.linear(x)  # compiled matmul
        x = x.sin()  # fused first
        return (x * x).sum(0)  # fused last


def compiled():
    model = torch.compile(Fused().cuda(), dynamic=False, options={"max_autotune_pointwise": True})
    for rows in (128, 128, 192):
        model(torch.ones(rows, 256, device="cuda")).sum().backward()  # compiled call


def templates():
    torch._inductor.config.test_configs.max_mm_configs = 2
    x = torch.ones(256, 256, device="cuda", dtype=torch.bfloat16)
    torch.compile(lambda a: a @ a, mode="max-autotune-no-cudagraphs")(x)


def collective():
    torch.distributed.init_process_group("nccl")
    x = torch.ones(1 << 20, device="cuda")
    torch.distributed.all_gather_into_tensor(torch.empty_like(x), x)  # collective
    torch.distributed.destroy_process_group()


for scene in sys.argv[1:]:
    globals()[scene]()
torch.cuda.synchronize()
