"""The most that a device can do, as calls to be timed in turn with whatever is held against it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array


class Ceilings:
    """A large float32 matrix product, and a pass over an array far larger than any cache."""

    def __init__(self) -> None:
        on_cpu = jax.default_backend() == "cpu"
        size, length = (2048, 2**25) if on_cpu else (8192, 2**28)
        self.flops, self.bytes = 2 * size**3, 2 * 4 * length
        matrix, vector = jax.random.normal(jax.random.key(0), (size, size)), jnp.ones(length)
        multiply, negate = jax.jit(jnp.matmul), jax.jit(jnp.negative)
        self.multiply: Callable[[], Array] = lambda: multiply(matrix, matrix)
        self.stream: Callable[[], Array] = lambda: negate(vector)
