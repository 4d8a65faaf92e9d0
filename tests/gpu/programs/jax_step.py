"""A training step in JAX. With --count, it prints XLA's own cost analysis of each function as JSON.

With --shapes, the length of the batch changes in each step, and with --fixed too, it is padded to one length.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np


def loss_of(weights, x):
    hidden = jax.nn.relu(x @ weights[0])
    return jnp.mean(jnp.square((hidden @ weights[1]).astype(jnp.float32)))


@jax.jit
def train(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)], loss


@jax.jit
def convolve(image, filters):
    return jax.lax.conv_general_dilated(image, filters, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))


@jax.jit
def normalise(x):
    return x / jnp.sum(x * x + 1, axis=1, keepdims=True)


def ones(*shape, dtype=jnp.bfloat16):
    return jnp.asarray(np.full(shape, 0.01, dtype))


if "--shapes" in sys.argv:
    batches = [ones(256 if "--fixed" in sys.argv else 100 + step, 512, dtype=np.float32) for step in range(8)]
    normalise(batches[0]).block_until_ready()
    begin = time.perf_counter()
    for batch in batches[1:]:
        normalise(batch).block_until_ready()
    print(f"{(time.perf_counter() - begin) / 7 * 1e6:.1f} us a step")
    sys.exit()

weights, x = [ones(2048, 8192), ones(8192, 2048)], ones(4096, 2048)
calls = [
    (train, weights, x),
    (convolve, ones(8, 64, 64, 64), ones(3, 3, 64, 128)),
    (normalise, ones(4096, 4096, dtype=np.float32)),
]
if "--count" in sys.argv:
    costs = {function.__name__: function.lower(*rest).compile().cost_analysis() for function, *rest in calls}
    print(
        json.dumps(
            {
                name: {key: cost.get(key) for key in ("flops", "transcendentals", "bytes accessed")}
                for name, cost in costs.items()
            }
        )
    )
for _ in range(10):
    results = [function(*rest) for function, *rest in calls]
jax.block_until_ready(results)
