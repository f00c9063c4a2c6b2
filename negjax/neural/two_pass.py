"""The two-pass parser: one model finds the cues, and a second finds each cue's scope and event.

Both label the words of a row with a CRF. `annotation/word_labels.py` defines the labels, and which
sequences of them are allowed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation.affixes import stem_of
from negjax.annotation.hints import MAX_HINTS, Hints
from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.word_labels import (
    CUES,
    SCOPES,
    Automaton,
    label_cues,
    label_scope,
    read_cues,
    read_scope,
)
from negjax.config import NetworkSettings
from negjax.errors import NegjaxError
from negjax.models.manifest import read_manifest
from negjax.neural.base import Decision, NegationModel, Trunk, word_mask
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.vocabulary import HINTS, UNKNOWN_ID, Index
from negjax.neural.layers import crf
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.embeddings import NUM_RANGES, range_of
from negjax.neural.predict import NeuralResolver

# How the scope model's input marks each word: as no cue, as a cue, or as having an affixal cue.
UNMARKED, CUE_WORD, AFFIXED_WORD = CUE_MARKS = range(3)
_HINT_SIZE = 32
# Adam moves a weight by about the learning rate in a step, and most hints occur in only a few
# steps. Their weights are scaled up so that those few steps are enough.
_HINT_GAIN = 10


class Labeller(Trunk):
    """A network that scores each label in each of the CRF's Q states, [B, N, Q, L]."""

    automaton: ClassVar[Automaton]
    prior: ClassVar[tuple[float, ...]]  # The initial score of each label.

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the negative log-probability of the gold labels, summed over the rows."""
        scores = self(batch, dropout_key)
        return -crf.log_probability(self.automaton, scores, self.active(batch), batch.targets).sum()

    @nn.nowrap
    def active(self, batch: Batch) -> Array:
        """Returns the nodes that get a label, [B, N]."""
        return word_mask(batch)

    @nn.nowrap
    def score(self, states: Array, batch: Batch, dropout: Dropout) -> Array:
        """Applies any graph layer and then the CRF's scorer: [B, N, D] -> [B, N, Q, L]."""
        features = self.with_graph_features(states, batch.graphs, batch.mask)
        rate = self.settings.label_layer_dropout
        scorer = crf.CrfScorer(self.automaton, self.prior, name="chain")
        return scorer(dropout.features(features, batch.sentence_ids[:, None], rate))


# ---- Pass one: the cues ----


class CueNetwork(Labeller):
    """Scores cue labels from the words and their hints, which are sparse lexical features.

    A hint's vector has two parts. One is an input of the BiLSTM, and the other is added directly
    to the label scores, as in a linear classifier.
    """

    automaton = CUES
    prior = (0.0, -4.0, -6.0, -6.0, -6.0)

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores, [B, N, Q, L]."""
        dropout = Dropout(dropout_key)
        num_labels = len(self.prior)
        rate = self.settings.embedding_dropout
        ids = dropout.types(batch.token_features["hints"], UNKNOWN_ID, rate)
        shape = len(self.indexes[HINTS]), num_labels + _HINT_SIZE
        table = self.param("hints", nn.initializers.zeros, shape) * _HINT_GAIN
        hints = jnp.sum(table[ids], axis=2, where=(ids != UNKNOWN_ID)[..., None])
        linear_scores, hint_features = hints[..., :num_labels], hints[..., num_labels:]
        states = self.contextualise(batch, dropout, extra_inputs=[hint_features])
        return self.score(states, batch, dropout) + linear_scores[:, :, None]


class CueModel(NegationModel):
    """The cue model without its weights. A row is a sentence, and its negations have only cues."""

    system = "cue_finder"
    dev_measures = ("CUE",)
    network_class = CueNetwork
    heeds_roots = True

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """Returns this model with the words, cues and hints of some training sentences added."""
        vocabulary = super().extended(sentences, min_count, word_min_count).vocabulary
        vocabulary = vocabulary.with_cues_of(sentences)
        hints_by_word = replace(self, vocabulary=vocabulary)._hints(sentences)
        all_hints = (hint for _, hints in hints_by_word for hint in hints)
        hint_index = vocabulary.indexes.get(HINTS, Index(())).extended(all_hints, min_count)
        indexes = vocabulary.indexes | {HINTS: hint_index}
        return replace(self, vocabulary=replace(vocabulary, indexes=indexes))

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes sentences as arrays, with each word's cue label and the ids of its hints."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labels = [label for row in rows for label in label_cues(row)]
        hint_ids = np.full((len(labels), MAX_HINTS), UNKNOWN_ID)
        for word, hints in self._hints(rows):
            hint_ids[word, : len(hints)] = [self.vocabulary.indexes[HINTS][h] for h in hints]
        corpus.set_token_targets(labels, hints=hint_ids)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Returns each node's label on the best path, and that label's marginal probability."""
        active = self.network.active(batch)
        labels = crf.best_labels(CUES, outputs, active, batch.roots)
        marginals = crf.marginals(CUES, outputs, active, batch.roots)
        confidence = jnp.take_along_axis(marginals, labels[..., None], axis=-1)[..., 0]
        return Decision(labels.astype(jnp.int8), confidence)

    def negations(self, decision: Decision, row: Sentence) -> Iterator[Negation]:
        """Yields a negation for each cue. Its confidence is the product of its words' marginals."""
        if not decision.labels.any():
            return
        words = slice(1, len(row.forms) + 1)
        labels = decision.labels[words].tolist()
        marginals = decision.scores[words].tolist()
        threshold = self.settings.cue_threshold
        for cue in read_cues(labels, row.forms, self.vocabulary.affixes):
            confidence = min(math.prod(marginals[piece.token] for piece in cue), 1.0)
            # By default the best path stands, even if one of its cues is less likely than not.
            if confidence > threshold or threshold <= NetworkSettings.cue_threshold:
                yield Negation(cue, confidence=confidence)

    def _hints(self, rows: Sequence[Sentence]) -> Iterator[tuple[int, list[str]]]:
        """Yields each word that has hints, by its index among the words of all rows, and those."""
        hints = Hints(self.vocabulary.cues, self.vocabulary.affixes, self._is_known_word)
        first = 0
        for row in rows:
            yield from ((first + token, own) for token, own in hints.of(row.forms).items())
            first += len(row.forms)

    def _is_known_word(self, word: str) -> bool:
        if self.vocabulary.indexes["forms"][word] != UNKNOWN_ID or self.vectors.find_row(word):
            return True
        return self.encoder is not None and len(self.encoder.split([word])[0]) == 1


