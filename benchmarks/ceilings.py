"""Calls that measure a device's peak arithmetic rate and memory bandwidth: its *ceilings*.

A benchmark times these alternately with its other calls, and reports its rates relative to them.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from negjax.neural.layers.products import contract, operand, precision_scope


class Ceilings:
    """`multiply` is a large matrix product. `stream` negates an array too large for any cache."""

    def __init__(self, precision: str) -> None:
        on_cpu = jax.default_backend() == "cpu"
        size, length = (2048, 2**25) if on_cpu else (8192, 2**28)
        self.flops = 2 * size**3
        self.bytes = 2 * 4 * length
        matrix = jax.random.normal(jax.random.key(0), (size, size))
        vector = jnp.ones(length)
        with precision_scope(precision):
            matrix = operand(matrix)
            multiply = jax.jit(contract).lower(matrix, matrix).compile()
        negate = jax.jit(jnp.negative)
        self.multiply: Callable[[], Array] = lambda: multiply(matrix, matrix)
        self.stream: Callable[[], Array] = lambda: negate(vector)
