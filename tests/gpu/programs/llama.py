"""A small transformers Llama, built from a config, that trains or decodes in eager mode, compiled or as CUDA graphs."""

import argparse
import contextlib

import torch
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", choices=("train", "decode"))
parser.add_argument("mode", choices=("eager", "compiled", "graphs"))
parser.add_argument("--steps", type=int, default=6)
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--width", type=int, default=1024)
parser.add_argument("--trace", help="a file for torch.profiler's trace of the last two steps")
arguments = parser.parse_args()

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=8192,
    hidden_size=arguments.width,
    intermediate_size=arguments.width * 11 // 4,
    num_hidden_layers=arguments.layers,
    num_attention_heads=8,
    num_key_value_heads=4,
)
with torch.device(DEVICE):
    model = LlamaForCausalLM(config).to(torch.bfloat16)
forward = model
if arguments.mode != "eager":
    forward = torch.compile(model, mode="reduce-overhead" if arguments.mode == "graphs" else None)


def training():
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    while True:
        batch = torch.randint(0, config.vocab_size, (4, arguments.width // 2)).to(DEVICE)
        loss = forward(input_ids=batch, labels=batch, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield loss.item()


@torch.no_grad()
def decoding():
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a kernel for each length.
    cache = None if arguments.mode == "eager" else StaticCache(config=config, max_cache_len=arguments.steps + 16)
    output = model(input_ids=torch.ones(1, 8, dtype=torch.long, device=DEVICE), past_key_values=cache, use_cache=True)
    while True:
        token = output.logits[:, -1:].argmax(-1)
        output = forward(input_ids=token, past_key_values=cache or output.past_key_values, use_cache=True)
        yield token.item()


steps = training() if arguments.task == "train" else decoding()
for _ in range(arguments.steps - 2):
    next(steps)
profiler = torch.profiler.profile(record_shapes=True, with_stack=True, with_modules=True)
with profiler if arguments.trace else contextlib.nullcontext():
    for _ in range(2):
        print(next(steps))
if arguments.trace:
    profiler.export_chrome_trace(arguments.trace)
