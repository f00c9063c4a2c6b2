"""Decides which sentences share a batch, and the few shapes that batches come in."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from negjax.config import TrainingSettings
from negjax.neural.data.corpus import NO_SENTENCE, Corpus, Shape
from negjax.neural.data.sampling import SentenceSampler

_FEW_NODES = 32  # In a batch for a sentence or two, which would otherwise wait for padding.
_NARROWEST = 16
_LANE_STEP = 16  # A prediction batch's lanes are rounded up by at least so many.
_SAMPLED_BATCHES = 48  # The lanes of a training shape are estimated from so many batches.
_WIDEST_SHARED = 256  # A wider sentence would cost every row of its training batch its square.


class Step(NamedTuple):
    """The sentences that one call of a compiled program takes: `ids` is [devices, ..., B]."""

    ids: np.ndarray
    shape: Shape


def fit_buckets(widths: Sequence[int], most: int) -> list[range]:
    """Groups batches, given by rising width, into at most so many runs with the least padding."""
    edges = np.append(np.flatnonzero(np.diff(widths)) + 1, len(widths)).tolist()
    # The cheapest way to cover the batches before each edge: its cost, and its runs.
    best: dict[int, tuple[int, list[range]]] = {0: (0, [])}
    for _ in range(most):
        best = {0: (0, [])} | {
            end: min(
                (
                    (cost + (end - start) * widths[end - 1], [*runs, range(start, end)])
                    for start, (cost, runs) in best.items()
                    if start < end
                ),
                key=lambda option: option[0],
            )
            for end in edges
        }
    return best[len(widths)][1]


def _buckets(slots: np.ndarray, widths: np.ndarray, batch_size: int, most: int) -> list[np.ndarray]:
    """Some slots, given by rising width, as buckets of batches: [steps, B] each."""
    if not len(slots):
        return []
    batch_size = min(batch_size, len(slots))
    # The one batch that is not full takes the shortest sentences, where its gap costs least.
    gap = np.full(-len(slots) % batch_size, NO_SENTENCE)
    batches = np.append(gap, slots).reshape(-1, batch_size)
    return [batches[run] for run in fit_buckets(widths[batches[:, -1]].tolist(), most)]


class Schedule:
    """The batches of every epoch of a training run, which are planned one epoch at a time.

    All seeds meet the buckets in one order, so that they can share a compiled step, and each draws
    its own sentences from them. A seed's draw depends only on itself and the epoch: not on the
    other seeds, the devices, or whether the run was interrupted.
    """

    def __init__(
        self,
        corpus: Corpus,
        sampler: SentenceSampler,
        settings: TrainingSettings,
        shard: Callable[[np.ndarray], np.ndarray],
        nodes_per_compilation: float = 0,
    ) -> None:
        """`shard` deals out ids, [steps, S, B], to devices: [steps, devices, seeds, rows].

        Compiling a shape takes as long as training on `nodes_per_compilation` nodes. Where that
        makes the run quicker, neighbouring buckets are padded to one shape. No batch changes.
        """
        self._corpus, self._sampler, self._shard = corpus, sampler, shard
        self._seeds, self._epochs = settings.seeds, settings.epochs
        widths = corpus.widths[sampler.longest]
        is_wide = widths > _WIDEST_SHARED
        usual = _buckets(
            np.flatnonzero(~is_wide), widths, settings.batch_size, settings.num_buckets
        )
        self._buckets = [*usual, *_buckets(np.flatnonzero(is_wide), widths, batch_size=1, most=2)]
        self.steps_per_epoch = sum(map(len, self._buckets))
        self.shapes = [
            self._estimate_shape(bucket, int(widths[members[-1, -1]]))
            for bucket, members in enumerate(self._buckets)
        ]
        if usual and nodes_per_compilation:
            steps = [len(members) for members in usual]
            seeds_per_device = self._draw(0, 1).shape[2]
            shape_cost = nodes_per_compilation / (settings.epochs * seeds_per_device)
            self.shapes[: len(usual)] = _cheapest_shapes(
                self.shapes[: len(usual)], steps, shape_cost
            )

    def epoch(self, epoch: int) -> list[Step]:
        """The steps of an epoch, counted from 1, with ids of shape [devices, seeds, rows]."""
        steps = []
        for bucket, shape in enumerate(self.shapes):
            draws = self._draw(bucket, epoch)
            needed = self._corpus.count_lanes(draws, shape.width).max(axis=(1, 2))
            for ids, lanes in zip(draws, needed.tolist(), strict=True):
                # The rare batch that exceeds the estimate compiles a larger shape.
                multiple = math.ceil(lanes / shape.lanes) if lanes else 1
                steps.append(Step(ids, shape._replace(lanes=multiple * shape.lanes)))
        return [steps[i] for i in np.random.default_rng(epoch).permutation(len(steps))]

    def _estimate_shape(self, bucket: int, width: int) -> Shape:
        """A shape that fits a bucket's first batches, with a margin for any that come later."""
        batches_per_epoch = len(self._buckets[bucket]) * len(self._seeds)
        epochs = min(math.ceil(_SAMPLED_BATCHES / batches_per_epoch), self._epochs)
        draws = np.concatenate([self._draw(bucket, 1 + epoch) for epoch in range(epochs)])
        lanes = self._corpus.count_lanes(draws, width)
        margin = math.ceil(2.5 * lanes.std()) if epochs < self._epochs else 0
        return Shape(draws.shape[-1], width, int(lanes.max()) + margin)

    def _draw(self, bucket: int, epoch: int) -> np.ndarray:
        """A bucket's sentences, drawn and shuffled by each seed."""
        members, by_seed = self._buckets[bucket], []
        for seed in self._seeds:
            rng = np.random.default_rng([seed, epoch, bucket])
            slots = rng.permutation(members.ravel()).reshape(members.shape)
            by_seed.append(np.where(slots == NO_SENTENCE, slots, self._sampler.fill(slots, rng)))
        return self._shard(np.stack(by_seed, axis=1)).astype(np.int32)


