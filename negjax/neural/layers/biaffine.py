"""The biaffine scorer of Dozat and Manning (2018), with its head and dependent layers."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.products import dense, product

# Takes H nodes of each row, [B, H], or None for all N, and scores them as heads: [B, H, N, L].
HeadScorer = Callable[[Array | None], Array]


def cross_entropy(scores: Array, targets: Array) -> Array:
    """Returns each pair's loss: [B, N, N, L], [B, N, N] -> [B, N, N].

    A target that is not a valid label has a loss of 0.
    """
    is_label = targets[..., None] == jnp.arange(scores.shape[-1])
    return -jnp.sum(is_label * jax.nn.log_softmax(scores), axis=-1)


class Biaffine(nn.Module):
    """Scores each label for each pair of a head `h` and a dependent `d`: `h U d + h u + d v + b`.

    The bias `b` is initialised to `prior`, which has a value for each label, and the other
    parameters to zero. Without `use_bias`, the score is `h U d` alone. The full `U` is the
    parameter `tensor`, [D, L, D], divided by `sqrt(D)`.
    """

    prior: tuple[float, ...]
    diagonal: bool = False
    use_bias: bool = True

    def __call__(self, heads: Array, dependents: Array) -> Array:
        """[B, H, D], [B, N, D] -> [B, H, N, L]."""
        return self.against(dependents)(heads)

    @nn.compact
    def against(self, dependents: Array) -> Callable[[Array], Array]:
        """Returns a pure function that scores any heads against these dependents."""
        labels = len(self.prior)
        size = dependents.shape[-1]
        zeros = nn.initializers.zeros
        if self.diagonal:
            tensor = self.param("tensor", zeros, (labels, size))
        else:
            # Adam moves every entry by about the learning rate, and a full matrix has D times
            # as many as a diagonal. Unscaled, its scores overshoot at each step for many epochs.
            tensor = self.param("tensor", zeros, (size, labels, size)) * size**-0.5
        if self.use_bias:
            for_dependent = self.param("dependent", zeros, (labels, size))
            for_head = self.param("head", zeros, (labels, size))
            bias = self.param("bias", lambda _: jnp.array(self.prior, jnp.float32))

        def score(heads: Array) -> Array:
            if self.diagonal:
                queries = heads[:, :, None] * tensor
            else:
                queries = product(heads, tensor.reshape(size, -1))
                queries = queries.reshape(*heads.shape[:2], labels, -1)
            if not self.use_bias:
                return _pair_scores(queries, dependents)
            queries += for_dependent
            by_head = heads @ for_head.T + bias
            return _pair_scores(queries, dependents) + by_head[:, :, None]

        return score


def _pair_scores(queries: Array, dependents: Array) -> Array:
    """Multiplies each head's query for each label with each dependent: -> [B, N, N, L]."""
    rows, nodes, labels, size = queries.shape
    scores = product(queries.reshape(rows, nodes * labels, size), dependents.mT)
    return scores.reshape(rows, nodes, labels, -1).mT


class PairScorer(nn.Module):
    """Linear head and dependent layers, then a biaffine scorer."""

    size: int
    prior: tuple[float, ...]
    diagonal: bool
    layer_dropout: float
    scorer_dropout: float
    use_bias: bool = True

    def __call__(self, states: Array, sentence_ids: Array, dropout: Dropout) -> Array:
        """[B, N, D], [B] -> [B, N, N, L]."""
        return self.by_heads(states, sentence_ids, dropout)(None)

    @nn.compact
    def by_heads(self, states: Array, sentence_ids: Array, dropout: Dropout) -> HeadScorer:
        """Returns a pure function that scores the arcs of some heads, or of all."""
        ids = sentence_ids[:, None]
        states = dropout.features(states, ids, self.layer_dropout)
        projected = dense(2 * self.size, "heads_and_dependents")(states)
        projected = dropout.features(projected, ids, self.scorer_dropout)
        heads, dependents = jnp.split(projected, 2, axis=-1)
        biaffine = Biaffine(self.prior, self.diagonal, self.use_bias, name="biaffine")
        score = biaffine.against(dependents)
        return lambda nodes: score(
            heads if nodes is None else jnp.take_along_axis(heads, nodes[..., None], axis=1)
        )
