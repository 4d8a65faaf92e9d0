"""Causal attention with a fault in one block pointer. Needs PyTorch and Triton, on any GPU that they support.

It writes the kernel's first IR, its inputs, its output and PyTorch's to the working folder.
"""

# Triton takes the annotations of a kernel's parameters as instructions, so only constants have one.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

from pathlib import Path

import numpy
import torch
import triton
import triton.language as tl

TOKENS, HEAD, BLOCK = 128, 64, 32


@triton.jit
def attention(q, k, v, out, tokens, HEAD: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK
    queries = tl.make_block_ptr(q, (tokens, HEAD), (HEAD, 1), (row, 0), (BLOCK, HEAD), (1, 0))
    keys = tl.make_block_ptr(k, (HEAD, tokens), (1, HEAD), (0, 0), (HEAD, BLOCK), (0, 1))
    values = tl.make_block_ptr(v, (tokens, HEAD), (HEAD, 1), (0, 0), (BLOCK, HEAD), (1, 0))
    query = tl.load(queries, boundary_check=(0, 1), padding_option="zero")
    top = tl.full((BLOCK,), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    mixed = tl.zeros((BLOCK, HEAD), tl.float32)
    for start in range(0, tokens, BLOCK):
        key = tl.load(keys, boundary_check=(0, 1), padding_option="zero")
        is_earlier = (row + tl.arange(0, BLOCK))[:, None] >= start + tl.arange(0, BLOCK)
        scores = tl.where(is_earlier, tl.dot(query, key) * HEAD**-0.5, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp(scores - new_top[:, None])
        shrink = tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights, 1)
        value = tl.load(values, boundary_check=(0, 1), padding_option="zero")
        mixed = tl.dot(weights.to(tl.float16), value, mixed * shrink[:, None])
        top = new_top
        keys = tl.advance(keys, (BLOCK, 0))
        values = tl.advance(values, (BLOCK, 0))
    results = tl.make_block_ptr(out, (tokens, HEAD), (HEAD, 1), (row, 0), (BLOCK, HEAD), (1, 0))
    tl.store(results, (mixed / total[:, None]).to(tl.float16), boundary_check=(0, 1))


def kernel_for(device: torch.device) -> triton.JITFunction:
    if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9):
        return attention
    import with_descriptors

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=device))
    return with_descriptors.attention


def main() -> None:
    torch.manual_seed(0)
    angles = torch.arange(TOKENS)[:, None] * torch.linspace(0.02, 0.3, HEAD // 2)
    rotary = torch.cat((angles.cos(), angles.sin()), dim=1)
    q, k = (rotary + 0.1 * torch.randn(2, TOKENS, HEAD)).half()
    v = torch.randn(TOKENS, HEAD).half()
    wide = [tensor[None].float() for tensor in (q, k, v)]
    reference = torch.nn.functional.scaled_dot_product_attention(*wide, is_causal=True)[0].half()

    device = triton.runtime.driver.active.get_active_torch_device()
    out = torch.empty_like(q, device=device)
    launch = kernel_for(device)[(TOKENS // BLOCK,)]
    compiled = launch(q.to(device), k.to(device), v.to(device), out, TOKENS, HEAD, BLOCK)

    first_ir = compiled.asm.get("source", compiled.asm["ttir"])  # Triton 3.3 keeps nothing earlier.
    Path("attention.source").write_text(first_ir.replace(f"{Path(__file__).resolve().parent}/", ""))
    numpy.savez("inputs.npz", q=q.numpy(), k=k.numpy(), v=v.numpy(), tokens=TOKENS)
    numpy.save("out.npy", out.cpu().numpy())
    numpy.save("reference.npy", reference.numpy())


if __name__ == "__main__":
    main()
