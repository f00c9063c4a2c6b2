"""Lays out sentences for an encoder. One that is too long for it is read in several windows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import ROOT, Sentence
from negjax.neural.encoders.encoder import Encoder

_SPECIAL = 2  # A window's opening and closing subwords.


class Windows(NamedTuple):
    """The subwords of a batch, in W windows of P for each sentence."""

    vectors: Any  # [B, W, P, D]
    mask: Any  # [B, W, P], true for real subwords
    nodes: Any  # [B, W, P], the node that each belongs to; the root, for special ones
    shares: Any  # [B, W, P], how much of its node's state each gives


class Subwords:
    """The subwords of some sentences. `widths` counts each one's, the special ones included."""

    def __init__(self, sentences: Sequence[Sentence], encoder: Encoder) -> None:
        self._encoder, self._room = encoder, encoder.architecture.positions - _SPECIAL
        self._sentences = []
        for sentence in sentences:
            by_node = enumerate(encoder.split(sentence.forms), start=1)
            pairs = [(subword, node) for node, own in by_node for subword in own]
            self._sentences.append(np.array(pairs, np.int32).reshape(-1, 2))
        self.widths = np.array([len(own) + _SPECIAL for own in self._sentences], np.int64)

    def pack(self, ids: np.ndarray, width: int) -> Windows:
        """Lays out some sentences, [B], of at most this width. A negative id is an empty row."""
        shape = len(ids), len(self._starts(width - _SPECIAL)), min(width, self._room + _SPECIAL)
        subwords, nodes = np.zeros(shape, np.int32), np.full(shape, ROOT, np.int32)
        mask, shares = np.zeros(shape, bool), np.zeros(shape, np.float32)
        for row in np.flatnonzero(ids >= 0):
            own, owners = self._sentences[ids[row]].T
            starts = self._starts(len(own))
            # A subword is taken from the window in which it is nearest the middle.
            home = np.abs(np.arange(len(own))[:, None] - starts - self._room / 2).argmin(axis=1)
            share = 1 / np.bincount(owners)[owners]
            for window, start in enumerate(starts):
                part = slice(start, start + self._room)
                end = 1 + len(own[part])
                whole = self._encoder.opening, *own[part], self._encoder.closing
                subwords[row, window, : end + 1], mask[row, window, : end + 1] = whole, True
                nodes[row, window, 1:end] = owners[part]
                shares[row, window, 1:end] = share[part] * (home[part] == window)
            shares[row, 0, 0] = 1  # The root is the first opening subword.
        return Windows(self._encoder.table[subwords], mask, nodes, shares)

    def _starts(self, length: int) -> np.ndarray:
        """Where the windows over so many subwords start. Each overlaps half of the one before."""
        last = max(length - self._room, 0)
        return np.append(np.arange(0, last, max(self._room // 2, 1)), last)
