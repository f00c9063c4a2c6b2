"""Lays out the subwords of sentences for a pretrained encoder.

A *window* is one input sequence of the encoder. Most sentences fit in one, and a longer sentence is
split into windows that overlap. A node's state is the mean of its subwords' states, which is
computed as a sum with *pooling weights*.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import ROOT, Sentence
from negjax.neural.data.ragged import PADDING, Ragged
from negjax.neural.pretrained import Encoder

_NUM_SPECIAL = 2  # A window opens and closes with a special subword, such as [CLS] or [SEP].


class Windows(NamedTuple):
    """The subwords of a batch. Each sentence has W windows of P positions."""

    vectors: Any  # [B, W, P, D]
    mask: Any  # [B, W, P], true for real subwords
    nodes: Any  # [B, W, P], each subword's node; special subwords belong to the root
    pooling_weights: Any  # [B, W, P], each subword's weight in its node's state


class Subwords(NamedTuple):
    """The windows of a corpus, stored end to end as NumPy or JAX arrays."""

    sentences: Ragged  # Each sentence's windows.
    windows: Ragged  # Each window's subwords, as indexes into the next three arrays.
    rows: Any  # Each subword's row in `table`.
    nodes: Any
    pooling_weights: Any
    table: Any  # The vectors of just the subwords that occur.
    longest: Any  # One zero for each position of the encoder. Only its length is used.

    @classmethod
    def of(cls, sentences: Sequence[Sentence], encoder: Encoder) -> tuple["Subwords", np.ndarray]:
        """Returns the subwords, and each sentence's number of them, including the special ones."""
        split = [encoder.split(sentence.forms) for sentence in sentences]
        by_sentence = [list(_windows(words, encoder)) for words in split]
        windows = [window for sentence in by_sentence for window in sentence]
        padding = np.array([0]), np.array([ROOT]), np.array([0.0])
        ids, nodes, pooling_weights = map(np.concatenate, zip(*windows, padding, strict=True))
        used, rows = np.unique(ids, return_inverse=True)
        subwords = cls(
            sentences=Ragged.of([len(sentence) for sentence in by_sentence]),
            windows=Ragged.of([len(window[0]) for window in windows]),
            rows=rows.astype(np.int32),
            nodes=nodes.astype(np.int32),
            pooling_weights=pooling_weights.astype(np.float32),
            table=encoder.table[used],
            longest=np.zeros(encoder.architecture.positions, np.int8),
        )
        counts = [sum(map(len, words)) + _NUM_SPECIAL for words in split]
        return subwords, np.array(counts, np.int64)

    def pack(self, ids: Any, width: int) -> Windows:
        """Gathers the windows of these sentences, [B], which have at most `width` subwords each."""
        positions = len(self.longest)
        num_windows = len(_window_starts(width - _NUM_SPECIAL, positions - _NUM_SPECIAL))
        windows = self.sentences.indexes(ids, num_windows)
        indexes = self.windows.indexes(windows, min(width, positions))
        vectors = self.table[self.rows[indexes]]
        mask = indexes != PADDING
        return Windows(vectors, mask, self.nodes[indexes], self.pooling_weights[indexes])


def _windows(
    words: Sequence[Sequence[int]], encoder: Encoder
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yields the subword ids, nodes and pooling weights of each window of a sentence."""
    pairs = [(subword, node) for node, word in enumerate(words, start=1) for subword in word]
    ids, nodes = np.array(pairs, np.int32).reshape(-1, 2).T
    capacity = encoder.architecture.positions - _NUM_SPECIAL
    starts = _window_starts(len(ids), capacity)
    # A subword is taken from the window in which it is nearest the middle.
    best_window = np.abs(np.arange(len(ids))[:, None] - starts - capacity / 2).argmin(axis=1)
    pooling_weights = 1 / np.bincount(nodes)[nodes]
    for window, start in enumerate(starts):
        span = slice(start, start + capacity)
        is_root = window == 0  # The root's state is that of the first window's opening subword.
        yield (
            np.concatenate([[encoder.cls_id], ids[span], [encoder.sep_id]]),
            np.concatenate([[ROOT], nodes[span], [ROOT]]),
            np.concatenate([[is_root], pooling_weights[span] * (best_window[span] == window), [0]]),
        )


def _window_starts(length: int, capacity: int) -> np.ndarray:
    """Returns where the windows over `length` subwords start. Each overlaps half of the last."""
    last = max(length - capacity, 0)
    return np.append(np.arange(0, last, max(capacity // 2, 1)), last)
