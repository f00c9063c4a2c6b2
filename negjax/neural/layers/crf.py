"""A linear-chain CRF over the label sequences that a finite automaton accepts.

Scores are [B, N, Q, L]: at each node, the score of choosing each of L labels in each of the
automaton's Q states. A *move* is one such transition. Nodes that are not `active`, [B, N], are
skipped: they leave the automaton's state unchanged, and get label 0. In prediction, a row may hold
several sentences, and the automaton starts again at each of their `roots`, [B, N] or [1, N].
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


def log_partition(
    automaton: Automaton, scores: Array, active: Array, roots: Array | None = None
) -> Array:
    """Returns the log-sum-exp of the scores of all paths: [..., N, Q, L], [..., N] -> [...].

    With `roots`, the result is [..., N], for the paths from each node's root to that node.
    """
    start, moves, ends = _tables(automaton)

    def step(totals: Array, node: tuple[Array, Array, Array | None]) -> tuple[Array, Array | None]:
        own, is_active, is_root = node
        moved = jax.nn.logsumexp((totals[..., None] + own)[..., None] + moves, axis=(-3, -2))
        totals = jnp.where(is_active[..., None], moved, totals)
        if is_root is None:
            return totals, None
        totals = jnp.where(is_root[..., None], start, totals)
        return totals, totals

    nodes = (
        jnp.moveaxis(scores, -3, 0),
        jnp.moveaxis(active, -1, 0),
        None if roots is None else roots.T,
    )
    first = jnp.broadcast_to(start, (*scores.shape[:-3], len(start)))
    last, by_node = lax.scan(step, first, nodes)
    totals = last if by_node is None else jnp.moveaxis(by_node, 0, -2)
    return jax.nn.logsumexp(totals + ends, axis=-1)


def log_probability(
    automaton: Automaton, scores: Array, active: Array, labels: Array, roots: Array | None = None
) -> Array:
    """Returns the log-probability of each row's labels: [B, N] -> [B].

    With `roots`, the result is [B, N], and each sentence's is at its last node. The automaton is
    deterministic, so a sequence of labels is exactly one path.
    """
    is_label = labels[..., None, None] == jnp.arange(scores.shape[-1])
    stacked = jnp.stack([jnp.where(is_label, scores, IMPOSSIBLE), scores])
    path_score, log_normaliser = log_partition(automaton, stacked, active, roots)
    return path_score - log_normaliser


def marginals(
    automaton: Automaton, scores: Array, active: Array, roots: Array | None = None
) -> Array:
    """Returns the marginal probability of each label at each active node, [..., N, L]."""
    is_last = None if roots is None else jnp.roll(roots, -1, axis=1).at[:, -1].set(True)

    def total(scores: Array) -> Array:
        return jnp.sum(log_partition(automaton, scores, active, roots), where=is_last)

    return jax.grad(total)(scores).sum(axis=-2)


def best_labels(automaton: Automaton, scores: Array, active: Array, roots: Array) -> Array:
    """Returns the labels of the most probable path, [B, N], by the Viterbi algorithm."""
    start, moves, ends = _tables(automaton)
    rows, _, states, labels = scores.shape

    def forward(best: Array, node: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        own, is_active, is_root = node[0], node[1][:, None], node[2][:, None]
        options = ((best[..., None] + own)[..., None] + moves).reshape(rows, -1, states)
        # A root points back to the best last state of the sentence before it.
        stays = jnp.where(is_root, (best + ends).argmax(axis=1, keepdims=True), jnp.arange(states))
        backpointers = jnp.where(is_active, options.argmax(axis=1), stays * labels)
        best = jnp.where(is_active, options.max(axis=1), jnp.where(is_root, start, best))
        return best, backpointers

    def backward(state: Array, backpointers: Array) -> tuple[Array, Array]:
        return jnp.divmod(backpointers[jnp.arange(rows), state], labels)

    nodes = scores.swapaxes(0, 1), active.T, roots.T
    best, backpointers = lax.scan(forward, jnp.broadcast_to(start, (rows, states)), nodes)
    return lax.scan(backward, (best + ends).argmax(axis=1), backpointers, reverse=True)[1].T
