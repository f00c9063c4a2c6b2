"""The most that a device can do, as calls to be timed in turn with whatever is held against it."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from negjax.neural.training.step import PRECISIONS


class Ceilings:
    """A large matrix product under a `--precision`, and a pass over an array beyond any cache."""

    def __init__(self, precision: str) -> None:
        on_cpu = jax.default_backend() == "cpu"
        size, length = (2048, 2**25) if on_cpu else (8192, 2**28)
        self.flops, self.bytes = 2 * size**3, 2 * 4 * length
        matrix, vector = jax.random.normal(jax.random.key(0), (size, size)), jnp.ones(length)
        multiply, negate = (
            jax.jit(partial(jnp.matmul, precision=PRECISIONS[precision])),
            jax.jit(jnp.negative),
        )
        self.multiply: Callable[[], Array] = lambda: multiply(matrix, matrix)
        self.stream: Callable[[], Array] = lambda: negate(vector)
