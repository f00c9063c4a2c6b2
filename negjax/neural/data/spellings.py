"""Lays out the distinct words of a batch for the character LSTM.

A row for each word would be mostly padding. Instead, words lie end to end in rows of 24 steps,
called lanes, and the LSTM is reset at the start of each word. A word takes the smallest slot that
holds it and divides 24, and all the slots of a lane have one size. So every position follows from
counting words, which a compiled program can do.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from negjax.neural.data.vocabulary import ROOT_ID, Index

_WORD_END = 12  # Of a very long word, only so many characters at either end are read.
LANE_LENGTH = 2 * _WORD_END
# The slot size of each group of words. The root is a group of its own, because its id comes first.
_SLOT_SIZES = np.array([1, 24, 12, 8, 6, 4, 3, 2, 1], np.int32)
_WORDS_PER_LANE = LANE_LENGTH // _SLOT_SIZES
_GROUPS = np.arange(len(_SLOT_SIZES), dtype=np.int32)


class Spelling(NamedTuple):
    """The characters of a batch, in W lanes of T steps. No node reads the unused steps."""

    characters: Any  # [T, W]
    owners: Any  # [T, W], the word that each character belongs to
    continues: Any  # [T, W], false at a word's first character
    is_real: Any  # [T, W], false at the unused steps after a word
    words: Any  # [B, N], each node's word
    ends: Any  # [B, N], where each node's word ends in the flattened [T, W]


class Spellings(NamedTuple):
    """The characters of V words, as NumPy or JAX arrays."""

    characters: Any  # [V, T]
    lengths: Any  # [V]
    groups: Any  # [V], an index into the slot sizes, which never falls as the word id rises

    @classmethod
    def of(cls, forms: Iterable[str], characters: Index) -> tuple["Spellings", dict[str, int]]:
        """Some words' spellings and their ids. The root is 0, and the rest go longest first."""
        ordered = sorted(forms, key=lambda form: (-len(form), form))
        spelt = [[ROOT_ID], *(spell(form, characters) for form in ordered)]
        table = np.zeros((len(spelt), LANE_LENGTH), np.int32)
        for row, word in enumerate(spelt):
            table[row, : len(word)] = word
        lengths = np.array([max(len(word), 1) for word in spelt], np.int32)
        groups = (lengths[:, None] <= _SLOT_SIZES[1:]).sum(axis=1).astype(np.int32)
        groups[0] = 0
        return cls(table, lengths, groups), {form: i for i, form in enumerate(ordered, start=1)}

    def count_lanes(self, words: np.ndarray) -> np.ndarray:
        """On the host, how many lanes each of some batches needs: [..., B, N] -> [...]."""
        ordered = np.sort(words.reshape(-1, words.shape[-2] * words.shape[-1]))
        is_new = np.ones(ordered.shape, bool)
        np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
        firsts = np.flatnonzero(is_new)
        cells = firsts // ordered.shape[1] * len(_GROUPS) + self.groups.take(ordered.take(firsts))
        counts = np.bincount(cells, minlength=len(ordered) * len(_GROUPS))
        counts = counts.reshape(*words.shape[:-2], len(_GROUPS))
        return np.sum(-(-counts // _WORDS_PER_LANE), axis=-1)

    def pack(self, words: Any, lanes: int) -> Spelling:
        """Lays out one batch's words, [B, N], in at least as many lanes as `count_lanes` gives."""
        xp = words.__array_namespace__()
        order = xp.argsort(words.ravel())
        ordered = words.ravel()[order]
        is_new = ordered != xp.concatenate([ordered[:1] - 1, ordered[:-1]])
        # `unique` would do for these two, but only NumPy's has a result of varying size.
        distinct = xp.sort(xp.where(is_new, ordered, len(self.lengths) - 1))
        ranks = (xp.cumsum(is_new) - 1)[xp.argsort(order)].reshape(words.shape)

        counts = xp.sum(is_new & (self.groups[ordered] == _GROUPS[:, None]), axis=1)
        lane_counts = -(-counts // _WORDS_PER_LANE)
        is_earlier = _GROUPS[:, None] > _GROUPS
        first_ranks = xp.sum(is_earlier * counts, axis=1)
        first_lanes = xp.sum(is_earlier * lane_counts, axis=1)
        slot_sizes = xp.asarray(_SLOT_SIZES)

        # From each step of each lane to the character that it reads.
        step, lane = np.arange(LANE_LENGTH)[:, None], np.arange(lanes)
        group = xp.sum(first_lanes[1:, None] <= lane, axis=0)
        position = (lane - first_lanes[group]) * LANE_LENGTH + step
        slot, offsets = xp.divmod(position, slot_sizes[group])
        owners = distinct[xp.minimum(first_ranks[group] + slot, len(distinct) - 1)]

        # From each node to the last character of its word.
        group = self.groups[words]
        position = (ranks - first_ranks[group]) * slot_sizes[group] + self.lengths[words] - 1
        end_lane, end_step = xp.divmod(position, LANE_LENGTH)
        ends = (end_step * lanes + first_lanes[group] + end_lane).astype(np.int32)
        is_real = offsets < self.lengths[owners]
        return Spelling(self.characters[owners, offsets], owners, offsets > 0, is_real, words, ends)


def spell(form: str, characters: Index) -> list[int]:
    """The characters of a word that the LSTM reads."""
    read = form if len(form) <= LANE_LENGTH else form[:_WORD_END] + form[-_WORD_END:]
    return [characters[character] for character in read]
