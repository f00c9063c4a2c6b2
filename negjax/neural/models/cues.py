"""Pass one of the two-pass parser: a row is a sentence, and its cues are found."""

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
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.vocabulary import HINTS, UNKNOWN_ID, Index
from negjax.neural.layers import chain
from negjax.neural.models.base import Decision, Model
from negjax.neural.networks.two_pass import CueFinder


class CueModel(Model):
    """Its negations have only a cue, and the probability of that."""

    system = "cue_finder"
    goal = "CUE"
    dev_measures = (goal,)
    network_class = CueFinder

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """This model, with the words and cues of some sentences, and their hints."""
        known = super().extended(sentences, min_count, word_min_count).vocabulary
        known = replace(known, cues=tuple(sorted({*known.cues, *known_cues(sentences)})))
        met = replace(self, vocabulary=known)._hints(sentences)
        hints = known.indexes.get(HINTS, Index(())).extended(
            (h for own in met for h in own), min_count
        )
        return replace(self, vocabulary=replace(known, indexes=known.indexes | {HINTS: hints}))

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Rows as arrays, with the ids of each word's hints."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labels = [label for row in rows for label in label_cues(row)]
        hints = np.full((len(labels), MOST_HINTS), UNKNOWN_ID)
        for word, own in enumerate(self._hints(rows)):
            if own:
                hints[word, : len(own)] = [self.vocabulary.indexes[HINTS][hint] for hint in own]
        corpus.set_token_targets(labels, hints=hints)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Each node's label on the best path, and that label's probability."""
        active = self.network.active(batch)
        labels = chain.best_labels(CUES, outputs, active)
        marginals = chain.marginals(CUES, outputs, active)
        confidence = jnp.take_along_axis(marginals, labels[..., None], axis=-1)[..., 0]
        return Decision(labels.astype(jnp.int8), confidence)

    def negations(self, decision: Decision, row: Sentence) -> Iterator[Negation]:
        """A negation for each cue."""
        if not decision.labels.any():
            return
        labels, chances = (by_node[1 : len(row.tokens) + 1].tolist() for by_node in decision)
        for cue in read_cues(labels, row.forms, self.vocabulary.affixes):
            yield Negation(cue, confidence=min(math.prod(chances[p.token] for p in cue), 1.0))

    def _hints(self, rows: Sequence[Sentence]) -> Iterator[list[str]]:
        hints = Hints(self.vocabulary.cues, self.vocabulary.affixes, self._knows)
        return (own for row in rows for own in hints.of(row.forms))

    def _knows(self, word: str) -> bool:
        if self.vocabulary.indexes["forms"][word] != UNKNOWN_ID or self.vectors.own_row(word):
            return True
        return self.encoder is not None and len(self.encoder.split([word])[0]) == 1
