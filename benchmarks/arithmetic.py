"""The yardstick: how much arithmetic the BiLSTM is, and how fast this machine can multiply."""

import time

import jax
import jax.numpy as jnp

from negjax.neural.parallel import Tree

_SIZE = 2048
_multiply = jax.jit(jnp.matmul)


def bilstm_flops(shapes: Tree, nodes: int) -> int:
    """Operations in the BiLSTM's matrix products for so many real nodes, gradient included.

    A weight is one multiplication and one addition for each node, and the gradient twice that.
    """
    layers = shapes["lstm"].values()
    return 6 * nodes * sum(int(layer["input"].size + layer["recurrent"].size) for layer in layers)


def matmul_rates(repeats: int = 10) -> list[float]:
    """Operations a second in a large float32 matrix product, once for each repeat."""
    matrix = jax.random.normal(jax.random.key(0), (_SIZE, _SIZE))
    _multiply(matrix, matrix).block_until_ready()
    rates = []
    for _ in range(repeats):
        start = time.perf_counter()
        _multiply(matrix, matrix).block_until_ready()
        rates.append(2 * _SIZE**3 / (time.perf_counter() - start))
    return rates
