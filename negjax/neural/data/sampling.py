"""Samples an epoch's sentences: all that have a negation, and a fraction of the others.

An epoch has a fixed number of *slots*, each of which is filled with one sentence. A sentence with a
negation has a slot to itself. The others are split into groups of similar length, and each group
has one slot, for which a member is drawn in each epoch. So every epoch fits the same buckets, and
every sentence can be drawn.
"""

import math

import numpy as np


class SentenceSampler:
    """Defines the slots of an epoch, in order of ascending length, and draws their sentences.

    Attributes:
        longest: For each slot, the id of the longest sentence that can fill it.
    """

    def __init__(self, lengths: np.ndarray, negated: np.ndarray, unnegated_share: float) -> None:
        by_length = np.argsort(lengths, kind="stable")
        negated_ids = by_length[negated[by_length]]
        unnegated_ids = by_length[~negated[by_length]]
        num_groups = math.ceil(len(unnegated_ids) * unnegated_share)
        group_ends = np.arange(1, num_groups + 1) * len(unnegated_ids) // max(num_groups, 1)
        ends = np.append(np.arange(1, len(negated_ids) + 1), len(negated_ids) + group_ends)
        self._sentences = np.append(negated_ids, unnegated_ids)
        longest = self._sentences[ends - 1]
        order = np.lexsort((longest, lengths[longest]))
        self.longest: np.ndarray = longest[order]
        self._starts, self._ends = np.append(0, ends[:-1])[order], ends[order]

    def fill(self, slots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws a sentence id for each of these slots."""
        if len(self._starts) == len(self._sentences):  # Every slot has just one sentence.
            return self._sentences[self._starts[slots]]
        return self._sentences[rng.integers(self._starts[slots], self._ends[slots])]
