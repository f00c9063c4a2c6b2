"""Matrix products in mixed precision, which every layer with weights uses on every device.

Within `precision_scope("bfloat16")`, a product rounds its operands to bfloat16 and sums in float32.
Weights, cells and all other arithmetic stay in float32. The operands are cast explicitly, because
XLA's own precision settings change nothing on a CPU, and save no memory traffic on a GPU.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array, lax

_JAX_PRECISIONS = {"native": "default", "float32": "highest", "bfloat16": "bfloat16"}
_SMALL = 16


def precision_scope(precision: str) -> AbstractContextManager[Any]:
    """Returns a context in which products are traced with this value of `--precision`."""
    return jax.default_matmul_precision(_JAX_PRECISIONS[precision])


def is_mixed() -> bool:
    """Whether products round their operands to bfloat16."""
    return jax.default_matmul_precision.value == "bfloat16"


def operand(array: Array) -> Array:
    """Casts an array to the type that products read. Cast once what several products share."""
    return array.astype(jnp.bfloat16) if is_mixed() else array


def contract(left: Array, right: Array, *, transpose_right: bool = False) -> Array:
    """Multiplies by a matrix, or by a stack of them: [*R, ..., K], [*R, K, N] -> [*R, ..., N].

    A CPU has a bfloat16 product only for a left operand that is stored row by row. XLA chooses it
    early, and fails at run time if it later merges a transpose into it. Barriers prevent that.
    """
    stack = range(right.ndim - 2)
    axes = ([left.ndim - 1], [right.ndim - (1 if transpose_right else 2)]), (stack, stack)
    if not is_mixed():
        return lax.dot_general(
            left, right, axes, preferred_element_type=jnp.result_type(left, right)
        )
    left = _on_cpu(lax.optimization_barrier, operand(left))
    result = lax.dot_general(left, operand(right), axes, preferred_element_type=jnp.float32)
    # XLA compiles the smallest products itself, and aborts unless their layout is fixed too.
    is_small = max(right.shape[-2:]) < _SMALL
    return _on_cpu(_row_major if is_small else lax.optimization_barrier, result)


def outer_sum(left: Array, right: Array, stack_axes: int) -> Array:
    """Sums outer products, as for a weight's gradient: [*R, ..., M], [*R, ..., N] -> [*R, M, N].

    A CPU transposes `left` in a separate step, so it should be the smaller array. The transpose is
    flattened, which keeps XLA from choosing a layout for it in which the product is slow.
    """

    def as_matrices(array: Array) -> Array:
        return operand(array).reshape(*array.shape[:stack_axes], -1, array.shape[-1])

    return contract(_on_cpu(_row_major, as_matrices(left).mT), as_matrices(right))


def _row_major(array: Array) -> Array:
    return lax.optimization_barrier(array.ravel()).reshape(array.shape)


def _on_cpu(function: Callable[[Array], Array], array: Array) -> Array:
    return lax.platform_dependent(array, cpu=function, default=lambda same: same)


@jax.custom_vjp
def matmul(left: Array, right: Array) -> Array:
    """Like `contract`, with a gradient whose products have the same precision and speed."""
    return contract(left, right)


def _matmul_forward(left: Array, right: Array) -> tuple[Array, tuple[Array, Array]]:
    operands = operand(left), operand(right)
    return contract(*operands), operands


def _matmul_backward(operands: tuple[Array, Array], d_result: Array) -> tuple[Array, Array]:
    left, right = operands
    d_result = operand(d_result)
    d_left = contract(d_result, right, transpose_right=True)
    return d_left, outer_sum(left, d_result, stack_axes=right.ndim - 2)


matmul.defvjp(_matmul_forward, _matmul_backward)


def product(left: Array, right: Array) -> Array:
    """Like `matmul`, but outside mixed precision it also has forward-mode derivatives."""
    if not is_mixed():
        return left @ right
    return matmul(left.astype(jnp.float32), right.astype(jnp.float32))


def dense(size: int, name: str, *, use_bias: bool = True) -> nn.Dense:
    """Returns a linear layer that multiplies with `product`."""
    return nn.Dense(size, use_bias, dot_general=lambda x, w, *_, **__: product(x, w), name=name)
