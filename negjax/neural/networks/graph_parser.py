"""The network of Kurtz, Oepen and Kuhlmann (2020), sections 4.2 and 4.3, and its loss."""

import math

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import ROOT
from negjax.neural.data.arcs import NONE, NUM_LABELS
from negjax.neural.data.corpus import Batch
from negjax.neural.layers.biaffine import PairScorer, cross_entropy
from negjax.neural.layers.dropout import Dropout
from negjax.neural.networks.trunk import Trunk


class GraphParser(Trunk):
    """Scores every label for every pair of nodes.

    `label_counts` only sets where the scores start. Over 99% of pairs have no arc, and a network
    that is not told so spends its first epochs finding out.
    """

    label_counts: tuple[int, ...] = (1,) * NUM_LABELS

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Scores, [B, N, N, L]. When factorised, NONE's is the log-odds of there being no arc."""
        dropout = Dropout(dropout_key)
        return self._score(self.states(batch, dropout), batch.sentence_ids, dropout)

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """The cross-entropy summed over the batch's pairs."""
        scores = self(batch, dropout_key)
        if self.settings.scorer == "joint":
            losses = cross_entropy(scores, batch.targets)
        else:
            arc = optax.sigmoid_binary_cross_entropy(scores[..., NONE], batch.targets == NONE)
            label = cross_entropy(scores[..., 1:], batch.targets - 1)
            share = self.settings.interpolation
            losses = (1 - share) * arc + share * label
        return jnp.sum(losses, where=self.candidates(batch))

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
        dependents = batch.mask & (jnp.arange(batch.mask.shape[1]) != ROOT)
        return jnp.logical_and(heads[:, :, None], dependents[:, None, :])

    @nn.nowrap
    def _score(self, features: Array, sentence_ids: Array, dropout: Dropout) -> Array:
        s = self.settings

        def scores(name: str, prior: list[float], *rates: float) -> Array:
            scorer = PairScorer(s.scorer_size, tuple(prior), s.diagonal, *rates, name=name)
            return scorer(features, sentence_ids, dropout)

        prior = [math.log(count + 1) for count in self.label_counts]
        label_dropout = s.label_layer_dropout, s.label_scorer_dropout
        if s.scorer == "joint":
            return scores("labels", [p - prior[NONE] for p in prior], *label_dropout)
        odds = prior[NONE] - math.log(sum(self.label_counts[1:]) + 1)
        none = scores("arcs", [odds], s.arc_layer_dropout, s.arc_scorer_dropout)
        labels = scores("labels", [p - max(prior[1:]) for p in prior[1:]], *label_dropout)
        return jnp.concatenate([none, labels], axis=-1)
