"""The network of Kurtz, Oepen and Kuhlmann (2020), sections 4.2 and 4.3, and its loss."""

import math

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import ROOT
from negjax.neural.data.arcs import GOLD_SYNTAX, NONE, NUM_LABELS
from negjax.neural.data.corpus import Batch
from negjax.neural.layers.biaffine import PairScorer, cross_entropy
from negjax.neural.layers.dropout import Dropout
from negjax.neural.networks.trunk import Trunk

_IMPOSSIBLE = -1e9  # It is finite, so that a row of nothing but padding gives no NaN.


class GraphParser(Trunk):
    """Scores every label for every pair of nodes.

    `label_counts` only sets where the scores start. Over 99% of pairs have no arc, and a network
    that is not told so spends its first epochs finding out.
    """

    label_counts: tuple[int, ...] = (1,) * NUM_LABELS

    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Scores, [B, N, N, L]. When factorised, NONE's is the log-odds of there being no arc."""
        return self.scores_and_syntax(batch, dropout_key)[0]

    @nn.compact
    def scores_and_syntax(
        self, batch: Batch, dropout_key: Array | None = None
    ) -> tuple[Array, Array | None]:
        """The scores, and if the syntax is learned, each head's log-probability, [B, N, N]."""
        dropout = Dropout(dropout_key)
        states = self.contextualise(batch, dropout)
        graphs, syntax = batch.graphs, None
        if self.settings.learn_syntax:  # Section 4.3: the adjacency matrix is learned and dense.
            syntax = self._parse_syntax(states, batch, dropout)
            graphs = graphs | {"syntax": jnp.exp(syntax) * _words(batch)[:, None]}
        features = self.with_graph_features(states, graphs, batch.mask)
        return self._score(features, batch.sentence_ids, dropout), syntax

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """The cross-entropy summed over the batch's pairs, and that of any learned syntax."""
        scores, syntax = self.scores_and_syntax(batch, dropout_key)
        if self.settings.scorer == "joint":
            losses = cross_entropy(scores, batch.targets)
        else:
            arc = optax.sigmoid_binary_cross_entropy(scores[..., NONE], batch.targets == NONE)
            label = cross_entropy(scores[..., 1:], batch.targets - 1)
            share = self.settings.interpolation
            losses = (1 - share) * arc + share * label
        total = jnp.sum(losses, where=self.candidates(batch))
        if syntax is None:
            return total
        return total - self.settings.syntax_weight * jnp.sum(
            syntax, where=batch.graphs[GOLD_SYNTAX]
        )

    def probabilities(self, batch: Batch) -> Array:
        """A distribution over labels for each pair, [B, N, N, L]."""
        scores = self(batch)
        if self.settings.scorer == "joint":
            return jax.nn.softmax(scores)
        none = jax.nn.sigmoid(scores[..., :1])
        return jnp.concatenate([none, (1 - none) * jax.nn.softmax(scores[..., 1:])], axis=-1)

    @nn.nowrap
    def candidates(self, batch: Batch) -> Array:
        """The pairs that may have an arc, [B, N, N]. With gold cues, only a cue is a head."""
        heads = batch.graphs["cues"][:, ROOT] if self.settings.gold_cues else batch.mask
        return jnp.logical_and(heads[:, :, None], _words(batch)[:, None, :])

    @nn.nowrap
    def _parse_syntax(self, states: Array, batch: Batch, dropout: Dropout) -> Array:
        """For each dependent, a softmax over the real nodes as its head, [B, N, N]."""
        s = self.settings
        rates = s.arc_layer_dropout, s.arc_scorer_dropout
        scorer = PairScorer(s.scorer_size, (0.0,), False, *rates, name="syntax")
        scores = scorer(states, batch.sentence_ids, dropout)[..., 0]
        return jax.nn.log_softmax(jnp.where(batch.mask[:, :, None], scores, _IMPOSSIBLE), axis=1)

    @nn.nowrap
    def _score(self, features: Array, sentence_ids: Array, dropout: Dropout) -> Array:
        s = self.settings

        def scores(name: str, prior: list[float], rates: tuple[float, float]) -> Array:
            shape = s.scorer_size, tuple(prior), s.diagonal
            scorer = PairScorer(*shape, *rates, s.scorer_bias, name=name)
            return scorer(features, sentence_ids, dropout)

        prior = [math.log(count + 1) for count in self.label_counts]
        label_dropout = s.label_layer_dropout, s.label_scorer_dropout
        if s.scorer == "joint":
            return scores("labels", [p - prior[NONE] for p in prior], label_dropout)
        odds = prior[NONE] - math.log(sum(self.label_counts[1:]) + 1)
        none = scores("arcs", [odds], (s.arc_layer_dropout, s.arc_scorer_dropout))
        labels = scores("labels", [p - max(prior[1:]) for p in prior[1:]], label_dropout)
        return jnp.concatenate([none, labels], axis=-1)


def _words(batch: Batch) -> Array:
    """The nodes that are neither roots nor padding, [B, N]."""
    return jnp.logical_and(batch.mask, jnp.arange(batch.mask.shape[1]) != ROOT)
