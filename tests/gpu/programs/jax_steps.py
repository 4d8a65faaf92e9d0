"""A training step in JAX, compiled for two batch sizes."""

import jax
import jax.numpy as jnp
import numpy


def layer(weights, x):
    x = x @ weights  # matmul
    return jax.nn.softmax(jnp.tanh(x), axis=-1)  # softmax


@jax.jit
def step(weights, batch):
    loss, gradient = jax.value_and_grad(lambda w: jnp.sum(layer(w, layer(w, batch)) ** 2))(weights)
    return weights - 0.1 * gradient, loss


weights = jax.device_put(numpy.eye(512, dtype=numpy.float32))
for rows in (128, 128, 128, 256, 256, 256):
    weights, loss = step(weights, numpy.ones((rows, 512), numpy.float32))  # step
    print(float(loss))
