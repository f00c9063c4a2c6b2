"""Three ways to draw features from an external graph (Kurtz et al. 2020, section 4.3).

Each takes an adjacency matrix, [B, N, N], and states, [B, N, D], and returns [B, N, D].
"""

import math

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array


def sum_of_heads(arcs: Array, states: Array) -> Array:
    """Gives each node the sum of its heads' states."""
    return jnp.einsum("bhd,bhf->bdf", arcs, states)


def scaled_attention(arcs: Array, states: Array, mask: Array, sharp: bool) -> Array:
    """Gives each node a weighted mean of the real nodes' states, in which its heads weigh most.

    The paper prints a division by sqrt(D), which leaves a 0/1 matrix nearly uniform. Its authors'
    code multiplies by the root of one LSTM direction's size instead, and that is `sharp`.
    """
    size = states.shape[-1]
    scale = math.sqrt(size / 2) if sharp else 1 / math.sqrt(size)
    logits = jnp.where(mask[:, :, None], arcs * scale, jnp.finfo(arcs.dtype).min)
    return sum_of_heads(jax.nn.softmax(logits, axis=1), states)


class GraphConvolution(nn.Module):
    """Levels that each combine a node's heads, its dependents and itself, then a linear map."""

    levels: int
    size: int

    @nn.compact
    def __call__(self, arcs: Array, states: Array) -> Array:
        """[B, N, N], [B, N, D] -> [B, N, D]."""
        hidden = states
        for level in range(self.levels):
            projected = nn.Dense(3 * self.size, use_bias=False, name=f"level_{level}")(hidden)
            as_head, as_dependent, as_self = jnp.split(projected, 3, axis=-1)
            from_dependents = jnp.einsum("bhd,bdf->bhf", arcs, as_dependent)
            hidden = nn.relu(sum_of_heads(arcs, as_head) + from_dependents + as_self)
        return nn.Dense(states.shape[-1], name="output")(hidden)
