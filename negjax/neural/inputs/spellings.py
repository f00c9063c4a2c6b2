"""Lays out the distinct words of a batch for the character LSTM.

A row for each word would be two thirds padding. Instead the words are dealt, longest first, into
a few lanes, where they lie end to end, and the LSTM starts afresh at each.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from negjax.neural.inputs.vocabulary import ROOT_ID, Index

_NODES_PER_LANE = 16  # About six distinct words.
_WORD_END = 12  # Of a very long word, only so many characters at either end are read.


class Spelling(NamedTuple):
    """The characters of a batch, in W lanes of T steps."""

    characters: Any  # [T, W]
    owners: Any  # [T, W], the word that each character belongs to
    continues: Any  # [T, W], false at a word's first character
    words: Any  # [B, N], each node's word
    ends: Any  # [B, N], where each node's word ends in the flattened [T, W]


class Spellings:
    """The characters of some words. Word 0 is the root; the rest are numbered longest first."""

    def __init__(self, forms: Iterable[str], characters: Index) -> None:
        ordered = sorted(forms, key=lambda form: (-len(form), form))
        self.ids = {form: id_ for id_, form in enumerate(ordered, start=1)}
        spelt = [[ROOT_ID], *(spell(form, characters) for form in ordered)]
        self._lengths = np.array([len(word) for word in spelt])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._characters = np.fromiter((c for word in spelt for c in word), np.int32)

    def lane_length(self, words: np.ndarray) -> int:
        """The longest lane that `pack` makes of any of these batches, [..., B, N]."""
        batches = words.reshape(-1, *words.shape[-2:])
        return max(int(self._deal(batch)[1].sum(axis=0).max()) for batch in batches)

    def pack(self, words: np.ndarray, lane_length: int) -> Spelling:
        """Lays out one batch's words, [B, N]."""
        distinct, dealt = self._deal(words)
        lanes = dealt.shape[1]
        lengths = self._lengths[distinct]
        first_steps = (np.cumsum(dealt, axis=0) - dealt).ravel()[: len(distinct)]
        firsts = first_steps * lanes + np.arange(len(distinct)) % lanes

        offsets = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        places = np.repeat(firsts, lengths) + offsets * lanes
        owners = np.repeat(distinct, lengths)

        def laid_out(values: np.ndarray) -> np.ndarray:
            grid = np.zeros(lane_length * lanes, values.dtype)
            grid[places] = values
            return grid.reshape(lane_length, lanes)

        ends = (firsts + (lengths - 1) * lanes).astype(np.int32)
        return Spelling(
            characters=laid_out(self._characters[self._starts[owners] + offsets]),
            owners=laid_out(owners),
            continues=laid_out(offsets > 0),
            words=words,
            ends=ends[np.searchsorted(distinct, words)],
        )

    def _deal(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A batch's distinct words, and their lengths by round and lane."""
        distinct = np.unique(words)
        lanes = max(words.size // _NODES_PER_LANE, 1)
        dealt = np.zeros(-(-len(distinct) // lanes) * lanes, np.int64)
        dealt[: len(distinct)] = self._lengths[distinct]
        return distinct, dealt.reshape(-1, lanes)


def spell(form: str, characters: Index) -> list[int]:
    """The characters of a word that the LSTM reads."""
    read = form if len(form) <= 2 * _WORD_END else form[:_WORD_END] + form[-_WORD_END:]
    return [characters[character] for character in read]
