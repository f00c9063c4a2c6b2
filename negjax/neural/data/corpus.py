"""Stores sentences as flat arrays of numbers, from which any padded batch can be gathered.

The same code gathers a batch on the host, with NumPy, and inside a compiled step, with JAX. A
*node* is a token, or the root that is put before each sentence.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.needs import graph_of, tags_of
from negjax.annotation.sentence import ROOT, Sentence
from negjax.config import NetworkSettings
from negjax.limits import MAX_TOKENS
from negjax.neural.data.ragged import PADDING, Graphs, Ragged
from negjax.neural.data.spellings import CharacterTable
from negjax.neural.data.subwords import Subwords
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import COLUMNS, ROOT_ID, UNKNOWN_ID, Vocabulary, column_values
from negjax.neural.pretrained import Encoder

NO_SENTENCE = PADDING  # Fills the rows that a batch does not use.
_ROOTS = "roots"
_WordType = tuple[str, str | None, str | None]  # A form, and its lemma and tag if they are read.


class Shape(NamedTuple):
    """The sizes that fix the shapes of a batch's arrays, and so which compiled program it runs."""

    rows: int
    width: int  # A row has room for this many nodes, and for this many subwords.
    lanes: int  # The rows of the character LSTM's input; see `spellings.py`.

    @property
    def nodes(self) -> int:
        """The size of the node axis, N. Only subwords can make `width` exceed the token limit."""
        return min(self.width, MAX_TOKENS + 1)


class Batch(NamedTuple):
    """Padded sentences for one seed on one device."""

    sentence_ids: Any  # [B]
    mask: Any  # [B, N], true for real nodes
    columns: dict[str, Any]  # [B, N] each
    vectors: Any  # [B, N, D], or None
    spelling: Any  # A `Spelling`, or None
    subwords: Any  # `Windows`, or None
    graphs: dict[str, Any]  # [B, N, N] each, true where there is an arc
    token_features: dict[str, Any]  # [B, N, ...] each, further inputs for each token
    targets: Any  # The gold labels, of pairs of nodes or of single nodes

    @property
    def roots(self) -> Any:
        """Whether each node is a root, [B, N] or [1, N]. A packed row has one for each sentence."""
        if _ROOTS in self.token_features:
            return self.token_features[_ROOTS]
        return np.arange(self.mask.shape[1])[None] == ROOT


class CorpusArrays(NamedTuple):
    """The arrays that batches are gathered from. This is a pytree, so it can be put on a device.

    An array that is indexed "by node" holds all the sentences end to end, with a root before each
    sentence and one padding node at the very end.
    """

    sentences: Ragged
    columns: dict[str, Any]  # By node.
    vector_rows: Any  # By node, an index into `vectors`.
    vectors: Any  # The word vectors that the corpus uses, or None.
    words: Any  # By node, an index into `spellings`.
    spellings: CharacterTable | None
    subwords: Subwords | None
    graphs: dict[str, Graphs]
    token_features: dict[str, Any]  # By node.
    targets: Any = None  # By node, or `Graphs`.

    def batch(self, ids: Any, shape: Shape) -> Batch:
        """Gathers the sentences with these ids, [B], and pads them to `shape`."""
        nodes = self.sentences.indexes(ids, shape.nodes)
        if isinstance(self.targets, Graphs):
            targets = self.targets.dense(ids, shape.nodes, np.int8)
        else:
            targets = None if self.targets is None else self.targets[nodes]
        return Batch(
            sentence_ids=ids.astype(np.int32),
            mask=nodes != PADDING,
            columns={name: column[nodes] for name, column in self.columns.items()},
            vectors=None if self.vectors is None else self.vectors[self.vector_rows[nodes]],
            spelling=self.spellings and self.spellings.pack(self.words[nodes], shape.lanes),
            subwords=self.subwords and self.subwords.pack(ids, shape.width),
            graphs={name: g.dense(ids, shape.nodes, np.bool_) for name, g in self.graphs.items()},
            token_features={name: values[nodes] for name, values in self.token_features.items()},
            targets=targets,
        )


def is_packed(arrays: Batch | CorpusArrays) -> bool:
    """Whether a row may have several sentences. Such arrays need a program of their own."""
    return _ROOTS in arrays.token_features


def _word_types(sentence: Sentence, settings: NetworkSettings) -> Iterator[_WordType]:
    """Returns what the model reads of each word."""
    lemmas = sentence.columns.lemmas if settings.lemmas else itertools.repeat(None)
    tags = tags_of(sentence, settings.upos) if settings.tags else itertools.repeat(None)
    return zip(sentence.forms, lemmas, tags, strict=False)


