"""A linear-chain CRF over the label sequences that an automaton allows.

Scores are [B, N, Q, L]: at each node, of reading each label in each of Q states. Nodes that are not
`active`, [B, N], are passed over: they keep the state, and get label 0.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array, lax

from negjax.annotation.word_labels import Automaton

IMPOSSIBLE = -1e9


class CrfScorer(nn.Module):
    """Scores a node's label from its state, and each move from that and the state before."""

    automaton: Automaton
    prior: tuple[float, ...]

    @nn.compact
    def __call__(self, states: Array) -> Array:
        """[B, N, D] -> [B, N, Q, L]."""
        shape, zeros = np.shape(self.automaton.moves), nn.initializers.zeros
        labels = nn.Dense(shape[1], kernel_init=zeros, name="labels")(states)
        pairs = jnp.concatenate([jnp.roll(states, 1, axis=1), states], axis=-1)
        moves = nn.DenseGeneral(shape, kernel_init=zeros, name="moves")(pairs)
        return (labels + jnp.array(self.prior))[:, :, None] + moves


def _tables(automaton: Automaton) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As scores: where a path starts, [Q], where each move leads, [Q, L, Q], and where it ends."""
    states = np.arange(len(automaton.ends))
    allowed = states == 0, np.array(automaton.moves)[..., None] == states, automaton.ends
    start, moves, ends = (np.where(x, 0, IMPOSSIBLE).astype(np.float32) for x in allowed)
    return start, moves, ends


def log_partition(automaton: Automaton, scores: Array, active: Array) -> Array:
    """The log of the sum over all paths of exp(score): [..., N, Q, L], [..., N] -> [...]."""
    start, moves, ends = _tables(automaton)

    def step(totals: Array, node: tuple[Array, Array]) -> tuple[Array, None]:
        moved = jax.nn.logsumexp((totals[..., None] + node[0])[..., None] + moves, axis=(-3, -2))
        return jnp.where(node[1][..., None], moved, totals), None

    nodes = jnp.moveaxis(scores, -3, 0), jnp.moveaxis(active, -1, 0)
    totals, _ = lax.scan(step, jnp.broadcast_to(start, (*scores.shape[:-3], len(start))), nodes)
    return jax.nn.logsumexp(totals + ends, axis=-1)


def log_probability(automaton: Automaton, scores: Array, active: Array, labels: Array) -> Array:
    """Of each row's labels, [B, N] -> [B]. Labels decide the states, so they make one path."""
    is_label = labels[..., None, None] == jnp.arange(scores.shape[-1])
    both = jnp.stack([jnp.where(is_label, scores, IMPOSSIBLE), scores])
    own, total = log_partition(automaton, both, active)
    return own - total


def marginals(automaton: Automaton, scores: Array, active: Array) -> Array:
    """The probability of each label at each active node, [B, N, L]."""
    return jax.grad(lambda x: log_partition(automaton, x, active).sum())(scores).sum(axis=2)


def best_labels(automaton: Automaton, scores: Array, active: Array) -> Array:
    """The likeliest path's labels, [B, N], by Viterbi's algorithm."""
    start, moves, ends = _tables(automaton)
    rows, _, states, labels = scores.shape

    def forward(best: Array, node: tuple[Array, Array]) -> tuple[Array, Array]:
        options = ((best[..., None] + node[0])[..., None] + moves).reshape(rows, -1, states)
        is_active = node[1][:, None]
        came_by = jnp.where(is_active, options.argmax(axis=1), jnp.arange(states) * labels)
        return jnp.where(is_active, options.max(axis=1), best), came_by

    def backward(state: Array, came_by: Array) -> tuple[Array, Array]:
        return jnp.divmod(came_by[jnp.arange(rows), state], labels)

    nodes = scores.swapaxes(0, 1), active.T
    best, came_by = lax.scan(forward, jnp.broadcast_to(start, (rows, states)), nodes)
    return lax.scan(backward, (best + ends).argmax(axis=1), came_by, reverse=True)[1].T
