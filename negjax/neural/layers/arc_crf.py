"""A linear-chain CRF over the arcs of each head, which `--scorer=crf` adds to the biaffine scorer.

The paper's parser decides each arc on its own, so a scope may have holes, and two events or none.
This CRF decides the arcs of one cue together, with the states of the two-pass parser's scope CRF.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation import graph
from negjax.annotation.sentence import ROOT
from negjax.annotation.word_labels import SCOPES, Automaton
from negjax.neural.layers import crf
from negjax.neural.layers.biaffine import HeadScorer
from negjax.neural.layers.embeddings import NUM_RANGES, range_of

# A label is 0 for no arc, or else one of `graph.LABELS`. Arcs to a cue's words keep the state.
_LABELS = (None, *graph.LABELS)
_ARCS = Automaton(
    tuple(
        (out, state, scope, event, state) for state, (out, scope, event) in enumerate(SCOPES.moves)
    ),
    SCOPES.ends,
)
_FROM_ROOT = np.array([0 if x in (None, graph.CUE) else crf.IMPOSSIBLE for x in _LABELS])
_FROM_WORD = np.array([crf.IMPOSSIBLE if x == graph.CUE else 0 for x in _LABELS])
PRIOR = (0.0, -4.0, 0.0, -3.0, -4.0)  # The initial score of each label.
# Adam moves a weight by about the learning rate in a step, which is too slow for a lone bias.
_OFFSET_GAIN = 10


@dataclass(frozen=True)
class ArcChains:
    """The distribution over the labels of each head's arcs, in one batch.

    Attributes:
        arcs: The biaffine scorer.
        moves: The score of each move at each dependent, whatever the head, [B, N, Q, L].
        by_offset: The score of each move by the range of the dependent's offset, [ranges, Q, L].
        words: The nodes that may be dependents, [B, N].
    """

    arcs: HeadScorer
    moves: Array
    by_offset: Array
    words: Array

    def __call__(self, heads: Array | None) -> Array:
        """Returns the log of each label's marginal probability: [B, H] -> [B, H, N, L]."""
        if heads is None:
            heads = jnp.broadcast_to(jnp.arange(self.words.shape[1]), self.words.shape)
        marginals = crf.marginals(_ARCS, self._scores(heads), self.words[:, None])
        return jnp.log(marginals + 1e-30)  # An impossible label's score stays finite.

    def loss(self, heads: Array, targets: Array) -> Array:
        """Returns the negative log-probability of some heads' arcs: [B, H], [B, N, N] -> [B, H]."""
        labels = jnp.take_along_axis(targets, heads[..., None], axis=1)
        # A cue that is a whole word has no arc to itself, but its scope continues across it.
        is_bare_cue = (heads[..., None] == jnp.arange(labels.shape[-1])) & (labels == 0)
        labels = jnp.where(is_bare_cue, _LABELS.index(graph.MULTIWORD), labels)
        return -crf.log_probability(_ARCS, self._scores(heads), self.words[:, None], labels)

    def _scores(self, heads: Array) -> Array:
        """[B, H] -> [B, H, N, Q, L]. The root's arcs are independent of each other."""
        offsets = jnp.arange(self.words.shape[1]) - heads[..., None]
        from_word = self.moves[:, None] + self.by_offset[range_of(offsets)] + _FROM_WORD
        is_root = (heads == ROOT)[..., None, None, None]
        return self.arcs(heads)[..., None, :] + jnp.where(is_root, _FROM_ROOT, from_word)


class ArcCrf(nn.Module):
    """Scores the CRF's moves from the words on either side of them, and from the head's offset."""

    @nn.compact
    def __call__(self, arcs: HeadScorer, states: Array, words: Array) -> ArcChains:
        """Takes the nodes' states, [B, N, D], and the nodes that are words, [B, N]."""
        moves = crf.CrfScorer(_ARCS, (0.0,) * len(_LABELS), name="chain")(states)
        by_offset = self.param("offsets", nn.initializers.zeros, (NUM_RANGES, *moves.shape[2:]))
        return ArcChains(arcs, moves, _OFFSET_GAIN * by_offset, words)
