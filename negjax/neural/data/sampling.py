"""Chooses the sentences of an epoch: all with a negation, and a share of the others."""

import math

import numpy as np


class SentenceSampler:
    """The places in an epoch, by rising length. `longest` is the longest sentence that each takes.

    A sentence with a negation has a place of its own. The others take turns in theirs with
    neighbours in length, so every epoch fits the same buckets, and every sentence gets its turn.
    """

    def __init__(self, lengths: np.ndarray, negated: np.ndarray, unnegated_share: float) -> None:
        by_length = np.argsort(lengths, kind="stable")
        own, others = by_length[negated[by_length]], by_length[~negated[by_length]]
        shared = math.ceil(len(others) * unnegated_share)
        group_ends = np.arange(1, shared + 1) * len(others) // max(shared, 1)
        ends = np.append(np.arange(1, len(own) + 1), len(own) + group_ends)
        self._sentences = np.append(own, others)
        longest = self._sentences[ends - 1]
        order = np.lexsort((longest, lengths[longest]))
        self.longest: np.ndarray = longest[order]
        self._starts, self._ends = np.append(0, ends[:-1])[order], ends[order]

    def fill(self, slots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A sentence for each of these slots."""
        if len(self._starts) == len(self._sentences):  # Each has a slot of its own.
            return self._sentences[self._starts[slots]]
        return self._sentences[rng.integers(self._starts[slots], self._ends[slots])]
