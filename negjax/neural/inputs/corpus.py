"""Sentences as flat arrays of numbers, from which any padded batch can be cut."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import Arc, Sentence
from negjax.config import NetworkSettings
from negjax.limits import MOST_TOKENS
from negjax.neural.encoders.encoder import Encoder
from negjax.neural.inputs.spellings import Spellings
from negjax.neural.inputs.subwords import Subwords
from negjax.neural.inputs.vectors import Vectors
from negjax.neural.inputs.vocabulary import COLUMNS, ROOT_ID, UNKNOWN_ID, Vocabulary, column_values

NO_SENTENCE = -1  # Fills the rows that a batch does not use.


class Shape(NamedTuple):
    """What fixes the shapes of a batch's arrays, and so which compiled program it runs."""

    rows: int
    width: int  # A row has room for so many nodes, and as many subwords.
    lane_length: int

    @property
    def nodes(self) -> int:
        """No sentence has more, however many subwords it has."""
        return min(self.width, MOST_TOKENS + 1)


class Batch(NamedTuple):
    """Padded sentences for one seed on one device."""

    sentence_ids: Any  # [B]
    mask: Any  # [B, N], true for real nodes
    columns: dict[str, Any]  # [B, N] each
    vectors: Any  # [B, N, D]
    spelling: Any  # A `Spelling`, or None
    subwords: Any  # `Windows`, or None
    graphs: dict[str, Any]  # [B, N, N] each, true where there is an arc
    facts: dict[str, Any]  # [B, N, ...] each: what else this kind of network is told of a word
    targets: Any  # The right labels, of pairs or of nodes


class Graphs:
    """One graph for each sentence, as (head, dependent, value)."""

    def __init__(self, graphs: Iterable[Iterable[tuple[int, int, int]]]) -> None:
        # The graph at index NO_SENTENCE is empty.
        self.graphs = [np.array(list(arcs), np.int32).reshape(-1, 3) for arcs in (*graphs, ())]

    @classmethod
    def unlabelled(cls, graphs: Iterable[Iterable[Arc]]) -> "Graphs":
        """Graphs in which every arc has the value 1."""
        return cls([(head, dependent, 1) for head, dependent, _ in arcs] for arcs in graphs)

    def dense(self, ids: np.ndarray, nodes: int, dtype: type) -> np.ndarray:
        """The matrices of some sentences, [B] -> [B, N, N]."""
        chosen = [self.graphs[i] for i in ids]
        heads, dependents, values = np.concatenate(chosen).T
        rows = np.repeat(np.arange(len(ids)), [len(arcs) for arcs in chosen])
        matrix: np.ndarray = np.zeros((len(ids), nodes, nodes), dtype)
        matrix[rows, heads, dependents] = values
        return matrix


class Corpus:
    """Encoded sentences.

    `lengths` counts each one's nodes, the root included, and `widths` is the `Shape.width` that
    it needs.
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        settings: NetworkSettings,
        vocabulary: Vocabulary,
        vectors: Vectors,
        encoder: Encoder | None = None,
    ) -> None:
        self.lengths = np.array([len(sentence.tokens) + 1 for sentence in sentences], np.int64)
        self._starts = np.cumsum(self.lengths) - self.lengths
        tokens = [token for sentence in sentences for token in sentence.tokens]
        types: dict[tuple[str, str | None, str | None], int] = {}  # Each is looked up only once.
        type_ids = np.array(
            [types.setdefault((t.form, t.lemma, t.tag), len(types)) for t in tokens], int
        )
        values = [column_values(*own) for own in types]

        def by_node(by_type: list[int], root: int = 0) -> np.ndarray:
            return self._by_node(np.array(by_type)[type_ids], root)

        self._columns = {
            name: by_node([vocabulary.indexes[name][row[i]] for row in values], ROOT_ID)
            for i, name in enumerate(COLUMNS)
            if getattr(settings, name)
        }
        self._vector_table = vectors.table
        self._vector_rows = by_node([vectors.row(form) for form, _, _ in types])
        self._spellings = None
        if settings.characters:
            self._spellings = Spellings({t.form for t in tokens}, vocabulary.indexes["characters"])
            self._words = self._by_node([self._spellings.ids[t.form] for t in tokens])
        self._subwords = Subwords(sentences, encoder) if encoder else None
        self.widths = np.maximum(self.lengths, self._subwords.widths if self._subwords else 0)
        self._graphs: dict[str, Graphs] = {
            name: Graphs.unlabelled(getattr(sentence, name) or () for sentence in sentences)
            for name in ("syntax", "semantics")
            if name in settings.needs
        }
        self._facts: dict[str, np.ndarray] = {}
        self._labels: np.ndarray | None = None

    def describe_words(self, labels: Sequence[int], **facts: Sequence[Any] | np.ndarray) -> None:
        """Gives every word, in order, its target and its facts. Roots and padding get zeros."""
        self._labels = self._by_node(labels)
        self._facts = {name: self._by_node(values) for name, values in facts.items()}

    def lane_length(self, ids: np.ndarray, width: int) -> int:
        """The shortest `Shape.lane_length` that holds each of some batches of ids, [..., B]."""
        if self._spellings is None:
            return 0
        nodes = self._nodes(ids, Shape(0, width, 0).nodes)
        return self._spellings.lane_length(self._words[nodes])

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
            subwords=self._subwords and self._subwords.pack(ids, shape.width),
            graphs={name: g.dense(ids, shape.nodes, np.bool_) for name, g in self._graphs.items()},
            facts={name: values[nodes] for name, values in self._facts.items()},
            targets=None if self._labels is None else self._labels[nodes],
        )

    def _by_node(self, by_word: Sequence[Any] | np.ndarray, root: int = 0) -> np.ndarray:
        """Puts a root before each sentence, and one node of padding at the end."""
        first_words = self._starts - np.arange(len(self._starts))
        nodes = np.insert(np.asarray(by_word, np.int32), first_words, root, axis=0)
        return np.insert(nodes, len(nodes), UNKNOWN_ID, axis=0)

    def _nodes(self, ids: np.ndarray, count: int) -> np.ndarray:
        """Indexes into the flat arrays, -1 for padding: [..., B] -> [..., B, N]."""
        lengths = np.where(ids == NO_SENTENCE, 0, self.lengths[ids])
        offsets = np.arange(count)
        return np.where(offsets < lengths[..., None], self._starts[ids][..., None] + offsets, -1)
