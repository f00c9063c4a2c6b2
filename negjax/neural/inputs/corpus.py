"""Sentences as flat arrays of numbers, from which any padded batch can be cut."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation import graph
from negjax.annotation.sentence import Arc, Sentence
from negjax.config import NetworkSettings
from negjax.neural.inputs.spellings import Spellings
from negjax.neural.inputs.vectors import Vectors
from negjax.neural.inputs.vocabulary import COLUMNS, ROOT_ID, UNKNOWN_ID, Vocabulary, column_values

NONE = 0  # The label of a pair of nodes with no arc. Those of `graph.LABELS` follow it.
NUM_LABELS = 1 + len(graph.LABELS)
NO_SENTENCE = -1  # Fills the rows that a batch does not use.


class Shape(NamedTuple):
    """What fixes the shapes of a batch's arrays, and so which compiled program it runs."""

    rows: int
    nodes: int
    lane_length: int


class Batch(NamedTuple):
    """Padded sentences for one seed on one device."""

    sentence_ids: Any  # [B]
    mask: Any  # [B, N], true for real nodes
    columns: dict[str, Any]  # [B, N] each
    vectors: Any  # [B, N, D]
    spelling: Any  # A `Spelling`, or None
    graphs: dict[str, Any]  # [B, N, N] each, true where there is an arc
    targets: Any  # [B, N, N] labels, all NONE unless annotated


class _Arcs:
    """One graph for each sentence."""

    def __init__(self, graphs: Iterable[Iterable[tuple[int, int, int]]]) -> None:
        # The graph at index NO_SENTENCE is empty.
        self.graphs = [np.array(list(arcs), np.int32).reshape(-1, 3) for arcs in (*graphs, ())]

    def dense(self, ids: np.ndarray, nodes: int, dtype: type) -> np.ndarray:
        chosen = [self.graphs[i] for i in ids]
        heads, dependents, values = np.concatenate(chosen).T
        rows = np.repeat(np.arange(len(ids)), [len(arcs) for arcs in chosen])
        matrix: np.ndarray = np.zeros((len(ids), nodes, nodes), dtype)
        matrix[rows, heads, dependents] = values
        return matrix


class Corpus:
    """Encoded sentences. `lengths` counts each one's nodes, the root included."""

    def __init__(
        self,
        sentences: Sequence[Sentence],
        settings: NetworkSettings,
        vocabulary: Vocabulary,
        vectors: Vectors,
    ) -> None:
        self.lengths = np.array([len(sentence.tokens) + 1 for sentence in sentences], np.int64)
        self._starts = np.cumsum(self.lengths) - self.lengths
        tokens = [token for sentence in sentences for token in sentence.tokens]

        def by_node(ids: Iterable[int], root: int) -> np.ndarray:
            """Puts a root before each sentence, and one node of padding at the end."""
            first_tokens = self._starts - np.arange(len(sentences))
            nodes = np.insert(np.fromiter(ids, np.int32), first_tokens, root)
            return np.append(nodes, np.int32(UNKNOWN_ID))

        values = [column_values(token) for token in tokens]
        self._columns = {
            name: by_node((vocabulary.indexes[name][row[i]] for row in values), ROOT_ID)
            for i, name in enumerate(COLUMNS)
            if getattr(settings, name)
        }
        self._vector_table = vectors.table
        self._vector_rows = by_node((vectors.row(token.form) for token in tokens), root=0)
        self._spellings = None
        if settings.characters:
            self._spellings = Spellings({t.form for t in tokens}, vocabulary.indexes["characters"])
            self._words = by_node((self._spellings.ids[t.form] for t in tokens), root=0)
        self._graphs = {
            name: _Arcs([(h, d, True) for h, d, _ in _external(s, name)] for s in sentences)
            for name in ("syntax", "semantics", "cues")
            if name in settings.needs
        }
        self._targets = _Arcs(_targets(sentence, settings.gold_cues) for sentence in sentences)
        self._gold_cues = settings.gold_cues

    def label_counts(self, ids: np.ndarray) -> np.ndarray:
        """How many of the pairs that the loss covers in these sentences have each label: [L]."""
        labels = np.concatenate([self._targets.graphs[i] for i in ids])[:, 2]
        counts = np.bincount(labels, minlength=NUM_LABELS)
        heads = self.lengths[ids]
        if self._gold_cues:
            heads = np.array([np.sum(self._graphs["cues"].graphs[i][:, 0] == 0) for i in ids])
        counts[NONE] = np.sum(heads * (self.lengths[ids] - 1)) - len(labels)
        return counts

    def lane_length(self, ids: np.ndarray, nodes: int) -> int:
        """The shortest `Shape.lane_length` that holds each of some batches of ids, [..., B]."""
        if self._spellings is None:
            return 0
        return self._spellings.lane_length(self._words[self._nodes(ids, nodes)])

    def batch(self, ids: np.ndarray, shape: Shape) -> Batch:
        """These sentences, [B], padded to a shape."""
        nodes = self._nodes(ids, shape.nodes)
        spellings = self._spellings
        return Batch(
            sentence_ids=ids.astype(np.int32),
            mask=nodes >= 0,
            columns={name: column[nodes] for name, column in self._columns.items()},
            vectors=self._vector_table[self._vector_rows[nodes]],
            spelling=spellings and spellings.pack(self._words[nodes], shape.lane_length),
            graphs={name: g.dense(ids, shape.nodes, np.bool_) for name, g in self._graphs.items()},
            targets=self._targets.dense(ids, shape.nodes, np.int8),
        )

    def _nodes(self, ids: np.ndarray, width: int) -> np.ndarray:
        """Indexes into the flat arrays, -1 for padding: [..., B] -> [..., B, N]."""
        lengths = np.where(ids == NO_SENTENCE, 0, self.lengths[ids])
        offsets = np.arange(width)
        return np.where(offsets < lengths[..., None], self._starts[ids][..., None] + offsets, -1)


def _external(sentence: Sentence, name: str) -> Sequence[Arc]:
    if name == "cues":
        return graph.encode(sentence.cues_only())
    return getattr(sentence, name) or ()


def _targets(sentence: Sentence, gold_cues: bool) -> list[tuple[int, int, int]]:
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    return [
        (head, dependent, 1 + graph.LABELS.index(label))
        for head, dependent, label in graph.encode(sentence)
        if label in labels
    ]
