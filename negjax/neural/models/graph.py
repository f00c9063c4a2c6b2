"""The graph parser: a row is a sentence, and every pair of its nodes gets a label."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
from jax import Array

from negjax.annotation.sentence import Negation, Sentence
from negjax.neural.data.arcs import ArcCorpus
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.models.base import Decision, Model
from negjax.neural.networks.decoding import choose_labels, to_sentence
from negjax.neural.networks.graph_parser import GraphParser
from negjax.neural.networks.trunk import Trunk
from negjax.neural.parallel import Tree


class GraphModel(Model):
    """The model of Kurtz et al. (2020)."""

    system = "graph_parser"
    network_class = GraphParser

    def for_training(self, corpus: Corpus, ids: np.ndarray) -> tuple[Trunk, int]:
        """The loss sums over pairs, and the scores start from their labels' frequencies."""
        counts = cast(ArcCorpus, corpus).label_counts(ids)
        return self.network.clone(label_counts=tuple(counts.tolist())), int(counts.sum())

    def encode(self, rows: Sequence[Sentence]) -> ArcCorpus:
        """Rows as arrays."""
        return ArcCorpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)

    def outputs(self, params: Tree, batch: Batch) -> Tree:
        """A distribution over labels for each pair."""
        return self.network.apply({"params": params}, batch, method="probabilities")

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Each pair's label."""
        s, candidates = self.settings, self.network.candidates(batch)
        return Decision(choose_labels(outputs, candidates, s.gold_cues, s.cue_threshold))

    def negations(self, decision: Decision, row: Sentence) -> Iterable[Negation]:
        """The negations of the graph."""
        return to_sentence(decision.labels, row, self.vocabulary.affixes).negations or ()
