"""Sentences as flat arrays of numbers, from which any padded batch can be gathered.

One function gathers a batch on the host, with NumPy, and within a compiled step, with JAX.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import NetworkSettings
from negjax.limits import MAX_TOKENS
from negjax.neural.data.ragged import PADDING, Graphs, Ragged
from negjax.neural.data.spellings import Spellings
from negjax.neural.data.subwords import Subwords
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import COLUMNS, ROOT_ID, UNKNOWN_ID, Vocabulary, column_values
from negjax.neural.pretrained import Encoder

NO_SENTENCE = PADDING  # Fills the rows that a batch does not use.


class Shape(NamedTuple):
    """What fixes the shapes of a batch's arrays, and so which compiled program it runs."""

    rows: int
    width: int  # A row has room for so many nodes, and as many subwords.
    lanes: int  # The rows of the character LSTM's input; see `spellings.py`.

    @property
    def nodes(self) -> int:
        """No sentence has more, however many subwords it has."""
        return min(self.width, MAX_TOKENS + 1)


class Batch(NamedTuple):
    """Padded sentences for one seed on one device."""

    sentence_ids: Any  # [B]
    mask: Any  # [B, N], true for real nodes
    columns: dict[str, Any]  # [B, N] each
    vectors: Any  # [B, N, D]
    spelling: Any  # A `Spelling`, or None
    subwords: Any  # `Windows`, or None
    graphs: dict[str, Any]  # [B, N, N] each, true where there is an arc
    token_features: dict[str, Any]  # [B, N, ...] each: what else the network is told of a word
    targets: Any  # The right labels, of pairs or of nodes


class CorpusArrays(NamedTuple):
    """All that batches are gathered from. It is a pytree, so it can be put on a device.

    Arrays by node have a root before each sentence, and one node of padding at the end.
    """

    sentences: Ragged
    columns: dict[str, Any]  # By node.
    vector_rows: Any  # By node.
    vectors: Any  # Only those that occur.
    words: Any  # By node, the ids of `spellings`.
    spellings: Spellings | None
    subwords: Subwords | None
    graphs: dict[str, Graphs]
    token_features: dict[str, Any]  # By node.
    targets: Any = None  # By node, or `Graphs`.

    def batch(self, ids: Any, shape: Shape) -> Batch:
        """These sentences, [B], padded to a shape."""
        nodes = self.sentences.indexes(ids, shape.nodes)
        if isinstance(self.targets, Graphs):
            targets = self.targets.dense(ids, shape.nodes, np.int8)
        else:
            targets = None if self.targets is None else self.targets[nodes]
        return Batch(
            sentence_ids=ids.astype(np.int32),
            mask=nodes != PADDING,
            columns={name: column[nodes] for name, column in self.columns.items()},
            vectors=self.vectors[self.vector_rows[nodes]],
            spelling=self.spellings and self.spellings.pack(self.words[nodes], shape.lanes),
            subwords=self.subwords and self.subwords.pack(ids, shape.width),
            graphs={name: g.dense(ids, shape.nodes, np.bool_) for name, g in self.graphs.items()},
            token_features={name: values[nodes] for name, values in self.token_features.items()},
            targets=targets,
        )


class Corpus:
    """Encoded sentences, on the host.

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
        tokens = [token for sentence in sentences for token in sentence.tokens]
        types: dict[tuple[str, str | None, str | None], int] = {}  # Each is looked up only once.
        type_ids = np.array(
            [types.setdefault((t.form, t.lemma, t.tag), len(types)) for t in tokens], int
        )
        values = [column_values(*word_type, settings.merge_numbers) for word_type in types]

        def by_node(by_type: Sequence[int] | np.ndarray, root: int = 0) -> np.ndarray:
            return self._by_node(np.array(by_type)[type_ids], root)

        columns = {
            name: by_node([vocabulary.indexes[name][row[i]] for row in values], ROOT_ID)
            for i, name in enumerate(COLUMNS)
            if getattr(settings, name)
        }
        # Row 0 is the zero vector of roots and padding, and it stays first.
        vector_rows = [0, *(vectors.row(form) for form, _, _ in types)]
        used_rows, new_rows = np.unique(vector_rows, return_inverse=True)
        spellings = words = subwords = None
        if settings.characters:
            forms = [form for form, _, _ in types]
            spellings, word_ids = Spellings.of(set(forms), vocabulary.indexes["characters"])
            words = by_node([word_ids[form] for form in forms])
        self.widths = self.lengths
        if encoder:
            subwords, subword_counts = Subwords.of(sentences, encoder)
            self.widths = np.maximum(self.lengths, subword_counts)
        self.arrays = CorpusArrays(
            sentences=Ragged.of(self.lengths),
            columns=columns,
            vector_rows=by_node(new_rows[1:]),
            vectors=vectors.table[used_rows],
            words=words,
            spellings=spellings,
            subwords=subwords,
            graphs={
                name: Graphs.unlabelled(getattr(sentence, name) or () for sentence in sentences)
                for name in ("syntax", "semantics")
                if name in settings.needs
            },
            token_features={},
        )

    def set_token_targets(
        self, labels: Sequence[int], **features: Sequence[Any] | np.ndarray
    ) -> None:
        """Gives every word, in order, its target and its features. Roots and padding get zeros."""
        self.arrays = self.arrays._replace(
            targets=self._by_node(labels),
            token_features={name: self._by_node(values) for name, values in features.items()},
        )

    def count_lanes(self, ids: np.ndarray, width: int) -> np.ndarray:
        """The `Shape.lanes` that each of some batches needs: [..., B] -> [...]."""
        if self.arrays.spellings is None:
            return np.zeros(ids.shape[:-1], int)
        nodes = self.arrays.sentences.indexes(ids, Shape(0, width, 0).nodes)
        return self.arrays.spellings.count_lanes(self.arrays.words.take(nodes))

    def smallest_shape(self, ids: np.ndarray, width: int = 0) -> Shape:
        """The smallest shape of at least this width that holds some batches, [..., B]."""
        width = max(width, int(self.widths[ids[ids != NO_SENTENCE]].max()))
        return Shape(ids.shape[-1], width, int(self.count_lanes(ids, width).max()))

    def batch(self, ids: np.ndarray, shape: Shape) -> Batch:
        """These sentences, [B], padded to a shape."""
        return self.arrays.batch(ids, shape)

    def _by_node(self, by_word: Sequence[Any] | np.ndarray, root: int = 0) -> np.ndarray:
        """Puts a root before each sentence, and one node of padding at the end."""
        word_counts = self.lengths - 1
        first_words = np.cumsum(word_counts) - word_counts
        nodes = np.insert(np.asarray(by_word, np.int32), first_words, root, axis=0)
        return np.insert(nodes, len(nodes), UNKNOWN_ID, axis=0)
