"""Pass one of the two-pass parser: a row is a sentence, and its cues are found."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from negjax.annotation.hints import MOST_HINTS, Hints, known_cues
from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.word_labels import CUES, label_cues, read_cues
from negjax.config import NetworkSettings
from negjax.neural.encoders.encoder import Encoder
from negjax.neural.inputs.corpus import Batch, Corpus
from negjax.neural.inputs.vectors import Vectors
from negjax.neural.inputs.vocabulary import HINTS, UNKNOWN_ID, Index
from negjax.neural.layers import chain
from negjax.neural.models.base import Model
from negjax.neural.networks.two_pass import CueFinder
from negjax.scoring.report import score


class CueModel(Model):
    """Its negations have only a cue, and the probability of that."""

    system = "cue_finder"
    goal = "CUE"
    network_class = CueFinder

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sentence],
        settings: NetworkSettings,
        vectors: Vectors,
        encoder: Encoder | None,
    ) -> Self:
        """A model that knows the cues of some training sentences, and their hints."""
        model = super().of(sentences, settings, vectors, encoder)
        model = replace(model, vocabulary=replace(model.vocabulary, cues=known_cues(sentences)))
        hints = Index(sorted({hint for own in model._hints(sentences) for hint in own}))
        indexes = model.vocabulary.indexes | {HINTS: hints}
        return replace(model, vocabulary=replace(model.vocabulary, indexes=indexes))

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Rows as arrays, with the ids of each word's hints."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labels = [label for row in rows for label in label_cues(row)]
        hints = np.full((len(labels), MOST_HINTS), UNKNOWN_ID)
        for word, own in enumerate(self._hints(rows)):
            if own:
                hints[word, : len(own)] = [self.vocabulary.indexes[HINTS][hint] for hint in own]
        corpus.describe_words(labels, hints=hints)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> tuple[Array, Array]:
        """Each node's label on the best path, and that label's probability."""
        active = self.network.active(batch)
        labels = chain.best_labels(CUES, outputs, active)
        marginals = chain.marginals(CUES, outputs, active)
        return labels, jnp.take_along_axis(marginals, labels[..., None], axis=-1)[..., 0]

    def negations(
        self, decision: tuple[np.ndarray, np.ndarray], row: Sentence
    ) -> Iterator[Negation]:
        """A negation for each cue."""
        labels, chances = (by_node[1 : len(row.tokens) + 1].tolist() for by_node in decision)
        for cue in read_cues(labels, row.forms, self.vocabulary.affixes):
            yield Negation(cue, confidence=min(math.prod(chances[p.token] for p in cue), 1.0))

    def dev_scores(self, gold: Sequence[Sentence], answers: Sequence[Sentence]) -> dict[str, float]:
        """The one measure that this pass decides."""
        return {self.goal: score(gold, answers).measures[self.goal]}

    def _hints(self, rows: Sequence[Sentence]) -> Iterator[list[str]]:
        hints = Hints(self.vocabulary.cues, self.vocabulary.affixes, functools.cache(self._knows))
        return (own for row in rows for own in hints.of(row.forms))

    def _knows(self, word: str) -> bool:
        if self.vocabulary.indexes["forms"][word] != UNKNOWN_ID or self.vectors.row(word):
            return True
        return self.encoder is not None and len(self.encoder.split([word])[0]) == 1
