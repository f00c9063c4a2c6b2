"""A linear-chain CRF over the label sequences that a finite automaton accepts.

Scores are [B, N, Q, L]: at each node, the score of choosing each of L labels in each of the
automaton's Q states. A *move* is one such transition. Nodes that are not `active`, [B, N], are
skipped: they leave the automaton's state unchanged, and get label 0.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array, lax

from negjax.annotation.word_labels import Automaton

IMPOSSIBLE = -1e9


class CrfScorer(nn.Module):
    """Computes the CRF's scores from the hidden states of the nodes.

    Each score is the sum of an emission score, from the node's hidden state, and a transition
    score, from the hidden states of the node and of the node before it.
    """

    automaton: Automaton
    prior: tuple[float, ...]

    @nn.compact
    def __call__(self, states: Array) -> Array:
        """[B, N, D] -> [B, N, Q, L]."""
        shape = np.shape(self.automaton.moves)
        zeros = nn.initializers.zeros
        labels = nn.Dense(shape[1], kernel_init=zeros, name="labels")(states)
        pairs = jnp.concatenate([jnp.roll(states, 1, axis=1), states], axis=-1)
        moves = nn.DenseGeneral(shape, kernel_init=zeros, name="moves")(pairs)
        return (labels + jnp.array(self.prior))[:, :, None] + moves


def _tables(automaton: Automaton) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the automaton as additive masks, which are 0 where allowed and else `IMPOSSIBLE`.

    They are the start states, [Q], the moves, [Q, L, Q], and the accepting states, [Q].
    """
    states = np.arange(len(automaton.ends))
    allowed = states == 0, np.array(automaton.moves)[..., None] == states, automaton.ends
    start, moves, ends = (np.where(x, 0, IMPOSSIBLE).astype(np.float32) for x in allowed)
    return start, moves, ends


def log_partition(automaton: Automaton, scores: Array, active: Array) -> Array:
    """Returns the log-sum-exp of the scores of all paths: [..., N, Q, L], [..., N] -> [...]."""
    start, moves, ends = _tables(automaton)

    def step(totals: Array, node: tuple[Array, Array]) -> tuple[Array, None]:
        moved = jax.nn.logsumexp((totals[..., None] + node[0])[..., None] + moves, axis=(-3, -2))
        return jnp.where(node[1][..., None], moved, totals), None

    nodes = jnp.moveaxis(scores, -3, 0), jnp.moveaxis(active, -1, 0)
    totals, _ = lax.scan(step, jnp.broadcast_to(start, (*scores.shape[:-3], len(start))), nodes)
    return jax.nn.logsumexp(totals + ends, axis=-1)


def log_probability(automaton: Automaton, scores: Array, active: Array, labels: Array) -> Array:
    """Returns the log-probability of each row's labels: [B, N] -> [B].

    The automaton is deterministic, so a sequence of labels is exactly one path.
    """
    is_label = labels[..., None, None] == jnp.arange(scores.shape[-1])
    stacked = jnp.stack([jnp.where(is_label, scores, IMPOSSIBLE), scores])
    path_score, log_normaliser = log_partition(automaton, stacked, active)
    return path_score - log_normaliser


def marginals(automaton: Automaton, scores: Array, active: Array) -> Array:
    """Returns the marginal probability of each label at each active node, [B, N, L]."""
    return jax.grad(lambda x: log_partition(automaton, x, active).sum())(scores).sum(axis=2)


def best_labels(automaton: Automaton, scores: Array, active: Array) -> Array:
    """Returns the labels of the most probable path, [B, N], by the Viterbi algorithm."""
    start, moves, ends = _tables(automaton)
    rows, _, states, labels = scores.shape

    def forward(best: Array, node: tuple[Array, Array]) -> tuple[Array, Array]:
        options = ((best[..., None] + node[0])[..., None] + moves).reshape(rows, -1, states)
        is_active = node[1][:, None]
        backpointers = jnp.where(is_active, options.argmax(axis=1), jnp.arange(states) * labels)
        return jnp.where(is_active, options.max(axis=1), best), backpointers

    def backward(state: Array, backpointers: Array) -> tuple[Array, Array]:
        return jnp.divmod(backpointers[jnp.arange(rows), state], labels)

    nodes = scores.swapaxes(0, 1), active.T
    best, backpointers = lax.scan(forward, jnp.broadcast_to(start, (rows, states)), nodes)
    return lax.scan(backward, (best + ends).argmax(axis=1), backpointers, reverse=True)[1].T
