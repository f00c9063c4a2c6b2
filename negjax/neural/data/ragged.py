"""Sequences of different lengths, stored end to end, and graphs that are stored in that way.

Like everything that gathers a batch, these work on NumPy arrays on the host and on JAX arrays
within a compiled step. The type of the ids decides which.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import Arc

# As an index, this finds the empty sequence or the blank item that each array ends in.
PADDING = -1


class Ragged(NamedTuple):
    """Where each sequence lies in a flat array. One empty sequence follows the real ones."""

    starts: Any
    lengths: Any

    @classmethod
    def of(cls, lengths: Sequence[int] | np.ndarray) -> "Ragged":
        """Sequences of these lengths."""
        padded = np.append(lengths, 0).astype(np.int32)
        return cls(np.cumsum(padded, dtype=np.int32) - padded, padded)

    def indexes(self, ids: Any, width: int) -> Any:
        """The flat indexes of some sequences, padded with `PADDING`: [...] -> [..., width]."""
        xp, offsets = ids.__array_namespace__(), np.arange(width, dtype=np.int32)
        is_real = offsets < self.lengths[ids][..., None]
        return xp.where(is_real, self.starts[ids][..., None] + offsets, PADDING)


class Graphs(NamedTuple):
    """One graph for each sentence, with a small positive value on each arc."""

    sentences: Ragged
    arcs: Any  # [arcs, 3]: head, dependent and value
    longest: Any  # As many zeros as a graph has arcs at most. Only the shape of this is used.

    @classmethod
    def of(cls, graphs: Iterable[Iterable[tuple[int, int, int]]]) -> "Graphs":
        """Graphs from (head, dependent, value). Of two arcs between one pair, the last is kept."""
        by_pair = [{(head, dependent): value for head, dependent, value in g} for g in graphs]
        arcs = [(*pair, value) for graph in by_pair for pair, value in graph.items()]
        sizes = [len(graph) for graph in by_pair]
        longest = np.zeros(max([1, *sizes]), np.int8)
        return cls(Ragged.of(sizes), np.array([*arcs, (0, 0, 0)], np.int32), longest)

    @classmethod
    def unlabelled(cls, graphs: Iterable[Iterable[Arc]]) -> "Graphs":
        """Graphs in which every arc has the value 1."""
        return cls.of([(head, dependent, 1) for head, dependent, _ in arcs] for arcs in graphs)

    def arcs_of(self, sentence: int) -> np.ndarray:
        """On the host, the arcs of one sentence."""
        start = self.sentences.starts[sentence]
        return self.arcs[start : start + self.sentences.lengths[sentence]]

    def dense(self, ids: Any, nodes: int, dtype: type) -> Any:
        """The adjacency matrices of some sentences: [B] -> [B, N, N]."""
        arcs = self.arcs[self.sentences.indexes(ids, len(self.longest))]
        node = np.arange(nodes, dtype=np.int32)
        # A product of one-hot rows needs no scatter, which NumPy and JAX write differently.
        heads = (arcs[:, None, :, 0] == node[:, None]) * arcs[:, None, :, 2]
        dependents = arcs[:, :, 1, None] == node
        return (heads.astype(np.float32) @ dependents.astype(np.float32)).astype(dtype)
