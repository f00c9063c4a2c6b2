"""Lays out sentences for an encoder. One that is too long for it is read in several windows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import ROOT, Sentence
from negjax.neural.data.ragged import PADDING, Ragged
from negjax.neural.pretrained import Encoder

_SPECIAL = 2  # A window's opening and closing subwords.


class Windows(NamedTuple):
    """The subwords of a batch, in W windows of P for each sentence."""

    vectors: Any  # [B, W, P, D]
    mask: Any  # [B, W, P], true for real subwords
    nodes: Any  # [B, W, P], the node that each belongs to; the root, for special ones
    shares: Any  # [B, W, P], how much of its node's state each gives


class Subwords(NamedTuple):
    """The windows of some sentences, end to end, as NumPy or JAX arrays."""

    sentences: Ragged  # Each sentence's windows.
    windows: Ragged  # Each window's subwords, as indexes into the next three arrays.
    rows: Any  # Into `table`.
    nodes: Any
    shares: Any
    table: Any  # The vectors of just the subwords that occur.
    longest: Any  # As many zeros as the encoder has positions. Only the shape of this is used.

    @classmethod
    def of(cls, sentences: Sequence[Sentence], encoder: Encoder) -> tuple["Subwords", np.ndarray]:
        """Some sentences' subwords, and how many each has, the special ones included."""
        split = [encoder.split(sentence.forms) for sentence in sentences]
        by_sentence = [list(_windows(words, encoder)) for words in split]
        windows = [window for sentence in by_sentence for window in sentence]
        padding = np.array([0]), np.array([ROOT]), np.array([0.0])
        ids, nodes, shares = map(np.concatenate, zip(*windows, padding, strict=True))
        used, rows = np.unique(ids, return_inverse=True)
        subwords = cls(
            sentences=Ragged.of([len(sentence) for sentence in by_sentence]),
            windows=Ragged.of([len(window[0]) for window in windows]),
            rows=rows.astype(np.int32),
            nodes=nodes.astype(np.int32),
            shares=shares.astype(np.float32),
            table=encoder.table[used],
            longest=np.zeros(encoder.architecture.positions, np.int8),
        )
        return subwords, np.array([sum(map(len, words)) + _SPECIAL for words in split], np.int64)

    def pack(self, ids: Any, width: int) -> Windows:
        """Lays out some sentences, [B], which have at most so many subwords."""
        positions = len(self.longest)
        count = len(_window_starts(width - _SPECIAL, positions - _SPECIAL))
        places = self.windows.indexes(self.sentences.indexes(ids, count), min(width, positions))
        vectors = self.table[self.rows[places]]
        return Windows(vectors, places != PADDING, self.nodes[places], self.shares[places])


def _windows(
    words: Sequence[Sequence[int]], encoder: Encoder
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The subword ids, nodes and shares of each window over a sentence."""
    pairs = [(subword, node) for node, word in enumerate(words, start=1) for subword in word]
    ids, nodes = np.array(pairs, np.int32).reshape(-1, 2).T
    room = encoder.architecture.positions - _SPECIAL
    starts = _window_starts(len(ids), room)
    # A subword is taken from the window in which it is nearest the middle.
    home = np.abs(np.arange(len(ids))[:, None] - starts - room / 2).argmin(axis=1)
    shares = 1 / np.bincount(nodes)[nodes]
    for window, start in enumerate(starts):
        part = slice(start, start + room)
        is_root = window == 0  # The root is the first opening subword.
        yield (
            np.concatenate([[encoder.opening], ids[part], [encoder.closing]]),
            np.concatenate([[ROOT], nodes[part], [ROOT]]),
            np.concatenate([[is_root], shares[part] * (home[part] == window), [0]]),
        )


def _window_starts(length: int, room: int) -> np.ndarray:
    """Where the windows over so many subwords start. Each overlaps half of the one before."""
    last = max(length - room, 0)
    return np.append(np.arange(0, last, max(room // 2, 1)), last)
