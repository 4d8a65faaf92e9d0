"""The kernel of attention.py, with the same fault, for Triton 3.9 and later, which have no block pointers."""

# Triton takes the annotations of a kernel's parameters as instructions, so only constants have one.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import triton
import triton.language as tl


@triton.jit
def attention(q, k, v, out, tokens, HEAD: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK
    queries = tl.make_tensor_descriptor(q, (tokens, HEAD), (HEAD, 1), (BLOCK, HEAD))
    keys = tl.make_tensor_descriptor(k, (tokens, HEAD), (HEAD, 1), (BLOCK, HEAD))
    values = tl.make_tensor_descriptor(v, (tokens, HEAD), (HEAD, 1), (BLOCK, HEAD))
    query = queries.load((row, 0))
    top = tl.full((BLOCK,), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    mixed = tl.zeros((BLOCK, HEAD), tl.float32)
    for start in range(0, tokens, BLOCK):
        key = keys.load((0, start))
        is_earlier = (row + tl.arange(0, BLOCK))[:, None] >= start + tl.arange(0, BLOCK)
        scores = tl.where(is_earlier, tl.dot(query, key.T) * HEAD**-0.5, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp(scores - new_top[:, None])
        shrink = tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights, 1)
        value = values.load((start, 0))
        mixed = tl.dot(weights.to(tl.float16), value, mixed * shrink[:, None])
        top = new_top
    results = tl.make_tensor_descriptor(out, (tokens, HEAD), (HEAD, 1), (BLOCK, HEAD))
    results.store((row, 0), (mixed / total[:, None]).to(tl.float16))