def _cheapest_shapes(
    shapes: Sequence[Shape], steps: Sequence[int], shape_cost: float
) -> list[Shape]:
    """Shapes for buckets with so many steps, if each distinct one costs so many nodes an epoch."""

    def cost(option: list[Shape]) -> float:
        nodes = [shape.rows * shape.width for shape in option]
        return float(np.dot(nodes, steps)) + shape_cost * len(set(option))

    return min((_merged(shapes, steps, most) for most in range(1, len(shapes) + 1)), key=cost)


def _merged(shapes: Sequence[Shape], steps: Sequence[int], most: int) -> list[Shape]:
    """Enlarges the shapes of buckets with so many steps, until at most so many are distinct."""
    by_step = np.repeat(np.arange(len(shapes)), steps).tolist()
    merged = list(shapes)
    for run in fit_buckets([shapes[bucket].width for bucket in by_step], most):
        buckets = range(by_step[run[0]], by_step[run[-1]] + 1)
        largest = Shape(*map(max, zip(*(shapes[bucket] for bucket in buckets), strict=True)))
        merged[buckets.start : buckets.stop] = [largest] * len(buckets)
    return merged


def prediction_steps(
    corpus: Corpus, devices: int, nodes: int, is_costly: bool = False
) -> Iterator[Step]:
    """Covers a corpus once, with ids of shape [devices, B], and about so many nodes in a batch.

    Widths are powers of two whatever the corpus, so that a resolver soon stops compiling. For a
    network whose padding `is_costly`, there is one more between each two.
    """
    widths = np.maximum(2 ** np.ceil(np.log2(corpus.widths)).astype(int), _NARROWEST)
    if is_costly:
        between = widths * 3 // 4
        widths = np.where((corpus.widths <= between) & (between > _NARROWEST), between, widths)
    waiting = np.argsort(-corpus.widths, kind="stable")
    while len(waiting):
        width = int(widths[waiting[0]])
        count, rows = np.count_nonzero(widths[waiting] == width), max(nodes // width, 1)
        if count <= devices * (few := max(_FEW_NODES // width, 1)):
            rows = few
        count += -count % (devices * rows)  # Shorter sentences fill up the last step.
        members, waiting = waiting[:count], waiting[count:]
        steps = np.append(members, np.full(count - len(members), NO_SENTENCE))
        steps = steps.reshape(-1, devices, rows)
        lanes = int(corpus.count_lanes(steps, width).max())
        shape = Shape(rows, width, lanes + -lanes % max(rows * width // 32, _LANE_STEP))
        yield from (Step(ids, shape) for ids in steps)