class Corpus:
    """Encoded sentences, on the host.

    Attributes:
        lengths: The number of nodes in each sentence, including the root.
        widths: The smallest `Shape.width` that holds each sentence.
        arrays: The arrays that batches are gathered from.
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        settings: NetworkSettings,
        vocabulary: Vocabulary,
        vectors: Vectors,
        encoder: Encoder | None = None,
    ) -> None:
        self.lengths = np.array([len(sentence.forms) + 1 for sentence in sentences], np.int64)
        # Each type of word is looked up only once.
        word_types = itertools.chain.from_iterable(_word_types(x, settings) for x in sentences)
        types: dict[_WordType, int] = defaultdict(itertools.count().__next__)
        type_ids = np.fromiter(map(types.__getitem__, word_types), int)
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
            spellings, word_ids = CharacterTable.of(set(forms), vocabulary.indexes["characters"])
            words = by_node([word_ids[form] for form in forms])
        self.widths = self.lengths
        if encoder:
            subwords, subword_counts = Subwords.of(sentences, encoder)
            self.widths = np.maximum(self.lengths, subword_counts)
        self.arrays = CorpusArrays(
            sentences=Ragged.of(self.lengths),
            columns=columns,
            vector_rows=by_node(new_rows[1:]),
            # JAX 0.11.2 crashes if a program on several devices is given an empty array.
            vectors=vectors.table[used_rows] if vectors.table.size else None,
            words=words,
            spellings=spellings,
            subwords=subwords,
            graphs={
                name: Graphs.unlabelled(graph_of(sentence, name) for sentence in sentences)
                for name in ("syntax", "semantics")
                if name in settings.needs
            },
            token_features={},
        )

    def set_token_targets(
        self, labels: Sequence[int] | np.ndarray, **features: Sequence[Any] | np.ndarray
    ) -> None:
        """Sets each token's target and features, in corpus order. Roots and padding get zeros."""
        self.arrays = self.arrays._replace(
            targets=self._by_node(labels),
            token_features={name: self._by_node(values) for name, values in features.items()},
        )

    def pack(self, counts: Sequence[int]) -> None:
        """Joins so many consecutive sentences into each item, for prediction. Targets are lost."""
        arrays = self.arrays
        firsts = np.cumsum(counts) - counts
        starts = arrays.sentences.starts[:-1]
        offsets = starts - np.repeat(starts[firsts], counts)
        roots = np.zeros(len(arrays.vector_rows), bool)
        roots[starts] = True
        self.lengths = self.widths = np.add.reduceat(self.lengths, firsts)
        self.arrays = arrays._replace(
            sentences=Ragged.of(self.lengths),
            graphs={name: x.joined(firsts, offsets) for name, x in arrays.graphs.items()},
            token_features=arrays.token_features | {_ROOTS: roots},
            targets=None,
        )

    def count_lanes(self, ids: np.ndarray, width: int) -> np.ndarray:
        """Returns the `Shape.lanes` that each batch of ids needs: [..., B] -> [...]."""
        if self.arrays.spellings is None:
            return np.zeros(ids.shape[:-1], int)
        nodes = self.arrays.sentences.indexes(ids, Shape(0, width, 0).nodes)
        return self.arrays.spellings.count_lanes(self.arrays.words.take(nodes))

    def smallest_shape(self, ids: np.ndarray, width: int = 0) -> Shape:
        """Returns the smallest shape, at least `width` wide, that holds each batch, [..., B]."""
        width = max(width, int(self.widths[ids[ids != NO_SENTENCE]].max()))
        return Shape(ids.shape[-1], width, int(self.count_lanes(ids, width).max()))

    def batch(self, ids: np.ndarray, shape: Shape) -> Batch:
        """Gathers the sentences with these ids, [B], and pads them to `shape`."""
        return self.arrays.batch(ids, shape)

    def _by_node(self, by_word: Sequence[Any] | np.ndarray, root: int = 0) -> np.ndarray:
        """Puts a root before each sentence, and one node of padding at the end."""
        word_counts = self.lengths - 1
        first_words = np.cumsum(word_counts) - word_counts
        nodes = np.insert(np.asarray(by_word, np.int32), first_words, root, axis=0)
        return np.insert(nodes, len(nodes), UNKNOWN_ID, axis=0)
