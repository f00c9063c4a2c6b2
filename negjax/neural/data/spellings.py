"""Packs the distinct words of a batch into the input of the character LSTM.

One row for each word would be mostly padding. Instead, words are packed end to end in rows of 24
time steps, called *lanes*, and the LSTM's state is reset at the start of each word.

A lane is divided into equal *slots*, whose size is a divisor of 24, and each word takes the
smallest slot that holds it. The words with the same slot size form a *group*. Every position can
then be computed from the number of words in each group, which is possible inside a compiled
program.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from negjax.neural.data.vocabulary import ROOT_ID, Index

_CHARACTERS_PER_END = 12  # A very long word is cut to this many characters from each end.
LANE_LENGTH = 2 * _CHARACTERS_PER_END
# The slot size of each group of words. The root is a group of its own, because its id comes first.
_SLOT_SIZES = np.array([1, 24, 12, 8, 6, 4, 3, 2, 1], np.int32)
_WORDS_PER_LANE = LANE_LENGTH // _SLOT_SIZES
_GROUPS = np.arange(len(_SLOT_SIZES), dtype=np.int32)


class Spelling(NamedTuple):
    """The characters of a batch, in W lanes of T steps. The states at unused steps are ignored."""

    characters: Any  # [T, W]
    word_of_character: Any  # [T, W], the word that each character belongs to
    continues: Any  # [T, W], false at a word's first character
    is_real: Any  # [T, W], false at the unused steps after a word
    words: Any  # [B, N], each node's word
    ends: Any  # [B, N], where each node's word ends in the flattened [T, W]


class CharacterTable(NamedTuple):
    """The characters of a corpus's V distinct words, as NumPy or JAX arrays."""

    characters: Any  # [V, T]
    lengths: Any  # [V]
    groups: Any  # [V], an index into `_SLOT_SIZES`, non-decreasing in the word id

    @classmethod
    def of(cls, forms: Iterable[str], characters: Index) -> tuple["CharacterTable", dict[str, int]]:
        """Returns the spellings and each form's id. The root is 0, and longer words come first."""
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
        """Counts, on the host, the lanes that each batch of words needs: [..., B, N] -> [...]."""
        ordered = np.sort(words.reshape(-1, words.shape[-2] * words.shape[-1]))
        is_new = np.ones(ordered.shape, bool)
        np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
        firsts = np.flatnonzero(is_new)
        cells = firsts // ordered.shape[1] * len(_GROUPS) + self.groups.take(ordered.take(firsts))
        counts = np.bincount(cells, minlength=len(ordered) * len(_GROUPS))
        counts = counts.reshape(*words.shape[:-2], len(_GROUPS))
        return np.sum(-(-counts // _WORDS_PER_LANE), axis=-1)

    def pack(self, words: Any, lanes: int) -> Spelling:
        """Packs one batch's word ids, [B, N]. `lanes` must be at least what `count_lanes` gives."""
        xp = words.__array_namespace__()
        order = xp.argsort(words.ravel())
        ordered = words.ravel()[order]
        is_new = ordered != xp.concatenate([ordered[:1] - 1, ordered[:-1]])
        # `unique` would give these two arrays, but under JAX a result's size cannot vary.
        distinct = xp.sort(xp.where(is_new, ordered, len(self.lengths) - 1))
        ranks = (xp.cumsum(is_new) - 1)[xp.argsort(order)].reshape(words.shape)

        counts = xp.sum(is_new & (self.groups[ordered] == _GROUPS[:, None]), axis=1)
        lane_counts = -(-counts // _WORDS_PER_LANE)
        is_earlier = _GROUPS[:, None] > _GROUPS
        first_ranks = xp.sum(is_earlier * counts, axis=1)
        first_lanes = xp.sum(is_earlier * lane_counts, axis=1)
        slot_sizes = xp.asarray(_SLOT_SIZES)

        # Find the character that each step of each lane reads.
        step = np.arange(LANE_LENGTH)[:, None]
        lane = np.arange(lanes)
        group = xp.sum(first_lanes[1:, None] <= lane, axis=0)
        position = (lane - first_lanes[group]) * LANE_LENGTH + step
        slot, offsets = xp.divmod(position, slot_sizes[group])
        word_of_character = distinct[xp.minimum(first_ranks[group] + slot, len(distinct) - 1)]

        # Find where the last character of each node's word is.
        group = self.groups[words]
        position = (ranks - first_ranks[group]) * slot_sizes[group] + self.lengths[words] - 1
        end_lane, end_step = xp.divmod(position, LANE_LENGTH)
        ends = (end_step * lanes + first_lanes[group] + end_lane).astype(np.int32)
        is_real = offsets < self.lengths[word_of_character]
        return Spelling(
            self.characters[word_of_character, offsets],
            word_of_character,
            offsets > 0,
            is_real,
            words,
            ends,
        )


def spell(form: str, characters: Index) -> list[int]:
    """Returns the ids of the characters that the LSTM reads. A very long word loses its middle."""
    if len(form) > LANE_LENGTH:
        form = form[:_CHARACTERS_PER_END] + form[-_CHARACTERS_PER_END:]
    return [characters[character] for character in form]
