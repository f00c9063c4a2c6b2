"""Ragged arrays, and graphs that are stored in them.

A *ragged* array holds sequences of different lengths end to end, without padding.

Like all the code that gathers a batch, these classes work on NumPy arrays on the host and on JAX
arrays inside a compiled step. The array type of the ids decides which library is used.
"""

import itertools
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from negjax.annotation.sentence import Arc

# Each array ends in an empty sequence or a padding item, which this index selects.
PADDING = -1


class Ragged(NamedTuple):
    """Where each sequence lies in a flat array. One empty sequence follows the real ones."""

    starts: Any
    lengths: Any

    @classmethod
    def of(cls, lengths: Sequence[int] | np.ndarray) -> "Ragged":
        """Lays out sequences of these lengths end to end."""
        padded = np.append(lengths, 0).astype(np.int32)
        return cls(np.cumsum(padded, dtype=np.int32) - padded, padded)

    def indexes(self, ids: Any, width: int) -> Any:
        """Returns the sequences' flat indexes, padded with `PADDING`: [...] -> [..., width]."""
        xp = ids.__array_namespace__()
        offsets = np.arange(width, dtype=np.int32)
        is_real = offsets < self.lengths[ids][..., None]
        return xp.where(is_real, self.starts[ids][..., None] + offsets, PADDING)


class Graphs(NamedTuple):
    """One graph for each sentence, with a small positive value on each arc."""

    sentences: Ragged
    arcs: Any  # [arcs, 3]: head, dependent and value
    # The length of this array of zeros is the largest number of arcs in a graph. Unlike an integer
    # in a pytree, a shape stays static under compilation.
    longest: Any

    @classmethod
    def of(cls, graphs: Iterable[Iterable[tuple[int, int, int]]]) -> "Graphs":
        """Builds graphs from (head, dependent, value). If a pair is repeated, its last arc wins."""
        by_pair = [{(head, dependent): value for head, dependent, value in g} for g in graphs]
        arcs = [(*pair, value) for graph in by_pair for pair, value in graph.items()]
        return cls._with_sizes(np.array([*arcs, (0, 0, 0)], np.int32), list(map(len, by_pair)))

    @classmethod
    def unlabelled(cls, graphs: Iterable[Sequence[Arc]]) -> "Graphs":
        """Builds graphs in which every arc has the value 1, for matrices of booleans."""
        graphs = list(graphs)
        flat = list(itertools.chain.from_iterable(graphs))
        arcs = np.zeros((len(flat) + 1, 3), np.int32)
        arcs[:-1, 0] = np.fromiter(map(itemgetter(0), flat), np.int32)
        arcs[:-1, 1] = np.fromiter(map(itemgetter(1), flat), np.int32)
        arcs[:-1, 2] = 1
        return cls._with_sizes(arcs, list(map(len, graphs)))

    @classmethod
    def _with_sizes(cls, arcs: np.ndarray, sizes: list[int]) -> "Graphs":
        return cls(Ragged.of(sizes), arcs, np.zeros(max([1, *sizes]), np.int8))

    def joined(self, firsts: np.ndarray, offsets: np.ndarray) -> "Graphs":
        """Joins the graphs from each of `firsts` to the next, and adds each one's node offset."""
        sizes = self.sentences.lengths[:-1]
        arcs = self.arcs.copy()
        arcs[:-1, :2] += np.repeat(offsets, sizes)[:, None]
        return self._with_sizes(arcs, np.add.reduceat(sizes, firsts).tolist())

    def arcs_of(self, sentence: int) -> np.ndarray:
        """Returns the arcs of one sentence. This runs only on the host."""
        start = self.sentences.starts[sentence]
        return self.arcs[start : start + self.sentences.lengths[sentence]]

    def dense(self, ids: Any, nodes: int, dtype: type) -> Any:
        """Returns the adjacency matrices of the sentences with these ids: [B] -> [B, N, N]."""
        arcs = self.arcs[self.sentences.indexes(ids, len(self.longest))]
        node = np.arange(nodes, dtype=np.int32)
        # A product of one-hot rows needs no scatter, which NumPy and JAX write differently.
        heads = (arcs[:, None, :, 0] == node[:, None]) * arcs[:, None, :, 2]
        dependents = arcs[:, :, 1, None] == node
        return (heads.astype(np.float32) @ dependents.astype(np.float32)).astype(dtype)
