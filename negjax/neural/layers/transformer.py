"""The Transformer encoder of BERT (Devlin et al. 2019) and RoBERTa. Axis `P` is the subwords."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.products import matmul

_UNSET = nn.initializers.zeros  # Pretrained weights take the place of these.


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The sizes of an encoder. `positions` is its maximum sequence length, in subwords."""

    layers: int
    size: int
    heads: int
    inner_size: int
    positions: int
    epsilon: float

    def __post_init__(self) -> None:
        if min(self.layers, self.heads) < 1 or self.positions < 3 or self.size % self.heads:
            raise ValueError("its sizes do not fit each other")


class _Dense(nn.Module):
    size: int

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        kernel = self.param("kernel", _UNSET, (inputs.shape[-1], self.size))
        return matmul(inputs, kernel) + self.param("bias", _UNSET, (self.size,))


class _Layer(nn.Module):
    architecture: Architecture
    rate: float
    dropout: Dropout

    @nn.compact
    def __call__(self, states: Array, layer: Array, mask: Array, ids: Array) -> tuple[Array, None]:
        a = self.architecture
        dropout = self.dropout
        # This code is traced once for all layers, so only the ids can give them different masks.
        ids = ids * a.layers + layer

        def dense(name: str, inputs: Array, size: int = a.size) -> Array:
            return _Dense(size, name=name)(inputs)

        def add_and_normalise(name: str, residual: Array, output: Array) -> Array:
            output = dropout.features(output, ids.ravel(), self.rate)
            return _norm(name, a)(residual + output)

        query, key, value = (
            dense(name, states).reshape(*mask.shape, a.heads, -1)
            for name in ("query", "key", "value")
        )
        logits = jnp.einsum("bqhf,bkhf->bhqk", query, key) * query.shape[-1] ** -0.5
        attention = jax.nn.softmax(jnp.where(mask[:, None, None], logits, -1e9))
        by_head = ids[:, None] * a.heads + jnp.arange(a.heads)[:, None]
        attention = dropout.features(attention, by_head, self.rate)
        attended = jnp.einsum("bhqk,bkhf->bqhf", attention, value).reshape(states.shape)
        states = add_and_normalise("attended_norm", states, dense("attended", attended))

        inner = dense("widen", states, a.inner_size)
        inner *= (1 + jax.lax.erf(inner * 2**-0.5)) / 2  # GELU.
        return add_and_normalise("output_norm", states, dense("narrow", inner)), None


class Transformer(nn.Module):
    """The encoder. Its layers are stacked and scanned, so that twelve compile as fast as one.

    With `start` or `stop`, it has only that slice of the layers. The position embeddings belong to
    the slice that begins with layer 0.
    """

    architecture: Architecture
    rate: float
    start: int = 0
    stop: int | None = None

    @nn.compact
    def __call__(self, inputs: Array, mask: Array, row_ids: Array, dropout: Dropout) -> Array:
        """Encodes subword vectors: [B, P, D], [B, P], [B] -> [B, P, D]."""
        a = self.architecture
        length = mask.shape[1]
        ids = row_ids[:, None] * a.positions + jnp.arange(length)
        states = inputs
        if self.start == 0:
            states += self.param("positions", _UNSET, (a.positions, a.size))[:length]
            states = dropout.features(_norm("input_norm", a)(states), ids, self.rate)
        # Only matrix products are saved for the backward pass. The rest is quicker to recompute.
        layers = nn.scan(
            nn.remat(_Layer, prevent_cse=False, policy=jax.checkpoint_policies.dots_saveable),
            variable_axes={"params": 0},
            split_rngs={"params": False},
            in_axes=(0, nn.broadcast, nn.broadcast),
        )(a, self.rate, dropout, name="layers")
        numbers = jnp.arange(a.layers)[self.start : self.stop]
        states, _ = layers(states.reshape(-1, a.size), numbers, mask, ids)
        return states.reshape(inputs.shape)


def _norm(name: str, architecture: Architecture) -> nn.LayerNorm:
    return nn.LayerNorm(architecture.epsilon, use_fast_variance=False, name=name)
