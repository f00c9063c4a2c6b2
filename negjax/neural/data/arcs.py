"""Sentences with their negation graphs as targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from negjax.annotation import graph
from negjax.annotation.sentence import ROOT, Sentence
from negjax.config import NetworkSettings
from negjax.neural.data.corpus import Corpus
from negjax.neural.data.ragged import Graphs

NONE = 0  # The label of a pair of nodes with no arc. Those of `graph.LABELS` follow it.
NUM_LABELS = 1 + len(graph.LABELS)
GOLD_SYNTAX = "gold_syntax"  # The graph that learned syntax is trained on. Only the loss reads it.


class ArcCorpus(Corpus):
    """Targets are [B, N, N] labels, all NONE unless annotated. Given cues are one more graph."""

    def __init__(
        self, sentences: Sequence[Sentence], settings: NetworkSettings, *inputs: Any
    ) -> None:
        super().__init__(sentences, settings, *inputs)
        graphs = self.arrays.graphs
        if settings.gold_cues:
            cues = Graphs.unlabelled(graph.encode(s.cues_only()) for s in sentences)
            graphs = graphs | {"cues": cues}
        if settings.learn_syntax:
            graphs = graphs | {GOLD_SYNTAX: Graphs.unlabelled(s.syntax or () for s in sentences)}
        targets = Graphs.of(_targets(sentence, settings.gold_cues) for sentence in sentences)
        self.arrays = self.arrays._replace(graphs=graphs, targets=targets)

    def label_counts(self, ids: np.ndarray) -> np.ndarray:
        """How many of the pairs that the loss covers in these sentences have each label: [L]."""
        labels = np.concatenate([self.arrays.targets.arcs_of(i) for i in ids])[:, 2]
        counts = np.bincount(labels, minlength=NUM_LABELS)
        heads = self.lengths[ids]
        if cues := self.arrays.graphs.get("cues"):
            heads = np.array([np.sum(cues.arcs_of(i)[:, 0] == ROOT) for i in ids])
        counts[NONE] = np.sum(heads * (self.lengths[ids] - 1)) - len(labels)
        return counts


def _targets(sentence: Sentence, gold_cues: bool) -> list[tuple[int, int, int]]:
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    return [
        (head, dependent, 1 + graph.LABELS.index(label))
        for head, dependent, label in graph.encode(sentence)
        if label in labels
    ]
