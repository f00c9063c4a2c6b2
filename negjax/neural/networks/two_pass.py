"""The two networks of the two-pass parser. Each labels a row of words, with a chain on top."""

from typing import ClassVar

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.annotation import word_labels
from negjax.annotation.sentence import ROOT
from negjax.neural.data.corpus import Batch
from negjax.neural.data.vocabulary import HINTS, UNKNOWN_ID
from negjax.neural.layers import chain
from negjax.neural.layers.dropout import Dropout
from negjax.neural.networks.trunk import Trunk

UNMARKED, CUE_WORD, AFFIXED_WORD = MARKS = range(3)
_HINT_SIZE = 32
# Adam moves a weight by about the learning rate, and most hints are met in only a few steps.
_HINT_GAIN = 10


class Labeller(Trunk):
    """A network whose output is the scores of a chain, [B, N, Q, L]."""

    automaton: ClassVar[word_labels.Automaton]
    prior: ClassVar[tuple[float, ...]]  # Where each label's score starts.

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """The negative log-probability of the right labels, summed over the batch's rows."""
        scores = self(batch, dropout_key)
        return -chain.log_probability(
            self.automaton, scores, self.active(batch), batch.targets
        ).sum()

    @nn.nowrap
    def active(self, batch: Batch) -> Array:
        """The nodes that get a label, [B, N]."""
        return jnp.logical_and(batch.mask, jnp.arange(batch.mask.shape[1]) != ROOT)

    @nn.nowrap
    def score(self, states: Array, batch: Batch, dropout: Dropout) -> Array:
        """[B, N, D] -> [B, N, Q, L]."""
        ids, rate = batch.sentence_ids[:, None], self.settings.label_layer_dropout
        scorer = chain.ChainScorer(self.automaton, self.prior, name="chain")
        return scorer(dropout.features(states, ids, rate))


class CueFinder(Labeller):
    """Pass one. Hints reach the BiLSTM, and also vote directly, as in a linear classifier."""

    automaton = word_labels.CUES
    prior = (0.0, -4.0, -6.0, -6.0, -6.0)

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Scores, [B, N, Q, L]."""
        dropout, labels = Dropout(dropout_key), len(self.prior)
        ids = dropout.types(
            batch.token_features["hints"], UNKNOWN_ID, self.settings.embedding_dropout
        )
        shape = len(self.indexes[HINTS]), labels + _HINT_SIZE
        table = self.param("hints", nn.initializers.zeros, shape) * _HINT_GAIN
        hints = jnp.sum(table[ids], axis=2, where=(ids != UNKNOWN_ID)[..., None])
        votes, features = hints[..., :labels], hints[..., labels:]
        states = self.states(batch, dropout, more=[features])
        return self.score(states, batch, dropout) + votes[:, :, None]


class ScopeFinder(Labeller):
    """Pass two. A row is a sentence with one cue marked."""

    automaton = word_labels.SCOPES
    prior = (0.0, 0.0, -3.0)

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Scores, [B, N, Q, L]."""
        dropout, marks = Dropout(dropout_key), batch.token_features["marks"]

        def embed(name: str, size: int, deviation: float) -> Array:
            table = self.param(name, nn.initializers.normal(deviation), (len(MARKS) - 1, size))
            return jnp.pad(table, ((1, 0), (0, 0)))[marks]  # An unmarked word stays as it is.

        s = self.settings
        beside = [embed("marks", s.embedding_size, 1.0)] if s.lstm_layers else []
        within = embed("encoder_marks", self.architecture.size, 0.05) if self.architecture else None
        return self.score(self.states(batch, dropout, beside, within), batch, dropout)

    @nn.nowrap
    def active(self, batch: Batch) -> Array:
        """The chain passes over a cue's own words, so a scope runs on across them."""
        return super().active(batch) & (batch.token_features["marks"] != CUE_WORD)
