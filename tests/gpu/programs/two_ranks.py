"""Data-parallel steps in which rank 1 is late: torchrun --nproc-per-node 2 two_ranks.py gloo|nccl [--fixed]"""

import os
import sys
import time

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group(sys.argv[1])
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256)).cuda()
if "--ddp" in sys.argv:
    model = torch.nn.parallel.DistributedDataParallel(model)
x = torch.randn(1024, 256, device="cuda")
for _ in range(12):
    if rank == 1 and "--fixed" not in sys.argv:
        time.sleep(0.02)  # FAULT
    model(x).square().mean().backward()
    if "--ddp" not in sys.argv:
        dist.all_reduce(model[0].weight.grad)
torch.cuda.synchronize()
dist.destroy_process_group()