# ---- Pass two: the scope and event of each cue ----


def offsets_from_cue(marks: Array) -> Array:
    """Returns each node's position minus that of the nearest marked word: [B, N] -> [B, N]."""
    positions = jnp.arange(marks.shape[1])
    distances = jnp.abs(positions[:, None] - positions)
    to_marked = jnp.where(marks[:, None] != UNMARKED, distances, len(positions))
    return positions - jnp.argmin(to_marked, axis=-1)


class ScopeNetwork(Labeller):
    """Scores scope and event labels, for a sentence in which one cue is marked."""

    automaton = SCOPES
    prior = (0.0, 0.0, -3.0)

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores, [B, N, Q, L]."""
        dropout = Dropout(dropout_key)
        marks = batch.token_features["marks"]

        def cue_embedding(name: str, size: int, deviation: float) -> Array:
            table = self.param(name, nn.initializers.normal(deviation), (len(CUE_MARKS) - 1, size))
            # An unmarked word gets zeros, so its input stays as it is.
            embedding = jnp.pad(table, ((1, 0), (0, 0)))[marks]
            if self.settings.distance_to_cue:
                # Every word gets one of these vectors, so they start smaller than the marks.
                initial = nn.initializers.normal(deviation / 2)
                table = self.param(f"{name}_offsets", initial, (NUM_RANGES, size))
                embedding += table[range_of(offsets_from_cue(marks))]
            return embedding

        extra_inputs = []
        if self.settings.lstm_layers:
            extra_inputs.append(cue_embedding("marks", self.settings.embedding_size, 1.0))
        for_encoder = None
        if self.architecture:
            # A layer's states are several times larger than the subword embeddings.
            deviation = 0.3 if self.settings.frozen_layers else 0.05
            for_encoder = cue_embedding("encoder_marks", self.architecture.size, deviation)
        states = self.contextualise(batch, dropout, extra_inputs, for_encoder)
        return self.score(states, batch, dropout)

    @nn.nowrap
    def active(self, batch: Batch) -> Array:
        """The CRF skips the cue's words, so a scope continues across them."""
        return super().active(batch) & (batch.token_features["marks"] != CUE_WORD)


class ScopeModel(NegationModel):
    """The scope model without its weights. A row is a sentence with one of its cues."""

    system = "scope_finder"
    network_class = ScopeNetwork
    heeds_roots = True

    @staticmethod
    def rows(sentence: Sentence, settings: NetworkSettings) -> list[Sentence]:
        """Returns the sentence once for each of its negations."""
        return [sentence.with_negations([negation]) for negation in sentence.negations or ()]

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes rows as arrays, with each word's scope label and cue mark."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labels, marks = [], []
        for row in rows:
            (negation,) = row.negations or (Negation(()),)
            labels += label_scope(negation, len(row.forms))
            row_marks = [UNMARKED] * len(row.forms)
            for piece in negation.cue:
                has_stem = stem_of(piece, row.forms[piece.token])
                row_marks[piece.token] = AFFIXED_WORD if has_stem else CUE_WORD
            marks += row_marks
        corpus.set_token_targets(labels, marks=marks)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Returns the best path's labels, and at a row's last word that path's probability."""
        active = self.network.active(batch)
        labels = crf.best_labels(SCOPES, outputs, active, batch.roots)
        confidence = jnp.exp(crf.log_probability(SCOPES, outputs, active, labels, batch.roots))
        return Decision(labels.astype(jnp.int8), confidence)

    def negations(self, decision: Decision, row: Sentence) -> Iterator[Negation]:
        """Yields the row's negation, with the probability of its scope and event given the cue."""
        labels = decision.labels[1 : len(row.forms) + 1].tolist()
        confidence = min(float(decision.scores[len(row.forms)]), 1.0)
        for given in row.negations or ():
            yield replace(read_scope(labels, given.cue, row.forms), confidence=confidence)


def load(folder: Path, ensemble: bool, precision: str) -> NeuralResolver:
    """Loads a trained two-pass parser, or one of its passes."""
    if read_manifest(folder).get("passes") not in (None, ["cues", "scopes"], ["scopes"]):
        raise NegjaxError(f"{folder}: this model is damaged. Restore it from a copy.")
    return NeuralResolver(folder, [CueModel, ScopeModel], ensemble, precision)
