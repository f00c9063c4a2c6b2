"""Pass two of the two-pass parser: a row is a sentence with one cue, whose scope is found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.word_labels import SCOPES, label_scope, read_scope
from negjax.config import NetworkSettings
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.layers import chain
from negjax.neural.models.base import Decision, Model
from negjax.neural.networks.two_pass import AFFIXED_WORD, CUE_WORD, UNMARKED, ScopeFinder


class ScopeModel(Model):
    """Its confidence is the probability of the scope and the event, given the cue."""

    system = "scope_finder"
    network_class = ScopeFinder

    @staticmethod
    def rows(sentence: Sentence, settings: NetworkSettings) -> list[Sentence]:
        """The sentence once for each of its negations."""
        return [sentence.with_negations([negation]) for negation in sentence.negations or ()]

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Rows as arrays, with each word's mark."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labels, marks = [], []
        for row in rows:
            (negation,) = row.negations or (Negation(()),)
            labels += label_scope(negation, len(row.tokens))
            own = [UNMARKED] * len(row.tokens)
            for piece in negation.cue:
                has_stem = stem_of(piece, row.tokens[piece.token].form)
                own[piece.token] = AFFIXED_WORD if has_stem else CUE_WORD
            marks += own
        corpus.set_token_targets(labels, marks=marks)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """The best path's labels, and its probability."""
        active = self.network.active(batch)
        labels = chain.best_labels(SCOPES, outputs, active)
        confidence = jnp.exp(chain.log_probability(SCOPES, outputs, active, labels))
        return Decision(labels.astype(jnp.int8), confidence)

    def negations(self, decision: Decision, row: Sentence) -> Iterator[Negation]:
        """The row's one negation, with its scope and event."""
        labels = decision.labels[1 : len(row.tokens) + 1].tolist()
        chance = float(decision.confidence)
        for given in row.negations or ():
            yield replace(read_scope(labels, given.cue, row.forms), confidence=min(chance, 1.0))
