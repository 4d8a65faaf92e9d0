"""Trains a Llama-like model on random tokens, and prints the median time of a step in the second half, in ms."""

import argparse
import statistics
import time

import layers
import torch
import torch.nn.functional as F

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=60)
parser.add_argument("--width", type=int, default=1024)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--compile", action="store_true", help="use torch.compile's kernels in place of those of layers.py")
options = parser.parse_args()
WIDTH, LENGTH, WORDS, LAYERS = options.width, 1024, 32000, 8

norm, gate, loss_of = layers.Norm.apply, layers.Gate.apply, layers.Loss.apply
if options.compile:
    norm, gate = lambda x, weight: F.rms_norm(x, (WIDTH,), weight), lambda gates, up: F.silu(gates) * up
    loss_of = torch.compile(F.cross_entropy)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (torch.nn.Parameter(torch.ones(WIDTH)) for _ in range(2))
        sizes = [(1, 3), (1, 1), (1, 3), (1, 3), (3, 1)]
        linears = (torch.nn.Linear(WIDTH * before, WIDTH * after, bias=False) for before, after in sizes)
        self.qkv, self.mix, self.gate, self.up, self.down = linears

    def forward(self, x):
        heads = self.qkv(norm(x, self.first)).view(-1, LENGTH, 3, WIDTH // 64, 64).permute(2, 0, 3, 1, 4)
        x = x + self.mix(F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).reshape(x.shape))
        normal = norm(x, self.second)
        return x + self.down(gate(self.gate(normal), self.up(normal)))


torch.manual_seed(0)
with torch.device("cuda"):
    blocks = [Layer() for _ in range(LAYERS)]
    model = torch.nn.Sequential(torch.nn.Embedding(WORDS, WIDTH), *blocks, torch.nn.Linear(WIDTH, WORDS)).bfloat16()
for block in blocks if options.compile else ():
    block.compile()
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

times = []
for _ in range(options.steps):
    start = time.perf_counter()
    tokens = torch.randint(WORDS, (options.batch * LENGTH,), device="cuda")
    loss = loss_of(model(tokens), tokens.roll(-1))
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    loss.item()
    times.append(time.perf_counter() - start)
print(f"step: {1e3 * statistics.median(times[len(times) // 2 :]):.2f}")
